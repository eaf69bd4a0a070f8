/* Connecting a TCP socket to a single address. */
#include "base/addr.h"
#include "loop/op.h"
#include "net/tcp.h"
#include "stream/lifecycle.h"

typedef struct connect_op {
    pier__tcp_request call;
    pier__op *op;
    pier_stream *stream;
} connect_op;

static void finish(connect_op *self, pier_status status, int32_t os_error)
{
    pier_loop *loop = self->stream->handle.loop;
    self->stream = pier__handle_open_or_free(self->stream, status);
    pier__op_complete(loop, self->op, status, status == PIER_OK ? 0 : os_error);
}

static void on_complete(pier__request *request)
{
    connect_op *self = PIER__CONTAINER_OF(request, connect_op, call.request);
    if (request->status != PIER_OK)
        pier__control_do(self->stream->handle.loop, &self->stream->endpoint, PIER__DISCARD);
    finish(self, request->status, request->os_error);
}

static void interrupt(pier_loop *loop, pier__op *op)
{
    connect_op *self = op->data;
    pier__request_cancel(loop, &self->stream->endpoint, &self->call.request);
}

static void fill_result(const pier__op *op, pier_result *result)
{
    const connect_op *self = op->data;
    result->stream = self->stream;
}

static void describe(const pier__op *op, pier__subject *subject)
{
    subject->addr = &((const connect_op *)op->data)->call.peer;
}

static const pier__op_type connect_type = {interrupt, fill_result, .state_size = sizeof(connect_op),
                                           .name = "connect", .describe = describe};

static void begin(pier_loop *loop, connect_op *self, const pier_tcp_opts *opts)
{
    pier__control bind = {.kind = PIER__BIND};
    if (opts->source)
        bind.addr = *opts->source;
    pier_status status = pier__tcp_open(loop, &self->stream->endpoint, &self->call.peer, opts,
                                        opts->source ? &bind : NULL);
    if (status == PIER_OK)
        pier__request_submit(loop, &self->stream->endpoint, &self->call.request);
    else
        finish(self, status, loop->os_error);
}

pier_op pier_connect_addr(pier_loop *loop, const pier_addr *addr, const pier_tcp_opts *opts,
                          pier_cb *cb, void *user)
{
    if (!loop || !cb || !pier__addr_is_valid(addr) || addr->port == 0)
        return PIER_INVALID;
    pier_tcp_opts chosen;
    pier_status status = pier__tcp_read_opts(&chosen, opts);
    if (status != PIER_OK)
        return status;
    pier_addr peer = *addr;
    pier__addr_unmap(&peer);
    if (chosen.family && chosen.family != peer.family)
        return PIER_INVALID;
    pier__addr_wildcard_to_loopback(&peer);

    pier_stream *stream = pier__stream_new(loop, PIER__KIND_TCP);
    if (!stream)
        return PIER_NO_MEMORY;
    pier__op *op;
    status = pier__op_new(loop, &connect_type, cb, user, &op);
    if (status != PIER_OK) {
        pier__stream_free(stream);
        return status;
    }

    connect_op *self = op->data;
    *self = (connect_op){.call.peer = peer, .op = op, .stream = stream};
    self->call.request.kind = PIER__CONNECT;
    self->call.request.on_complete = on_complete;
    begin(loop, self, &chosen);
    return pier__op_id(op);
}
