/* POSIX file calls: cached opens and reads on the loop's thread, and all else on the pool. */
#include "unix/file.h"

#include "unix/error.h"
#include "unix/kernel.h"

#include <poll.h>
#include <time.h>

/* By default, Linux takes a lease away from a holder that has not given it up after 45 seconds. */
enum { LEASE_RETRY_MS = 10, LEASE_TIMEOUT_MS = 60 * 1000 };

/* A wait for a terminal has a limit, because a close waits for the file's writes. */
enum { WRITABLE_POLL_MS = 20, WRITABLE_TIMEOUT_MS = 5 * 1000 };

static off_t offset_of(const pier__request *request)
{
    return (off_t)((const pier__work_request *)request)->offset;
}

/* Linux 5.9 and 5.10 can answer RWF_NOWAIT with 0 before the end. */
static bool is_at_end(int fd, off_t offset)
{
    struct stat info;
    return fstat(fd, &info) == 0 && offset >= info.st_size;
}

static void try_read(pier__open_file *file, pier__request *request)
{
    if (file->is_direct || file->lacks_cached_reads)
        return;
    ssize_t got =
        pier__read_cached(file->fd, request->data, (int)request->size, offset_of(request));
    if (got > 0) {
        request->status = PIER_OK;
        request->bytes = (uint32_t)got;
    } else if (got == 0 && is_at_end(file->fd, offset_of(request))) {
        request->status = PIER_END;
    } else if (got < 0 && errno != EAGAIN && errno != EINTR) {
        file->lacks_cached_reads = true; /* as on tmpfs; a real failure shows again on the pool */
    }
}

/* The last close of a deleted file frees its blocks. */
static bool try_close(const pier__open_file *file)
{
    struct stat info;
    if (!file->closes_at_once || fstat(file->fd, &info) != 0 || info.st_nlink == 0)
        return false;
    close(file->fd);
    return true;
}

void pier__file_try(const pier__disks *disks, pier__open_file *file, pier__request *request)
{
    request->status = PIER__WOULD_BLOCK;
    if (request->kind == PIER__FILE_READ)
        try_read(file, request);
    else if (request->kind == PIER__FILE_OPEN ? pier__file_try_open(disks, request->data, file)
                                              : try_close(file))
        request->status = PIER_OK;
}

static void send_file(int socket, pier__request *request)
{
    const pier__descriptor *file = (const void *)((pier__work_request *)request)->file;
    ssize_t sent = pier__send_file(socket, file->fd, offset_of(request), request->size);
    if (sent > 0)
        request->bytes = (uint32_t)sent;
    else if (sent == 0)
        request->status = PIER_END;
    else if (errno == EINVAL || pier__is_call_refused())
        request->status = PIER_UNSUPPORTED;
    else if (errno != EAGAIN && errno != EINTR)
        pier__fail(request, errno);
}

static struct timespec timespec_of(int64_t time)
{
    if (time == PIER_KEEP_TIME)
        return (struct timespec){.tv_nsec = UTIME_OMIT};
    int64_t rest = time % PIER_SECOND;
    return (struct timespec){.tv_sec = (time_t)(time / PIER_SECOND - (rest < 0)),
                             .tv_nsec = (long)(rest < 0 ? rest + PIER_SECOND : rest)};
}

int pier__set_attributes_at(int fd, const char *path, int flags, const pier__attributes *to)
{
    if (to->which == PIER__SET_MODE)
        return path ? fchmodat(fd, path, (mode_t)to->mode, flags) : fchmod(fd, (mode_t)to->mode);
    if (to->which == PIER__SET_OWNER) /* PIER_KEEP_ID is the -1 that these want */
        return path ? fchownat(fd, path, to->owner, to->group, flags)
                    : fchown(fd, to->owner, to->group);
    const struct timespec times[] = {timespec_of(to->accessed), timespec_of(to->modified)};
    return path ? utimensat(fd, path, times, flags) : futimens(fd, times);
}

/* These three return a count, or -1 with errno set. */
static ssize_t read_pieces(int fd, const struct iovec *pieces, int count, off_t offset)
{
    ssize_t got = preadv(fd, pieces, count, offset);
    if (got >= 0 || !pier__is_call_refused())
        return got;
    return pread(fd, pieces->iov_base, pieces->iov_len, offset);
}

/* Many files in /proc can seek, and still refuse a write that brings its own offset. A write is the
 * only call under way on its handle, so it may move the position. */
static ssize_t write_pieces(int fd, const struct iovec *pieces, int count, off_t offset)
{
    ssize_t written = pwritev(fd, pieces, count, offset);
    if (written >= 0 || (errno != ESPIPE && !pier__is_call_refused()))
        return written;
    return lseek(fd, offset, SEEK_SET) < 0 ? -1 : writev(fd, pieces, count);
}

static ssize_t call(int fd, pier__request *request)
{
    switch (request->kind) {
    case PIER__FILE_READ:
        return read_pieces(fd, request->data, (int)request->size, offset_of(request));
    case PIER__FILE_WRITE:
        return write_pieces(fd, request->data, (int)request->size, offset_of(request));
    case PIER__FILE_APPEND:
        return writev(fd, request->data, (int)request->size);
    case PIER__FILE_STAT:
        return pier__stat_at(fd, NULL, 0, request->data);
    case PIER__FILE_SET_ATTRIBUTES:
        return pier__set_attributes_at(fd, NULL, 0, request->source);
    case PIER__FILE_TRUNCATE:
        return ftruncate(fd, offset_of(request));
    default:
        assert(request->kind == PIER__FILE_SYNC || request->kind == PIER__FILE_SYNC_DATA);
        return pier__sync(fd, request->kind == PIER__FILE_SYNC_DATA);
    }
}

/* A terminal or a serial port is open without blocking, so that the wait can be cancelled. Returns
 * whether to write again. Otherwise the request has a status, or errno says why. */
static bool wait_until_writable(int fd, pier__work_request *work, int paused_ms)
{
    bool waits = work->is_pooled && isatty(fd) && paused_ms < WRITABLE_TIMEOUT_MS;
    errno = EAGAIN;
    if (waits && atomic_load(&work->cancelled))
        work->request.status = PIER_CANCELLED;
    else if (waits && work->lane != PIER__PIPE_LANE)
        work->request.status = PIER__NEEDS_PIPE_LANE;
    else if (waits)
        poll(&(struct pollfd){fd, POLLOUT}, 1, WRITABLE_POLL_MS);
    return waits && work->request.status == PIER_OK;
}

static void call_and_set_result(int fd, pier__work_request *work)
{
    pier__request *request = &work->request;
    bool writes = request->kind == PIER__FILE_WRITE || request->kind == PIER__FILE_APPEND;
    ssize_t count;
    for (int paused_ms = 0; (count = call(fd, request)) < 0; paused_ms += WRITABLE_POLL_MS) {
        if (errno != EINTR &&
            !(writes && errno == EAGAIN && wait_until_writable(fd, work, paused_ms)))
            break;
    }
    if (request->status != PIER_OK)
        return;
    if (count < 0)
        pier__fail(request, errno);
    else if (count == 0 && request->kind == PIER__FILE_READ)
        request->status = PIER_END;
    else if (count == 0 && writes)
        request->status = PIER_NO_SPACE; /* a device that takes no more; asking again would spin */
    else
        request->bytes = (uint32_t)count;
}

/* Whether an open would empty a large file, or a close would be the end of one. */
static bool frees_large_file(const pier__work_request *work)
{
    const pier__open_args *open = work->request.source;
    pier_stat stat;
    bool frees = work->request.kind == PIER__FILE_CLOSE
                     ? pier__stat_at(pier__open_file_of(work->endpoint)->fd, NULL, 0, &stat) == 0 &&
                           stat.links == 0
                     : work->request.kind == PIER__FILE_OPEN &&
                           (open->flags & PIER_FILE_TRUNCATE) && !open->beneath &&
                           pier__stat_at(AT_FDCWD, open->path, 0, &stat) == 0;
    return frees && stat.size > PIER__BRIEF_FREE_BYTES;
}

/* An open that meets another process's lease asks for it back, and fails with EAGAIN. One that
 * blocked instead could not be cancelled. */
static void open_file(pier__disks *disks, pier__work_request *work)
{
    pier__request *request = &work->request;
    for (int paused_ms = 0; request->status == PIER_OK; paused_ms += LEASE_RETRY_MS) {
        int error = pier__file_open(disks, request->data, pier__open_file_of(work->endpoint));
        if (!error)
            return;
        if (error != EAGAIN || paused_ms >= LEASE_TIMEOUT_MS)
            pier__fail(request, error);
        else if (work->is_brief)
            request->status = PIER__TOO_LONG;
        else if (atomic_load(&work->cancelled))
            request->status = PIER_CANCELLED;
        else
            nanosleep(&(struct timespec){.tv_nsec = LEASE_RETRY_MS * PIER_MILLISECOND}, NULL);
    }
}

void pier__file_perform(pier__disks *disks, pier__work_request *work)
{
    pier__descriptor *descriptor = pier__descriptor_of(work->endpoint);
    pier__request *request = &work->request;

    if (work->is_brief && frees_large_file(work)) {
        request->status = PIER__TOO_LONG;
        return;
    }
    switch (request->kind) {
    case PIER__FILE_OPEN:
        open_file(disks, work);
        break;
    case PIER__FILE_CLOSE:
        close(descriptor->fd); /* the descriptor is gone whatever this returns */
        break;
    case PIER__SEND_FILE:
        send_file(descriptor->fd, request);
        break;
    default:
        call_and_set_result(descriptor->fd, work);
    }
}
