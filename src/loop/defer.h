/* Deferred calls: functions that the loop calls after the running callback has returned. A call
 * that is deferred outside a callback runs when the loop next runs. Deferred calls always run
 * before the loop expires deadlines, and before it sleeps. */
#ifndef PIER_LOOP_DEFER_H
#define PIER_LOOP_DEFER_H

#include "loop/loop.h"

typedef struct pier__deferred {
    pier__link link;
    void (*run)(struct pier__deferred *deferred);
} pier__deferred;

/* Schedules one call of `run`. `deferred` must not be scheduled already, and must stay valid until
 * the call runs or is cancelled. */
static inline void pier__defer(pier_loop *loop, pier__deferred *deferred,
                               void (*run)(pier__deferred *deferred))
{
    deferred->run = run;
    pier__list_push(&loop->deferred, &deferred->link);
}

/* Cancels a deferred call. The call must be scheduled, and must not have run yet. */
static inline void pier__defer_cancel(pier_loop *loop, pier__deferred *deferred)
{
    pier__list_remove(&loop->deferred, &deferred->link);
}

/* Runs the deferred calls in order, including any that are deferred meanwhile. */
static inline void pier__defer_run_all(pier_loop *loop)
{
    for (pier__link *link; (link = pier__list_pop(&loop->deferred));) {
        pier__deferred *deferred = PIER__CONTAINER_OF(link, pier__deferred, link);
        deferred->run(deferred);
    }
}

#endif
