/* A layer's output: encoding and sending. A send request is encoded only after the previous batch
 * has been written to the stream below, and the request completes when its own batch has been
 * written. The layer therefore never holds more than one batch.
 *
 * Encoding cannot be undone, because it changes the layer's state. So encoded bytes count as sent,
 * and cancelling a write on the stream above never cancels the write on the stream below. */
#include "base/memory.h"
#include "stream/layer/layer.h"
#include "stream/writer.h"

#include <string.h>

enum {
    /* A batch of this many bytes, plus the spare room for the layer's overhead, fills a pooled
     * buffer of 128 KiB. */
    BATCH = 7 * PIER_LAYER_RUN,
    SPARE_PART = 16,
    SPARE_BYTES = 128,
};

typedef struct cursor {
    const pier_bytes *piece;
    size_t offset, left;
} cursor;

static size_t batch_size(const pier__request *send)
{
    const pier_bytes *pieces = send->source;
    size_t size = 0;
    for (uint32_t i = 0; i < send->size && size < BATCH; i++)
        size += pieces[i].size;
    return pier__min_size(size, BATCH);
}

/* Returns the input for the next call of `encode`. If those bytes span several pieces, they are
 * copied together into `room`. */
static pier_bytes next_run(cursor *at, char *room)
{
    size_t size = pier__min_size(at->left, PIER_LAYER_RUN);
    bool is_joined = at->piece->size - at->offset < size;
    pier_bytes run = {is_joined ? room : (const char *)at->piece->data + at->offset, size};
    for (size_t got = 0, share; got < size; got += share) {
        share = pier__min_size(size - got, at->piece->size - at->offset);
        if (is_joined)
            memcpy(room + got, (const char *)at->piece->data + at->offset, share);
        at->offset += share;
        if (at->offset == at->piece->size)
            *at = (cursor){at->piece + 1, 0, at->left};
    }
    at->left -= size;
    return run;
}

void pier__layer_output_abort(pier__layer *self, pier__error why)
{
    if (self->out.end.status == PIER_OK)
        self->out.end = why;
    self->out.is_aborted = true;
    pier_cancel(self->loop, self->out.write);
    pier_bytebuf_clear(&self->out.wire);
}

/* Calls `encode` or `finish` once, and returns whether the call succeeded. After PIER_INCOMPLETE,
 * the handshake runs again. */
static bool step(pier__layer *self, pier_layer_fn *hook, pier_bytes input)
{
    pier_passage passage = {input, .wire = &self->out.wire};
    pier_status status = pier__layer_call(self, hook, &passage);
    if (status == PIER_INCOMPLETE) {
        self->is_handshaking = true;
        self->in.needs_input = false;
        pier__layer_retry_later(self);
    } else if (status != PIER_OK) {
        self->out.end = (pier__error){status < 0 ? status : PIER_INVALID, passage.os_error};
        if (passage.is_fatal) {
            pier__layer_fail(self, self->out.end);
            pier__layer_input_serve(self);
        }
    }
    return status == PIER_OK;
}

/* Records in each layer of `stream` that the layer has sent the application's bytes, and not only
 * handshake messages and end marks. */
static void note_payload(const pier_stream *stream)
{
    for (; stream->handle.kind == PIER__KIND_LAYERED; stream = pier__stream_below(stream))
        pier__layer_of(stream->transport)->out.has_payload = true;
}

/* Returns whether the first `size` bytes of a send on `stream` finish one of the application's
 * writes. */
static bool ends_write(const pier_stream *stream, size_t size)
{
    const pier__writer *writer = stream->writer;
    if (size == 0 || size < pier__op_of(writer->writes.first)->size - writer->sent)
        return false;
    if (!stream->handle.is_internal)
        return true;
    const pier_stream *above = pier__stream_above(stream); /* NULL after it has closed */
    return above ? pier__layer_of(above->transport)->out.ends_write
                 : pier__extension_of(stream)->upper.holds_completed_write;
}

/* Encodes one batch. The memory is reserved first, because the write can wait for memory only
 * before the layer's state has changed. */
static void encode(pier__layer *self, pier__request *send)
{
    cursor at = {send->source, 0, batch_size(send)};
    if (!pier__bytebuf_reserve(&self->out.wire, at.left + at.left / SPARE_PART + SPARE_BYTES)) {
        pier__layer_retry_later(self);
        return;
    }
    char room[PIER_LAYER_RUN];
    while (at.left > 0) {
        pier_bytes run = next_run(&at, room);
        if (!step(self, self->hooks.encode, run))
            break;
        send->bytes += (uint32_t)run.size;
    }
    self->out.encoded_since_input += send->bytes;
    self->out.ends_write = ends_write(self->above, send->bytes);
    if (self->out.ends_write)
        self->out.completed_since_input = self->out.encoded_since_input;
    if (send->bytes > 0 && !self->above->handle.is_internal)
        note_payload(self->above);
}

void pier__layer_output_finish(pier__layer *self)
{
    pier__layer_output *out = &self->out;
    if (out->stage == PIER__OUTPUT_OPEN && out->end.status == PIER_OK && !self->is_handshaking &&
        (!self->hooks.finish || step(self, self->hooks.finish, (pier_bytes){"", 0})))
        out->stage = PIER__OUTPUT_FINISHED;
}

/* Completes the request of the stream above if its bytes or its shutdown have been written, or if
 * the output has failed. No write may be pending on the stream below. */
static void complete_if_sent(pier__layer *self)
{
    pier__layer_output *out = &self->out;
    if (out->request && (out->request->bytes > 0 || out->stage == PIER__OUTPUT_SHUT_DOWN ||
                         out->end.status != PIER_OK))
        pier__layer_complete_request(self, &out->request, out->end);
}

static void fail(pier__layer *self, pier__error why)
{
    /* If there is no write to fail and no end mark whose absence the peer would notice, only a
     * reset can signal that bytes were lost. */
    if (!self->out.request && !self->hooks.finish && !self->opening && !self->transport.resets)
        self->transport.resets = self->linger.can_delay_reset = true;
    pier__layer_output_abort(self, why);
    if (self->out.request)
        self->out.request->bytes = 0;
}

static void set_holds_completed_write(pier__layer *self, bool holds)
{
    self->out.holds_completed_write = holds;
    for (pier_stream *each = self->transport.below; each; each = pier__stream_below(each))
        pier__extension_of(each)->upper.holds_completed_write = holds;
}

static void on_written(void *user, const pier_result *result)
{
    pier__layer *self = user;
    self->out.write = 0;
    self->out.tail = self->out.ends_write ? 0 : self->out.tail + result->bytes;
    self->out.ends_write = false;
    if (self->out.holds_completed_write)
        set_holds_completed_write(self, false);
    if (self->out.stage == PIER__OUTPUT_OPEN)
        self->out.last_sent = pier_now(self->loop);
    if (self->out.stage == PIER__OUTPUT_SHUT_DOWN)
        pier__extension_of(self->transport.below)->upper.peer_ended_first =
            self->in.end.status == PIER_END;
    /* A peer that has received everything and has closed responds to the end mark with a reset,
     * which is not a failure. */
    bool was_only_the_mark = self->out.stage == PIER__OUTPUT_SHUT_DOWN && self->hooks.finish &&
                             result->status == PIER_RESET;
    if (result->status != PIER_OK && !was_only_the_mark)
        fail(self, (pier__error){result->status, result->os_error});
    complete_if_sent(self);
    pier__layer_advance(self);
}

/* Returns whether the only bytes left to send are this layer's end mark, or the end mark of a layer
 * above. */
static bool is_ending(const pier__layer *self)
{
    return self->out.stage != PIER__OUTPUT_OPEN ||
           (self->phase == PIER__LAYER_OPEN && self->above->handle.is_extended &&
            pier__extension_of(self->above)->upper.mark_bytes > 0);
}

static pier_op start_write(pier__layer *self, pier_stream *below)
{
    size_t size = self->out.wire.bytes.size;
    pier_op id = pier_write_bytebuf(below, &self->out.wire, on_written, self);
    if (id > 0 && is_ending(self))
        pier__extension_of(below)->upper.mark_bytes += size;
    return id;
}

static pier_op start_shutdown(pier__layer *self, pier_stream *below)
{
    bool half_closes = !self->transport.discards || pier__flush_half_closes(below);
    pier_op id = pier__writes_end(below, half_closes, on_written, self);
    if (id > 0)
        self->out.stage = PIER__OUTPUT_SHUT_DOWN;
    return id;
}

static pier_op start_drain(pier__layer *self, pier_stream *below)
{
    return pier_drain(below, 0, on_written, self);
}

pier_status pier__layer_output_drain_below(pier__layer *self)
{
    if (!self->transport.below->writer)
        return PIER_OK;
    note_payload(self->transport.below);
    self->out.ends_write = true;
    pier_op id = pier__layer_start_below(self, start_drain);
    self->out.write = id > 0 ? id : 0;
    return id < 0 ? (pier_status)id : PIER_OK;
}

/* Starts a write or a shutdown on the stream below. Returns whether the caller must wait, either
 * for that operation or for a retry. */
static bool pass_down(pier__layer *self, pier__layer_start_fn *start)
{
    pier_op id = pier__layer_start_below(self, start);
    if (id > 0)
        self->out.write = id;
    else if (id == PIER_NO_MEMORY && self->phase <= PIER__LAYER_OPEN)
        pier__layer_retry_later(self);
    else
        fail(self, (pier__error){(pier_status)id});
    return id > 0 || self->out.wire.bytes.size > 0;
}

void pier__layer_output_shut_down(pier__layer *self)
{
    if (self->out.stage != PIER__OUTPUT_SHUT_DOWN && self->out.end.status == PIER_OK)
        pass_down(self, start_shutdown);
}

void pier__layer_output_serve(pier__layer *self)
{
    pier__layer_output *out = &self->out;
    if (out->write)
        return;
    pier__request *request = out->request;
    bool shuts_down = request && request->kind == PIER__SHUTDOWN;
    if (shuts_down)
        pier__layer_output_finish(self);
    else if (request && request->bytes == 0 && out->end.status == PIER_OK && !self->is_handshaking)
        encode(self, request);

    if (out->wire.failure != PIER_OK)
        fail(self, (pier__error){out->wire.failure});
    if (out->wire.bytes.size == 0 || out->stage == PIER__OUTPUT_SHUT_DOWN || out->is_aborted)
        pier_bytebuf_clear(&out->wire);
    else if (pass_down(self, start_write))
        return;
    if (shuts_down && out->stage == PIER__OUTPUT_FINISHED && out->end.status == PIER_OK &&
        pass_down(self, start_shutdown))
        return;
    complete_if_sent(self);
}

void pier__layer_output_cancel(pier__layer *self)
{
    pier__layer_output *out = &self->out;
    if (out->write && !pier__op_find(self->loop, out->write) && out->request->bytes > 0)
        return; /* the write has already ended, and its callback completes the request */
    if (out->request->bytes > 0 && out->ends_write)
        set_holds_completed_write(self, true);
    /* A cancelled send completes with PIER_OK, even if it has no bytes, so that the writes ahead of
     * the interrupted write do not fail. */
    pier_status status = out->request->kind == PIER__SHUTDOWN ? PIER_CANCELLED : PIER_OK;
    pier__layer_complete_request(self, &out->request, (pier__error){status});
}
