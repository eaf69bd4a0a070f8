/* Operations that are served one at a time, in order. Only the first has a request out, and it
 * completes only when that is back, so a result that beats a cancel is delivered. */
#ifndef PIER_LOOP_OP_QUEUE_H
#define PIER_LOOP_OP_QUEUE_H

#include "loop/defer.h"
#include "loop/op.h"

typedef struct pier__op_queue pier__op_queue;

typedef struct pier__op_queue_type {
    /* Leads, now or later, to one pier__op_queue_end_attempt(). */
    void (*attempt)(pier__op_queue *queue, pier__op *first);
    /* Hurries that. */
    void (*cancel)(pier__op_queue *queue);
    /* Its operations take no input, so they can begin inside the call that starts them. The others
     * wait until the callback has returned, since a deadline that has passed may follow. */
    bool is_output;
} pier__op_queue_type;

struct pier__op_queue {
    const pier__op_queue_type *type;
    pier__list ops;
    pier__deferred start;
    bool attempting, serving, is_deferred;
};

/* Takes an operation on a handle, whose type has pier__queue_interrupt(). Returns its id. */
pier_op pier__op_queue_add(pier__op_queue *queue, pier__op *op);

/* Ends an attempt. PIER__AGAIN leads to another, unless the operation has been interrupted. */
void pier__op_queue_end_attempt(pier__op_queue *queue, pier_status status, int32_t os_error);

void pier__op_queue_interrupt(pier_loop *loop, pier__op *op);

/* Ends them all with PIER_CLOSED, in order. */
void pier__op_queue_abort(pier_loop *loop, pier__op_queue *queue);

static inline pier__op *pier__op_queue_first(const pier__op_queue *queue)
{
    return pier__op_of(queue->ops.first);
}

#endif
