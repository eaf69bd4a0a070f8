/* A time budget for slow computation on the loop's thread. Some computation takes far longer than a
 * callback should, for example a step of a TLS handshake. In each pass of the loop (see run.c), all
 * such computation shares one time slice. Computation that does not fit waits for a later slice, in
 * order of arrival. */
#ifndef PIER_LOOP_TIME_SLICE_H
#define PIER_LOOP_TIME_SLICE_H

#include "loop/defer.h"

/* Returns true if time remains in the slice, so that the computation may run now. Otherwise queues
 * `waiter` and returns false. The loop then calls `retry` once, when the computation may run. */
bool pier__time_slice_request(pier_loop *loop, pier__deferred *waiter,
                              void (*retry)(pier__deferred *waiter));

/* Removes a waiter that is still queued. */
void pier__time_slice_cancel(pier_loop *loop, pier__deferred *waiter);

/* Charges the time from `start` until now to the slice. Call it after the computation has run. */
void pier__time_slice_charge(pier_loop *loop, pier_time start);

/* Begins a new slice, and calls the waiters, oldest first, until the slice is used up. */
void pier__time_slice_renew(pier_loop *loop);

#endif
