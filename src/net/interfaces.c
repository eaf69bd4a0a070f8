/* Listing this machine's addresses. */
#include "loop/work.h"

#include <stdlib.h>

typedef struct listing {
    pier__errand errand;
    pier_interface *all;
    size_t count;
} listing;

static pier_status run(pier__chore *chore)
{
    listing *self = PIER__CONTAINER_OF(chore, listing, errand.chore);
    return pier__system_of(&chore->caller)
        ->names->interfaces(&chore->caller, &self->all, &self->count);
}

static void describe(const pier__op *op, pier_result *result)
{
    const listing *self = op->data;
    result->interfaces = self->all;
    result->count = self->count;
}

static void release(pier__op *op)
{
    listing *self = op->data;
    free(self->all);
    pier__pooled_free(self);
}

static const pier__errand_type listing_type = {
    {pier__errand_interrupt, describe, release}, sizeof(listing), run};

pier_op pier_interfaces(pier_loop *loop, pier_cb *cb, void *user)
{
    listing *self;
    pier_status status =
        cb ? pier__errand_new(loop, &listing_type, NULL, NULL, cb, user, &self) : PIER_INVALID;
    return status == PIER_OK ? pier__errand_start(&self->errand) : status;
}
