/* Filling a pier_stat with fstat() or fstatat(), which every POSIX system has. */
#include "unix/kernel.h"

#ifdef __APPLE__
#define st_atim st_atimespec
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#define st_birthtim st_birthtimespec
#endif

static int64_t time_of(struct timespec time)
{
    return pier__nanoseconds_of(time.tv_sec, time.tv_nsec);
}

int pier__posix_stat_at(int fd, const char *path, int flags, pier_stat *stat)
{
    struct stat info;
    if ((path ? fstatat(fd, path, &info, flags) : fstat(fd, &info)) != 0)
        return -1;
    *stat = (pier_stat){
        .size = (uint64_t)info.st_size,
        .type = pier__type_of(info.st_mode),
        .mode = info.st_mode & 07777U,
        .links = info.st_nlink,
        .device = (uint64_t)info.st_dev,
        .inode = info.st_ino,
        .owner = info.st_uid,
        .group = info.st_gid,
        .accessed = time_of(info.st_atim),
        .modified = time_of(info.st_mtim),
        .changed = time_of(info.st_ctim),
    };
#ifdef st_birthtime
    stat->created = info.st_birthtime > 0 ? time_of(info.st_birthtim) : 0;
#endif
    return 0;
}
