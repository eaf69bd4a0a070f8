/* The drain operations that wait for one write queue to fall to their low-water marks. They are
 * sorted by mark, so a send examines only the drains that it completes. Drains that complete at the
 * same time complete in the order in which they started. */
#ifndef PIER_STREAM_DRAIN_H
#define PIER_STREAM_DRAIN_H

#include "loop/op.h"

typedef struct pier__drains {
    pier__splay waiting; /* the highest mark first */
    pier__list aborted;  /* in starting order; these complete after the aborted writes */
} pier__drains;

void pier__drains_add(pier_loop *loop, pier__drains *drains, pier__op *op, uint64_t mark);

/* Removes a drain that is still waiting. */
void pier__drains_remove(pier__drains *drains, pier__op *op);

/* Interrupts every drain with PIER_CLOSED. The next pier__drains_complete() completes them. */
void pier__drains_abort(pier_loop *loop, pier__drains *drains);

/* Completes the aborted drains. Then completes, with `status`, the drains whose marks are at least
 * `level` bytes. */
void pier__drains_complete(pier_loop *loop, pier__drains *drains, uint64_t level,
                           pier_status status);

static inline bool pier__drains_empty(const pier__drains *drains)
{
    return pier__splay_empty(&drains->waiting) && pier__list_empty(&drains->aborted);
}

#endif
