/* Running work on the thread pool. All blocking work takes this path. Work is either a request that
 * the back end performs, such as a file read, or a function of pier or of the application.
 *
 * Work is always submitted to the back end first. Unless a real back end can complete the work
 * immediately, it returns the work as PIER__WOULD_BLOCK, and request.c then queues the work on the
 * pool.
 *
 * Call these functions on the loop's thread. `on_complete` also runs there. The pier__work must
 * stay valid until then. */
#ifndef PIER_LOOP_WORK_H
#define PIER_LOOP_WORK_H

#include "loop/pool.h"
#include "loop/request.h"

/* Prepares work that the back end performs on `endpoint`. The caller then sets the request's kind
 * and arguments, and calls pier__work_submit(). The lane is PIER__SHORT_LANE unless the caller
 * changes it. */
void pier__work_init(pier__work *work, pier__endpoint *endpoint,
                     void (*on_complete)(pier__request *));

/* Submits prepared work. Its `on_complete` is called exactly once, unless the work is abandoned. If
 * the lane allows the work to be abandoned, this function also pins pier's module (see pin.h). */
void pier__work_submit(pier_loop *loop, pier__work *work);

/* Prepares and submits work that calls `run` on a pool thread. The request's result is the status
 * that `run` returns, with the OS's error code that `run` stores in `work->caller`. If `run`
 * returns PIER__TOO_LONG or PIER__NEEDS_PIPE_LANE, it is called again in another lane. */
void pier__work_run(pier_loop *loop, pier__work *work, pier__lane lane, pier__work_fn *run,
                    void (*on_complete)(pier__request *));

/* Cancels work. If the work is in flight and no thread has begun it, it completes without running.
 * If a thread is running it, the work completes when that thread has finished, and the thread can
 * read `call.cancelled` to finish early. */
void pier__work_cancel(pier_loop *loop, pier__work *work);

/* Cancels work, and does not wait for a thread that is running it. The work's lane must be one that
 * pier__can_be_abandoned() accepts.
 *
 * If a thread is running the work, this function returns true, and `on_complete` is never called.
 * The thread calls the work's `discard` instead, possibly before this function returns, so the
 * caller must not use the work again. Otherwise this function returns false, and acts as
 * pier__work_cancel(). */
bool pier__work_abandon(pier_loop *loop, pier__work *work);

#endif
