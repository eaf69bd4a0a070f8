/* What a POSIX back end keeps in an endpoint. */
#ifndef PIER_UNIX_DESCRIPTOR_H
#define PIER_UNIX_DESCRIPTOR_H

#include "backend/backend.h"

#include <assert.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PIER__SLOT_BITS = 24 };

/* Once the loop has it, pool threads only read `fd`. */
typedef struct pier__descriptor {
    int fd;
    unsigned is_local : 1, is_pipe : 1;  /* a stream with neither is TCP */
    unsigned registered : 1;             /* with the poller */
    unsigned drained : 1;                /* a read would find nothing, until the poller says so */
    unsigned short_reads_unreliable : 1; /* it has hung up or had urgent data: a short read proves
                                            nothing */
    unsigned may_have_lost_error : 1; /* a send may have taken the error that tells a reset from an
                                         end */
    unsigned is_foreign : 1;          /* it is other code's, and only waited for; see polled.h */
    unsigned is_shared : 1;           /* a listener that other loops accept from too */
    unsigned slot : PIER__SLOT_BITS;  /* the back end's own */
    pier__list parked;                /* requests that wait for readiness */
} pier__descriptor;

/* An open file has this instead. */
typedef struct pier__open_file {
    int fd;
    bool is_direct;
    bool lacks_cached_reads; /* it cannot be asked for cached bytes only */
    bool closes_at_once;     /* unless it has been deleted */
} pier__open_file;

static_assert(sizeof(pier__descriptor) <= sizeof(pier__endpoint), "a descriptor fits an endpoint");
static_assert(sizeof(pier_bytes) == sizeof(struct iovec) &&
                  offsetof(pier_bytes, size) == offsetof(struct iovec, iov_len),
              "pieces go to the OS as they are");

/* For a type that begins with a descriptor. */
#define PIER__FITS_LARGE_ENDPOINT(type)                                                            \
    static_assert(sizeof(type) <= sizeof(pier__large_endpoint), #type " fits a large endpoint")

static inline pier__descriptor *pier__descriptor_of(pier__endpoint *endpoint)
{
    return (pier__descriptor *)endpoint;
}

static inline pier__open_file *pier__open_file_of(void *endpoint)
{
    return endpoint;
}

static inline void pier__close_if_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

static inline void pier__set_blocking(int fd, bool blocks)
{
    int flags = fcntl(fd, F_GETFL);
    fcntl(fd, F_SETFL, blocks ? flags & ~O_NONBLOCK : flags | O_NONBLOCK);
}

/* Where a process lacks a standard stream, one of its own descriptors soon has that number. The
 * close-on-exec flag gives it away, since no inherited one has it. */
static inline bool pier__has_standard_stream(int which)
{
    return fcntl(which, F_GETFD) == 0;
}

/* Those of `events` that hold now, and any trouble. Returns -1, with errno, if it cannot tell. */
int pier__ready_events(int fd, short events);

#endif
