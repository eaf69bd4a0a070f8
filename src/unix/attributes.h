/* What files and file systems have beyond POSIX: extended attributes, ACLs and flags. A build takes
 * attributes_linux.c, or attributes_bsd.c for macOS and FreeBSD.
 *
 * These block, and return -1 with errno set on failure. `from` is the path of a regular file, and
 * `to` is a new, empty file of this user's. A file system that lacks the feature is no failure. */
#ifndef PIER_UNIX_ATTRIBUTES_H
#define PIER_UNIX_ATTRIBUTES_H

#include "backend/system.h"

#include <errno.h>

/* Such as "no dump". EPERM if they forbid replacing the file, and ENOTSUP if they cannot be kept.
 */
int pier__copy_flags(const char *from, int to);

/* The ACL and the extended attributes, but for those that vouch for the old contents. `to` loses
 * the ACL that it has from its directory, and its permission bits may change. */
int pier__copy_xattrs(const char *from, int to);

/* Whether the directory has a POSIX default ACL, which takes the place of the umask. */
int pier__has_default_acl(const char *directory, bool *has);

/* False if that cannot be told. */
bool pier__is_append_only(const char *directory);

/* As `rights`: they depend on the groups that the user is in. */
enum { PIER__PERMISSIONS_VARY = -1 };

/* The three permission bits that a user would have who did not own the file. With PIER_KEEP_ID, it
 * is only asked whether belonging to the file's own group makes a difference to anybody. */
int pier__permissions_of(const char *path, uint32_t mode, uint32_t user, int *rights);

/* Whether the id in a stat may only stand in for one that this process cannot name. */
bool pier__may_be_unmapped(uint32_t id);

/* Syncs the whole file system of a directory that can be written to. */
int pier__sync_file_system(const char *directory);

static inline int pier__fail_with(int error)
{
    errno = error;
    return -1;
}

static inline int pier__permissions_by_mode(uint32_t mode)
{
    return (mode >> 3 & 7) == (mode & 7) ? (int)(mode & 7) : PIER__PERMISSIONS_VARY;
}

#endif
