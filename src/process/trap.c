/* Catching signals. A wait's `data` is the signal that it got. */
#include "base/pin.h"
#include "loop/request.h"
#include "loop/queued_handle.h"

struct pier_trap {
    pier__resource resource;
    uint64_t caught; /* and not yet delivered */
    int latest;      /* the signal that was delivered last */
};

/* Signals take turns, so that a flood of one cannot hide another. */
static int choose_signal(const pier_trap *trap)
{
    int signal = trap->latest;
    do
        signal = signal % PIER_MAX_SIGNAL + 1;
    while (!(trap->caught & pier__signal_bit(signal)));
    return signal;
}

static void attempt(pier__queue *queue, pier__op *first)
{
    pier_trap *trap = pier__resource_of_queue(queue);
    trap->caught |= first->handle->loop->system->traps->take(&trap->resource.wide);
    if (!trap->caught) {
        pier__resource_await(&trap->resource, pier__resource_retry);
        return;
    }
    trap->latest = choose_signal(trap);
    trap->caught &= ~pier__signal_bit(trap->latest);
    *(int *)first->data = trap->latest;
    pier__queue_conclude(queue, PIER_OK, 0);
}

static void describe(const pier__op *op, pier_result *result)
{
    result->trap = pier__resource_of_op(op);
    result->signal = *(const int *)op->data;
}

static void dispose(pier__resource *resource)
{
    resource->handle.loop->system->traps->close(&resource->wide);
}

static const pier__op_type wait_type = {pier__queue_interrupt, describe, pier__op_give_back};
static const pier__resource_type trap_type = {
    sizeof(pier_trap), {attempt, pier__resource_recall}, dispose};

pier_status pier_trap_open(pier_loop *loop, const int *numbers, size_t count, pier_trap **trap)
{
    if (trap)
        *trap = NULL;
    if (!loop || !trap || !numbers || count == 0)
        return PIER_INVALID;
    uint64_t signals = 0;
    for (size_t i = 0; i < count; i++) {
        if (numbers[i] < 1 || numbers[i] > PIER_MAX_SIGNAL || numbers[i] == PIER_SIGNAL_KILL)
            return PIER_INVALID;
        signals |= pier__signal_bit(numbers[i]);
    }
    pier_status status = pier__resource_new(loop, &trap_type, trap);
    if (status != PIER_OK)
        return status;
    pier__pin_self(); /* the program may save the handler, and call it later */
    pier__caller caller = {loop->backend};
    status = loop->system->traps->open(&caller, &(*trap)->resource.wide, signals);
    *trap = pier__resource_settle(&(*trap)->resource, status);
    return pier__call_ended(loop, &caller, status);
}

pier_op pier_trap_wait(pier_trap *trap, pier_cb *cb, void *user)
{
    return pier__resource_start(trap, &wait_type, sizeof(int), cb, user);
}

pier_status pier_trap_close(pier_trap *trap, pier_cb *cb, void *user)
{
    return pier__resource_close(trap, cb, user);
}
