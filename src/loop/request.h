/* The loop's side of the back-end interface: submitting, cancelling and collecting requests.
 *
 * A request is one attempt at I/O, and an operation may need several requests. A request is in
 * flight from its submission until the loop collects it and calls its `on_complete`. Its memory
 * must stay valid for that time. If the back end cannot perform a request without blocking, the
 * loop passes the request to the thread pool.
 *
 * Call these functions on the loop's thread, except for pier__request_send(). */
#ifndef PIER_LOOP_REQUEST_H
#define PIER_LOOP_REQUEST_H

#include "loop/loop.h"

#include <assert.h>

/* Marks a request as in flight, and clears its result. pier__request_submit() does this itself.
 * Call it directly for a request that does not go to the back end. */
static inline void pier__request_begin(pier__request *request)
{
    assert(!request->in_flight);
    request->in_flight = true;
    request->is_input_unwanted = false;
    request->status = PIER_OK;
    request->os_error = 0;
    request->bytes = 0;
}

/* Submits a request to the back end. A later pier__requests_collect() calls the request's
 * `on_complete`, exactly once. */
void pier__request_submit(pier_loop *loop, pier__endpoint *endpoint, pier__request *request);

/* Asks the back end to complete the request early. The request still completes in the usual way,
 * and keeps its result if it already has one. Does nothing if the request is not in flight. */
void pier__request_cancel(pier_loop *loop, pier__endpoint *endpoint, pier__request *request);

/* If a PIER__SEND_TO request is in flight and already has its result, calls its `on_complete`
 * immediately and returns true. Otherwise returns false. */
bool pier__request_collect_early(pier_loop *loop, pier__endpoint *endpoint, pier__request *request);

/* Completes an in-flight request that the portable code has served without the back end. The caller
 * sets the result first. A later pier__requests_collect() calls `on_complete`. */
void pier__request_complete(pier_loop *loop, pier__request *request);

/* Makes the loop's thread call `on_complete`, from a later pier__requests_collect(). Any thread may
 * call this function.
 *
 * Unlike pier_post(), this function cannot fail. But the request does not keep the loop running, so
 * the sender must know that the loop will run. */
void pier__request_send(pier_loop *loop, pier__request *request,
                        void (*on_complete)(pier__request *));

/* Collects completed requests and calls their `on_complete`. The requests are those in the inbox, a
 * bounded number from the back end, and those passed to pier__request_complete(). Requests that
 * would block are passed to the thread pool. Returns false if there were no requests. */
bool pier__requests_collect(pier_loop *loop);

/* Performs a control call on the back end, such as a bind, and returns its status. After a failure,
 * saves the OS's error code for pier_loop_os_error(). */
pier_status pier__control_run(pier_loop *loop, pier__endpoint *endpoint, pier__control *call);

/* Calls pier__control_run() for a control that has no arguments and no results. */
static inline pier_status pier__control_do(pier_loop *loop, pier__endpoint *endpoint,
                                           pier__control_kind kind)
{
    return pier__control_run(loop, endpoint, &(pier__control){.kind = kind});
}

/* Returns `status`, which is the result of a system.h call on the loop's thread. If `status` is a
 * failure, saves the OS's error code from `caller` for pier_loop_os_error(). */
pier_status pier__save_os_error(pier_loop *loop, const pier__caller *caller, pier_status status);

/* Returns whether `status` is a cancellation or a lack of resources. Such a status says nothing
 * about the state of the handle, so a later request may succeed. */
static inline bool pier__is_transient(pier_status status)
{
    return status == PIER_CANCELLED || status == PIER_NO_MEMORY || status == PIER_NO_DESCRIPTORS ||
           status == PIER_NO_THREADS;
}

#endif
