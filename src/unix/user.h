/* Changing the user of a new child process. */
#ifndef PIER_UNIX_USER_H
#define PIER_UNIX_USER_H

#include <stdbool.h>
#include <sys/types.h>

/* Gives this process the two ids as its real, effective and saved ids, and drops its other groups
 * and privileges. Returns false and sets errno on failure, after which the process must exit.
 *
 * Call this only in the child of fork(). In the child of vfork(), the C library would apply the
 * change to the parent's threads, and Linux would stop the parent from dumping core. */
bool pier__become_user(uid_t user, gid_t group);

#endif
