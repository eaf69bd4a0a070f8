/* Handing a stream's socket or pipe over to another loop, or to other code. Every step that can
 * fail comes first, and leaves the stream usable. */
#include "base/memory.h"
#include "stream/native.h"
#include "stream/read_ahead.h"
#include "stream/stack.h"
#include "stream/unread.h"

#include <pier/handover.h>

/* It passes between threads, so it is not in a loop's pooled memory. */
struct pier_detached {
    pier_allocator allocator;
    const pier__native_calls *natives;
    void *machine;
    pier__handle_kind kind;
    pier__endpoint endpoint; /* unless the kind is PIER__KIND_BLOCKING */
    pier_native native;      /* unless the stream is simulated */
    uint32_t cap;
    int16_t read_status, write_status, failure;
    size_t unread_size;
    char unread[];
};

static bool is_simulated(const pier_loop *loop)
{
    return loop->backend->machine != NULL;
}

/* Returns whether the stream holds input that is not bytes. */
static bool holds_natives(const pier_stream *stream)
{
    for (pier__attachment *each = NULL; (each = pier__attachment_next(stream, each));) {
        if (each->holds_input)
            return true;
    }
    return stream->handle.is_extended && pier__extension_of(stream)->natives;
}

static pier_status check_can_hand_over(pier_stream *stream)
{
    pier_status status = pier__stream_check_not_reading(stream);
    if (status != PIER_OK)
        return status;
    if (pier__stream_has_transport(stream) && !stream->transport->type->take_native)
        return PIER_UNSUPPORTED;
    if (stream->writer || holds_natives(stream))
        return PIER_BUSY;
    bool has_native =
        is_simulated(stream->handle.loop) || pier_stream_native(stream) != PIER_NO_NATIVE;
    return has_native ? PIER_OK : PIER_CLOSED;
}

/* Makes the back end or the transport let go of the stream, and moves the input that it holds to
 * the read-ahead. */
static pier_status let_go(pier_stream *stream)
{
    pier_status status = check_can_hand_over(stream);
    if (status != PIER_OK)
        return status;
    pier__read_ahead *read_ahead = pier__read_ahead_ensure(stream);
    if (!read_ahead || !pier__input_buffer_prepare(&read_ahead->buffer))
        return PIER_NO_MEMORY;
    pier__control call = {.kind = PIER__LET_GO};
    status = pier__stream_has_transport(stream)
                 ? stream->transport->type->let_go(stream->transport, &call)
                 : pier__control_run(stream->handle.loop, &stream->endpoint, &call);
    if (call.input)
        pier__input_buffer_add(&read_ahead->buffer, call.input);
    if (call.input_status != PIER_OK && !pier__is_transient(call.input_status))
        stream->read_status = (int16_t)pier__stream_note_failure(stream, call.input_status);
    return status;
}

/* Moves the read-ahead to `into`, closes the stream's handle, and returns the native handle, which
 * stays open. */
static pier_native close_handle_only(pier_stream *stream, void *into)
{
    pier__input_buffer_take(&pier__read_ahead_of(stream)->buffer, into, SIZE_MAX);
    pier_native native = pier_stream_native(stream);
    if (pier__stream_has_transport(stream))
        stream->transport->type->take_native(stream->transport);
    else
        stream->handle.kind = PIER__KIND_FORCE_CLOSED;
    pier_close(stream, NULL, NULL);
    return native;
}

pier_status pier_stream_release(pier_stream *stream, pier_native *native, pier_buf **unread)
{
    if (native)
        *native = PIER_NO_NATIVE;
    if (unread)
        *unread = NULL;
    if (!stream || !native)
        return PIER_INVALID;
    pier_status status = is_simulated(stream->handle.loop) ? PIER_UNSUPPORTED : let_go(stream);
    if (status == PIER_OK)
        status = stream->handle.failure;
    if (status != PIER_OK)
        return status;
    if (pier__read_ahead_size(stream) > 0) {
        if (!unread)
            return PIER_BUSY;
        *unread = pier_buf_new(stream->handle.loop, pier__read_ahead_size(stream));
        if (!*unread)
            return PIER_NO_MEMORY;
    }
    *native = close_handle_only(stream, unread ? pier_buf_data(*unread) : NULL);
    return PIER_OK;
}

pier_status pier_stream_detach(pier_stream *stream, pier_detached **detached)
{
    if (detached)
        *detached = NULL;
    pier_status status = stream && detached ? let_go(stream) : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    const pier_loop *loop = stream->handle.loop;
    size_t size = sizeof(pier_detached) + pier__read_ahead_size(stream);
    pier_detached *made = pier__allocate(&loop->allocator, size);
    const pier__native_calls *natives = loop->system->natives;
    if (!made || (natives->retain_sockets && !natives->retain_sockets(loop->backend->machine))) {
        pier__deallocate(&loop->allocator, made, size);
        return PIER_NO_MEMORY;
    }
    *made = (pier_detached){.allocator = loop->allocator,
                            .natives = natives,
                            .machine = loop->backend->machine,
                            .kind = stream->handle.kind,
                            .endpoint = stream->endpoint,
                            .cap = stream->cap,
                            .read_status = stream->read_status,
                            .write_status = stream->write_status,
                            .failure = stream->handle.failure,
                            .unread_size = pier__read_ahead_size(stream)};
    made->native = close_handle_only(stream, made->unread);
    *detached = made;
    return PIER_OK;
}

static void free_detached(pier_detached *detached)
{
    if (detached->natives->release_sockets)
        detached->natives->release_sockets(detached->machine);
    pier__deallocate(&detached->allocator, detached, sizeof *detached + detached->unread_size);
}

static pier_status restore(pier_stream *stream, const pier_detached *detached)
{
    stream->endpoint = detached->endpoint;
    stream->cap = detached->cap;
    stream->read_status = detached->read_status;
    stream->write_status = detached->write_status;
    stream->handle.failure = detached->failure;
    if (!pier__stream_unread(stream, detached->unread, detached->unread_size))
        return PIER_NO_MEMORY;
    if (detached->kind != PIER__KIND_BLOCKING)
        return PIER_OK;
    pier__handle_info info = {PIER__KIND_BLOCKING, detached->read_status != PIER_INVALID,
                              detached->write_status != PIER_INVALID};
    return pier__stream_open_native(stream, detached->native, info);
}

pier_status pier_stream_attach(pier_loop *loop, pier_detached *detached, pier_stream **stream)
{
    if (stream)
        *stream = NULL;
    pier_status status = stream && detached ? pier__loop_check(loop) : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    if (detached->machine != loop->backend->machine)
        return PIER_INVALID;
    pier_stream *made = pier__stream_new(loop, detached->kind);
    status = made ? restore(made, detached) : PIER_NO_MEMORY;
    *stream = pier__handle_open_or_free(made, status);
    if (status == PIER_OK)
        free_detached(detached);
    return status;
}

void pier_detached_close(pier_detached *detached)
{
    if (!detached)
        return;
    if (detached->natives->close_endpoint)
        detached->natives->close_endpoint(detached->machine, &detached->endpoint);
    else
        detached->natives->close(detached->native);
    free_detached(detached);
}
