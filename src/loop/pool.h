/* The thread pool as its loops use it. Every task goes back to its inbox exactly once. */
#ifndef PIER_LOOP_POOL_H
#define PIER_LOOP_POOL_H

#include "backend/backend.h"

#include <pier/loop.h>
#include <pier/pool.h>

/* Adds a share, which pier_pool_free() gives up. */
pier_pool *pier__pool_share(pier_pool *pool);

/* Queues a batch. A task that no thread can serve comes back with PIER_NO_THREADS. */
void pier__pool_submit(pier_pool *pool, pier__list tasks);

/* Sends a task back with PIER_CANCELLED, if it still waits for a thread. */
void pier__pool_withdraw(pier_pool *pool, pier__task *task);

/* Leaves a task to the thread that is performing it, which calls its `discard` instead of sending
 * it back. False if no thread is. */
bool pier__pool_abandon(pier_pool *pool, pier__task *task);

void pier__pool_report(pier_pool *pool, pier_loop_stats *stats);

#endif
