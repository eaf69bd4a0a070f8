/* A queue of operations that are served one at a time. */
#include "loop/op_queue.h"

#include <assert.h>

static void complete(pier__op_queue *queue, pier__op *op, pier_status status, int32_t os_error)
{
    pier__list_remove(&queue->ops, &op->link);
    pier__op_complete(op->handle->loop, op, status, os_error);
}

static void attempt(pier__op_queue *queue, pier__op *first)
{
    queue->attempting = true;
    queue->type->attempt(queue, first);
}

static void serve(pier__op_queue *queue)
{
    if (queue->serving)
        return; /* an attempt ended synchronously, and the outer call continues */
    queue->serving = true;
    for (pier__op *op; !queue->attempting && (op = pier__op_queue_first(queue));) {
        if (pier__op_interrupted(op))
            complete(queue, op, PIER_CANCELLED, 0);
        else
            attempt(queue, op);
    }
    queue->serving = false;
}

static void on_deferred(pier__deferred *start)
{
    pier__op_queue *queue = PIER__CONTAINER_OF(start, pier__op_queue, start);
    queue->is_deferred = false;
    serve(queue);
}

/* Cancels the deferred start of the queue. Returns whether the start was deferred. */
static bool stop_deferring(pier_loop *loop, pier__op_queue *queue)
{
    if (!queue->is_deferred)
        return false;
    queue->is_deferred = false;
    pier__defer_cancel(loop, &queue->start);
    return true;
}

pier_op pier__op_queue_add(pier__op_queue *queue, pier__op *op)
{
    op->queue = queue;
    pier__list_push(&queue->ops, &op->link);
    if (queue->type->is_output) {
        serve(queue);
    } else if (op == pier__op_queue_first(queue)) {
        queue->is_deferred = true;
        pier__defer(op->handle->loop, &queue->start, on_deferred);
    }
    return pier__op_id(op);
}

void pier__op_queue_end_attempt(pier__op_queue *queue, pier_status status, int32_t os_error)
{
    assert(queue->attempting);
    queue->attempting = false;
    if (status != PIER__AGAIN)
        complete(queue, pier__op_queue_first(queue), status, os_error);
    serve(queue);
}

void pier__op_queue_interrupt(pier_loop *loop, pier__op *op)
{
    pier__op_queue *queue = op->queue;
    if (op != pier__op_queue_first(queue) || (queue->is_deferred && pier__op_is_overdue(op))) {
        complete(queue, op, PIER_CANCELLED, 0);
        if (pier__list_empty(&queue->ops))
            stop_deferring(loop, queue);
        return;
    }
    if (stop_deferring(loop, queue))
        attempt(queue, op); /* input that has already arrived takes priority over a cancel */
    if (op->state != PIER__OP_COMPLETE)
        queue->type->cancel(queue);
}

void pier__op_queue_abort(pier_loop *loop, pier__op_queue *queue)
{
    if (stop_deferring(loop, queue))
        serve(queue);
    pier__op_interrupt_queue(loop, &queue->ops, PIER_CLOSED);
    if (queue->attempting)
        queue->type->cancel(queue);
}
