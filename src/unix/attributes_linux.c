/* Linux's extended attributes, ACLs and inode flags. */
#include "unix/attributes.h"
#include "unix/open.h"

#include <endian.h>
#include <errno.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#define ACCESS_ACL "system.posix_acl_access"

/* The kernel's limit for a file's list of attribute names, and for one value. */
enum { MAX_XATTR_BYTES = 64 * 1024 };

/* The flags that a user sets. The other flags describe how the contents are stored. */
enum {
    USER_FLAGS = FS_SECRM_FL | FS_UNRM_FL | FS_COMPR_FL | FS_SYNC_FL | FS_NODUMP_FL |
                 FS_NOATIME_FL | FS_NOCOMP_FL | FS_JOURNAL_DATA_FL | FS_NOTAIL_FL | FS_NOCOW_FL
};

static bool is_absent(void)
{
    return errno == ENODATA || errno == ENOTSUP || errno == ENOSYS;
}

int pier__copy_flags(const char *from, int to)
{
    int flags;
    int wanted;
    if (ioctl(to, FS_IOC_GETFLAGS, &flags) != 0)
        return 0;
    int fd = pier__open_at(AT_FDCWD, from, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0);
    if (fd < 0 && errno == EACCES)
        fd = pier__open_at(AT_FDCWD, from, O_WRONLY | O_NOFOLLOW | O_NONBLOCK, 0);
    if (fd < 0)
        return errno == EACCES || errno == EWOULDBLOCK || errno == ETXTBSY
                   ? pier__fail_with(ENOTSUP)
                   : -1;
    bool is_known = ioctl(fd, FS_IOC_GETFLAGS, &wanted) == 0;
    close(fd);
    if (!is_known)
        return pier__fail_with(ENOTSUP);
    if (wanted & (FS_IMMUTABLE_FL | FS_APPEND_FL))
        return pier__fail_with(EPERM);
    wanted = (wanted & USER_FLAGS) | (flags & ~USER_FLAGS);
    return wanted == flags || ioctl(to, FS_IOC_SETFLAGS, &wanted) == 0 ? 0
                                                                       : pier__fail_with(ENOTSUP);
}

bool pier__is_append_only(const char *directory)
{
    int flags = 0;
    int fd = pier__open_at(AT_FDCWD, directory, O_RDONLY | O_DIRECTORY, 0);
    bool is_known = fd >= 0 && ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0;
    pier__close_if_open(fd);
    return is_known && (flags & FS_APPEND_FL);
}

int pier__has_default_acl(const char *directory, bool *has)
{
    *has = getxattr(directory, "system.posix_acl_default", NULL, 0) >= 0;
    return *has || errno != ENOMEM ? 0 : -1;
}

static bool is_bound_to_contents(const char *name)
{
    return strcmp(name, "security.capability") == 0 || strcmp(name, "security.ima") == 0 ||
           strcmp(name, "security.evm") == 0;
}

typedef struct buffers {
    char names[MAX_XATTR_BYTES], value[MAX_XATTR_BYTES], present[MAX_XATTR_BYTES];
} buffers;

/* If the new file already has the same value, the attribute is not set, because setting a security
 * label can require a privilege. */
static int copy_xattr(const char *from, int to, const char *name, buffers *scratch)
{
    ssize_t size = lgetxattr(from, name, scratch->value, MAX_XATTR_BYTES);
    if (size < 0)
        return errno == ENODATA ? 0 : -1;
    if (fgetxattr(to, name, scratch->present, MAX_XATTR_BYTES) == size &&
        memcmp(scratch->present, scratch->value, (size_t)size) == 0)
        return 0;
    int result = fsetxattr(to, name, scratch->value, (size_t)size, 0);
    /* Setting an attribute requires write permission, which the umask or the ACL may have removed
     * from the owner. */
    if (result != 0 && errno == EACCES && fchmod(to, S_IRUSR | S_IWUSR) == 0)
        result = fsetxattr(to, name, scratch->value, (size_t)size, 0);
    return result;
}

static int remove_inherited_acl(int fd)
{
    if (fgetxattr(fd, ACCESS_ACL, NULL, 0) < 0)
        return is_absent() ? 0 : -1;
    return fremovexattr(fd, ACCESS_ACL);
}

/* ACLs are stored as extended attributes. The attributes are copied in the order of the list,
 * because in another order they might not all fit. */
int pier__copy_xattrs(const char *from, int to)
{
    if (remove_inherited_acl(to) != 0)
        return -1;
    ssize_t size = llistxattr(from, NULL, 0);
    if (size <= 0)
        return size == 0 || is_absent() ? 0 : -1;
    buffers *scratch = malloc(sizeof *scratch);
    if (!scratch)
        return pier__fail_with(ENOMEM);
    size = llistxattr(from, scratch->names, MAX_XATTR_BYTES);
    int error = size < 0 ? errno : 0;
    for (ssize_t at = 0; !error && at < size; at += (ssize_t)strlen(scratch->names + at) + 1) {
        const char *name = scratch->names + at;
        if (!is_bound_to_contents(name) && copy_xattr(from, to, name, scratch) != 0)
            error = errno;
    }
    free(scratch);
    return error ? pier__fail_with(error) : 0;
}

/* The format of the ACCESS_ACL attribute. Its integers are little-endian. */
enum { NAMED_USER = 2, OWNING_GROUP = 4, NAMED_GROUP = 8 };
typedef struct stored_acl {
    uint32_t version;
    struct acl_entry {
        uint16_t tag, rights;
        uint32_t id;
    } entries[MAX_XATTR_BYTES / 8 - 1];
} stored_acl;

/* If a file has an ACL, the group bits of its mode are the ACL mask. The entries for users precede
 * the entries for groups. */
static int permissions_by_acl(const stored_acl *acl, size_t count, uint32_t mode, uint32_t user)
{
    for (const struct acl_entry *entry = acl->entries; entry < acl->entries + count; entry++) {
        uint16_t tag = le16toh(entry->tag);
        uint32_t rights = le16toh(entry->rights) & mode >> 3 & 7;
        if (tag == NAMED_USER && le32toh(entry->id) == user && user != PIER_KEEP_ID)
            return (int)rights;
        bool only_adds = tag == NAMED_GROUP && user == PIER_KEEP_ID && !(mode & 7 & ~rights);
        if ((tag == OWNING_GROUP || tag == NAMED_GROUP) && rights != (mode & 7) && !only_adds)
            return PIER__PERMISSIONS_VARY;
    }
    return (int)(mode & 7);
}

int pier__permissions_of(const char *path, uint32_t mode, uint32_t user, int *rights)
{
    stored_acl *acl = malloc(sizeof *acl);
    ssize_t size = acl ? lgetxattr(path, ACCESS_ACL, acl, sizeof *acl) : pier__fail_with(ENOMEM);
    int error = size < 0 && !is_absent() ? errno : 0;
    *rights = size > 0 ? permissions_by_acl(acl, (size_t)size / sizeof *acl->entries, mode, user)
                       : pier__permissions_by_mode(mode);
    free(acl);
    return error ? pier__fail_with(error) : 0;
}

/* A user namespace shows each unmapped id as the overflow id ("nobody"), and may also map that id.
 * Only a process outside a user namespace has a map that spans all ids. */
bool pier__may_be_unmapped(uint32_t id)
{
    enum { OVERFLOW_ID = 65534 };
    char map[64] = "";
    int fd = id == OVERFLOW_ID ? pier__open_at(AT_FDCWD, "/proc/self/uid_map", O_RDONLY, 0) : -1;
    bool has_map = fd >= 0 && read(fd, map, sizeof map - 1) >= 0;
    pier__close_if_open(fd);
    return has_map && !strstr(map, "4294967295");
}

/* An unnamed temporary file provides a descriptor on the file system, and leaves no entry
 * behind. */
int pier__sync_file_system(int base, const char *directory)
{
    int fd = pier__open_at(base, directory, O_TMPFILE | O_WRONLY, 0);
    if (fd < 0) {
        sync();
        return 0;
    }
    int error = syncfs(fd) == 0 ? 0 : errno;
    close(fd);
    return error ? pier__fail_with(error) : 0;
}
