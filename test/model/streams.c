/* The life cycle of a stream: memory pairs, layers, the three kinds of close, and what the peer may
 * observe of them. */
#include "streams.h"

#include <stdlib.h>

bool may_have_closed(const end *self)
{
    return self->handle.state > OPEN ||
           (self->handle.state == OPENING && may_be_interrupted(self->wrap));
}

static bool peer_may_have_closed(const end *self)
{
    if (model.state != LIVE)
        return true;
    return self->peer ? may_have_closed(self->peer) : unknown_peer_may_have_closed(self);
}

static bool may_get_injected_reset(const end *self)
{
    return self->listener && (model.faults & PIER_SIM_RESETS);
}

bool may_see_end(const end *self)
{
    const end *peer = self->peer;
    if (!peer)
        return self->is_accepted && self->layers == 0 && peer_may_have_closed(self);
    /* A reset must never look like a clean end. */
    bool shows_reset = peer->has_reset && (self->listener || self->layers > 0);
    return peer->has_shut_down || (peer_may_have_closed(self) && !shows_reset);
}

bool may_see_reset(const end *self)
{
    const end *peer = self->peer;
    if (may_get_injected_reset(self))
        return true;
    if (!peer || self->layers > 0)
        return peer_may_have_closed(self);
    /* A plain close causes a reset only if the closed end had unread bytes. */
    return peer_may_have_closed(self) &&
           (peer->has_reset || peer->may_have_reset || self->log_size > peer->received);
}

bool may_see_truncation(const end *self)
{
    return self->layers > 0 && peer_may_have_closed(self);
}

void check_failure(end *self, const operation *op, const pier_result *result)
{
    bool is_later = self->reset_before > 0 && op->number >= self->reset_before;
    /* Reads may still return what arrived before the failure, including the peer's end. */
    if (is_later && op->type->op_queue != INPUT)
        REQUIRE(result->status != PIER_OK, "nothing is sent on a connection that has failed");
    /* An operation of zero bytes may still succeed together with the writes that are queued before
     * it. */
    if (result->status == PIER_RESET && self->reset_before == 0 &&
        !first_pending(&self->handle, OUTPUT))
        self->reset_before = model.newest->number + 1;
}

end *new_end(pier_stream *stream, unsigned layers)
{
    REQUIRE(stream && pier_stream_loop(stream) == model.loop, "success brings a stream");
    end *self = new_handle(STREAM, sizeof *self, stream);
    self->stream = stream;
    self->layers = layers;
    return self;
}

void join_ends(end *one, end *other)
{
    note("h%u and h%u are peers", one->handle.number, other->handle.number);
    one->peer = other;
    other->peer = one;
}

void close_end(end *self)
{
    operation *op = new_close(&self->handle);
    close_started(op, pier_close(self->stream, on_result, op));
}

void note_closed_by_owner(end *self, bool has_failed, bool may_have_failed)
{
    pier_status write_end = self->first_failure ? self->first_failure->status : PIER_OK;
    self->has_reset = has_failed || write_end == PIER_CANCELLED || write_end == PIER_TIMED_OUT;
    self->may_have_reset = may_have_failed || write_end != PIER_OK;
    for (const operation *op = self->last_write; op; op = op->subject)
        self->may_have_reset |= op->state == PENDING && may_be_interrupted(op);
}

static bool wrap_allows(const operation *op, pier_status status)
{
    return (status == PIER_RESET && may_see_reset(op->subject)) ||
           (status == PIER_TRUNCATED &&
            (peer_may_have_closed(op->subject) || may_get_injected_reset(op->subject)));
}

static void check_wrap(operation *op, const pier_result *result)
{
    end *self = op->subject;
    REQUIRE((result->stream != NULL) == (result->status == PIER_OK), "success brings a stream");
    self->handle.state = result->stream ? OPEN : CLOSED;
    self->handle.real = self->stream = result->stream;
    model.focus = &self->handle;
    self->layers_on++;
    if (result->stream)
        put_layers_on(self);
}

static const operation_type wrap_type = {"wrap", check_wrap, wrap_allows};

void put_layers_on(end *self)
{
    if (self->layers_on == self->layers)
        return;
    operation *op = self->wrap = new_operation(&wrap_type, NULL);
    void *state = new_layer_state();
    op->subject = self;
    note("h%u gets a layer", self->handle.number);
    if (started(op, pier_wrap(self->stream, &numbered_blocks, state, on_result, op), PIER_OK)) {
        self->handle.state = OPENING;
    } else {
        numbered_blocks.free(state);
        close_end(self);
    }
}

unsigned random_layers(void)
{
    return one_in(3) ? 1 + one_in(4) : 0;
}

static void make_memory_pair(void)
{
    pier_stream *first, *second;
    if (!has_room_for(STREAM, MAX_STREAMS - 2) ||
        !created("memory pair", pier_memory_pair(model.loop, &first, &second)))
        return;
    unsigned layers = random_layers();
    end *one = new_end(first, layers);
    end *other = new_end(second, layers);
    join_ends(one, other);
    put_layers_on(one);
    put_layers_on(other);
}

static void close_one(void)
{
    end *self = pick_handle(STREAM);
    if (self)
        close_end(self);
}

static void reset_one(void)
{
    end *self = pick_handle(STREAM);
    if (!self)
        return;
    self->has_reset |= self->handle.state == OPEN;
    operation *op = new_close(&self->handle);
    note("h%u resets", self->handle.number);
    close_started(op, pier_reset(self->stream, on_result, op));
}

static bool flush_allows(const operation *op, pier_status status)
{
    return allows_write_failure(op->subject, status);
}

static void check_flush(operation *op, const pier_result *result)
{
    end *self = op->subject;
    mark_closed(&self->handle);
    check_failure(self, op, result);
    REQUIRE(result->status != PIER_OK || self->taken == self->log_size,
            "a flush succeeds only if everything was sent");
}

static const operation_type flush_type = {"flush and close", check_flush, flush_allows};

static void flush_one(void)
{
    end *self = pick_handle(STREAM);
    if (!self)
        return;
    operation *op = new_operation(&flush_type, NULL);
    op->subject = self;
    bool is_open = self->handle.state == OPEN;
    note("h%u flushes", self->handle.number);
    if (!started(op, pier_flush_close(self->stream, on_result, op), is_open ? 0 : PIER_CLOSED))
        return;
    REQUIRE(is_open, "the first close succeeds, and no other");
    self->handle.state = FLUSHING;
    self->handle.closer = op;
    self->handle.owner = NULL;
}

/* An end whose write side has failed cannot half-close, so it may have to close before its peer
 * does. */
static bool has_had_everything(const end *self)
{
    const end *peer = self->peer;
    return self->read_end != PIER_OK ||
           (self->first_failure && peer && !first_pending(&peer->handle, OUTPUT) &&
            self->received >= peer->taken);
}

static void wind_down(handle *each)
{
    end *self = (end *)each;
    if (each->kind != STREAM)
        return;
    if (!self->has_shut_down)
        start_shutdown(self);
    if (has_had_everything(self) && !first_pending(each, OUTPUT))
        close_end(self);
    else if (self->read_end == PIER_OK && !first_pending(each, INPUT))
        start_receive(self);
    else if (self->first_failure && self->peer && self->peer->first_failure)
        cancel_long_reads(self);
}

static void check_totals(const end *self, const end *peer)
{
    /* When its transport fails, a layer cannot tell how much of its last batch was sent. */
    bool is_counted = peer->layers == 0 || !peer->first_failure || self->read_end == PIER_END;
    if (!is_counted || (self->received <= peer->taken &&
                        (!self->ended_before || peer->taken < self->ended_before)))
        return;
    note("h%u read %lu bytes, and h%u's writes counted %lu", self->handle.number,
         (unsigned long)self->received, peer->handle.number, (unsigned long)peer->taken);
    REQUIRE(self->received <= peer->taken, "writes count every byte that left");
    REQUIRE(false, "a stream ends only after every byte that was written");
}

static void final_check(void)
{
    REQUIRE(count_layer_states() == 0, "each layer's state is freed once");
    for (size_t i = 0; i < model.handle_count; i++) {
        end *self = (end *)model.handles[i];
        if (model.handles[i]->kind != STREAM)
            continue;
        if (self->peer)
            check_totals(self, self->peer);
        free(self->write_log);
    }
}

static void close_stream(handle *each)
{
    if (each->kind == STREAM)
        close_end((end *)each);
}

static const action actions[] = {
    {make_memory_pair, 3}, {close_one, 2}, {reset_one, 2}, {flush_one, 2}};
const topic stream_topic = {actions, COUNT_OF(actions), wind_down, final_check, close_stream};
