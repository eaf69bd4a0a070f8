/* Listing this machine's addresses. */
#include "loop/work_op.h"

#include <stdlib.h>

typedef struct listing {
    pier__work_op base;
    pier_interface *all;
    size_t count;
} listing;

static pier_status run(pier__work *work)
{
    listing *self = PIER__CONTAINER_OF(work, listing, base.work);
    return pier__system_of(&work->caller)
        ->names->interfaces(&work->caller, &self->all, &self->count);
}

static void fill_result(const pier__op *op, pier_result *result)
{
    const listing *self = op->data;
    result->interfaces = self->all;
    result->count = self->count;
}

static void release(pier__op *op)
{
    listing *self = op->data;
    free(self->all);
}

static const pier__work_op_type listing_type = {
    .op = {pier__work_op_interrupt, fill_result, release, sizeof(listing)},
    .run = run,
};

pier_op pier_interfaces(pier_loop *loop, pier_cb *cb, void *user)
{
    listing *self;
    pier_status status =
        cb ? pier__work_op_new(loop, &listing_type, NULL, NULL, cb, user, &self) : PIER_INVALID;
    return status == PIER_OK ? pier__work_op_start(&self->base) : status;
}
