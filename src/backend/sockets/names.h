/* The system's resolver, which POSIX and Winsock spell alike. */
#ifndef PIER_BACKEND_SOCKETS_NAMES_H
#define PIER_BACKEND_SOCKETS_NAMES_H

#include "backend/system.h"

/* The functions of a pier_resolver. They need no context. */
pier_status pier__system_resolve(void *context, const char *name, uint32_t family,
                                 pier_addr addrs[PIER_MAX_ADDRS], size_t *count);
pier_status pier__system_reverse(void *context, const pier_addr *addr, char name[PIER_NAME_SIZE]);

/* Each platform's interfaces.c defines it. */
extern const pier__name_calls pier__names;

#endif
