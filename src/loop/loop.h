/* The state of a loop. */
#ifndef PIER_LOOP_LOOP_H
#define PIER_LOOP_LOOP_H

#include "backend/system.h"
#include "base/slab.h"
#include "loop/inbox.h"
#include "loop/timer.h"

#include <pier/loop.h>

typedef enum pier__loop_state {
    PIER__LOOP_IDLE,
    PIER__LOOP_RUNNING,
    PIER__LOOP_FREE_REQUESTED, /* running, and a callback has asked to free it */
    PIER__LOOP_FREEING,        /* delivering its last callbacks; nothing can start */
    PIER__LOOP_INHERITED,      /* through a fork(), so it does nothing; see fork.c */
} pier__loop_state;

struct pier_loop {
    pier__loop_state state;
    bool is_embedded; /* another event loop drives it */
    bool is_parked;   /* and is waiting, with no reason yet to step this one */
    pier__backend *backend;
    const pier__system *system;
    pier__buffers *buffers;
    pier_pool *pool; /* NULL until it is needed */
    pier_allocator allocator;
    pier_resolver resolver;
    uint32_t send_file, flags;
    int32_t os_error;

    pier__slab ops;
    pier__fair_queue ready; /* operations that wait for their callbacks */
    size_t ready_count;
    size_t ordinary_first;     /* how many ordinary callbacks come before the next urgent one */
    pier_op delivering;        /* the one whose callback is running, or 0 */
    struct pier__op *run_next; /* one that is to follow it at once */
    bool allows_run_next;
    size_t op_counts[3]; /* undelivered operations, by pier__op_role */

    pier__slab streams;
    pier__list open_handles;
    size_t handle_count, closing_count;
    /* Closed streams that keep the loop busy, each with an inner operation. A group's home reads
     * the count, and sets the flag when its shutdown is cut short. */
    atomic_size_t lingering_count;
    atomic_bool skips_lingering;
    pier__list writers;            /* those with something to send at the end of the turn */
    pier__list udp_senders;        /* sockets with several sends queued, and not known to be full */
    pier__list completed_requests; /* requests that the core has answered itself */
    pier__list deferred;           /* see defer.h */
    pier__list slice_waiters;
    pier_time slice_used;        /* see time_slice.h */
    int64_t post_debt;           /* operations that posts have started, less the callbacks since */
    pier__splay limiter_waiters; /* see stream/limiter_queue.h */
    uint64_t serial;             /* numbers what joins a tree, so that equals keep their order */

    struct pier__notifier *notifier; /* what its watches share, or NULL */
    size_t notified_watches;         /* those that have joined it */
    size_t periodic_watches;         /* those that look at their path at intervals */

    uint64_t completed, turns, waits, sends;
    pier_time idle;

    /* If set, pier_loop_free() ends with this, and the owner destroys the loop later. Posts are
     * safely refused until then. */
    void (*ended)(void *owner);
    void *owner;

    pier__inbox inbox;
    pier__wheel wheel;
    pier__timer trim; /* see trim.h */
    bool trim_sweeps; /* the trim is in its second half */
};

/* Makes the loop's own pool, if it has none yet. */
pier_status pier__loop_ensure_pool(pier_loop *loop);

/* Gives up the loop's share of its pool. */
void pier__loop_release_pool(pier_loop *loop);

/* Frees a loop that has no operation or handle left. */
void pier__loop_destroy(pier_loop *loop);

static inline bool pier__loop_is_inherited(const pier_loop *loop)
{
    return loop->state == PIER__LOOP_INHERITED;
}

/* PIER_OK if the loop takes new operations and handles, or else why it does not. */
static inline pier_status pier__loop_check(const pier_loop *loop)
{
    if (loop->state < PIER__LOOP_FREEING)
        return PIER_OK;
    return pier__loop_is_inherited(loop) ? PIER_FORKED : PIER_CLOSED;
}

/* For whatever gives the loop new work or an earlier alarm: tells the event loop that drives it. */
static inline void pier__loop_wake_if_parked(pier_loop *loop)
{
    if (loop->is_parked) {
        loop->is_parked = false;
        loop->backend->type->wake(loop->backend);
    }
}

#endif
