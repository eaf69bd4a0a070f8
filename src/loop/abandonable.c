#include "loop/abandonable.h"

static void on_returned(pier__request *request)
{
    pier__abandonable *self = PIER__CONTAINER_OF(request, pier__abandonable, task.request);
    pier__op_complete(self->loop, self->op, request->status, request->os_error);
}

void pier__abandonable_submit(pier_loop *loop, pier__op *op, pier__lane lane,
                              void (*perform)(pier__task *), void (*discard)(pier__task *))
{
    pier__abandonable *self = op->data;
    self->loop = loop;
    self->op = op;
    pier__task_init(&self->task, NULL, on_returned);
    self->task.request.kind = PIER__WORK;
    self->task.lane = (uint8_t)lane;
    self->task.perform = perform;
    self->task.discard = discard;
    pier__task_submit(loop, &self->task);
}

void pier__abandonable_interrupt(pier_loop *loop, pier__op *op)
{
    pier__abandonable *self = op->data;
    if (pier__task_abandon(loop, &self->task)) {
        op->data = NULL;
        pier__op_complete(loop, op, PIER_CANCELLED, 0);
    }
}
