/* File metadata that POSIX does not standardise: extended attributes, ACLs and file flags. A build
 * uses attributes_linux.c on Linux, and attributes_bsd.c on macOS and FreeBSD.
 *
 * These functions block. Those that return an int return -1 and set errno on failure. `from` is the
 * path of a regular file, and `to` is a new, empty file that this user owns. If the file system
 * lacks a feature, that is not a failure. */
#ifndef PIER_UNIX_ATTRIBUTES_H
#define PIER_UNIX_ATTRIBUTES_H

#include "unix/error.h"

/* Copies the file flags, such as "no dump". Fails with EPERM if the flags forbid replacing the
 * file, and with ENOTSUP if they cannot be copied. */
int pier__copy_flags(const char *from, int to);

/* Copies the ACL and the extended attributes, except attributes that are valid only for the old
 * contents. `to` loses the ACL that it inherited from its directory, and its permission bits may
 * change. */
int pier__copy_xattrs(const char *from, int to);

/* Sets `*has` to whether the directory has a POSIX default ACL. Such an ACL replaces the umask. */
int pier__has_default_acl(const char *directory, bool *has);

/* Returns whether the directory has the append-only flag, or false if the flags cannot be read. */
bool pier__is_append_only(const char *directory);

/* A value of `*rights`: the permissions depend on which groups the user belongs to. */
enum { PIER__PERMISSIONS_VARY = -1 };

/* Sets `*rights` to the three permission bits that `user` would have as a non-owner of the file. If
 * `user` is PIER_KEEP_ID, the result only tells whether membership of the file's group changes
 * anybody's permissions. */
int pier__permissions_of(const char *path, uint32_t mode, uint32_t user, int *rights);

/* Returns whether a user or group id from a stat may be a placeholder for an id that is not mapped
 * in this process's user namespace. */
bool pier__may_be_unmapped(uint32_t id);

/* Syncs the whole file system that contains `directory`, which must be writable. The path is
 * relative to the file descriptor `base`. */
int pier__sync_file_system(int base, const char *directory);

static inline int pier__permissions_by_mode(uint32_t mode)
{
    return (mode >> 3 & 7) == (mode & 7) ? (int)(mode & 7) : PIER__PERMISSIONS_VARY;
}

#endif
