/* Signal traps: handles that catch signals, like libuv's uv_signal_t. The `data` of a wait
 * operation is the number of the signal that the wait received. */
#include "base/pin.h"
#include "loop/queued_handle.h"
#include "loop/request.h"

struct pier_trap {
    pier__queued_handle base;
    uint64_t caught;    /* the set of signals that were caught and not yet delivered */
    int last_delivered; /* the number of the signal that was delivered last */
};

/* Chooses among the caught signals round-robin, so that a flood of one signal cannot starve
 * another. */
static int choose_signal(const pier_trap *trap)
{
    int signal = trap->last_delivered;
    do
        signal = signal % PIER_MAX_SIGNAL + 1;
    while (!(trap->caught & pier__signal_bit(signal)));
    return signal;
}

static void attempt(pier__op_queue *queue, pier__op *first)
{
    pier_trap *trap = pier__queued_handle_of_queue(queue);
    trap->caught |= first->handle->loop->system->traps->take(&trap->base.large);
    if (!trap->caught) {
        pier__queued_handle_wait_event(&trap->base, pier__queued_handle_retry);
        return;
    }
    trap->last_delivered = choose_signal(trap);
    trap->caught &= ~pier__signal_bit(trap->last_delivered);
    *(int *)first->data = trap->last_delivered;
    pier__op_queue_end_attempt(queue, PIER_OK, 0);
}

static void fill_result(const pier__op *op, pier_result *result)
{
    result->trap = pier__queued_handle_of_op(op);
    result->signal = *(const int *)op->data;
}

static void dispose(pier__queued_handle *base)
{
    base->handle.loop->system->traps->close(&base->large);
}

static const pier__op_type wait_type = {pier__op_queue_interrupt, fill_result,
                                        .state_size = sizeof(int), .name = "trap_wait"};
static const pier__queued_handle_type trap_type = {
    sizeof(pier_trap), {attempt, pier__queued_handle_cancel}, dispose, .name = "trap"};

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
    pier_status status = pier__queued_handle_new(loop, &trap_type, trap);
    if (status != PIER_OK)
        return status;
    pier__pin_self(); /* the application may save pier's signal handler, and call it later */
    pier__caller caller = {loop->backend};
    const pier__trap_calls *calls = loop->system->traps;
    status = calls ? calls->open(&caller, &(*trap)->base.large, signals) : PIER_UNSUPPORTED;
    *trap = pier__handle_open_or_free(*trap, status);
    return pier__save_os_error(loop, &caller, status);
}

pier_op pier_trap_wait(pier_trap *trap, pier_cb *cb, void *user)
{
    return pier__queued_handle_start(trap, &wait_type, cb, user);
}

pier_status pier_trap_close(pier_trap *trap, pier_cb *cb, void *user)
{
    return pier__handle_close(trap, cb, user);
}
