/* The work that a handshake pauses for, as an inner operation. */
#include "base/pin.h"
#include "loop/abandonable.h"
#include "stream/layer/layer.h"

#include <stdlib.h>

typedef struct work_task {
    pier__abandonable base;
    pier_layer_work work;
} work_task;

void pier__layer_work_free(const pier_layer_work *work)
{
    if (work->free)
        work->free(work->data);
}

static void perform(pier__task *task)
{
    const work_task *self = PIER__CONTAINER_OF(task, work_task, base.task);
    self->work.run(self->work.data);
}

static void discard(pier__task *task)
{
    work_task *self = PIER__CONTAINER_OF(task, work_task, base.task);
    pier__layer_work_free(&self->work);
    free(self);
}

static void release(pier__op *op)
{
    work_task *self = op->data;
    if (self)
        discard(&self->base.task);
}

static const pier__op_type work_type = {pier__abandonable_interrupt, NULL, release};

pier_op pier__layer_work_start(pier_loop *loop, const pier_layer_work *work, pier_cb *cb,
                               void *user)
{
    work_task *self = malloc(sizeof *self);
    pier__op *op;
    pier_status status = self ? pier__op_new(loop, &work_type, cb, user, &op) : PIER_NO_MEMORY;
    if (status != PIER_OK) {
        pier__layer_work_free(work);
        free(self);
        return status;
    }
    PIER__PIN(work->run);
    PIER__PIN(work->free);
    *self = (work_task){.work = *work};
    op->data = self;
    pier__abandonable_submit(loop, op, PIER__HANDSHAKE_LANE, perform, discard);
    return pier__op_make_inner(loop, op->id);
}
