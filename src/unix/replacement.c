/* Creating a replacement file, which has the owner, the permissions and the attributes of an
 * existing file. The new file is private at first. Other users get access only after the file has
 * the group that its permissions are meant for.
 *
 * Each step returns 0 or an errno value. */
#include "unix/attributes.h"
#include "unix/error.h"
#include "unix/fs.h"
#include "unix/open.h"

#include <sys/stat.h>

enum { PRIVATE = S_IRUSR | S_IWUSR, PERMISSIONS = 0777 };

static int error_of(int result)
{
    return result == 0 ? 0 : errno;
}

static int fd_of(pier__replacement *replacement)
{
    return pier__open_file_of(&replacement->file)->fd;
}

/* Returns whether an error is caused by current conditions, and not by what this user is allowed to
 * preserve. */
static bool is_transient(int error)
{
    return error == ENOMEM || error == EMFILE || error == ENFILE || error == ENOSPC ||
           error == EDQUOT || error == EIO || error == ENOENT;
}

static int keep_flags(pier__replacement *replacement)
{
    int error = error_of(pier__copy_flags(replacement->target, fd_of(replacement)));
    replacement->is_exact &= error != ENOTSUP;
    return error == ENOTSUP ? 0 : error;
}

/* Reading an extended attribute requires read permission on its file. If the owner lacks that
 * permission, this function grants it temporarily. */
static int keep_xattrs(pier__replacement *replacement, const struct stat *created)
{
    int fd = fd_of(replacement);
    int error = error_of(pier__copy_xattrs(replacement->target, fd));
    struct stat old;
    if (error != EACCES || lstat(replacement->target, &old) != 0 || old.st_mode & S_IRUSR ||
        old.st_uid != created->st_uid)
        return error;
    mode_t mode = old.st_mode & 07777;
    if (chmod(replacement->target, mode | S_IRUSR) != 0)
        return errno;
    error = error_of(pier__copy_xattrs(replacement->target, fd));
    return chmod(replacement->target, mode) == 0 ? error : errno;
}

/* Changes the owner or the group, and verifies the result, because some file systems accept the
 * change but do not apply it. */
static int change_owner(int fd, uint32_t owner, uint32_t group)
{
    struct stat info;
    if (pier__may_be_unmapped(owner) || pier__may_be_unmapped(group))
        return EPERM;
    if (fchown(fd, owner, group) != 0 || fstat(fd, &info) != 0)
        return errno;
    return info.st_uid == owner || info.st_gid == group ? 0 : EPERM;
}

/* A different group is acceptable if group membership does not change anybody's permissions. */
static int keep_group(pier__replacement *replacement, const struct stat *created)
{
    const pier_stat *old = &replacement->old;
    int error = created->st_gid == old->group
                    ? 0
                    : change_owner(fd_of(replacement), PIER_KEEP_ID, old->group);
    if (!error || is_transient(error))
        return error;
    replacement->is_exact = false;
    int rights;
    if (pier__permissions_of(replacement->target, old->mode, PIER_KEEP_ID, &rights) != 0)
        return errno;
    return rights == PIER__PERMISSIONS_VARY ? EPERM : 0;
}

/* If copying the ACL has already set the mode, the mode is not set again, because on NFS that would
 * rewrite the ACL. */
static int keep_mode(pier__replacement *replacement)
{
    int fd = fd_of(replacement);
    struct stat info;
    if (fstat(fd, &info) != 0)
        return errno;
    mode_t mode = (mode_t)replacement->old.mode;
    if (info.st_gid != replacement->old.group)
        mode &= (mode_t)~S_ISGID;
    if ((info.st_mode & 07777) != mode && (fchmod(fd, mode) != 0 || fstat(fd, &info) != 0))
        return errno;
    replacement->is_exact &= (info.st_mode & 07777) == mode;
    return (info.st_mode ^ mode) & PERMISSIONS ? EPERM : 0;
}

/* A different owner is acceptable if both the old and the new owner would have the owner's
 * permissions as non-owners. */
static int keep_owner(pier__replacement *replacement, const struct stat *created)
{
    const pier_stat *old = &replacement->old;
    int error = created->st_uid == old->owner
                    ? 0
                    : change_owner(fd_of(replacement), old->owner, PIER_KEEP_ID);
    if (!error || is_transient(error))
        return error;
    replacement->is_exact = false;
    int of_old;
    int of_new;
    if (pier__permissions_of(replacement->target, old->mode, old->owner, &of_old) != 0 ||
        pier__permissions_of(replacement->target, old->mode, created->st_uid, &of_new) != 0)
        return errno;
    return of_old == (int)(old->mode >> 6 & 7) && of_new == of_old ? 0 : EPERM;
}

/* The owner is set last, because changing another user's file requires a further privilege. */
static int keep_all(pier__replacement *replacement)
{
    struct stat created;
    int error = error_of(fstat(fd_of(replacement), &created));
    if (!error)
        error = keep_flags(replacement);
    if (!error)
        error = keep_group(replacement, &created);
    if (!error)
        error = keep_xattrs(replacement, &created);
    if (!error)
        error = keep_mode(replacement);
    return error ? error : keep_owner(replacement, &created);
}

pier_status pier__unix_make_replacement(pier__caller *caller, pier__replacement *replacement)
{
    int fd = pier__open_at(AT_FDCWD, replacement->path, O_RDWR | O_CREAT | O_EXCL, PRIVATE);
    if (fd < 0)
        return pier__failure(caller);
    *pier__open_file_of(&replacement->file) = (pier__open_file){fd};
    replacement->is_open = replacement->is_exact = true;
    int error = keep_all(replacement);
    if (!error)
        return PIER_OK;
    caller->os_error = error;
    return is_transient(error) ? pier__status_of(error) : PIER_DENIED;
}
