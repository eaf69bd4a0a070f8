/* Flush-then-close. It is two inner operations: a shutdown behind the queued writes, and a read
 * that discards. The flush pins the closing stream until both are over and it knows what became of
 * the last bytes. */
#include "loop/op.h"
#include "loop/timer.h"
#include "stream/reader.h"
#include "stream/stack.h"
#include "stream/writer.h"

/* A flushed stream waits for the peer to end its side, and looks this often whether to go on. */
#define LINGER (2 * PIER_SECOND)

/* No event tells of an acknowledgement, so once input has ended the OS is asked at these pauses. */
#define FIRST_POLL_INTERVAL PIER_MILLISECOND
#define MAX_POLL_INTERVAL (128 * PIER_MILLISECOND)

/* For how many looks a peer keeps it waiting just by talking. */
enum { MAX_LINGER_PERIODS = 15 };

typedef struct flush {
    pier__attachment attachment;
    pier__timer timer;
    pier_stream *stream;
    pier__op *op;
    pier_op shutdown, discard; /* each is 0 once it is over */
    uint64_t discarded;        /* by the last look */
    unsigned linger_periods;
    bool had_read_end;  /* when the flush began */
    bool was_cut_short; /* it was cut short before the peer had ended or fallen silent */
    pier_time poll_interval;
    pier_status status;
    int32_t os_error;
} flush;

static void check_after(flush *self, pier_time delay)
{
    pier__timer_start(self->stream->handle.loop, &self->timer, delay);
}

/* With no read pending, nothing else would hear of a failure. */
static void take_socket_error(flush *self, pier_stream *socket)
{
    pier__control call = {.kind = PIER__TAKE_FAILURE};
    pier_status status = pier__control_run(socket->handle.loop, &socket->endpoint, &call);
    if (status != PIER_OK && pier__stream_note_failure(socket, status) == status)
        self->os_error = call.os_error;
}

/* The status of a flush whose writes have all succeeded, or PIER__AGAIN if it is too early to say.
 */
static pier_status delivery_status(flush *self)
{
    pier_stream *bottom = pier__stream_bottom(self->stream);
    int32_t unsent = pier__stream_unsent_payload(bottom, pier__stream_unsent(bottom));
    if (unsent == 0)
        return PIER_OK;
    if (unsent > 0 && bottom->handle.failure == PIER_OK)
        take_socket_error(self, bottom);
    if (bottom->handle.failure != PIER_OK &&
        (unsent > 0 || !pier__stack_is_reset_by_own_mark(self->stream, self->had_read_end)))
        return bottom->handle.failure;
    if (unsent < 0)
        return self->was_cut_short && bottom->handle.kind == PIER__KIND_TCP ? PIER_CANCELLED
                                                                            : PIER_OK;
    return pier__op_interrupted(self->op) ? PIER_CANCELLED : PIER__AGAIN;
}

static void close_if_done(flush *self)
{
    if (self->shutdown || self->discard || !self->attachment.stream)
        return;
    pier_status status = self->status == PIER_OK ? delivery_status(self) : self->status;
    if (status == PIER__AGAIN) {
        check_after(self, self->poll_interval);
        self->poll_interval =
            self->poll_interval < MAX_POLL_INTERVAL ? 2 * self->poll_interval : MAX_POLL_INTERVAL;
        return;
    }
    self->status = status;
    /* After a success, a deadline or a cancel, nothing below keeps the loop waiting. A flush that
     * has failed by itself, or that the freeing of the loop has ended, is a plain close. */
    bool is_abandoned = pier__op_interrupted(self->op) && self->op->status != PIER_CLOSED;
    pier__stack_set_flush_over(self->stream, status == PIER_OK || is_abandoned);
    check_after(self, PIER_FOREVER);
    pier__attachment_remove(&self->attachment);
}

static void on_timer(pier__timer *timer)
{
    flush *self = PIER__CONTAINER_OF(timer, flush, timer);
    pier_loop *loop = self->stream->handle.loop;
    const pier__op *discard = pier__op_find(loop, self->discard);
    if (!discard) {
        close_if_done(self);
        return;
    }
    bool is_peer_sending =
        discard->size > self->discarded && ++self->linger_periods < MAX_LINGER_PERIODS;
    self->discarded = discard->size;
    if (is_peer_sending || pier__stream_unsent(self->stream) > 0)
        check_after(self, LINGER);
    else
        pier_cancel(loop, self->discard);
}

static void on_discarded(void *user, const pier_result *result)
{
    flush *self = user;
    self->discard = 0;
    self->was_cut_short = result->status == PIER_CLOSED;
    if (self->status == PIER_OK || result->status == PIER_REJECTED)
        self->os_error = result->os_error;
    if (result->status == PIER_REJECTED)
        self->status = PIER_REJECTED;
    close_if_done(self);
}

static void on_flushed(void *user, const pier_result *result)
{
    flush *self = user;
    self->shutdown = 0;
    /* On a stream that has no write side, or cannot half-close, all has been sent too. */
    pier_status status = result->status;
    bool needs_no_shutdown = (status == PIER_INVALID || status == PIER_UNSUPPORTED) &&
                             status != self->stream->handle.failure;
    if (status != PIER_OK && !needs_no_shutdown && self->status == PIER_OK) {
        self->status = status == PIER_CLOSED ? PIER_CANCELLED : status;
        self->os_error = result->os_error;
    }
    /* Writes ahead of one that failed go on, and the peer may not read until it has written. */
    if (status == PIER_OK)
        check_after(self, LINGER);
    else if (!self->stream->writer)
        pier_cancel(result->loop, self->discard);
    close_if_done(self);
}

static void on_closed(void *user, const pier_result *result)
{
    flush *self = user;
    bool was_cut_off = self->status == PIER_CANCELLED && !pier__op_interrupted(self->op);
    pier__op_complete(result->loop, self->op, was_cut_off ? PIER_CLOSED : self->status,
                      self->status == PIER_OK ? 0 : self->os_error);
}

static void interrupt_flush(pier_loop *loop, pier__op *op)
{
    (void)loop;
    flush *self = op->data;
    pier__handle_abort(&self->stream->handle);
    /* Not at once: the stream's fittings may be in the middle of being aborted. */
    if (self->attachment.stream)
        check_after(self, 0);
}

static const pier__op_type flush_type = {.interrupt = interrupt_flush,
                                         .release = pier__attached_op_release,
                                         .state_size = sizeof(flush)};

/* Ends the stream's other operations, and starts `discard` or refuses it. */
static void take_over_input(flush *self, pier__op *discard)
{
    pier_stream *stream = self->stream;
    pier__reads_abort(stream);
    self->attachment.op = NULL; /* so that the flush itself is spared */
    pier__attachments_abort(stream);
    self->attachment.op = self->op;
    self->had_read_end = stream->read_status == PIER_END;
    pier__stack_read_past_end_marks(stream);
    /* Only a connection is harmed by unread input. A terminal's belongs to whoever reads next. */
    pier__handle_kind kind = pier__stream_bottom(stream)->handle.kind;
    if (kind == PIER__KIND_BLOCKING || kind == PIER__KIND_PIPE) {
        pier__op_refuse(stream->handle.loop, discard, PIER_CANCELLED);
        return;
    }
    self->discard = pier__op_make_inner(stream->handle.loop, pier__op_id(discard));
    pier__reads_add(stream, discard);
}

static pier_status start_flush(flush *self)
{
    pier_stream *stream = self->stream;
    pier_loop *loop = stream->handle.loop;
    pier__op *discard;
    pier_status status = pier__attachment_add(&self->attachment, stream);
    if (status == PIER_OK)
        status = pier__discard_new(stream, on_discarded, self, &discard);
    if (status != PIER_OK)
        return status;
    self->shutdown = pier__op_make_inner(
        loop, pier__writes_end(stream, pier__flush_half_closes(stream), on_flushed, self));
    if (self->shutdown < 0)
        return (pier_status)pier__op_refuse(loop, discard, (pier_status)self->shutdown);
    take_over_input(self, discard);
    return pier__handle_close_when_idle(&stream->handle, on_closed, self);
}

pier_op pier_flush_close(pier_stream *stream, pier_cb *cb, void *user)
{
    if (!stream)
        return PIER_INVALID;
    pier_loop *loop = stream->handle.loop;
    pier__op *op;
    pier_status status = pier__op_new(loop, &flush_type, cb, user, &op);
    if (status != PIER_OK)
        return status;

    flush *self = op->data;
    *self = (flush){
        {.op = op}, pier__timer_for(on_timer), stream, op, .poll_interval = FIRST_POLL_INTERVAL};
    return pier__op_id_or_refuse(loop, op, start_flush(self));
}
