/* Creating, closing and freeing streams. */
#include "stream/lifecycle.h"

#include "base/memory.h"
#include "loop/fork.h"
#include "stream/read_ahead.h"
#include "stream/reader.h"
#include "stream/stack.h"
#include "stream/writer.h"

static const pier__slab_type stream_slots = {sizeof(pier_stream), .limit = (size_t)1 << 31};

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
        pier__stream_submit_unthrottled(stream, &stream->request);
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
    pier_stream *bottom = pier__stream_bottom(pier__stream_of(handle));
    if (bottom->handle.is_extended)
        pier__stream_close_natives(bottom);
    if (pier__stream_has_transport(bottom) && bottom->transport->type->close_after_fork)
        bottom->transport->type->close_after_fork(bottom->transport);
    else if (!pier__stream_has_transport(bottom) && bottom->handle.kind != PIER__KIND_FORCE_CLOSED)
        pier__endpoint_close_after_fork(handle->loop, &bottom->endpoint);
}

static void close_for_owner(pier__handle *handle, bool has_failed, pier_cb *cb, void *user)
{
    pier_stream *stream = pier__stream_of(handle);
    bool is_truncated = has_failed || stream->write_status == PIER_ABORTED;
    (is_truncated ? pier_reset : pier_close)(stream, cb, user);
}

static void free_extension(pier_stream *stream)
{
    if (stream->handle.is_extended) {
        pier__stream_close_natives(stream);
        pier__extension_free(stream);
    }
}

static void retire(pier__handle *handle)
{
    const pier__handle_type *type = pier__handle_type_of(handle);
    free_extension(pier__stream_of(handle));
    handle->type = type;
    handle->is_extended = false;
    if (pier__stream_has_transport(pier__stream_of(handle))) /* the transport has been freed */
        handle->kind = PIER__KIND_FORCE_CLOSED;
}

static void describe(pier__handle *handle, pier__subject *subject)
{
    static const char *const names[] = {
        [PIER__KIND_LOCAL] = "local socket",  [PIER__KIND_PIPE] = "pipe",
        [PIER__KIND_BLOCKING] = "blocking",   [PIER__KIND_MEMORY] = "memory",
        [PIER__KIND_PTY] = "pseudo-terminal", [PIER__KIND_FORCE_CLOSED] = "reset"};
    if (pier__handle_is_released(handle))
        return;
    pier_stream *bottom = pier__stream_bottom(pier__stream_of(handle));
    subject->text = names[bottom->handle.kind];
    subject->socket = bottom->handle.kind == PIER__KIND_TCP ? &bottom->endpoint : NULL;
    subject->shows_peer = true;
}

static const pier__handle_type stream_type = {
    abort_stream,    release_stream, free_stream,        close_after_fork, pier__stack_grace_period,
    close_for_owner, retire,         .is_in_slab = true, .name = "stream", .describe = describe};

pier_stream *pier__stream_new(pier_loop *loop, pier__handle_kind kind)
{
    loop->handle_slab.type = &stream_slots;
    if (pier__slab_reserve(&loop->handle_slab) != PIER_OK)
        return NULL;
    pier_stream *stream = pier__slab_take(&loop->handle_slab);
    PIER__UNPOISON(stream, sizeof *stream);
    *stream = (pier_stream){.handle = {.type = &stream_type, loop, .kind = (uint8_t)kind},
                            .cap = PIER_DEFAULT_CAP};
    return stream;
}

pier_stream *pier__pipe_end_new(pier_loop *loop, bool reads)
{
    pier_stream *stream = pier__stream_new(loop, PIER__KIND_PIPE);
    if (stream)
        *(reads ? &stream->write_status : &stream->read_status) = PIER_INVALID;
    return stream;
}

void pier__stream_free(pier_stream *stream)
{
    free_extension(stream);
    pier__slab_put(&stream->handle.loop->handle_slab, stream);
    PIER__POISON((char *)stream + sizeof(void *), sizeof *stream - sizeof(void *));
}

pier__endpoint pier__stream_take_socket(pier_stream *stream)
{
    pier__endpoint endpoint = stream->endpoint;
    pier__handle_unregister(&stream->handle);
    pier__stream_free(stream);
    return endpoint;
}

pier_status pier_close(pier_stream *stream, pier_cb *cb, void *user)
{
    if (stream && !stream->handle.closing && !stream->handle.is_internal) {
        pier_stream *bottom = pier__stream_bottom(stream);
        if (pier__stream_has_transport(bottom) && bottom->transport->type->on_close_requested)
            bottom->transport->type->on_close_requested(bottom->transport);
    }
    return pier__handle_close(stream, cb, user);
}

pier_status pier_reset(pier_stream *stream, pier_cb *cb, void *user)
{
    if (stream && !stream->handle.closing && !stream->handle.is_internal)
        pier__stream_reset_on_close(stream);
    return pier_close(stream, cb, user);
}
