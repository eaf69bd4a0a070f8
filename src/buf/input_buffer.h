/* Input that has come and has not been read. The last piece to come is left where it is. Bytes are
 * copied together only when a reader needs more of them in one run than the front has. */
#ifndef PIER_BUF_INPUT_BUFFER_H
#define PIER_BUF_INPUT_BUFFER_H

#include "buf/span.h"

typedef struct pier__input_buffer {
    pier__buffers *buffers;
    pier__span joined; /* the first bytes, if they had to be copied */
    pier__span latest; /* the last piece */
    /* The end of the pile is a copy of this much of `latest`. So a frame that follows one that was
     * pieced together is still found where it came. */
    size_t overlap;
    size_t expected;   /* the most that the pile should need */
    uint64_t position; /* bytes taken so far */
} pier__input_buffer;

static inline size_t pier__input_buffer_size(const pier__input_buffer *buffer)
{
    return buffer->joined.size + buffer->latest.size - buffer->overlap;
}

/* The first run of bytes. It is empty only if the backlog is. */
static inline const pier__span *pier__input_buffer_front(const pier__input_buffer *buffer)
{
    return buffer->joined.size > 0 ? &buffer->joined : &buffer->latest;
}

/* Makes the front at least `size` long, or else all that there is. False without memory. */
bool pier__input_buffer_join(pier__input_buffer *buffer, size_t size);

/* Makes way for another piece. False without memory. */
bool pier__input_buffer_prepare(pier__input_buffer *buffer);

/* Adds a piece once it is prepared, and takes its reference over. */
void pier__input_buffer_add(pier__input_buffer *buffer, pier_buf *piece);

/* Removes up to `size` bytes, and returns how many. They are copied to `into` unless that is NULL.
 */
size_t pier__input_buffer_take(pier__input_buffer *buffer, void *into, size_t size);

/* Removes the front, which is not empty, as a slice. NULL without memory. */
pier_buf *pier__input_buffer_take_front(pier__input_buffer *buffer);

#endif
