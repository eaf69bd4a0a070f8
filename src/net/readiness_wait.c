/* Readiness waits: waiting until a socket that other code owns is ready, either once (pier_poll) or
 * repeatedly (pier_poller). */
#include "loop/op.h"
#include "loop/request.h"

#include <pier/poller.h>

enum { REQUESTABLE = PIER_READABLE | PIER_WRITABLE | PIER_HANG_UP | PIER_PRIORITY };

/* The state of a pier_poll() operation, and the core of a poller. */
typedef struct readiness {
    pier_loop *loop;
    uint32_t interest;
    pier__large_request call;
    pier__large_endpoint large;
} readiness;

static void submit(readiness *self)
{
    self->call.events = self->interest;
    pier__request_submit(self->loop, &self->large.endpoint, &self->call.request);
}

static void cancel(readiness *self)
{
    pier__request_cancel(self->loop, &self->large.endpoint, &self->call.request);
}

/* Afterwards the socket's owner may close the socket. */
static void discard(readiness *self)
{
    pier__control_do(self->loop, &self->large.endpoint, PIER__DISCARD);
}

/* Returns the events that the completed request found and that are still of interest. */
static uint32_t ready_events(const readiness *self)
{
    if (self->call.request.status != PIER_OK || !self->interest)
        return 0;
    return self->call.events & PIER_BROKEN ? self->interest | PIER_BROKEN
                                           : self->call.events & self->interest;
}

typedef struct single_wait {
    readiness core;
    pier__op *op;
} single_wait;

static void on_single_complete(pier__request *request)
{
    single_wait *self = PIER__CONTAINER_OF(request, single_wait, core.call.request);
    discard(&self->core);
    pier__op_complete(self->core.loop, self->op, request->status, request->os_error);
}

static void interrupt_single(pier_loop *loop, pier__op *op)
{
    (void)loop;
    cancel(op->data);
    discard(op->data);
}

static void fill_single_result(const pier__op *op, pier_result *result)
{
    if (result->status == PIER_OK)
        result->events = ready_events(op->data);
}

static const pier__op_type poll_type = {interrupt_single, fill_single_result,
                                        .consumes_nothing = true, .state_size = sizeof(single_wait),
                                        .name = "poll"};

pier_op pier_poll(pier_loop *loop, pier_native socket, uint32_t events, pier_cb *cb, void *user)
{
    if (!loop || !cb || !events || (events & ~(uint32_t)REQUESTABLE))
        return PIER_INVALID;
    pier__op *op;
    pier_status status = pier__op_new(loop, &poll_type, cb, user, &op);
    if (status != PIER_OK)
        return status;

    single_wait *self = op->data;
    *self = (single_wait){{.call = {{.on_complete = on_single_complete, .kind = PIER__WAIT_READY}},
                           .loop = loop,
                           .interest = events},
                          op};
    pier__control open = {PIER__OPEN_READINESS_WAIT, .native = socket};
    status = pier__control_run(loop, &self->core.large.endpoint, &open);
    if (status == PIER_OK)
        submit(&self->core);
    else
        pier__op_complete(loop, op, status, open.os_error);
    return pier__op_id(op);
}

/* The request serves the first of the waits. Its last use is to finish the close. */
struct pier_poller {
    pier__handle handle;
    pier__closing_link closing_link;
    pier__list waits;
    size_t ended_waits; /* the waits that have a result, until their callbacks have returned */
    readiness core;
};
PIER__CHECK_CLOSING_LINK(pier_poller, closing_link);

static pier_poller *poller_of(pier__handle *handle)
{
    return PIER__CONTAINER_OF(handle, pier_poller, handle);
}

/* Ends the request, which is for an earlier interest, without a last look at the socket. */
static void withdraw(pier_poller *poller)
{
    poller->core.call.request.is_input_unwanted = true;
    cancel(&poller->core);
}

static void remove_wait(pier_poller *poller, pier__op *op)
{
    pier__list_remove(&poller->waits, &op->link);
    poller->ended_waits++;
}

static void end_wait(pier_poller *poller, pier__op *op, pier_status status, int32_t os_error)
{
    remove_wait(poller, op);
    pier__op_complete(poller->core.loop, op, status, os_error);
}

/* Submits the first wait, after the callbacks of all earlier waits have returned. Until then, the
 * socket's owner may still read the input and change the interest. A wait that is already
 * interrupted gets one look at the socket, because its event may have arrived in time. */
static void serve(pier_poller *poller)
{
    pier__op *op = pier__op_of(poller->waits.first);
    if (!op || poller->ended_waits > 0 || poller->core.call.request.in_flight)
        return;
    if (poller->core.interest) {
        submit(&poller->core);
        if (pier__op_interrupted(op))
            cancel(&poller->core);
    } else if (pier__op_interrupted(op)) {
        end_wait(poller, op, PIER_CANCELLED, 0);
    }
}

/* A wait that succeeds bypasses the ready queue. So no other callback can change the interest, or
 * close the socket, between the choice of the events and their delivery. */
static void on_poller_complete(pier__request *request)
{
    pier_poller *poller = PIER__CONTAINER_OF(request, pier_poller, core.call.request);
    pier__op *op = pier__op_of(poller->waits.first);
    if (pier__handle_is_released(&poller->handle)) {
        pier__handle_finish_close(&poller->handle);
    } else if (op && ready_events(&poller->core)) {
        remove_wait(poller, op);
        pier__op_deliver_now(poller->core.loop, op);
    } else if (op && request->status != PIER_OK && !request->is_input_unwanted) {
        end_wait(poller, op, request->status, request->os_error);
    } else {
        serve(poller);
    }
}

static void interrupt_wait(pier_loop *loop, pier__op *op)
{
    (void)loop;
    pier_poller *poller = poller_of(op->handle);
    if (&op->link != poller->waits.first) {
        end_wait(poller, op, PIER_CANCELLED, 0);
        return;
    }
    cancel(&poller->core);
    serve(poller);
}

static void release_wait(pier__op *op)
{
    pier_poller *poller = poller_of(op->handle);
    poller->ended_waits--;
    serve(poller);
}

static void fill_wait_result(const pier__op *op, pier_result *result)
{
    result->poller = poller_of(op->handle);
    if (result->status == PIER_OK)
        result->events = ready_events(&result->poller->core);
}

static void abort_poller(pier__handle *handle)
{
    pier_poller *poller = poller_of(handle);
    pier__op_interrupt_queue(handle->loop, &poller->waits, PIER_CLOSED);
    while (!pier__list_empty(&poller->waits))
        end_wait(poller, pier__op_of(poller->waits.first), PIER_CANCELLED, 0);
    withdraw(poller);
    discard(&poller->core);
}

static void close_poller(pier__handle *handle)
{
    abort_poller(handle);
    pier__request *request = &poller_of(handle)->core.call.request;
    if (!request->in_flight) {
        pier__request_begin(request);
        pier__request_complete(handle->loop, request);
    }
}

static const pier__op_type wait_type = {interrupt_wait,          fill_wait_result,
                                        .release = release_wait, .consumes_nothing = true,
                                        .borrows_nothing = true, .name = "poller_wait"};
static const pier__handle_type poller_type = {abort_poller, close_poller, pier__handle_free_pooled,
                                              .name = "poller"};

pier_status pier_poller_open(pier_loop *loop, pier_native socket, pier_poller **poller)
{
    if (!poller)
        return PIER_INVALID;
    *poller = NULL;
    pier_status status = pier__loop_check(loop);
    if (status != PIER_OK)
        return status;
    pier_poller *self = pier__pooled_alloc(loop->buffers, sizeof *self);
    if (!self)
        return PIER_NO_MEMORY;
    *self = (pier_poller){
        .handle = {.type = &poller_type, loop},
        .core = {.call = {{.on_complete = on_poller_complete, .kind = PIER__WAIT_READY}},
                 .loop = loop}};
    pier__control open = {PIER__OPEN_READINESS_WAIT, .native = socket};
    status = pier__control_run(loop, &self->core.large.endpoint, &open);
    *poller = pier__handle_open_or_free(self, status);
    return status;
}

pier_status pier_poller_set(pier_poller *poller, uint32_t events)
{
    if (!poller || (events & ~(uint32_t)REQUESTABLE))
        return PIER_INVALID;
    if (pier__loop_is_inherited(poller->handle.loop))
        return PIER_FORKED;
    if (poller->handle.closing)
        return PIER_CLOSED;
    if (events == poller->core.interest)
        return PIER_OK;
    poller->core.interest = events;
    withdraw(poller);
    serve(poller);
    pier__loop_wake_if_parked(poller->handle.loop);
    return PIER_OK;
}

pier_op pier_poller_wait(pier_poller *poller, pier_cb *cb, void *user)
{
    pier__op *op;
    pier_status status =
        poller && cb ? pier__op_new_on(&poller->handle, &wait_type, cb, user, &op) : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    pier__list_push(&poller->waits, &op->link);
    serve(poller);
    return pier__op_id(op);
}

pier_status pier_poller_close(pier_poller *poller, pier_cb *cb, void *user)
{
    return pier__handle_close(poller, cb, user);
}
