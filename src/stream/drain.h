/* The drains that wait on one write queue. They are kept by their marks, so that a send looks only
 * at those that it completes. Drains that complete together do so in the order of their starts. */
#ifndef PIER_STREAM_DRAIN_H
#define PIER_STREAM_DRAIN_H

#include "loop/op.h"

typedef struct pier__drains {
    pier__splay waiting; /* the highest mark first */
    pier__list aborted;  /* in order; they complete behind the writes */
} pier__drains;

void pier__drains_add(pier_loop *loop, pier__drains *drains, pier__op *op, uint64_t mark);

/* Takes out one that is waiting. */
void pier__drains_remove(pier__drains *drains, pier__op *op);

/* Interrupts them all with PIER_CLOSED. */
void pier__drains_abort(pier_loop *loop, pier__drains *drains);

/* Completes the aborted ones, and with `status` those whose marks are at least `level`. */
void pier__drains_complete(pier_loop *loop, pier__drains *drains, uint64_t level,
                           pier_status status);

static inline bool pier__drains_empty(const pier__drains *drains)
{
    return pier__splay_empty(&drains->waiting) && pier__list_empty(&drains->aborted);
}

#endif
