/* Operations that are served one at a time, in order. Only the first has a request out, and it
 * completes only when that is back, so a result that beats a cancel is delivered. */
#ifndef PIER_LOOP_OP_QUEUE_H
#define PIER_LOOP_OP_QUEUE_H

#include "loop/defer.h"
#include "loop/op.h"

typedef struct pier__queue pier__queue;

typedef struct pier__queue_type {
    /* Leads, now or later, to one pier__queue_conclude(). */
    void (*attempt)(pier__queue *queue, pier__op *first);
    /* Hurries that. */
    void (*recall)(pier__queue *queue);
    /* Its operations take no input, so they can begin inside the call that starts them. The others
     * wait until the callback has returned, since a deadline that has passed may follow. */
    bool is_output;
} pier__queue_type;

struct pier__queue {
    const pier__queue_type *type;
    pier__list ops;
    pier__deferred start;
    bool attempting, serving, is_deferred;
};

/* Takes an operation on a handle, whose type has pier__queue_interrupt(). Returns its id. */
pier_op pier__queue_add(pier__queue *queue, pier__op *op);

/* Ends an attempt. PIER__AGAIN leads to another, unless the operation has been interrupted. */
void pier__queue_conclude(pier__queue *queue, pier_status status, int32_t os_error);

void pier__queue_interrupt(pier_loop *loop, pier__op *op);

/* Ends them all with PIER_CLOSED, in order. */
void pier__queue_abort(pier_loop *loop, pier__queue *queue);

static inline pier__op *pier__queue_first(const pier__queue *queue)
{
    return pier__op_of(queue->ops.first);
}

#endif
