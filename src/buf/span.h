/* A span is a contiguous range of bytes in a reference-counted buffer. A zeroed span is empty, and
 * a span releases its buffer when its last byte is skipped. */
#ifndef PIER_BUF_SPAN_H
#define PIER_BUF_SPAN_H

#include "buf/buf.h"

typedef struct pier__span {
    pier_buf *buf; /* the span owns one reference */
    union {
        uint8_t *data;
        const void *source;
    };
    size_t size;
} pier__span;

/* Returns a span for all of `buf`. The span takes ownership of the caller's reference. */
static inline pier__span pier__span_of(pier_buf *buf)
{
    return (pier__span){buf, {pier_buf_data(buf)}, pier_buf_size(buf)};
}

/* Removes the first `size` bytes. The span must have at least that many. */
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

/* Returns a slice of `size` bytes of the span, from `offset`. Returns NULL if memory runs out. */
pier_buf *pier__span_slice(pier__buffers *buffers, const pier__span *span, size_t offset,
                           size_t size);

/* Appends `more` uninitialised bytes, where `more` is at least 1, and returns their address.
 * Returns NULL if memory runs out. All of the span's bytes must have been added in this way.
 *
 * The time is amortised linear in `more`. Bytes that a slice refers to are never overwritten.
 * `expected` is the largest size that the span is expected to reach, and limits the spare capacity
 * that is allocated for growth. */
uint8_t *pier__span_extend(pier__buffers *buffers, pier__span *span, size_t more, size_t expected);

/* Like pier__span_extend(), but copies `data` into the new bytes. Returns false if memory runs
 * out. */
bool pier__span_append(pier__buffers *buffers, pier__span *span, const void *data, size_t size,
                       size_t expected);

/* Call this after skipping bytes of a span that was built with pier__span_extend(). If the buffer
 * is too large for the pool and few bytes remain, they move to a smaller buffer. So a few bytes do
 * not keep the memory of a whole burst allocated. */
void pier__span_fit(pier__buffers *buffers, pier__span *span);

#endif
