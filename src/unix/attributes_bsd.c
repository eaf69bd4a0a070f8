/* The extended attributes, ACLs and file flags of macOS and FreeBSD. */
#include "unix/attributes.h"
#include "unix/open.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <unistd.h>

#include <sys/acl.h>

#ifdef __APPLE__
#include <copyfile.h>
#else
#include <sys/extattr.h>
#endif

int pier__copy_flags(const char *from, int to)
{
    const uint32_t user_flags = UF_NODUMP | UF_HIDDEN;
    struct stat info;
    if (lstat(from, &info) != 0)
        return -1;
    if (info.st_flags & (UF_IMMUTABLE | UF_APPEND | SF_IMMUTABLE | SF_APPEND))
        return pier__fail_with(EPERM);
    uint32_t flags = info.st_flags & user_flags;
    return !flags || fchflags(to, flags) == 0 ? 0 : pier__fail_with(ENOTSUP);
}

bool pier__is_append_only(const char *directory)
{
    struct stat info;
    return stat(directory, &info) == 0 && (info.st_flags & (UF_APPEND | SF_APPEND));
}

#ifdef __APPLE__

static int copy_attributes(const char *from, int to)
{
    int fd = pier__open_at(AT_FDCWD, from, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    int error = fcopyfile(fd, to, NULL, COPYFILE_XATTR) == 0 || errno == ENOTSUP ? 0 : errno;
    close(fd);
    return error ? pier__fail_with(error) : 0;
}

static acl_type_t acl_type_of(const char *path)
{
    (void)path;
    return ACL_TYPE_EXTENDED;
}

/* ENOENT can also mean that the file has no ACL. */
static acl_t get_acl(const char *path)
{
    acl_t acl = acl_get_link_np(path, acl_type_of(path));
    return !acl && errno == ENOENT && access(path, F_OK) == 0 ? acl_init(0) : acl;
}

static bool is_extended_acl(acl_t acl)
{
    acl_entry_t entry;
    return acl_get_entry(acl, ACL_FIRST_ENTRY, &entry) == 0;
}

/* On macOS, an inherited ACL entry does not depend on the mode. */
int pier__has_default_acl(const char *directory, bool *has)
{
    (void)directory;
    *has = false;
    return 0;
}

#else

/* Frees `memory` and preserves errno. Returns -1 if `result` is negative, and otherwise 0. */
static int free_and_return(void *memory, ssize_t result)
{
    int error = errno;
    free(memory);
    return result < 0 ? pier__fail_with(error) : 0;
}

static int copy_xattr(const char *from, int to, int space, const char *name)
{
    ssize_t size = extattr_get_link(from, space, name, NULL, 0);
    char *value = size >= 0 ? malloc((size_t)size + 1) : NULL;
    size = value ? extattr_get_link(from, space, name, value, (size_t)size) : -1;
    return free_and_return(value,
                           size < 0 ? -1 : extattr_set_fd(to, space, name, value, (size_t)size));
}

/* In the list, a length byte precedes each name. UFS stores ACLs as extended attributes, and this
 * function skips them. */
static int copy_namespace(const char *from, int to, int space)
{
    ssize_t size = extattr_list_link(from, space, NULL, 0);
    if (size <= 0)
        return size == 0 || errno == EOPNOTSUPP || errno == EPERM ? 0 : -1;
    unsigned char *names = malloc((size_t)size);
    size = names ? extattr_list_link(from, space, names, (size_t)size) : -1;
    for (ssize_t at = 0; at < size; at += names[at] + 1) {
        char name[UINT8_MAX + 1] = "";
        memcpy(name, names + at + 1, names[at]);
        bool is_acl = space == EXTATTR_NAMESPACE_SYSTEM && strstr(name, ".acl");
        if (!is_acl && copy_xattr(from, to, space, name) != 0)
            size = -1;
    }
    return free_and_return(names, size);
}

static int copy_attributes(const char *from, int to)
{
    return copy_namespace(from, to, EXTATTR_NAMESPACE_USER) == 0
               ? copy_namespace(from, to, EXTATTR_NAMESPACE_SYSTEM)
               : -1;
}

static acl_type_t acl_type_of(const char *path)
{
    return lpathconf(path, _PC_ACL_NFS4) > 0 ? ACL_TYPE_NFS4 : ACL_TYPE_ACCESS;
}

static acl_t get_acl(const char *path)
{
    return acl_get_link_np(path, acl_type_of(path));
}

static bool is_extended_acl(acl_t acl)
{
    int is_trivial;
    return acl_is_trivial_np(acl, &is_trivial) != 0 || !is_trivial;
}

int pier__has_default_acl(const char *directory, bool *has)
{
    acl_entry_t entry;
    acl_t acl = acl_get_file(directory, ACL_TYPE_DEFAULT);
    *has = acl && acl_get_entry(acl, ACL_FIRST_ENTRY, &entry) == 1;
    if (acl)
        return acl_free(acl);
    return errno == ENOMEM ? -1 : 0;
}

#endif

static bool lacks_acls(void)
{
    return errno == ENOTSUP || errno == EOPNOTSUPP || errno == EINVAL;
}

int pier__copy_xattrs(const char *from, int to)
{
    if (copy_attributes(from, to) != 0)
        return -1;
    acl_t acl = get_acl(from);
    if (!acl)
        return lacks_acls() ? 0 : -1;
    int error = acl_set_fd_np(to, acl, acl_type_of(from)) == 0 ? 0 : errno;
    bool is_lost = error && (!lacks_acls() || is_extended_acl(acl));
    acl_free(acl);
    return is_lost ? pier__fail_with(error) : 0;
}

int pier__permissions_of(const char *path, uint32_t mode, uint32_t user, int *rights)
{
    (void)user;
    acl_t acl = get_acl(path);
    if (!acl && !lacks_acls())
        return -1;
    *rights =
        acl && is_extended_acl(acl) ? PIER__PERMISSIONS_VARY : pier__permissions_by_mode(mode);
    if (acl)
        acl_free(acl);
    return 0;
}

bool pier__may_be_unmapped(uint32_t id)
{
    (void)id;
    return false;
}

int pier__sync_file_system(int base, const char *directory)
{
    (void)base, (void)directory;
    sync();
    return 0;
}
