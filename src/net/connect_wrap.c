/* Connecting and then wrapping, as inner operations under one id. */
#include "stream/layer/layer.h"

typedef struct approach {
    pier__op *op;
    pier_layer hooks;
    void *state;
    pier_op step;
    pier_stream *stream;
} approach;

static void on_wrapped(void *user, const pier_result *result)
{
    approach *self = user;
    self->stream = result->stream;
    pier__op_complete(result->loop, self->op, result->status, result->os_error);
}

static void on_connected(void *user, const pier_result *result)
{
    approach *self = user;
    self->step = result->status;
    if (result->status == PIER_OK)
        self->step = pier__op_interrupted(self->op)
                         ? PIER_CANCELLED
                         : pier_wrap(result->stream, &self->hooks, self->state, on_wrapped, self);
    if (pier__op_make_inner(result->loop, self->step) > 0)
        return;
    pier_close(result->stream, NULL, NULL);
    self->hooks.free(self->state);
    pier__op_complete(result->loop, self->op, (pier_status)self->step, result->os_error);
}

static void interrupt(pier_loop *loop, pier__op *op)
{
    pier_cancel(loop, ((approach *)op->data)->step);
}

static void fill_result(const pier__op *op, pier_result *result)
{
    result->stream = ((const approach *)op->data)->stream;
}

static const pier__op_type approach_type = {interrupt, fill_result, .state_size = sizeof(approach)};

pier_op pier_connect_wrap(pier_loop *loop, const char *host, uint16_t port,
                          const pier_tcp_opts *opts, const pier_layer *layer, void *state,
                          pier_cb *cb, void *user)
{
    pier_layer hooks;
    pier__op *op;
    pier_status status = loop && layer && cb ? pier__layer_read(&hooks, layer) : PIER_INVALID;
    if (status == PIER_OK)
        status = pier__op_new(loop, &approach_type, cb, user, &op);
    if (status != PIER_OK)
        return status;

    approach *self = op->data;
    pier_op connect =
        pier__op_make_inner(loop, pier_connect(loop, host, port, opts, on_connected, self));
    *self = (approach){op, hooks, state, connect};
    return pier__op_id_or_refuse(loop, op, connect);
}
