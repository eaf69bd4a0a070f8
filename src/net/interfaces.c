/* Listing the network interfaces of this machine, with their addresses. */
#include "loop/work_op.h"

#include <stdlib.h>

typedef struct interfaces_op {
    pier__work_op base;
    pier_interface *all;
    size_t count;
} interfaces_op;

static pier_status run(pier__work *work)
{
    interfaces_op *self = PIER__CONTAINER_OF(work, interfaces_op, base.work);
    return pier__system_of(&work->caller)
        ->names->interfaces(&work->caller, &self->all, &self->count);
}

static void fill_result(const pier__op *op, pier_result *result)
{
    const interfaces_op *self = op->data;
    result->interfaces = self->all;
    result->count = self->count;
}

static void release(pier__op *op)
{
    interfaces_op *self = op->data;
    free(self->all);
}

static const pier__work_op_type interfaces_type = {
    .op = {pier__work_op_interrupt, fill_result, release, sizeof(interfaces_op),
           .releases_result = true, .name = "interfaces"},
    .run = run,
};

pier_op pier_interfaces(pier_loop *loop, pier_cb *cb, void *user)
{
    interfaces_op *self;
    pier_status status =
        cb ? pier__work_op_new(loop, &interfaces_type, NULL, NULL, cb, user, &self) : PIER_INVALID;
    return status == PIER_OK ? pier__work_op_start(&self->base) : status;
}
