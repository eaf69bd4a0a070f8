/* A stream's memory, and closing it. */
#include "stream/stream.h"

#include "base/memory.h"
#include "loop/request.h"
#include "stream/reader.h"
#include "stream/blocking.h"
#include "stream/writer.h"

#include <pier/native.h>

static void abort_stream(pier__handle *handle)
{
    pier__reads_abort(pier__stream_of(handle));
    pier__writes_abort(pier__stream_of(handle));
    pier__attachments_abort(pier__stream_of(handle));
}

static void on_released(pier__request *request)
{
    pier__handle_finish_close(&PIER__CONTAINER_OF(request, pier_stream, request)->handle);
}

static void release_stream(pier__handle *handle)
{
    pier_stream *stream = pier__stream_of(handle);
    stream->request.kind = PIER__CLOSE;
    stream->request.on_complete = on_released;
    if (handle->kind != PIER__KIND_FORCE_CLOSED) {
        pier__stream_pass(stream, &stream->request);
        return;
    }
    pier__request_begin(&stream->request);
    pier__request_complete(handle->loop, &stream->request);
}

static void free_stream(pier__handle *handle)
{
    pier__stream_free(pier__stream_of(handle));
}

static void close_after_fork(pier__handle *handle)
{
    pier_stream *stream = pier__stream_of(handle);
    pier_stream *bottom = pier__stream_bottom(stream);
    if (bottom->handle.kind == PIER__KIND_BLOCKING)
        pier__blocking_close_after_fork(bottom);
    else
        pier_native_close(handle->loop, pier_stream_native(stream));
}

static const pier__handle_type stream_type = {abort_stream, release_stream, free_stream,
                                              close_after_fork};

pier_stream *pier__stream_new(pier_loop *loop, pier__handle_kind kind)
{
    if (pier__slab_reserve(&loop->streams) != PIER_OK)
        return NULL;
    pier_stream *stream = pier__slab_take(&loop->streams);
    PIER__UNPOISON(stream, sizeof *stream);
    *stream = (pier_stream){.handle = {.type = &stream_type, loop, .kind = (uint8_t)kind},
                            .cap = PIER_DEFAULT_CAP};
    return stream;
}

pier_stream *pier__pipe_end_new(pier_loop *loop, bool reads)
{
    pier_stream *stream = pier__stream_new(loop, PIER__KIND_PIPE);
    if (stream)
        *(reads ? &stream->write_end : &stream->read_end) = PIER_INVALID;
    return stream;
}

void pier__stream_free(pier_stream *stream)
{
    pier__extension_free(stream);
    pier__slab_put(&stream->handle.loop->streams, stream);
    PIER__POISON((char *)stream + sizeof(void *), sizeof *stream - sizeof(void *));
}

pier_stream *pier__stream_open_or_free(pier_stream *stream, pier_status status)
{
    if (stream && status == PIER_OK) {
        pier__handle_open(&stream->handle);
        return stream;
    }
    if (stream)
        pier__stream_free(stream);
    return NULL;
}

void pier__stream_describe(const pier__op *op, pier_result *result)
{
    result->stream = pier__stream_of(op->handle);
}

static void reset_on_close(pier_stream *stream)
{
    if (stream->handle.kind == PIER__KIND_LAYERED)
        pier__cover_of(stream)->resets = true;
    /* It fails only if the connection is gone already. */
    if (stream->handle.kind == PIER__KIND_TCP)
        pier__control_run(stream->handle.loop, &stream->endpoint,
                          &(pier__control){.kind = PIER__RESET_ON_CLOSE});
}

bool pier__stream_force_close(pier_stream *stream)
{
    assert(stream->handle.kind == PIER__KIND_TCP);
    pier_stream *top = stream;
    while (pier__stream_above(top))
        top = pier__stream_above(top);
    /* One that is closing with all written has nothing to warn of, and a reset could undo that. A
     * layer that is held up soon lets go of its stream, and is cut off by a later call. */
    if (top->handle.closing && !top->writer) {
        pier__handle_abort(&top->handle);
        if (top != stream)
            return false;
    } else {
        reset_on_close(stream);
    }
    for (pier_stream *each = stream; each; each = pier__stream_above(each))
        pier__handle_abort(&each->handle);
    stream->read_end = PIER_CLOSED;
    stream->write_end = PIER_ABORTED;
    if (stream->handle.closing || stream->request.in_flight || stream->writer)
        return false;
    pier__control_run(stream->handle.loop, &stream->endpoint,
                      &(pier__control){.kind = PIER__DISCARD});
    stream->handle.kind = PIER__KIND_FORCE_CLOSED;
    return true;
}

pier__endpoint pier__stream_take_socket(pier_stream *stream)
{
    pier__endpoint endpoint = stream->endpoint;
    pier__handle_unregister(&stream->handle);
    pier__stream_free(stream);
    return endpoint;
}

int32_t pier__stream_unsent(pier_stream *stream)
{
    uint64_t held = 0;
    for (pier_stream *below; (below = pier__stream_below(stream)); stream = below)
        held += pier_stream_queued(below);
    pier__control call = {.kind = PIER__GET_UNSENT};
    bool known = stream->handle.kind == PIER__KIND_TCP &&
                 pier__control_run(stream->handle.loop, &stream->endpoint, &call) == PIER_OK;
    return known && held <= (uint64_t)(INT32_MAX - call.unsent) ? call.unsent + (int32_t)held : -1;
}

int32_t pier__stream_unsent_payload(const pier_stream *stream, int32_t unsent)
{
    if (unsent <= 0)
        return unsent;
    uint64_t ending = stream->write_end == PIER_CLOSED; /* TCP counts its FIN as a byte */
    ending += stream->handle.is_extended ? pier__extension_of(stream)->mark_bytes : 0;
    return (uint64_t)unsent > ending ? unsent - (int32_t)ending : 0;
}

static bool ends_connection(const pier_stream *stream, pier_status status)
{
    if (stream->handle.kind == PIER__KIND_LAYERED) /* a layer says which of its own failures do */
        return status != PIER_OK && status == pier__stream_below(stream)->handle.failure;
    if (stream->handle.kind !=
        PIER__KIND_TCP) /* a hang-up is the usual end of a terminal's input */
        return pier__is_disconnection(status) && !pier__blocking_is_terminal(stream);
    /* Routers and firewalls can end a TCP connection with almost any error. */
    return status != PIER_END && status != PIER_INVALID && status != PIER_ABORTED &&
           status != PIER_CLOSED && !pier__is_transient(status);
}

/* A peer that has had everything and closed answers a layer's end mark with a reset. That is no
 * news for the streams above: their writes are over, and the layer knows whether their input was
 * whole. */
static bool may_be_reset_over_mark(const pier_stream *stream, pier_status status)
{
    return status == PIER_RESET && stream->handle.is_extended &&
           pier__extension_of(stream)->mark_bytes > 0;
}

void pier__stream_fail(pier_stream *stream, pier_status status)
{
    for (; stream && stream->handle.failure == PIER_OK; stream = pier__stream_above(stream)) {
        stream->handle.failure = (int16_t)status;
        if (may_be_reset_over_mark(stream, status))
            break;
    }
}

pier_status pier__stream_note_failure(pier_stream *stream, pier_status status)
{
    if (ends_connection(stream, status))
        pier__stream_fail(stream, status);
    bool is_aftermath = status == PIER_END || ends_connection(stream, status);
    return is_aftermath && stream->handle.failure != PIER_OK ? stream->handle.failure : status;
}

pier_loop *pier_stream_loop(const pier_stream *stream)
{
    return stream ? stream->handle.loop : NULL;
}

pier_status pier_close(pier_stream *stream, pier_cb *cb, void *user)
{
    if (stream && !stream->handle.closing && !stream->handle.covered)
        pier__blocking_release_terminal(pier__stream_bottom(stream));
    return pier__handle_close(stream ? &stream->handle : NULL, cb, user);
}

pier_status pier_reset(pier_stream *stream, pier_cb *cb, void *user)
{
    if (stream && !stream->handle.closing && !stream->handle.covered)
        reset_on_close(stream);
    return pier_close(stream, cb, user);
}
