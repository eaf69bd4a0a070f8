/* What Linux has better calls for than POSIX. A build takes either linux.c or portable.c.
 *
 * Unless they say otherwise, these return -1 with errno set on failure, and ENOSYS if this system
 * has no such call. Children do not inherit the descriptors that they make. */
#ifndef PIER_UNIX_KERNEL_H
#define PIER_UNIX_KERNEL_H

#include "backend/system.h"
#include "unix/descriptor.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>

typedef struct pier__kernel_traits {
    bool sends_files, has_abstract_names;
    bool shares_listeners; /* among loops, of which a connection wakes only one */
    int search_flags;      /* open a directory only to find names in it */
    int share_option;      /* lets UDP sockets share a port */
    /* Of UDP: has a message cut into datagrams; and lets datagrams come as one message. Or 0. */
    int gso_option, gro_option;
} pier__kernel_traits;

extern const pier__kernel_traits pier__kernel;
extern const pier__system pier__unix_system;

/* The sockets are non-blocking, and the pipe is blocking. */
int pier__new_socket(int family, int type);
int pier__new_socket_pair(int ends[2]);
int pier__accept(int listener);
int pier__new_pipe(int ends[2]);

typedef struct pier__message {
    struct msghdr header;
    unsigned size; /* of what was received */
} pier__message;

/* These return how many messages they have moved, at least one. */
int pier__send_messages(int socket, pier__message *messages, unsigned count);
int pier__receive_messages(int socket, pier__message *messages, unsigned count);

/* How many bytes the peer has yet to acknowledge. */
int pier__unsent_bytes(int socket);

/* As fstatat(), or with a NULL `path` as fstat(). */
int pier__stat_at(int fd, const char *path, int flags, pier_stat *stat);

/* As access(), for the effective user. */
int pier__access(const char *path, int mode);

/* As getentropy(). */
int pier__get_entropy(void *into, size_t size);

/* As openat(), but fails rather than wait to look a name up; and if `confined`, at a link too. */
int pier__open_cached(int directory, const char *path, int flags, bool confined);

/* The device of a regular file, or else 0. It does not wait for a server. */
uint64_t pier__device_of_file(int fd);

/* Whether a file is on a file system where opening and closing it for reading asks nobody. */
bool pier__is_on_local_disk(int fd);

/* As preadv(), but fails with EAGAIN rather than wait for the disk. */
ssize_t pier__read_cached(int fd, const struct iovec *pieces, int count, off_t offset);
/* As write(), but fails with EAGAIN rather than wait, whatever the descriptor's flags. */
ssize_t pier__write_without_waiting(int fd, const struct iovec *piece);
ssize_t pier__send_file(int socket, int file, off_t offset, size_t size);
ssize_t pier__copy_range(int from, int to, off_t offset, size_t size);
int pier__sync(int fd, bool data_only);
int pier__rename_exclusive(const char *from, const char *to);

/* How many cores this process may use. */
long pier__available_cores(void);

/* A descriptor that becomes readable when the child has ended. */
int pier__open_process(pid_t id);

/* As waitid(), for the child of such a descriptor. */
int pier__wait_for_process(int fd, siginfo_t *info, int flags);

/* Finds the wait status of such a child after other code has reaped it. False if it is lost. */
bool pier__recover_exit(int fd, int *status);

/* Gives a signal its default disposition, also one that the C library keeps for itself. */
void pier__reset_signal(int signal);

/* Whether errno may mean that the call itself is missing, or forbidden by a sandbox. An older call
 * is then tried, which gives the same error if it was about the arguments. Nothing is remembered,
 * because a sandbox can begin at any time, and for one thread alone. */
static inline bool pier__is_call_refused(void)
{
    return errno == ENOSYS || errno == EPERM;
}

/* For both files. */
int pier__posix_stat_at(int fd, const char *path, int flags, pier_stat *stat);

/* Returns `fd`, which may be -1. */
static inline int pier__set_descriptor_flags(int fd, bool blocks)
{
    if (fd < 0)
        return -1;
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    pier__set_blocking(fd, blocks);
    return fd;
}

static inline int pier__send_one_message(int socket, pier__message *message)
{
    return sendmsg(socket, &message->header, 0) < 0 ? -1 : 1;
}

static inline int pier__receive_one_message(int socket, pier__message *message)
{
    ssize_t got = recvmsg(socket, &message->header, 0);
    message->size = (unsigned)got;
    return got < 0 ? -1 : 1;
}

static inline int64_t pier__nanoseconds_of(int64_t seconds, int64_t nanoseconds)
{
    const int64_t limit = INT64_MAX / PIER_SECOND;
    if (seconds >= limit || seconds <= -limit)
        return seconds > 0 ? INT64_MAX : INT64_MIN;
    return seconds * PIER_SECOND + nanoseconds;
}

/* 0 for a type that pier has no name for. */
static inline uint32_t pier__type_of(mode_t mode)
{
    switch (mode & S_IFMT) {
    case S_IFREG:
        return PIER_TYPE_FILE;
    case S_IFDIR:
        return PIER_TYPE_DIRECTORY;
    case S_IFLNK:
        return PIER_TYPE_LINK;
    case S_IFIFO:
        return PIER_TYPE_PIPE;
    case S_IFSOCK:
        return PIER_TYPE_SOCKET;
    case S_IFCHR:
    case S_IFBLK:
        return PIER_TYPE_DEVICE;
    default:
        return 0;
    }
}

#endif
