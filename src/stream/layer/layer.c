/* pier_wrap(): opening a layer, and acting as the transport of the new stream. close.c closes the
 * layer. */
#include "stream/layer/layer.h"

#include "base/memory.h"
#include "base/opts.h"
#include "loop/timer.h"
#include "stream/lifecycle.h"
#include "stream/reader.h"
#include "stream/shutdown_notice.h"

#include <string.h>

#define RETRY_INTERVAL (10 * PIER_MILLISECOND)

/* How long a handshake may continue after its server has begun to shut down. */
#define GRACE_AT_SHUTDOWN (100 * PIER_MILLISECOND)

static pier_status skip_handshake(void *state, pier_passage *passage)
{
    (void)state;
    (void)passage;
    return PIER_OK;
}

static pier_status encode_unchanged(void *state, pier_passage *passage)
{
    (void)state;
    return pier_bytebuf_put(passage->wire, passage->input.data, passage->input.size);
}

static pier_status decode_unchanged(void *state, pier_passage *passage)
{
    (void)state;
    passage->used = passage->made = pier__min_size(passage->input.size, passage->output.size);
    memcpy(passage->output.data, passage->input.data, passage->made);
    return PIER_OK;
}

static void free_nothing(void *state)
{
    (void)state;
}

pier_status pier__layer_read(pier_layer *hooks, const pier_layer *given)
{
    pier_status status = pier__opts_read(hooks, sizeof *hooks, given);
    hooks->size = sizeof *hooks;
    hooks->handshake = hooks->handshake ? hooks->handshake : skip_handshake;
    hooks->encode = hooks->encode ? hooks->encode : encode_unchanged;
    hooks->decode = hooks->decode ? hooks->decode : decode_unchanged;
    hooks->free = hooks->free ? hooks->free : free_nothing;
    return status == PIER_OK ? pier__check_flags(hooks->flags, 0) : status;
}

pier_op pier__layer_limit_time(pier__layer *self, pier_op below)
{
    bool is_freeing = self->loop->run.state == PIER__LOOP_FREEING;
    return is_freeing ? pier_timeout(self->loop, below,
                                     pier__stack_grace_period(&self->transport.below->handle))
                      : below;
}

pier_op pier__layer_start_below(pier__layer *self, pier__layer_start_fn *start)
{
    pier_loop *loop = self->loop;
    pier__handle *below = &self->transport.below->handle;
    /* Lift the two checks that would refuse the operation. Even a loop that is being freed sends
     * the end mark, if it can do so within the grace period. */
    pier__loop_state state = loop->run.state;
    loop->run.state = PIER__LOOP_RUNNING;
    below->is_internal = false;
    pier_op id = pier__op_make_inner(loop, start(self, self->transport.below));
    below->is_internal = true;
    loop->run.state = state;
    return pier__layer_limit_time(self, id);
}

void pier__layer_retry_later(pier__layer *self)
{
    pier__timer_start(self->loop, &self->timer, RETRY_INTERVAL);
}

static void on_timer(pier__timer *timer)
{
    pier__layer *self = PIER__CONTAINER_OF(timer, pier__layer, timer);
    bool is_in_grace = self->phase == PIER__LAYER_OPENING && self->handshake_deadline > 0;
    if (self->phase > PIER__LAYER_OPEN)
        pier__layer_on_close_timer(self);
    else if (is_in_grace && pier_now(self->loop) >= self->handshake_deadline)
        pier__op_interrupt(self->loop, self->opening, PIER_CLOSED);
    else if (is_in_grace)
        pier__layer_retry_later(self);
    pier__layer_advance(self);
}

/* Limits the time of the handshake. The application does not have the stream yet, so it cannot
 * close the stream, and a silent peer would delay the server's shutdown. */
static void on_server_shutdown(void *user, const pier_result *result)
{
    pier__layer *self = user;
    if (result->status != PIER_OK || self->phase != PIER__LAYER_OPENING)
        return;
    self->handshake_deadline = pier__from_now(self->loop, GRACE_AT_SHUTDOWN);
    pier__layer_retry_later(self);
}

static pier_op wait_for_server_shutdown(pier__layer *self, pier_stream *below)
{
    return pier_wait_for_shutdown(below, on_server_shutdown, self);
}

static void fail_opening(pier__layer *self, pier__error why)
{
    self->open_error = why;
    pier__layer_begin_close(self);
}

void pier__layer_fail(pier__layer *self, pier__error why)
{
    if (self->in.end.status == PIER_OK)
        self->in.end = why;
    if (self->out.end.status == PIER_OK)
        self->out.end = why;
    pier__stream_fail(self->above, why.status);
}

void pier__layer_end_handshake(pier__layer *self, pier__error error)
{
    self->is_handshaking = false;
    if (error.status == PIER_OK)
        return;
    pier_cancel(self->loop, self->in.work);
    if (self->phase == PIER__LAYER_OPENING)
        fail_opening(self, error);
    else
        pier__layer_fail(self, error);
}

static void run_handshake(pier__layer *self)
{
    pier__error error = pier__layer_input_handshake(self);
    if (error.status != PIER_INCOMPLETE)
        pier__layer_end_handshake(self, error);
}

/* The layer opens after the handshake has finished and its last bytes have been sent. If sending
 * those bytes fails with a reset but input is buffered, the layer opens anyway: the peer has sent
 * its data and closed, and does not need them. */
static void open_if_ready(pier__layer *self)
{
    bool has_final_input = !self->is_handshaking && self->out.end.status == PIER_RESET &&
                           pier__input_buffer_size(&self->in.encoded) > 0;
    if (self->out.end.status != PIER_OK && !has_final_input) {
        fail_opening(self, self->out.end);
    } else if (!self->is_handshaking && pier__layer_output_is_flushed(&self->out)) {
        self->phase = PIER__LAYER_OPEN;
        pier_cancel(self->loop, self->notice);
        self->opening->data = pier__handle_open_or_free(self->above, PIER_OK);
        pier__op_complete(self->loop, self->opening, PIER_OK, 0);
        self->opening = NULL;
    }
}

void pier__layer_advance(pier__layer *self)
{
    if (self->is_handshaking)
        run_handshake(self);
    pier__layer_input_serve(self);
    pier__layer_output_serve(self);
    if (self->phase == PIER__LAYER_OPENING)
        open_if_ready(self);
    if (self->phase > PIER__LAYER_OPEN)
        pier__layer_advance_close(self);
}

static void submit(pier__transport *transport, pier__request *request)
{
    pier__layer *self = pier__layer_of(transport);
    pier__request_begin(request);
    if (request->kind == PIER__READ || request->kind == PIER__RECEIVE) {
        self->in.request = request;
    } else if (request->kind != PIER__CLOSE) {
        self->out.request = request;
    } else {
        self->closing = request;
        if (self->transport.resets)
            pier__layer_output_abort(self, (pier__error){PIER_CLOSED});
        pier__layer_output_finish(self);
        pier__layer_begin_close(self);
    }
    pier__layer_advance(self);
}

static void cancel(pier__transport *transport, pier__request *request)
{
    pier__layer *self = pier__layer_of(transport);
    if (request == self->out.request) {
        pier__layer_output_cancel(self);
    } else if (request == self->in.request) {
        pier__layer_input_cancel(self);
        pier__layer_advance(self);
    }
}

static const pier__transport_type transport_type = {submit, cancel};

static void interrupt_opening(pier_loop *loop, pier__op *op)
{
    (void)loop;
    pier__layer *self = op->data;
    pier__layer_output_abort(self, (pier__error){PIER_CANCELLED});
    if (self->phase == PIER__LAYER_OPENING)
        fail_opening(self, (pier__error){PIER_CANCELLED});
    pier__layer_advance(self);
}

/* The operation's `data` is the layer until the operation succeeds, and then the new stream. */
static void fill_opening_result(const pier__op *op, pier_result *result)
{
    result->stream = op->status == PIER_OK ? op->data : NULL;
}

static void describe(const pier__op *op, pier__subject *subject)
{
    if (pier__op_is_pending(op))
        subject->handle = &((const pier__layer *)op->data)->transport.below->handle;
    else if (op->status == PIER_OK)
        subject->handle = &((pier_stream *)op->data)->handle;
}

static const pier__op_type opening_type = {interrupt_opening, fill_opening_result, NULL,
                                           .name = "wrap", .describe = describe};

static pier_status set_up(pier__layer *self, pier_stream *below)
{
    self->above = pier__stream_new(self->loop, PIER__KIND_LAYERED);
    if (!self->above)
        return PIER_NO_MEMORY;
    self->above->transport = &self->transport.base;
    self->above->cap = below->cap;
    self->above->handle.failure = below->handle.failure;
    pier_status status = pier__stack_push(below, self->above);
    if (status == PIER_OK && (status = pier__layer_output_drain_below(self)) != PIER_OK)
        pier__stack_pop(below);
    /* This comes last, so that a stream keeps its owner if the wrap is refused. */
    if (status == PIER_OK)
        pier__handle_unlist(&below->handle);
    else
        pier__stream_free(self->above);
    return status;
}

pier_op pier_wrap(pier_stream *stream, const pier_layer *layer, void *state, pier_cb *cb,
                  void *user)
{
    if (!stream || stream->handle.is_internal || !layer || !cb)
        return PIER_INVALID;
    if (stream->handle.closing)
        return PIER_CLOSED;
    if (pier__stream_is_being_read(stream))
        return PIER_BUSY;
    pier_loop *loop = stream->handle.loop;
    pier_layer hooks;
    pier__op *op;
    pier_status status = pier__layer_read(&hooks, layer);
    if (status == PIER_OK)
        status = pier__op_new(loop, &opening_type, cb, user, &op);
    if (status != PIER_OK)
        return status;

    pier__layer *self = op->data = pier__pooled_alloc(loop->buffers, sizeof *self);
    if (!self)
        return pier__op_refuse(loop, op, PIER_NO_MEMORY);
    *self = (pier__layer){{{&transport_type}, stream},
                          loop,
                          hooks,
                          state,
                          .is_handshaking = true,
                          .in.encoded = {loop->buffers, .expected = SIZE_MAX},
                          .out.wire = {loop->buffers, .limit = PIER_MAX_BYTEBUF},
                          .timer = pier__timer_for(on_timer),
                          .opening = op};
    status = set_up(self, stream);
    if (status != PIER_OK) {
        pier__pooled_free(self);
        return pier__op_refuse(loop, op, status);
    }
    pier__footprint_add(pier__buffers_footprint(loop->buffers), PIER__LAYER_STATE_SIZE);
    pier__layer_advance(self);
    if (self->phase == PIER__LAYER_OPENING)
        self->notice = pier__layer_start_below(self, wait_for_server_shutdown);
    return pier__op_id(op);
}

void *pier_layer_state(const pier_stream *stream, const pier_layer *layer)
{
    pier_layer hooks;
    if (!stream || stream->handle.closing || !layer || pier__layer_read(&hooks, layer) != PIER_OK)
        return NULL;
    for (; stream->handle.kind == PIER__KIND_LAYERED; stream = pier__stream_below(stream)) {
        const pier__layer *each = pier__layer_of(stream->transport);
        if (memcmp(&each->hooks, &hooks, sizeof hooks) == 0)
            return each->state;
    }
    return NULL;
}
