/* Readiness waits (pier_poll): waiting until a socket that other code owns is readable or
 * writable. */
#include "loop/op.h"
#include "loop/request.h"

#include <pier/native.h>

typedef struct readiness_op {
    pier__large_request call;
    pier__large_endpoint large;
    pier_loop *loop;
    pier__op *op;
    uint32_t wanted;
} readiness_op;

static void on_complete(pier__request *request)
{
    readiness_op *self = PIER__CONTAINER_OF(request, readiness_op, call.request);
    pier_status status = request->status;
    if (status == PIER__AGAIN && !pier__op_interrupted(self->op)) {
        self->call.events = self->wanted;
        pier__request_submit(self->loop, &self->large.endpoint, request);
        return;
    }
    pier__control_do(self->loop, &self->large.endpoint, PIER__DISCARD);
    pier__op_complete(self->loop, self->op, status == PIER__AGAIN ? PIER_CANCELLED : status,
                      request->os_error);
}

static void interrupt(pier_loop *loop, pier__op *op)
{
    readiness_op *self = op->data;
    pier__request_cancel(loop, &self->large.endpoint, &self->call.request);
}

static void fill_result(const pier__op *op, pier_result *result)
{
    const readiness_op *self = op->data;
    if (result->status == PIER_OK)
        result->events = self->call.events & PIER_BROKEN ? self->wanted | PIER_BROKEN
                                                         : self->call.events & self->wanted;
}

static const pier__op_type poll_type = {interrupt, fill_result, .consumes_nothing = true,
                                        .state_size = sizeof(readiness_op), .name = "poll"};

pier_op pier_poll(pier_loop *loop, pier_native socket, uint32_t events, pier_cb *cb, void *user)
{
    if (!loop || !cb || !events || (events & ~(uint32_t)(PIER_READABLE | PIER_WRITABLE)))
        return PIER_INVALID;
    pier__op *op;
    pier_status status = pier__op_new(loop, &poll_type, cb, user, &op);
    if (status != PIER_OK)
        return status;

    readiness_op *self = op->data;
    *self = (readiness_op){
        .call = {{.on_complete = on_complete, .kind = PIER__WAIT_READY}, .events = events},
        .loop = loop,
        .op = op,
        .wanted = events};
    pier__control open = {PIER__OPEN_READINESS_WAIT, .native = socket};
    status = pier__control_run(loop, &self->large.endpoint, &open);
    if (status == PIER_OK)
        pier__request_submit(loop, &self->large.endpoint, &self->call.request);
    else
        pier__op_complete(loop, op, status, open.os_error);
    return pier__op_id(op);
}
