/* A layer's input: the handshake and decoding. Nothing is received or decoded until a read or the
 * handshake needs it. Each step decodes at most one buffer of output, so backpressure works however
 * much the layer expands the bytes. */
#include "stream/layer/layer.h"
#include "stream/throttle.h"

/* If a layer needs more input, its next step sees twice as many contiguous bytes as it left unused,
 * plus this many. */
enum { MIN_GROWTH = 256 };

static_assert(PIER_LAYER_ROOM == PIER__BUF_MAX, "a receive area has that room");

/* A partial record counts as activity for the idle waits of the streams above, although those
 * streams receive no bytes yet. */
static void report_activity(const pier_stream *above)
{
    for (; above; above = pier__stream_above(above)) {
        if (pier__throttle_of(above))
            pier__throttle_note_input(pier__throttle_of(above));
    }
}

static void take_input(pier__layer *self, pier_buf *input)
{
    pier__layer_input *in = &self->in;
    if (in->late == PIER__LATE_INPUT_EXPECTED)
        in->late = PIER__LATE_INPUT_BEGUN;
    if (self->phase > PIER__LAYER_OPEN) {
        in->discarded += pier_buf_size(input);
        return;
    }
    pier__input_buffer_add(&in->encoded, pier_buf_retain(input));
    report_activity(self->above);
}

static void on_received(void *user, const pier_result *result)
{
    pier__layer *self = user;
    pier__layer_input *in = &self->in;
    in->receive = 0;
    if (result->status == PIER_OK)
        take_input(self, result->buf);
    else if (result->status != PIER_CANCELLED)
        in->below = (pier__error){result->status, result->os_error};
    pier__layer_advance(self);
}

static pier_op start_receive(pier__layer *self, pier_stream *below)
{
    return pier_recv(below, on_received, self);
}

static pier_status receive(pier__layer *self)
{
    pier_op id = pier__layer_start_below(self, start_receive);
    self->in.receive = id > 0 ? id : 0;
    return id > 0 ? PIER_INCOMPLETE : (pier_status)id;
}

/* Starts a receive for a layer that needs more input, or reports why there is no more. The status
 * is PIER_INCOMPLETE if the layer must wait. */
static pier__error fetch(pier__layer *self)
{
    pier__layer_input *in = &self->in;
    pier__error below = in->below;
    in->below = (pier__error){PIER_OK}; /* the stream below reports a permanent failure again */
    if (below.status == PIER_END && (self->is_handshaking || self->hooks.finish || in->unused > 0))
        return (pier__error){PIER_TRUNCATED};
    if (below.status != PIER_OK)
        return below;
    if (in->receive || (in->is_cancelled && !self->is_handshaking))
        return (pier__error){PIER_INCOMPLETE};
    return (pier__error){pier__input_buffer_prepare(&in->encoded) ? receive(self) : PIER_NO_MEMORY};
}

/* Calls `hook` with the front of the input. The caller has set the fields of `passage` that are
 * specific to that hook. */
static pier__error step(pier__layer *self, pier_layer_fn *hook, pier_passage *passage)
{
    pier__layer_input *in = &self->in;
    const pier__span *front = pier__input_buffer_front(&in->encoded);
    size_t shown = front->size;
    size_t replies = self->out.wire.bytes.size;
    in->saw_end = in->below.status == PIER_END && shown == pier__input_buffer_size(&in->encoded);
    size_t room = passage->output.size;
    passage->input = (pier_bytes){shown ? front->source : "", shown};
    passage->wire = &self->out.wire;
    passage->ended = in->saw_end;
    pier_status status = pier__layer_call(self, hook, passage);
    if (status > 0 || passage->used > shown || passage->made > room) {
        passage->made = 0;
        return (pier__error){PIER_INVALID};
    }

    pier__input_buffer_take(&in->encoded, NULL, passage->used);
    in->unused = shown - passage->used;
    if (status == PIER_OK && !self->is_handshaking && passage->used + passage->made == 0)
        status = PIER_INCOMPLETE;
    in->needs_input = status == PIER_INCOMPLETE;
    if (in->needs_input && in->unused > PIER_LAYER_HELD)
        status = PIER_TOO_LARGE;
    /* A peer that provokes replies and never reads them must not make `wire` grow without limit. */
    if (replies > PIER_LAYER_HELD && self->out.wire.bytes.size > replies)
        status = PIER_QUEUE_FULL;
    return (pier__error){status, passage->os_error};
}

/* Returns PIER_OK if another step can make progress, and makes the input for that step contiguous.
 * Returns PIER_INCOMPLETE if the layer has already seen all the input and needs more. */
static pier_status find_new_input(pier__layer_input *in)
{
    if (!in->needs_input)
        return PIER_OK;
    if (pier__input_buffer_size(&in->encoded) == in->unused &&
        (in->below.status != PIER_END || in->saw_end))
        return PIER_INCOMPLETE;
    return pier__input_buffer_join(&in->encoded, 2 * in->unused + MIN_GROWTH) ? PIER_OK
                                                                              : PIER_NO_MEMORY;
}

static void on_work_done(void *user, const pier_result *result)
{
    pier__layer *self = user;
    pier__layer_input *in = &self->in;
    in->work = 0;
    if (self->is_handshaking && result->status == PIER_OK) {
        pier_cancel(self->loop, in->receive); /* the handshake may need no more input */
        in->needs_input = false;
    } else if (self->is_handshaking) {
        pier__layer_end_handshake(self, (pier__error){result->status, result->os_error});
    }
    pier__layer_advance(self);
}

/* Calls `handshake` once, and starts any work that it requests. */
static pier__error step_handshake(pier__layer *self)
{
    pier__layer_input *in = &self->in;
    pier_passage passage = {.work_done = in->work_data};
    in->work_data = NULL;
    pier_time start = pier_now(self->loop);
    pier__error error = step(self, self->hooks.handshake, &passage);
    pier__time_slice_charge(self->loop, start);
    if (error.status == PIER_OK && passage.expects_more && self->phase == PIER__LAYER_OPENING)
        in->late = pier__input_buffer_size(&in->encoded) > 0 ? PIER__LATE_INPUT_BEGUN
                                                             : PIER__LATE_INPUT_EXPECTED;
    if (!passage.work.run)
        return error;
    if (error.status != PIER_INCOMPLETE) {
        pier__layer_work_free(&passage.work);
        return error;
    }
    pier_op id = pier__layer_work_start(self->loop, &passage.work, on_work_done, self);
    if (id < 0)
        return (pier__error){(pier_status)id};
    in->work = id;
    in->work_data = passage.work.data;
    return error;
}

/* While the work is pending, input is received only in order to notice a reset. The end of the
 * input is kept for later, because the peer may have sent everything that the handshake needs. */
static bool pauses_input(const pier__layer_input *in)
{
    return in->work && (in->below.status == PIER_END ||
                        pier__input_buffer_size(&in->encoded) >= PIER_LAYER_ROOM);
}

static void on_slice(pier__deferred *slice)
{
    pier__layer *self = PIER__CONTAINER_OF(slice, pier__layer, in.slice);
    self->in.awaits_slice = false;
    pier__layer_advance(self);
}

/* Returns whether the next handshake step may run now. Steps need a time slice, because each can
 * take milliseconds and thousands may be due at once. A step that follows work on the thread pool
 * cannot wait, because the work's data is about to be freed. */
static bool has_slice(pier__layer *self)
{
    pier__layer_input *in = &self->in;
    if (!in->awaits_slice && !in->work_data)
        in->awaits_slice = !pier__time_slice_request(self->loop, &in->slice, on_slice);
    return !in->awaits_slice;
}

pier__error pier__layer_input_handshake(pier__layer *self)
{
    pier_status input_status;
    while ((input_status = self->in.work ? PIER_INCOMPLETE : find_new_input(&self->in)) ==
           PIER_OK) {
        if (!has_slice(self))
            return (pier__error){PIER_INCOMPLETE};
        pier__error error = step_handshake(self);
        if (error.status == PIER_END)
            error.status = PIER_TRUNCATED;
        if (error.status != PIER_INCOMPLETE)
            return error;
    }
    /* Do not wait for more input, because a peer that kept sending would delay pier_loop_free(). */
    if (self->loop->run.state == PIER__LOOP_FREEING)
        return (pier__error){PIER_CLOSED};
    if (pauses_input(&self->in))
        return (pier__error){PIER_INCOMPLETE};
    pier__error error = input_status == PIER_INCOMPLETE ? fetch(self) : (pier__error){input_status};
    if (error.status != PIER_NO_MEMORY || self->opening)
        return error;
    pier__layer_retry_later(self);
    return (pier__error){PIER_INCOMPLETE};
}

/* Calls `decode` once. The output goes directly to the read's memory if that is large enough, and
 * otherwise to `decoded`. */
static pier_status decode(pier__layer *self)
{
    pier__layer_input *in = &self->in;
    pier__request *read = in->request;
    bool is_direct = read->kind == PIER__READ && read->size >= PIER_LAYER_ROOM;
    void *room =
        is_direct ? read->data : pier__buffers_receive_area(self->loop->buffers, PIER_LAYER_ROOM);
    if (!room)
        return PIER_NO_MEMORY;
    pier_passage passage = {.output = {room, PIER_LAYER_ROOM}};
    pier__error error = step(self, self->hooks.decode, &passage);
    if (error.status != PIER_OK && error.status != PIER_INCOMPLETE)
        in->end = error;
    if (passage.is_fatal && in->end.status != PIER_OK && in->end.status != PIER_END)
        pier__layer_fail(self, error);
    if (passage.made > 0) {
        in->late = PIER__NO_LATE_INPUT;
        self->out.encoded_since_input = self->out.completed_since_input = 0;
    }
    if (is_direct)
        read->bytes = (uint32_t)passage.made;
    else if (passage.made > 0)
        in->decoded = pier__span_of(pier__buffers_claim(self->loop->buffers, passage.made));
    return PIER_OK;
}

static pier__error discard(pier__layer *self)
{
    pier__input_buffer_take(&self->in.encoded, NULL, SIZE_MAX);
    return fetch(self);
}

/* Fills the read request, and returns its status. The status is PIER_INCOMPLETE if the request must
 * wait. */
static pier__error fill_read(pier__layer *self)
{
    pier__layer_input *in = &self->in;
    while (in->request->bytes == 0) {
        if (in->decoded.size > 0)
            return (pier__error){pier__transport_fill(self->loop, in->request, &in->decoded)};
        /* Even a flush must report that the peer rejected its data. */
        if (in->end.status != PIER_OK)
            return self->transport.discards && in->end.status != PIER_REJECTED ? discard(self)
                                                                               : in->end;
        if (self->is_handshaking)
            return (pier__error){PIER_INCOMPLETE};
        pier_status status = find_new_input(in);
        if (status == PIER_INCOMPLETE)
            return fetch(self);
        if (status == PIER_OK)
            status = decode(self);
        if (status != PIER_OK)
            return (pier__error){status};
    }
    return (pier__error){PIER_OK};
}

void pier__layer_input_serve(pier__layer *self)
{
    pier__layer_input *in = &self->in;
    if (!in->request)
        return;
    pier__error error = fill_read(self);
    if (error.status == PIER_INCOMPLETE && in->is_cancelled &&
        (!in->receive || self->is_handshaking))
        error.status = PIER_CANCELLED;
    if (error.status == PIER_INCOMPLETE)
        return;
    in->is_cancelled = false;
    pier__layer_complete_request(self, &in->request, error);
}

/* The read request completes only after the receive has completed, because the receive may deliver
 * input that arrived in time. */
void pier__layer_input_cancel(pier__layer *self)
{
    self->in.is_cancelled = true;
    pier_cancel(self->loop, self->in.receive);
}

void pier__layer_input_stop(pier__layer *self)
{
    pier__layer_input *in = &self->in;
    self->is_handshaking = false;
    if (in->awaits_slice)
        pier__time_slice_cancel(self->loop, &in->slice);
    in->awaits_slice = false;
    pier_cancel(self->loop, in->work);
    pier__span_clear(&in->decoded);
    pier__input_buffer_take(&in->encoded, NULL, SIZE_MAX);
}

bool pier__layer_input_discard(pier__layer *self)
{
    /* After PIER_NO_MEMORY, another receive would fail again immediately. */
    if (!self->in.receive && self->in.below.status != PIER_NO_MEMORY)
        receive(self);
    return self->in.receive != 0;
}
