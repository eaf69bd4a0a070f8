/* The read-ahead: keeping bytes and received descriptors for a stream's next read. */
#include "stream/read_ahead.h"

static pier_status skip_nothing(pier__read_ahead *read_ahead)
{
    (void)read_ahead;
    return PIER_OK;
}

static void free_read_ahead(pier__attachment *attachment)
{
    pier__read_ahead *self = PIER__CONTAINER_OF(attachment, pier__read_ahead, attachment);
    pier__input_buffer_take(&self->buffer, NULL, SIZE_MAX);
    pier__pooled_free(self);
}

/* Creates the read-ahead of a stream that has never read a frame. Such a read-ahead holds only
 * bytes that were put back. */
static pier__read_ahead *add_read_ahead(pier_stream *stream)
{
    pier__buffers *buffers = stream->handle.loop->buffers;
    pier__read_ahead *made = pier__pooled_alloc(buffers, sizeof *made);
    if (!made)
        return NULL;
    *made = (pier__read_ahead){
        {buffers}, skip_nothing, .last_read = -1, .attachment.free = free_read_ahead};
    if (pier__attachment_add_unchecked(&made->attachment, stream) != PIER_OK) {
        pier__pooled_free(made);
        return NULL;
    }
    pier__stream_set_read_ahead(stream, made);
    return made;
}

void pier__stream_set_read_ahead(pier_stream *stream, pier__read_ahead *read_ahead)
{
    pier__read_ahead *old = pier__read_ahead_of(stream);
    pier__extension_of(stream)->read_ahead = read_ahead;
    if (!old)
        return;
    assert(!old->next_frame);
    read_ahead->buffer = old->buffer;
    pier__attachment_remove(&old->attachment);
    pier__pooled_free(old);
}

pier__read_ahead *pier__read_ahead_ensure(pier_stream *stream)
{
    return pier__read_ahead_of(stream) ? pier__read_ahead_of(stream) : add_read_ahead(stream);
}

bool pier__stream_put_back(pier_stream *stream, pier_buf *input)
{
    pier__read_ahead *read_ahead = pier__read_ahead_ensure(stream);
    if (!read_ahead)
        return false;
    assert(pier__input_buffer_size(&read_ahead->buffer) == 0);
    pier__input_buffer_add(&read_ahead->buffer, pier_buf_retain(input));
    return true;
}

pier__descriptor_message *pier__stream_take_natives(pier_stream *stream)
{
    pier__descriptor_message *message = pier__extension_of(stream)->natives;
    pier__extension_of(stream)->natives = NULL;
    return message;
}

void pier__stream_close_natives(pier_stream *stream)
{
    pier__descriptor_message *message = pier__stream_take_natives(stream);
    for (size_t i = 0; message && i < message->count; i++)
        stream->handle.loop->system->natives->close(message->natives[i]);
    if (!pier__loop_is_inherited(stream->handle.loop)) /* its memory is never freed */
        pier__pooled_free(message);
}

void pier__stream_close_skipped_natives(pier_stream *stream)
{
    const pier__stream_extension *extension = pier__extension_of(stream);
    if (extension->natives && extension->read_ahead->buffer.position >= extension->natives_end)
        pier__stream_close_natives(stream);
}

void pier__stream_keep_natives(pier_stream *stream, pier__descriptor_message *message)
{
    if (message->count == 0 && !message->is_truncated) {
        pier__pooled_free(message);
        return;
    }
    /* If earlier descriptors are still here, then one frame has needed all the input that arrived
     * with them. Close them, because their number would otherwise have no limit. */
    pier__stream_close_natives(stream);
    pier__stream_extension *extension = pier__extension_of(stream);
    const pier__input_buffer *buffer = &extension->read_ahead->buffer;
    extension->natives = message;
    extension->natives_end = buffer->position + pier__input_buffer_size(buffer);
}
