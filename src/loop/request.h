/* The core's side of the seam: sending requests to the back end, on to the pool if they block, and
 * back to whoever made them. */
#ifndef PIER_LOOP_REQUEST_H
#define PIER_LOOP_REQUEST_H

#include "loop/loop.h"

#include <assert.h>

/* Marks a request as out, with no answer yet. */
static inline void pier__request_begin(pier__request *request)
{
    assert(!request->in_flight);
    request->in_flight = true;
    request->is_input_unwanted = false;
    request->status = PIER_OK;
    request->os_error = 0;
    request->bytes = 0;
}

/* Its `on_complete` is called once, from a later pier__requests_collect(). */
void pier__request_submit(pier_loop *loop, pier__endpoint *endpoint, pier__request *request);

/* Hurries it back, if it is out. */
void pier__request_cancel(pier_loop *loop, pier__endpoint *endpoint, pier__request *request);

/* Has a PIER__SEND_TO returned now, if it is out and has its answer. Returns whether it did. */
bool pier__request_collect_early(pier_loop *loop, pier__endpoint *endpoint, pier__request *request);

/* Answers a request that the core serves itself. It too comes back from a later collect. */
void pier__request_complete(pier_loop *loop, pier__request *request);

/* Makes the loop's thread call `on_complete`, from a later pier__requests_collect(). Any thread may
 * call this. Unlike a post it cannot fail, but the loop does not wait for it: the sender must know
 * that the loop will run. */
void pier__request_send(pier_loop *loop, pier__request *request,
                        void (*on_complete)(pier__request *));

/* Returns a bounded number of requests to their makers. False if there were none. */
bool pier__requests_collect(pier_loop *loop);

/* A failure's code is kept for pier_loop_os_error(). */
pier_status pier__control_run(pier_loop *loop, pier__endpoint *endpoint, pier__control *call);

/* For a plain call on the loop's thread: keeps its failure's code likewise, and returns `status`.
 */
pier_status pier__save_os_error(pier_loop *loop, const pier__caller *caller, pier_status status);

/* Whether an answer says nothing about the handle, so that a later request may succeed. */
static inline bool pier__is_transient(pier_status status)
{
    return status == PIER_CANCELLED || status == PIER_NO_MEMORY || status == PIER_NO_DESCRIPTORS ||
           status == PIER_NO_THREADS;
}

#endif
