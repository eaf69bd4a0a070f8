/* Runs of bytes that grow at their end and shrink at their front. */
#include "core/span.h"

#include "core/memory.h"

#include <string.h>

pier_buf *pier__span_slice(pier__buffers *buffers, const pier__span *span, size_t offset,
                           size_t size)
{
    if (size == 0)
        return pier__buf_new(buffers, 0);
    return pier__buf_view(span->buf, (pier_bytes){span->data + offset, size});
}

static bool make_room(pier__buffers *buffers, pier__span *span, size_t more, size_t expected)
{
    uint8_t *start = pier_buf_data(span->buf);
    size_t ahead = span->buf ? (size_t)(span->data - start) : 0;
    size_t unused = pier_buf_size(span->buf) - span->size;
    if (more <= unused - ahead)
        return true;
    /* Moving down is paid for by the bytes that were skipped. */
    if (more <= unused && ahead >= span->size && !pier__buf_is_shared(span->buf)) {
        span->data = memcpy(start, span->data, span->size);
        return true;
    }
    size_t growth = more > span->size ? more : span->size;
    /* Not for a queue, which would then move with every few bytes. */
    if (ahead == 0 && span->size <= expected && more <= expected - span->size)
        growth = pier__at_most(growth, expected - span->size);
    pier_buf *larger =
        growth <= SIZE_MAX - span->size ? pier__buf_at_least(buffers, span->size + growth) : NULL;
    if (!larger)
        return false;
    if (span->size > 0)
        memcpy(pier_buf_data(larger), span->data, span->size);
    pier_buf_release(span->buf);
    span->buf = larger;
    span->data = pier_buf_data(larger);
    return true;
}

uint8_t *pier__span_extend(pier__buffers *buffers, pier__span *span, size_t more, size_t expected)
{
    if (!make_room(buffers, span, more, expected))
        return NULL;
    span->size += more;
    return span->data + span->size - more;
}

bool pier__span_append(pier__buffers *buffers, pier__span *span, const void *data, size_t size,
                       size_t expected)
{
    uint8_t *end = pier__span_extend(buffers, span, size, expected);
    if (end)
        memcpy(end, data, size);
    return end != NULL;
}
