/* The thread pool's interface to the loops. The pool sends each work request back to its loop's
 * inbox exactly once, unless the work is abandoned. The functions are thread-safe, because several
 * loops can share a pool. */
#ifndef PIER_LOOP_POOL_H
#define PIER_LOOP_POOL_H

#include "backend/system.h"
#include "loop/inbox.h"

#include <pier/loop.h>
#include <pier/pool.h>

typedef struct pier__work pier__work;
/* A function that runs on a pool thread. See pier__work_run(). */
typedef pier_status pier__work_fn(pier__work *work);

/* Work: a request that may run on a pool thread. work.h has the functions that submit and cancel
 * work. */
struct pier__work {
    pier__work_request call; /* the part that the back end sees */
    /* Only for PIER__WORK: the function to run, and the context for its system.h calls. */
    pier__work_fn *run;
    pier__caller caller;
    void (*discard)(pier__work *work); /* runs on the pool thread if the work was abandoned */
    pier_pool *pool;                   /* a private pool, or NULL for the loop's pool */
    pier__inbox *inbox;                /* receives the work when it has completed */

    /* The remaining fields are for the use of the pool. */
    pier__link link;
    bool is_queued;        /* the work waits for a thread; guarded by the pool's lock */
    uint16_t thread_index; /* the index of the thread that last ran the work */
};

static inline pier__work *pier__work_of(pier__request *request)
{
    return PIER__CONTAINER_OF(request, pier__work, call.request);
}

/* Creates a private pool, which serves one lane with up to `threads` threads. A private pool is for
 * calls that may block for as long as their handle is open, and that therefore must not occupy the
 * threads of a shared pool. Free it with pier_pool_free(). */
pier_status pier__pool_new_private(const pier_allocator *allocator, pier__lane lane,
                                   uint32_t threads, pier_pool **pool);

/* Adds a reference to the pool, and returns `pool`. pier_pool_free() releases the reference. */
pier_pool *pier__pool_retain(pier_pool *pool);

/* Queues a list of work, linked by `link`. If no thread can be found for a work request, that
 * request completes with PIER_NO_THREADS. */
void pier__pool_submit(pier_pool *pool, pier__list batch);

/* If the work still waits for a thread, completes it with PIER_CANCELLED. Otherwise does
 * nothing. */
void pier__pool_cancel_queued(pier_pool *pool, pier__work *work);

/* If a thread is running the work, transfers ownership of the work to that thread and returns true.
 * The thread then calls the work's `discard`, and does not send the work to the inbox. Returns
 * false if no thread is running the work. */
bool pier__pool_abandon(pier_pool *pool, pier__work *work);

/* Adds the number of queued work requests to `stats->pool_backlog`, and sets
 * `stats->pool_threads`. */
void pier__pool_report(pier_pool *pool, pier_loop_stats *stats);

#endif
