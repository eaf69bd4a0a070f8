/* Runs the blocking work for which a handshake pauses (pier_layer_work), as an inner work
 * operation. */
#include "base/pin.h"
#include "loop/work_op.h"
#include "stream/layer/layer.h"

typedef struct paused_work {
    pier__work_op base;
    pier_layer_work work;
} paused_work;

void pier__layer_work_free(const pier_layer_work *work)
{
    if (work->free)
        work->free(work->data);
}

static pier_status run(pier__work *work)
{
    const paused_work *self = PIER__CONTAINER_OF(work, paused_work, base.work);
    self->work.run(self->work.data);
    return PIER_OK;
}

static void discard(pier__work_op *base)
{
    pier__layer_work_free(&PIER__CONTAINER_OF(base, paused_work, base)->work);
}

static const pier__work_op_type work_type = {
    .op = {pier__work_op_interrupt, .release = pier__work_op_release, .name = "layer_work"},
    .run = run,
    .lane = PIER__HANDSHAKE_LANE,
    .heap_size = sizeof(paused_work),
    .discard = discard,
};

pier_op pier__layer_work_start(pier_loop *loop, const pier_layer_work *work, pier_cb *cb,
                               void *user)
{
    paused_work *self;
    pier_status status = pier__work_op_new(loop, &work_type, NULL, NULL, cb, user, &self);
    if (status != PIER_OK) {
        pier__layer_work_free(work);
        return status;
    }
    PIER__PIN(work->run);
    PIER__PIN(work->free);
    self->work = *work;
    return pier__op_make_inner(loop, pier__work_op_start(&self->base));
}
