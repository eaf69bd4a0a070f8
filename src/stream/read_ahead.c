/* The read-ahead: keeping bytes and received descriptors for a stream's next read. */
#include "stream/read_ahead.h"

/* The read-ahead of a stream that has never read a frame. It holds only bytes that were put
 * back. */
typedef struct plain_read_ahead {
    pier__read_ahead read_ahead;
    pier__attachment attachment;
} plain_read_ahead;

static pier_status skip_nothing(pier__read_ahead *read_ahead)
{
    (void)read_ahead;
    return PIER_OK;
}

static void free_read_ahead(pier__attachment *attachment)
{
    plain_read_ahead *self = PIER__CONTAINER_OF(attachment, plain_read_ahead, attachment);
    pier__input_buffer_take(&self->read_ahead.buffer, NULL, SIZE_MAX);
    pier__pooled_free(self);
}

static pier__read_ahead *add_read_ahead(pier_stream *stream)
{
    pier__buffers *buffers = stream->handle.loop->buffers;
    plain_read_ahead *made = pier__pooled_alloc(buffers, sizeof *made);
    if (!made)
        return NULL;
    *made =
        (plain_read_ahead){{{buffers}, skip_nothing, .last_read = -1}, {.free = free_read_ahead}};
    if (pier__attachment_add_unchecked(&made->attachment, stream) != PIER_OK) {
        pier__pooled_free(made);
        return NULL;
    }
    pier__stream_set_read_ahead(stream, &made->read_ahead);
    return &made->read_ahead;
}

void pier__stream_set_read_ahead(pier_stream *stream, pier__read_ahead *read_ahead)
{
    pier__read_ahead *old = pier__read_ahead_of(stream);
    pier__extension_of(stream)->read_ahead = read_ahead;
    if (!old)
        return;
    assert(!old->next_frame);
    read_ahead->buffer = old->buffer;
    plain_read_ahead *replaced = PIER__CONTAINER_OF(old, plain_read_ahead, read_ahead);
    pier__attachment_remove(&replaced->attachment);
    pier__pooled_free(replaced);
}

bool pier__stream_put_back(pier_stream *stream, pier_buf *input)
{
    pier__read_ahead *read_ahead =
        pier__read_ahead_of(stream) ? pier__read_ahead_of(stream) : add_read_ahead(stream);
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
