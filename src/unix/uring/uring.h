/* The io_uring back end. It extends the epoll back end, and uses rings for the work that they do
 * faster:
 *
 * - multishot.c: small TCP input, with multishot receives into provided buffers.
 * - send.c: the small sends of one turn, in one system call.
 * - disk.c: direct file I/O, without a thread.
 *
 * The socket ring defers its work (IORING_SETUP_DEFER_TASKRUN), so the kernel accesses a socket
 * only while the loop is inside the ring. The kernel never keeps a socket's request, so a
 * cancellation is as prompt as with epoll. */
#ifndef PIER_UNIX_URING_URING_H
#define PIER_UNIX_URING_URING_H

#include "unix/epoll.h"

#include <liburing.h>

enum {
    PIER__RING_ENTRIES = 512,
    PIER__MAX_IDLE = PIER__RING_ENTRIES / 2,
    PIER__CHUNKS = 1024,
    PIER__CHUNK_SIZE =
        17 * 64, /* an odd number of cache lines, to spread the chunks over the cache */
};

/* The low bits of a completion's `user_data`. The other bits are a pointer. */
typedef enum pier__tag {
    PIER__TAG_EPOLL,  /* the epoll descriptor has events */
    PIER__TAG_SEND,   /* points to a send request */
    PIER__TAG_INPUT,  /* points to a pier__multishot */
    PIER__TAG_CANCEL, /* points to a pier__multishot whose cancel failed */
    PIER__TAG_MASK = 3,
} pier__tag;

typedef struct pier__ring {
    struct io_uring uring;
    bool is_open;
} pier__ring;

typedef struct pier__multishots {
    bool is_supported; /* the kernel supports a byte limit on a multishot receive */
    struct pier__chunks *chunks;
    pier__list unarmed; /* receives that wait for a multishot to be armed */
    pier__list waiting; /* requests that wait for a completion of their multishot */
    size_t armed_count;
    struct pier__multishot *idle[PIER__MAX_IDLE]; /* armed streams that may have no receive */
    size_t idle_count;
} pier__multishots;

typedef struct pier__uring {
    pier__epoll epoll;
    /* The errno value with which the system has forbidden io_uring, or 0. It is set only if the
     * back end may not fall back on epoll. */
    int denial;

    pier__ring sockets;
    bool has_owner;   /* the socket ring is bound to the only thread that may enter it */
    bool polls_epoll; /* the socket ring has a pending poll of the epoll descriptor */
    pier__multishots multishots;
    pier__list sends;

    pier__ring disk;
    pier__list queued_transfers, active_transfers;
    size_t active_count;
} pier__uring;

/* ring.c */

/* Returns 0 or an errno value. */
int pier__ring_open(pier__ring *ring, unsigned entries, struct io_uring_params params);
void pier__ring_close(pier__ring *ring);

/* Checks the result of entering a ring. Returns false if the ring must not be entered again. */
bool pier__ring_check_result(pier__uring *self, const pier__ring *ring, int result);

/* Submits the entries of the socket ring, and processes its completions. The kernel reads no
 * input. */
void pier__ring_submit(pier__uring *self);

/* Like pier__ring_submit(), but also lets the kernel read input. If `sleeps` is true, waits for a
 * completion. */
void pier__ring_poll(pier__uring *self, bool sleeps);

/* Closes the socket ring. From then on, epoll serves all sockets. */
void pier__ring_abandon(pier__uring *self);

/* If the back end has a `denial`, fails the request with that error and returns true. */
bool pier__ring_fail_if_denied(pier__uring *self, pier__request *request);

/* Submits a request that was queued for a ring to the reactor instead. If the back end has a
 * `denial`, fails the request. */
void pier__ring_fall_back(pier__uring *self, pier__request *request);

/* Returns the next submission entry of the socket ring. The caller must know that the ring has
 * room, and must tag the entry after filling it. */
static inline struct io_uring_sqe *pier__ring_get_sqe(pier__uring *self)
{
    return io_uring_get_sqe(&self->sockets.uring);
}

static inline void pier__ring_tag(struct io_uring_sqe *sqe, pier__tag tag, void *pointer)
{
    io_uring_sqe_set_data64(sqe, (uintptr_t)pointer | tag);
}

/* multishot.c */

/* Allocates the chunks and registers them with the socket ring. Returns 0 or an errno value. */
int pier__multishots_open(pier__uring *self);
void pier__multishots_close(pier__multishots *multishots);

/* The `attempt` and `intercept_park` hooks of pier__reactor. */
bool pier__multishot_attempt(pier__reactor *reactor, pier__descriptor *descriptor,
                             pier__request *request);
bool pier__multishot_intercept_park(pier__reactor *reactor, pier__descriptor *descriptor,
                                    pier__request *request);

/* Detaches a request from its multishot without attempting the request. Input that has arrived
 * remains for the next request. */
void pier__multishot_stop_waiting(pier__uring *self, pier__request *request);

/* If the socket's multishot is still armed, takes the close over and returns true. The close
 * continues after the multishot has ended. */
bool pier__multishot_intercept_close(pier__uring *self, pier__descriptor *descriptor,
                                     pier__request *close);

/* Stops the multishot of a descriptor that has no request in flight, and discards its input. */
void pier__multishot_end(pier__uring *self, pier__descriptor *descriptor);

/* Like pier__multishot_end(), but stores the input in the results of a PIER__LET_GO. Returns false
 * if there is no memory, and then keeps the input. */
bool pier__multishot_let_go(pier__uring *self, pier__descriptor *descriptor, pier__control *call);

/* Queues the entries that cancel and arm multishots, which must be submitted before any input is
 * read. Returns false if some entries did not fit. */
bool pier__multishots_prepare(pier__uring *self);

void pier__multishot_on_input(pier__uring *self, struct pier__multishot *stream, int result,
                              uint32_t flags);
void pier__multishot_on_cancel_failed(pier__uring *self, struct pier__multishot *stream);
void pier__multishots_on_ring_abandoned(pier__uring *self);

/* send.c */

/* If the send can be batched, queues it until the next flush and returns true. */
bool pier__sends_add(pier__uring *self, pier__descriptor *descriptor, pier__request *send);
void pier__sends_flush(pier__uring *self);
void pier__send_on_done(pier__uring *self, pier__request *send, int result);

/* disk.c */

/* Opens the disk ring. Returns 0 or an errno value. */
int pier__disk_open(pier__uring *self);

/* If the file read or write can use the disk ring, queues it and returns true. The file must use
 * direct I/O. */
bool pier__disk_add(pier__uring *self, pier__request *transfer);

/* Completes the transfers that have finished, and starts the queued transfers that fit in the
 * ring. */
void pier__disk_advance(pier__uring *self);

#endif
