/* The Linux implementation of attributes.h. A simulated host has none of these features. */
#include "attributes.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

/* <linux/fs.h> does not mix with <sys/mount.h>. */
#define GET_FLAGS _IOR('f', 1, long)
#define SET_FLAGS _IOW('f', 2, long)
enum { APPEND_ONLY = 0x20, NO_DUMP = 0x40 };
enum { MOST_BYTES = 64 * 1024, MOST_NAMES = 256, MOST_GROUPS = 256 };

static bool acts_as_plain_user;
static char mount_point[4096], append_only[4096];
static int open_descriptor = -1;

void os_act_as_plain_user(bool is_plain)
{
    static gid_t own_groups[MOST_GROUPS];
    static int own_count;
    if (os_sim_host() || getuid() != 0 || is_plain == acts_as_plain_user)
        return;
    acts_as_plain_user = is_plain;
    if (is_plain) {
        own_count = getgroups(MOST_GROUPS, own_groups);
        assert_true(setgroups(1, &(gid_t){SHARED_GROUP}) == 0 && setegid(PLAIN_GROUP) == 0 &&
                    seteuid(PLAIN_USER) == 0);
    } else {
        assert_true(seteuid(0) == 0 && setegid(getgid()) == 0 &&
                    setgroups((size_t)own_count, own_groups) == 0);
    }
}

/* Returns the flags that the file has afterwards. */
static int change_flags(const char *path, int added, int removed)
{
    int flags = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    bool is_known = ioctl(fd, GET_FLAGS, &flags) == 0;
    int wanted = (flags | added) & ~removed;
    if (is_known && wanted != flags && ioctl(fd, SET_FLAGS, &wanted) == 0)
        flags = wanted;
    close(fd);
    return flags;
}

int attributes_tear_down(void **state)
{
    free_loop();
    os_act_as_plain_user(false);
    if (open_descriptor >= 0)
        close(open_descriptor);
    if (*mount_point)
        umount2(mount_point, MNT_DETACH);
    open_descriptor = -1;
    change_flags(append_only, 0, APPEND_ONLY);
    *mount_point = *append_only = '\0';
    return files_tear_down(state);
}

bool os_set_attribute(const char *path, const char *name, const void *value, size_t size)
{
    return !os_sim_host() && setxattr(path, name, value, size, 0) == 0;
}

static bool set_acl(const char *path, const char *name, const char *text)
{
    enum { OWNER = 1, OWNING_GROUP = 4, MASK = 16, OTHERS = 32 };
    struct {
        uint32_t version;
        struct {
            uint16_t tag, rights;
            uint32_t id;
        } entries[8];
    } acl = {2};
    size_t count = 0;
    for (char *rest; *text; text = rest + strspn(rest, " "), count++) {
        int tag = *text == 'u' ? OWNER : *text == 'g' ? OWNING_GROUP : *text == 'm' ? MASK : OTHERS;
        acl.entries[count].tag = (uint16_t)(text[2] == ':' ? tag : 2 * tag);
        acl.entries[count].id = (uint32_t)strtoul(text + 2, &rest, 10);
        acl.entries[count].rights = (uint16_t)strtoul(rest + 1, &rest, 10);
    }
    return os_set_attribute(path, name, &acl, sizeof acl.version + count * sizeof *acl.entries);
}

bool os_set_acl(const char *path, const char *entries)
{
    return set_acl(path, "system.posix_acl_access", entries);
}

bool os_set_default_acl(const char *directory, const char *entries)
{
    return set_acl(directory, "system.posix_acl_default", entries);
}

bool os_set_no_dump(const char *path)
{
    return !os_sim_host() && change_flags(path, NO_DUMP, 0) & NO_DUMP;
}

bool os_set_append_only(const char *path)
{
    snprintf(append_only, sizeof append_only, "%s", path);
    return !os_sim_host() && change_flags(path, APPEND_ONLY, 0) & APPEND_ONLY;
}

static int compare_names(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

static const char *attribute_of(const char *path, const char *name)
{
    static unsigned char value[MOST_BYTES];
    ssize_t size = lgetxattr(path, name, value, sizeof value);
    uint32_t hash = (uint32_t)size;
    for (ssize_t i = 0; i < size; i++)
        hash = hash * 31 + value[i];
    return numbered(text_of(text_of(" ", name), "="), hash);
}

const char *os_metadata_of(const char *path)
{
    struct stat info;
    if (os_sim_host() || lstat(path, &info) != 0)
        return NULL;
    char head[100];
    snprintf(head, sizeof head, "mode %o owner %u:%u names %u flags %x", info.st_mode, info.st_uid,
             info.st_gid, (unsigned)info.st_nlink,
             S_ISREG(info.st_mode) ? change_flags(path, 0, 0) & NO_DUMP : 0);
    static char list[MOST_BYTES];
    const char *names[MOST_NAMES];
    size_t count = 0;
    ssize_t size = llistxattr(path, list, sizeof list);
    for (ssize_t at = 0; at < size && count < MOST_NAMES; at += (ssize_t)strlen(list + at) + 1)
        names[count++] = list + at;
    qsort(names, count, sizeof *names, compare_names);
    const char *text = text_of(head, "");
    for (size_t i = 0; i < count; i++)
        text = text_of(text, attribute_of(path, names[i]));
    return text;
}

uint64_t os_disk_usage(const char *path)
{
    struct stat info;
    return !os_sim_host() && stat(path, &info) == 0 ? (uint64_t)info.st_blocks * 512 : 0;
}

const char *os_sink(const char *path)
{
    if (os_sim_host() || geteuid() != 0)
        return os_null_device;
    int fd =
        mknod(path, S_IFCHR | 0666, makedev(1, 3)) == 0 ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    return fd >= 0 && close(fd) == 0 ? path : NULL;
}

const char *os_endless_device(void)
{
    return os_sim_host() ? NULL : "/dev/zero";
}

const char *os_kernel_file(size_t index)
{
    const char *const paths[] = {"/proc/sys/kernel/pid_max", "/sys/devices/system/cpu/possible"};
    return !os_sim_host() && index < COUNT_OF(paths) && access(paths[index], R_OK) == 0
               ? paths[index]
               : NULL;
}

const char *os_descriptor_path(const char *path)
{
    open_descriptor = os_sim_host() ? -1 : open(path, O_RDWR | O_CLOEXEC);
    const char *name = numbered("/proc/self/fd/", (size_t)open_descriptor);
    return access(name, F_OK) == 0 ? name : NULL;
}

static bool mount_privately(const char *source, const char *path, const char *type,
                            const char *options)
{
    if (os_sim_host() || unshare(CLONE_NEWNS) != 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount(source, path, type, type ? 0 : MS_BIND, options) != 0)
        return false;
    snprintf(mount_point, sizeof mount_point, "%s", path);
    replace_loop((pier_loop_opts){0});
    return true;
}

bool os_bind_file(const char *file, const char *path)
{
    return mount_privately(file, path, NULL, NULL);
}

bool os_mount_small_disk(const char *directory)
{
    return mount_privately("none", directory, "tmpfs", "size=1m");
}

bool os_mount_plain_disk(const char *directory)
{
    return mount_privately("none", directory, "ramfs", NULL);
}

/* Other implementations differ from GNU cp in corner cases, such as a dangling link. */
const char *os_cp(void)
{
    char program[64] = "";
    bool is_busybox =
        readlink("/bin/cp", program, sizeof program - 1) > 0 && strstr(program, "box");
    return !is_busybox && access("/bin/cp", X_OK) == 0 ? "/bin/cp" : NULL;
}
