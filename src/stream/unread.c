/* Putting bytes back into a stream's input. */
#include "stream/unread.h"

#include "stream/read_ahead.h"
#include "stream/reader.h"

pier_status pier__stream_check_not_reading(pier_stream *stream)
{
    if (pier__loop_is_inherited(stream->handle.loop))
        return PIER_FORKED;
    if (stream->handle.closing || stream->handle.is_internal || stream->read_status == PIER_CLOSED)
        return pier__handle_refusal(&stream->handle);
    if (pier__stream_is_being_read(stream) || pier__reads_await_callback(stream))
        return PIER_BUSY;
    pier__read_ahead *read_ahead = pier__read_ahead_of(stream);
    pier_status status = read_ahead ? read_ahead->skip(read_ahead) : PIER_OK;
    return status == PIER_INCOMPLETE ? PIER_BUSY : status;
}

bool pier__stream_unread(pier_stream *stream, const void *data, size_t size)
{
    if (size == 0)
        return true;
    pier__read_ahead *read_ahead = pier__read_ahead_ensure(stream);
    if (!read_ahead)
        return false;
    uint64_t position = read_ahead->buffer.position;
    if (!pier__input_buffer_unread(&read_ahead->buffer, data, size))
        return false;
    /* Received descriptors stay with the bytes that they arrived with. */
    pier__extension_of(stream)->natives_end += read_ahead->buffer.position + size - position;
    return true;
}

pier_status pier_unread(pier_stream *stream, const void *data, size_t size)
{
    if (!stream || (!data && size > 0) || stream->read_status == PIER_INVALID)
        return PIER_INVALID;
    pier_status status = pier__stream_check_not_reading(stream);
    if (status != PIER_OK)
        return status;
    if (size > PIER_MAX_UNREAD || pier__read_ahead_size(stream) > PIER_MAX_UNREAD - size)
        return PIER_LIMIT;
    return pier__stream_unread(stream, data, size) ? PIER_OK : PIER_NO_MEMORY;
}
