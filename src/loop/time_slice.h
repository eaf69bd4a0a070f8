/* Rationing computation that takes far longer than a callback should, such as a step of a
 * handshake. Each pass of the loop gives all such work one time slice. What does not fit waits, in
 * order. */
#ifndef PIER_LOOP_TIME_SLICE_H
#define PIER_LOOP_TIME_SLICE_H

#include "loop/defer.h"

/* Returns true if the work may run now. Otherwise `retry` is called when it may. */
bool pier__time_slice_request(pier_loop *loop, pier__deferred *waiter,
                              void (*retry)(pier__deferred *waiter));

/* Takes back a request that is still waiting. */
void pier__time_slice_cancel(pier_loop *loop, pier__deferred *waiter);

/* Accounts for work that has run from the instant `start` until now. */
void pier__time_slice_charge(pier_loop *loop, pier_time start);

/* Begins a new slice, and gives it to the work that has waited longest. */
void pier__time_slice_renew(pier_loop *loop);

#endif
