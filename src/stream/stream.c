/* Small functions that every kind of stream shares. */
#include "stream/stream.h"

#include "base/memory.h"

#include <string.h>

pier_status pier__transport_fill(pier_loop *loop, pier__request *read, pier__span *input)
{
    size_t size = pier__min_size(input->size, read->size);
    if (read->kind == PIER__READ)
        memcpy(read->data, input->data, size);
    else if (size == pier_buf_size(input->buf))
        read->data = pier_buf_retain(input->buf);
    else
        read->data = pier__span_slice(loop->buffers, input, 0, size);
    if (!read->data)
        return PIER_NO_MEMORY;
    pier__span_skip(input, size);
    read->bytes = (uint32_t)size;
    return PIER_OK;
}

void pier__stream_fill_result(const pier__op *op, pier_result *result)
{
    result->stream = pier__stream_of(op->handle);
}

pier_loop *pier_stream_loop(const pier_stream *stream)
{
    return stream ? stream->handle.loop : NULL;
}
