/* Running work on the thread pool. All blocking work takes this path, whether it is a request that
 * the back end performs, such as a file read, or a function of pier's or of the program's.
 *
 * Work always goes to the back end first. A real back end returns it as PIER__WOULD_BLOCK unless it
 * can complete it at once, and request.c then queues it on the pool. */
#ifndef PIER_LOOP_WORK_H
#define PIER_LOOP_WORK_H

#include "loop/pool.h"
#include "loop/request.h"

/* Prepares work that the back end performs on `endpoint`. The caller then fills in the request. */
void pier__work_init(pier__work *work, pier__endpoint *endpoint,
                     void (*on_complete)(pier__request *));

void pier__work_submit(pier_loop *loop, pier__work *work);

/* Prepares and submits work that calls `run` on a pool thread. The status that it returns, and the
 * error code that it leaves in `work->caller`, become the request's result. After PIER__TOO_LONG or
 * PIER__NEEDS_PIPE_LANE, `run` is called again in another lane. */
void pier__work_run(pier_loop *loop, pier__work *work, pier__lane lane, pier__work_fn *run,
                    void (*on_complete)(pier__request *));

/* Makes the work complete early, if it is in flight. No thread begins it after this. */
void pier__work_cancel(pier_loop *loop, pier__work *work);

/* Cancels the work. If a thread is performing it, this returns true and the work never completes:
 * that thread calls its `discard` instead, perhaps at once. */
bool pier__work_abandon(pier_loop *loop, pier__work *work);

#endif
