/* A run of bytes in a buffer. A zeroed span is empty, and an empty one holds no buffer. */
#ifndef PIER_BUF_SPAN_H
#define PIER_BUF_SPAN_H

#include "buf/buf.h"

typedef struct pier__span {
    pier_buf *buf; /* one reference */
    union {
        uint8_t *data;
        const void *source;
    };
    size_t size;
} pier__span;

/* All of `buf`, whose reference it takes over. */
static inline pier__span pier__span_of(pier_buf *buf)
{
    return (pier__span){buf, {pier_buf_data(buf)}, pier_buf_size(buf)};
}

/* Drops the first `size` bytes, which it has. */
static inline void pier__span_skip(pier__span *span, size_t size)
{
    if (size < span->size) {
        span->data += size;
        span->size -= size;
    } else {
        pier_buf_release(span->buf);
        *span = (pier__span){0};
    }
}

static inline void pier__span_clear(pier__span *span)
{
    pier__span_skip(span, span->size);
}

/* `size` of its bytes from `offset`, as a slice. NULL without memory. */
pier_buf *pier__span_slice(pier__buffers *buffers, const pier__span *span, size_t offset,
                           size_t size);

/* Adds `more` unset bytes, at least 1, and returns them; or NULL, without memory. It is only for a
 * span that got all its bytes this way. It takes amortized linear time, and spares the bytes that
 * slices show. It leaves no room for growing beyond the size that is `expected`. */
uint8_t *pier__span_extend(pier__buffers *buffers, pier__span *span, size_t more, size_t expected);

/* The same, with a copy of `data`. */
bool pier__span_append(pier__buffers *buffers, pier__span *span, const void *data, size_t size,
                       size_t expected);

/* For such a span after a skip. If little is left of a buffer that is too large for the pool, that
 * moves to a smaller one, so that a few bytes do not keep the memory of a burst. */
void pier__span_fit(pier__buffers *buffers, pier__span *span);

#endif
