/* The thread pool as its loops use it. Every task goes back to its inbox exactly once. */
#ifndef PIER_LOOP_POOL_H
#define PIER_LOOP_POOL_H

#include "backend/system.h"
#include "loop/inbox.h"

#include <pier/loop.h>
#include <pier/pool.h>

typedef struct pier__work pier__work;
typedef pier_status pier__work_fn(pier__work *work);

/* Anything that may run on a pool thread. work.h has the functions that start and cancel it. */
struct pier__work {
    pier__work_request call; /* the part that a back end sees */
    /* For PIER__WORK: the function to run, and the context for the system calls that it makes. */
    pier__work_fn *run;
    pier__caller caller;
    void (*discard)(pier__work *work); /* is called on the pool thread, if the work was abandoned */
    pier_pool *pool;                   /* NULL for the loop's pool */
    pier__inbox *inbox;                /* where the work is returned to */

    /* The pool's own fields. */
    pier__link link;
    bool is_queued;        /* it waits for a thread; guarded by the pool's lock */
    uint16_t thread_index; /* the thread that last took it */
};

static inline pier__work *pier__work_of(pier__request *request)
{
    return PIER__CONTAINER_OF(request, pier__work, call.request);
}

/* Creates a pool that serves one lane with up to `threads` threads. It is for calls that may block
 * for as long as their handle is open, and so must not use up a shared pool's threads. */
pier_status pier__pool_new_private(const pier_allocator *allocator, pier__lane lane,
                                   uint32_t threads, pier_pool **pool);

/* Adds a share, which pier_pool_free() gives up. */
pier_pool *pier__pool_retain(pier_pool *pool);

/* Queues a batch. A task that no thread can serve comes back with PIER_NO_THREADS. */
void pier__pool_submit(pier_pool *pool, pier__list batch);

/* Sends a task back with PIER_CANCELLED, if it still waits for a thread. */
void pier__pool_cancel_queued(pier_pool *pool, pier__work *work);

/* Leaves a task to the thread that is performing it, which calls its `discard` instead of sending
 * it back. False if no thread is. */
bool pier__pool_abandon(pier_pool *pool, pier__work *work);

void pier__pool_report(pier_pool *pool, pier_loop_stats *stats);

#endif
