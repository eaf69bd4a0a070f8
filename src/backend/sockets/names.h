/* The OS's name resolver, whose interface is the same on POSIX and Winsock. */
#ifndef PIER_BACKEND_SOCKETS_NAMES_H
#define PIER_BACKEND_SOCKETS_NAMES_H

#include "backend/system.h"

/* The two functions of a pier_resolver. They block, and they ignore `context`. pier/name.h lists
 * their statuses. */
pier_status pier__system_resolve(void *context, const char *name, uint32_t family,
                                 pier_addr addrs[PIER_MAX_ADDRS], size_t *count);
pier_status pier__system_reverse(void *context, const pier_addr *addr, char name[PIER_NAME_SIZE]);

/* The `canonical` function of pier__name_calls. */
pier_status pier__system_canonical(const char *name, char canonical[PIER_NAME_SIZE]);

/* Each platform defines this table in its interfaces.c. */
extern const pier__name_calls pier__names;

#endif
