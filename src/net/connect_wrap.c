/* pier_connect_wrap(): connecting and then adding a layer, such as TLS. The two steps are inner
 * operations of one operation, which has one id. */
#include "stream/layer/layer.h"

typedef struct connect_wrap_op {
    pier__op *op;
    pier_layer hooks;
    void *state;
    pier_op inner;
    pier_stream *stream;
} connect_wrap_op;

static void on_wrapped(void *user, const pier_result *result)
{
    connect_wrap_op *self = user;
    self->stream = result->stream;
    pier__op_complete(result->loop, self->op, result->status, result->os_error);
}

static void on_connected(void *user, const pier_result *result)
{
    connect_wrap_op *self = user;
    self->inner = result->status;
    if (result->status == PIER_OK)
        self->inner = pier__op_interrupted(self->op)
                          ? PIER_CANCELLED
                          : pier_wrap(result->stream, &self->hooks, self->state, on_wrapped, self);
    if (pier__op_make_inner(result->loop, self->inner) > 0)
        return;
    pier_close(result->stream, NULL, NULL);
    self->hooks.free(self->state);
    pier__op_complete(result->loop, self->op, (pier_status)self->inner, result->os_error);
}

static void interrupt(pier_loop *loop, pier__op *op)
{
    pier_cancel(loop, ((connect_wrap_op *)op->data)->inner);
}

static void fill_result(const pier__op *op, pier_result *result)
{
    result->stream = ((const connect_wrap_op *)op->data)->stream;
}

static void describe(const pier__op *op, pier__subject *subject)
{
    const connect_wrap_op *self = op->data;
    subject->step = self->inner;
    subject->handle = self->stream ? &self->stream->handle : NULL;
}

static const pier__op_type connect_wrap_type = {interrupt, fill_result,
                                                .state_size = sizeof(connect_wrap_op),
                                                .name = "connect_wrap", .describe = describe};

pier_op pier_connect_wrap(pier_loop *loop, const char *host, uint16_t port,
                          const pier_tcp_opts *opts, const pier_layer *layer, void *state,
                          pier_cb *cb, void *user)
{
    pier_layer hooks;
    pier__op *op;
    pier_status status = loop && layer && cb ? pier__layer_read(&hooks, layer) : PIER_INVALID;
    if (status == PIER_OK)
        status = pier__op_new(loop, &connect_wrap_type, cb, user, &op);
    if (status != PIER_OK)
        return status;

    connect_wrap_op *self = op->data;
    pier_op connect =
        pier__op_make_inner(loop, pier_connect(loop, host, port, opts, on_connected, self));
    *self = (connect_wrap_op){op, hooks, state, connect};
    return pier__op_id_or_refuse(loop, op, connect);
}
