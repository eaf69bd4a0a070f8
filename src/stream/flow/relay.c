/* pier_relay(): copying data between two streams. Each direction receives a buffer and writes it,
 * and receives again only after that write has completed. This provides the backpressure. */
#include "base/opts.h"
#include "stream/extension.h"
#include "stream/flow/idle.h"
#include "stream/reader.h"

typedef struct direction {
    pier__attachment attachment; /* attached to the stream that this direction reads */
    struct relay *relay;
    pier_stream *to;
    pier_op receive, write; /* each is 0 unless pending; `write` may be a shutdown */
    uint64_t bytes, writing;
    bool discards; /* a write has failed, so further input is discarded */
} direction;

typedef struct relay {
    direction directions[2];
    pier__op *op;
    pier_loop *loop;
    uint32_t flags;
    pier_op idle;
    bool stopped;
    /* The first failure. */
    pier_status status;
    int32_t os_error;
    pier_stream *failed_stream;
} relay;

static void note_failure(relay *self, pier_stream *failed_stream, pier_status status,
                         int32_t os_error)
{
    if (self->status != PIER_OK || self->stopped)
        return;
    self->status = status;
    self->os_error = os_error;
    self->failed_stream = failed_stream;
}

static void detach(relay *self, pier_op *inner)
{
    pier__op_detach(self->loop, *inner);
    *inner = 0;
}

/* Cancels the receives, but only detaches the writes. Cancelling a write would end the write side,
 * and would drop bytes that the relay has already read. */
static void stop(relay *self)
{
    self->stopped = true;
    for (size_t i = 0; i < 2; i++) {
        pier_cancel(self->loop, self->directions[i].receive);
        detach(self, &self->directions[i].write);
    }
}

static bool is_forwarding(const direction *self)
{
    return self->write || (self->receive && !self->discards);
}

static void complete_if_done(relay *self)
{
    if (is_forwarding(&self->directions[0]) || is_forwarding(&self->directions[1]))
        return;
    stop(self);
    if (self->directions[0].receive || self->directions[1].receive)
        return;
    pier_cancel(self->loop, self->idle);
    pier__op_detach(self->loop, self->idle);
    pier__op_complete(self->loop, self->op, self->status, self->os_error);
}

static pier_cb on_received;

/* `last` is the size of the previous receive, in bytes. If that was large, this receive asks for
 * more, because bulk data costs less in larger receives. */
static void receive(direction *self, uint64_t last)
{
    pier_stream *from = self->attachment.stream;
    pier_loop *loop = self->relay->loop;
    if (self->relay->stopped)
        return;
    pier_op id = pier__op_make_inner(
        loop, (last <= PIER__BUF_MAX / 2 ? pier_recv : pier__recv_bulk)(from, on_received, self));
    self->receive = id > 0 ? id : 0;
    if (id < 0) {
        note_failure(self->relay, from, (pier_status)id, 0);
        stop(self->relay);
    }
}

/* The opposite direction continues, because a peer that has stopped reading may still have sent a
 * reply. Meanwhile this direction must keep reading, because its own peer may not read that reply
 * until it has sent everything. */
static void write_failed(direction *self, pier_status status, int32_t os_error)
{
    note_failure(self->relay, self->to, status, os_error);
    self->discards = true;
    if (self->writing > 0 &&
        is_forwarding(&self->relay->directions[self == self->relay->directions]))
        receive(self, 0);
}

static void on_written(void *user, const pier_result *result)
{
    direction *self = user;
    bool was_shutdown = self->writing == 0;
    self->write = 0;
    self->bytes -= self->writing - result->bytes;
    if (result->status != PIER_OK && !(was_shutdown && result->status == PIER_UNSUPPORTED))
        write_failed(self, result->status, result->os_error);
    else if (!was_shutdown)
        receive(self, self->writing);
    complete_if_done(self->relay);
}

/* Writes `buf` to the destination, or half-closes the destination if `buf` is NULL. */
static void forward(direction *self, pier_buf *buf)
{
    pier_stream *to = self->to;
    /* Ignore the cap, which exists to stop a queue from growing without limit. A relay adds only
     * one buffer, and must not drop it. */
    uint32_t cap = to->cap;
    to->cap = UINT32_MAX;
    pier_op id =
        buf ? pier_write_buf(to, buf, on_written, self) : pier_shutdown(to, on_written, self);
    to->cap = cap;
    self->writing = pier_buf_size(buf);
    if (id == PIER_CLOSED) {
        write_failed(self, PIER_CLOSED, 0);
    } else if (id < 0) {
        if (to->write_status == PIER_OK)
            to->write_status = PIER_ABORTED; /* otherwise a later write would leave a gap */
        note_failure(self->relay, to, (pier_status)id, 0);
        stop(self->relay);
    } else {
        self->write = pier__op_make_inner(self->relay->loop, id);
        self->bytes += self->writing;
    }
    if (self->relay->stopped)
        detach(self->relay, &self->write);
}

static void on_received(void *user, const pier_result *result)
{
    direction *self = user;
    relay *whole = self->relay;
    pier_status status = result->status;
    self->receive = 0;
    if (status == PIER_OK && self->discards) {
        receive(self, 0);
    } else if (status != PIER_OK && status != PIER_END) {
        note_failure(whole, result->stream, status, result->os_error);
        stop(whole);
    } else if (status == PIER_OK || !(self->discards || (whole->flags & PIER_RELAY_KEEP_OPEN))) {
        forward(self, result->buf);
    }
    complete_if_done(whole);
}

static void end_early(relay *self, pier_status status)
{
    note_failure(self, NULL, status, 0);
    stop(self);
    complete_if_done(self);
}

static void on_idle(void *user, const pier_result *result)
{
    relay *self = user;
    self->idle = 0;
    end_early(self, result->status == PIER_OK ? PIER_IDLE : result->status);
}

static void interrupt(pier_loop *loop, pier__op *op)
{
    (void)loop;
    end_early(op->data, PIER_CANCELLED);
}

static void fill_result(const pier__op *op, pier_result *result)
{
    const relay *self = op->data;
    result->bytes = self->directions[0].bytes;
    result->bytes_back = self->directions[1].bytes;
    result->stream = self->failed_stream;
}

static void release(pier__op *op)
{
    relay *self = op->data;
    pier__attachment_remove(&self->directions[0].attachment);
    pier__attachment_remove(&self->directions[1].attachment);
}

static void describe(const pier__op *op, pier__subject *subject)
{
    pier__attachment_describe(&((const relay *)op->data)->directions[0].attachment, subject);
}

static const pier__op_type relay_type = {interrupt,       fill_result,
                                         release,         .state_size = sizeof(relay),
                                         .name = "relay", .describe = describe};

static pier_status read_opts(pier_relay_opts *opts, const pier_relay_opts *given,
                             bool is_one_stream)
{
    pier_status status = pier__opts_read(opts, sizeof *opts, given);
    if (status != PIER_OK)
        return status;
    if (opts->idle < 0 || (is_one_stream && !(opts->flags & PIER_RELAY_ONE_WAY)))
        return PIER_INVALID;
    return pier__check_flags(opts->flags, PIER_RELAY_ONE_WAY | PIER_RELAY_KEEP_OPEN);
}

static pier_status set_up(relay *self, pier_stream *first, pier_stream *second, pier_time idle)
{
    self->directions[0] = (direction){{.op = self->op, .does_io = true}, self, second};
    self->directions[1] = (direction){{.op = self->op, .does_io = true}, self, first};
    pier_status status = pier__attachment_add(&self->directions[0].attachment, first);
    if (status == PIER_OK)
        status = pier__attachment_add(&self->directions[1].attachment, second);
    if (status != PIER_OK || idle == 0)
        return status;
    self->idle = pier__op_make_inner(
        self->loop, pier__idle_together(first, second, PIER_BOTH, idle, on_idle, self));
    return self->idle > 0 ? PIER_OK : (pier_status)self->idle;
}

pier_op pier_relay(pier_stream *first, pier_stream *second, const pier_relay_opts *opts,
                   pier_cb *cb, void *user)
{
    if (!first || !second || first->handle.loop != second->handle.loop)
        return PIER_INVALID;
    pier_loop *loop = first->handle.loop;
    pier_relay_opts chosen;
    pier__op *op;
    pier_status status = read_opts(&chosen, opts, first == second);
    if (status == PIER_OK)
        status = pier__op_new(loop, &relay_type, cb, user, &op);
    if (status != PIER_OK)
        return status;

    relay *self = op->data;
    *self = (relay){.op = op, .loop = loop, .flags = chosen.flags};
    status = set_up(self, first, second, chosen.idle);
    if (status != PIER_OK)
        return pier__op_refuse(loop, op, status);
    receive(&self->directions[0], 0);
    if (!(chosen.flags & PIER_RELAY_ONE_WAY))
        receive(&self->directions[1], 0);
    complete_if_done(self);
    return pier__op_id(op);
}
