/* A queue of operations on a handle, which are served one at a time and in order.
 *
 * The queue starts an attempt for its first operation. An attempt is usually one request, and an
 * operation may need several attempts. If the operation is interrupted, it still completes only
 * after its attempt has ended. So a result that arrives before the cancellation takes effect is
 * delivered, and is never lost. */
#ifndef PIER_LOOP_OP_QUEUE_H
#define PIER_LOOP_OP_QUEUE_H

#include "loop/defer.h"
#include "loop/op.h"

typedef struct pier__op_queue pier__op_queue;

typedef struct pier__op_queue_type {
    /* Starts an attempt for the operation `first`. Each attempt must end with exactly one call of
     * pier__op_queue_end_attempt(), either during this call or later. */
    void (*attempt)(pier__op_queue *queue, pier__op *first);
    /* Asks the attempt in progress to end early. */
    void (*cancel)(pier__op_queue *queue);
    /* True if the operations consume no input, so that an attempt can begin inside the start
     * function. Otherwise the first attempt is deferred (see defer.h), because the caller may still
     * set a deadline that has already passed, and the operation must then leave the input alone. */
    bool is_output;
} pier__op_queue_type;

struct pier__op_queue {
    const pier__op_queue_type *type;
    pier__list ops;
    pier__deferred start;
    /* `attempting`: an attempt is in progress. `serving`: the queue is starting attempts, and must
     * not do so recursively. `is_deferred`: `start` is in the loop's list of deferred calls. */
    bool attempting, serving, is_deferred;
};

/* Appends an operation to the queue, and returns its id. The operation must have a handle, and its
 * type's `interrupt` must be, or must call, pier__op_queue_interrupt(). */
pier_op pier__op_queue_add(pier__op_queue *queue, pier__op *op);

/* Ends the attempt in progress, completes the first operation with `status`, and serves the next
 * operation. PIER__AGAIN is the exception: the first operation then gets another attempt or, if it
 * has been interrupted, completes with the reason for the interrupt. */
void pier__op_queue_end_attempt(pier__op_queue *queue, pier_status status, int32_t os_error);

/* The `interrupt` function for queued operations. It cancels the attempt of the first operation.
 * Any other operation completes immediately. */
void pier__op_queue_interrupt(pier_loop *loop, pier__op *op);

/* Interrupts all the queue's operations with PIER_CLOSED. They complete in order. */
void pier__op_queue_abort(pier_loop *loop, pier__op_queue *queue);

/* Returns the first operation, or NULL if the queue is empty. */
static inline pier__op *pier__op_queue_first(const pier__op_queue *queue)
{
    return pier__op_of(queue->ops.first);
}

#endif
