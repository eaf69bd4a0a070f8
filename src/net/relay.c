/* The relay. Each lane receives, writes that buffer, and receives again only when it has left. */
#include "core/opts.h"
#include "core/stream.h"
#include "net/idle.h"

typedef struct lane {
    pier__fitting fitting; /* on the stream that it reads */
    struct relay *relay;
    pier_stream *to;
    pier_op receive, write; /* each is 0 unless it is under way; a shutdown is a write */
    uint64_t bytes, writing;
} lane;

typedef struct relay {
    lane lanes[2];
    pier__op *op;
    pier_loop *loop;
    uint32_t flags;
    pier_op idle;
    bool stopped;
    /* The first failure. */
    pier_status status;
    int32_t os_error;
    pier_stream *culprit;
} relay;

static void note_failure(relay *self, pier_stream *culprit, pier_status status, int32_t os_error)
{
    if (self->status != PIER_OK || self->stopped)
        return;
    self->status = status;
    self->os_error = os_error;
    self->culprit = culprit;
}

static void let_go(relay *self, pier_op *inner)
{
    pier__op_disown(self->loop, *inner);
    *inner = 0;
}

/* Cancelling a write would end the write side, and drop what was read. */
static void stop(relay *self)
{
    self->stopped = true;
    for (size_t i = 0; i < 2; i++) {
        pier_cancel(self->loop, self->lanes[i].receive);
        let_go(self, &self->lanes[i].write);
    }
}

static void complete_if_over(relay *self)
{
    for (size_t i = 0; i < 2; i++) {
        if (self->lanes[i].receive || self->lanes[i].write)
            return;
    }
    pier_cancel(self->loop, self->idle);
    pier__op_disown(self->loop, self->idle);
    pier__op_complete(self->loop, self->op, self->status, self->os_error);
}

static pier_cb on_received;

static void receive(lane *self)
{
    pier_stream *from = self->fitting.stream;
    pier_op id = pier__op_hide(self->relay->loop, pier_recv(from, on_received, self));
    self->receive = id > 0 ? id : 0;
    if (id < 0) {
        note_failure(self->relay, from, (pier_status)id, 0);
        stop(self->relay);
    }
}

static void on_written(void *user, const pier_result *result)
{
    lane *self = user;
    bool was_shutdown = self->writing == 0;
    self->write = 0;
    self->bytes -= self->writing - result->bytes;
    /* The other lane goes on: a peer that has stopped listening may still have replied. */
    if (result->status != PIER_OK && !(was_shutdown && result->status == PIER_UNSUPPORTED))
        note_failure(self->relay, self->to, result->status, result->os_error);
    else if (!was_shutdown)
        receive(self);
    complete_if_over(self->relay);
}

/* Passes on a buffer, or with NULL the end. */
static void pass_on(lane *self, pier_buf *buf)
{
    /* The cap is for queues that run away. A relay adds one buffer, and must not drop it. */
    uint32_t cap = self->to->cap;
    self->to->cap = UINT32_MAX;
    pier_op id = buf ? pier_write_buf(self->to, buf, on_written, self)
                     : pier_shutdown(self->to, on_written, self);
    self->to->cap = cap;
    if (id < 0) {
        note_failure(self->relay, self->to, (pier_status)id, 0);
        return;
    }
    self->write = pier__op_hide(self->relay->loop, id);
    self->writing = pier_buf_size(buf);
    self->bytes += self->writing;
    if (self->relay->stopped)
        let_go(self->relay, &self->write);
}

static void on_received(void *user, const pier_result *result)
{
    lane *self = user;
    relay *whole = self->relay;
    self->receive = 0;
    if (result->status == PIER_OK) {
        pass_on(self, result->buf);
    } else if (result->status != PIER_END) {
        note_failure(whole, result->stream, result->status, result->os_error);
        stop(whole);
    } else if (!(whole->flags & PIER_RELAY_KEEP_OPEN)) {
        pass_on(self, NULL);
    }
    complete_if_over(whole);
}

static void end_early(relay *self, pier_status status)
{
    note_failure(self, NULL, status, 0);
    stop(self);
    complete_if_over(self);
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

static void describe(const pier__op *op, pier_result *result)
{
    const relay *self = op->data;
    result->bytes = self->lanes[0].bytes;
    result->bytes_back = self->lanes[1].bytes;
    result->stream = self->culprit;
}

static void release(pier__op *op)
{
    relay *self = op->data;
    pier__fitting_remove(&self->lanes[0].fitting);
    pier__fitting_remove(&self->lanes[1].fitting);
    pier__give_back(self);
}

static const pier__op_type relay_type = {interrupt, describe, release};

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
    self->lanes[0] = (lane){{.op = self->op}, self, second};
    self->lanes[1] = (lane){{.op = self->op}, self, first};
    pier_status status = pier__fitting_add(&self->lanes[0].fitting, first);
    if (status == PIER_OK)
        status = pier__fitting_add(&self->lanes[1].fitting, second);
    if (status != PIER_OK || idle == 0)
        return status;
    self->idle = pier__op_hide(self->loop,
                               pier__idle_together(first, second, PIER_BOTH, idle, on_idle, self));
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
    if (status == PIER_OK)
        status = pier__op_borrow(loop, op, sizeof(relay));
    if (status != PIER_OK)
        return status;

    relay *self = op->data;
    *self = (relay){.op = op, .loop = loop, .flags = chosen.flags};
    status = set_up(self, first, second, chosen.idle);
    if (status != PIER_OK) {
        release(op);
        pier__op_abandon(loop, op);
        return status;
    }
    receive(&self->lanes[0]);
    if (!self->stopped && !(chosen.flags & PIER_RELAY_ONE_WAY))
        receive(&self->lanes[1]);
    complete_if_over(self);
    return op->id;
}
