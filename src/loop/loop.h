/* The state of a loop. */
#ifndef PIER_LOOP_LOOP_H
#define PIER_LOOP_LOOP_H

#include "backend/system.h"
#include "base/slab.h"
#include "base/wheel.h"
#include "loop/inbox.h"

#include <pier/loop.h>

/* What the loop's timing wheel holds. It is part of an operation or of an internal timer. */
typedef struct pier__timeout {
    pier__alarm alarm;
    pier_op op_id; /* the id of that operation, or 0 in an internal timer */
} pier__timeout;

/* An internal timer; see timer.h. */
typedef struct pier__timer {
    pier__timeout timeout;
    void (*on_expired)(struct pier__timer *timer);
} pier__timer;

typedef enum pier__op_role {
    PIER__OP_FOREGROUND,
    PIER__OP_BACKGROUND,
    PIER__OP_INNER, /* a step of another operation, which the program never sees */
} pier__op_role;

struct pier_loop {
    pier__run_state run;
    pier__backend *backend;
    const pier__system *system;
    pier__buffers *buffers;
    pier_pool *pool; /* NULL until it is needed */
    int32_t os_error;

    /* Copied from pier_loop_opts. */
    pier_allocator allocator;
    pier_resolver resolver;
    uint32_t send_file, flags;

    pier__slab ops;
    pier__fair_queue ready; /* completed operations, which wait for their callbacks */
    size_t ready_count;
    size_t ordinary_quota;     /* how many ordinary callbacks run before the next urgent one */
    pier_op delivering;        /* the operation whose callback is running, or 0 */
    struct pier__op *run_next; /* the operation whose callback follows that one, or NULL */
    bool allows_run_next;
    size_t op_counts[3]; /* undelivered operations, by pier__op_role */

    pier__slab
        handle_slab; /* for the most numerous kind of handle, whose code sets the slab's type */
    pier__list open_handles;
    size_t handle_count, closing_count;
    /* Closed handles that still keep the loop busy, each with one inner operation. Another thread
     * may read the count, and set the flag to make those handles give up. */
    atomic_size_t lingering_count;
    atomic_bool skips_lingering;

    pier__list completed_requests; /* those that were completed without the back end */
    pier__list deferred;           /* see defer.h */
    pier__list end_of_turn;        /* see end_of_turn.h */
    pier__list behind;             /* likewise */
    pier__list slice_waiters;      /* see time_slice.h */
    pier_time slice_used;
    int64_t post_debt; /* operations that posts have started, less the callbacks run since */
    uint64_t serial; /* numbers the items that join a tree, so that equal items keep their order */

    uint64_t completed, turns, waits, sends;
    pier_time idle;

    /* Optional: is called as soon as the program calls pier_loop_free(). */
    void (*on_free_requested)(const pier_loop *loop);
    /* Optional: pier_loop_free() ends by calling this with `run.owner`, and the owner destroys the
     * loop later. Until then, posts are safely refused. */
    void (*on_ended)(void *owner);

    /* Per-loop state of the folders above. Nothing in this folder uses it. */
    pier__splay limiter_waiters;
    struct pier__notifier *notifier;
    size_t notified_watches, periodic_watches;

    pier__inbox inbox;
    pier__wheel wheel;
    pier__timer trim;      /* see trim.h */
    bool is_trim_sweeping; /* the trim is in its second half */
};

/* Makes the loop's own pool, if it has none yet. */
pier_status pier__loop_ensure_pool(pier_loop *loop);

/* Gives up the loop's share of its pool. */
void pier__loop_release_pool(pier_loop *loop);

static inline bool pier__loop_is_inherited(const pier_loop *loop)
{
    return loop->run.state == PIER__LOOP_INHERITED;
}

/* PIER_OK if the loop takes new operations and handles, or else why it does not. */
static inline pier_status pier__loop_check(const pier_loop *loop)
{
    if (loop->run.state < PIER__LOOP_FREEING)
        return PIER_OK;
    return pier__loop_is_inherited(loop) ? PIER_FORKED : PIER_CLOSED;
}

/* For whatever gives the loop new work or an earlier alarm: tells the event loop that drives it. */
static inline void pier__loop_wake_if_parked(pier_loop *loop)
{
    if (loop->run.is_parked) {
        loop->run.is_parked = false;
        loop->backend->type->wake(loop->backend);
    }
}

#endif
