/* The io_uring back end. It is epoll's, with rings for what they do faster:
 *
 *   uring_multishot.c   small TCP input, by multishot receives into provided buffers
 *   uring_send.c   a turn's small sends, in one call
 *   uring_disk.c   direct file I/O, with no thread
 *
 * The ring for sockets defers its work, so the kernel touches a socket only while the loop is in
 * it. No request on a socket is ever left with the kernel, and a cancel is as prompt as on epoll.
 */
#ifndef PIER_UNIX_URING_URING_H
#define PIER_UNIX_URING_URING_H

#include "unix/epoll.h"

#include <liburing.h>

enum {
    PIER__RING_ENTRIES = 512,
    PIER__MAX_IDLE = PIER__RING_ENTRIES / 2,
    PIER__CHUNKS = 1024,
    PIER__CHUNK_SIZE =
        17 * 64, /* an odd number of cache lines, so that they spread over the cache */
};

/* The low bits of a completion's data, which is otherwise a pointer. */
typedef enum pier__tag {
    PIER__TAG_EPOLL,  /* the epoll descriptor has events */
    PIER__TAG_SEND,   /* with a request */
    PIER__TAG_INPUT,  /* with a feed */
    PIER__TAG_CANCEL, /* with a feed whose receive could not be cancelled */
    PIER__TAG_MASK = 3,
} pier__tag;

typedef struct pier__ring {
    struct io_uring uring;
    bool is_open;
} pier__ring;

typedef struct pier__multishots {
    bool is_supported; /* the kernel can bound a multishot receive */
    struct pier__chunks *chunks;
    pier__list unarmed; /* receives that wait for a multishot to be started */
    pier__list waiting; /* requests that wait for one to have news */
    size_t armed_count;
    struct pier__multishot *idle[PIER__MAX_IDLE]; /* armed, and perhaps with no receive any more */
    size_t idle_count;
} pier__multishots;

typedef struct pier__uring {
    pier__epoll epoll;
    int denial; /* the errno with which the system has forbidden a back end that may not fall back
                 */

    pier__ring sockets;
    bool has_owner;   /* the one thread that may enter that ring */
    bool polls_epoll; /* until that has events */
    pier__multishots multishots;
    pier__list sends;

    pier__ring disk;
    pier__list queued_transfers, active_transfers;
    size_t active_count;
} pier__uring;

/* uring_ring.c */

/* These return 0, or an errno value. A ring for sockets belongs to the first thread to enter it. */
int pier__ring_open_for_sockets(pier__uring *self);
int pier__ring_open_for_disk(pier__uring *self, unsigned entries);
void pier__ring_close(pier__ring *ring);

/* Judges what entering a ring has returned. False: it is not to be entered again. */
bool pier__ring_check_result(pier__uring *self, const pier__ring *ring, int result);

/* Submits the entries of the ring for sockets, and takes in what has completed. No input is read.
 */
void pier__ring_submit(pier__uring *self);

/* The same, with input. It returns once there is something, or at once. */
void pier__ring_poll(pier__uring *self, bool sleeps);

/* Leaves the sockets to epoll for good. */
void pier__ring_abandon(pier__uring *self);

/* Fails a request that was meant for a ring, and returns true, if there is a `denial`. */
bool pier__ring_fail_if_denied(pier__uring *self, pier__request *request);

/* Falls back. */
void pier__ring_fall_back(pier__uring *self, pier__request *request);

/* The caller knows that there is room, and tags it once it is filled. */
static inline struct io_uring_sqe *pier__ring_get_sqe(pier__uring *self)
{
    return io_uring_get_sqe(&self->sockets.uring);
}

static inline void pier__ring_tag(struct io_uring_sqe *sqe, pier__tag tag, void *pointer)
{
    io_uring_sqe_set_data64(sqe, (uintptr_t)pointer | tag);
}

/* uring_multishot.c */

/* Returns 0, or an errno value. */
int pier__multishots_open(pier__uring *self);
void pier__multishots_close(pier__multishots *multishots);

/* The `attempt` and the `hold` of a pier__readiness. */
bool pier__multishot_attempt(pier__reactor *reactor, pier__descriptor *descriptor,
                             pier__request *request);
bool pier__multishot_intercept_park(pier__reactor *reactor, pier__descriptor *descriptor,
                                    pier__request *request);

/* For a request that leaves without an attempt. Any input that has come stays for the next. */
void pier__multishot_stop_waiting(pier__uring *self, pier__request *request);

/* Takes a close over, and returns true, if the kernel still has the socket. */
bool pier__multishot_intercept_close(pier__uring *self, pier__descriptor *descriptor,
                                     pier__request *close);

/* Has the kernel let go of a descriptor with no request, and drops its input. */
void pier__multishot_end(pier__uring *self, pier__descriptor *descriptor);

/* Makes the entries that must come before any input is read. False if some did not fit. */
bool pier__multishots_prepare(pier__uring *self);

void pier__multishot_on_input(pier__uring *self, struct pier__multishot *stream, int result,
                              uint32_t flags);
void pier__multishot_on_cancel_failed(pier__uring *self, struct pier__multishot *stream);
void pier__multishots_on_ring_abandoned(pier__uring *self);

/* uring_send.c */

/* Takes a send over until the next flush, and returns true, if it is one for a batch. */
bool pier__sends_add(pier__uring *self, pier__descriptor *descriptor, pier__request *send);
void pier__sends_flush(pier__uring *self);
void pier__send_on_done(pier__uring *self, pier__request *send, int result);

/* uring_disk.c */

/* Returns 0, or an errno value. */
int pier__disk_open(pier__uring *self);

/* Takes a file's read or write over, and returns true, if it is direct. */
bool pier__disk_add(pier__uring *self, pier__request *transfer);

/* Answers the transfers that are done, and starts those that there is room for. */
void pier__disk_advance(pier__uring *self);

#endif
