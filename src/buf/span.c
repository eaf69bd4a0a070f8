/* Spans: byte ranges that grow at the back and shrink at the front. */
#include "buf/span.h"

#include "base/memory.h"

#include <string.h>

enum { SPARSE_DIVISOR = 16 };

pier_buf *pier__span_slice(pier__buffers *buffers, const pier__span *span, size_t offset,
                           size_t size)
{
    if (size == 0)
        return pier__buf_new(buffers, 0);
    return pier__buf_view(span->buf, (pier_bytes){span->data + offset, size});
}

static bool relocate(pier__buffers *buffers, pier__span *span, size_t capacity)
{
    pier_buf *other = pier__buf_at_least(buffers, capacity);
    if (!other)
        return false;
    if (span->size > 0)
        memcpy(pier_buf_data(other), span->data, span->size);
    pier_buf_release(span->buf);
    span->buf = other;
    span->data = pier_buf_data(other);
    return true;
}

static bool make_room(pier__buffers *buffers, pier__span *span, size_t more, size_t expected)
{
    uint8_t *start = pier_buf_data(span->buf);
    size_t ahead = span->buf ? (size_t)(span->data - start) : 0;
    size_t unused = pier_buf_size(span->buf) - span->size;
    if (more <= unused - ahead)
        return true;
    /* The bytes move to the start of the buffer only if at least as many bytes have been skipped.
     * That keeps the amortised cost linear, and the two ranges cannot overlap. */
    if (more <= unused && ahead >= span->size && !pier__buf_is_shared(span->buf)) {
        span->data = memcpy(start, span->data, span->size);
        return true;
    }
    size_t growth = more > span->size ? more : span->size;
    /* `expected` limits the growth only if no bytes have been skipped. A span that is used as a
     * queue would otherwise be relocated after every few bytes. */
    if (ahead == 0 && span->size <= expected && more <= expected - span->size)
        growth = pier__min_size(growth, expected - span->size);
    return growth <= SIZE_MAX - span->size && relocate(buffers, span, span->size + growth);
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

void pier__span_fit(pier__buffers *buffers, pier__span *span)
{
    size_t capacity = pier_buf_size(span->buf);
    if (capacity > PIER__BULK_MAX && span->size < capacity / SPARSE_DIVISOR)
        /* If memory runs out, the large buffer still works. */
        relocate(buffers, span, 2 * span->size);
}
