/* Work that the loop puts off until the running callback has returned. Outside a callback, it is
 * put off until the loop next runs. It is always done before a deadline fires and before a wait. */
#ifndef PIER_LOOP_DEFER_H
#define PIER_LOOP_DEFER_H

#include "loop/loop.h"

typedef struct pier__deferred {
    pier__link link;
    void (*run)(struct pier__deferred *deferred);
} pier__deferred;

static inline void pier__defer(pier_loop *loop, pier__deferred *deferred,
                               void (*run)(pier__deferred *deferred))
{
    deferred->run = run;
    pier__list_push(&loop->deferred, &deferred->link);
}

/* Takes back work that has not yet run. */
static inline void pier__defer_cancel(pier_loop *loop, pier__deferred *deferred)
{
    pier__list_remove(&loop->deferred, &deferred->link);
}

static inline void pier__defer_run_all(pier_loop *loop)
{
    for (pier__link *link; (link = pier__list_pop(&loop->deferred));) {
        pier__deferred *deferred = PIER__CONTAINER_OF(link, pier__deferred, link);
        deferred->run(deferred);
    }
}

#endif
