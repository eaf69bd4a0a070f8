/* Wrappers for the Linux system calls that some releases of musl lack or implement poorly. Include
 * this header last. */
#ifndef PIER_UNIX_MUSL_H
#define PIER_UNIX_MUSL_H

#if defined(__linux__) && !defined(__GLIBC__)

#include <linux/fs.h>
#include <sys/syscall.h>
#include <unistd.h>
#ifndef STATX_TYPE
#include <linux/stat.h>
#endif

#define statx(...) ((int)syscall(SYS_statx, __VA_ARGS__))
#define renameat2(...) ((int)syscall(SYS_renameat2, __VA_ARGS__))
/* musl's sendmsg() copies the control messages into a buffer that is too small for PIER_MAX_NATIVES
 * descriptors. */
#define sendmsg(...) syscall(SYS_sendmsg, __VA_ARGS__)
/* The offset is passed in two halves. A 64-bit kernel reads the whole offset from the first
 * half. */
#define preadv2(fd, pieces, count, offset, flags)                                                  \
    syscall(SYS_preadv2, fd, pieces, (long)(count), (long)(offset), (long)((offset) >> 32), flags)
#define pwritev2(fd, pieces, count, offset, flags)                                                 \
    syscall(SYS_pwritev2, fd, pieces, (long)(count), (long)(offset), (long)((offset) >> 32), flags)

#endif

#endif
