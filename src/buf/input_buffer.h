/* The input buffer: bytes that have been received but not yet read. The most recently received
 * piece stays in the buffer that it arrived in. Bytes are copied only if they are unread when the
 * next piece is about to be added, or if a reader needs more contiguous bytes than the front
 * has. */
#ifndef PIER_BUF_INPUT_BUFFER_H
#define PIER_BUF_INPUT_BUFFER_H

#include "buf/span.h"

typedef struct pier__input_buffer {
    pier__buffers *buffers;
    pier__span joined; /* the oldest bytes, if they had to be copied */
    pier__span latest; /* the most recently received piece */
    /* The last `overlap` bytes of `joined` are a copy of the first `overlap` bytes of `latest`.
     * `latest` keeps those bytes, so that after a frame that had to be joined, the next frame can
     * be read from `latest` without a copy. */
    size_t overlap;
    size_t expected;   /* the largest size that `joined` is expected to reach */
    uint64_t position; /* the number of bytes that have been removed so far */
} pier__input_buffer;

static inline size_t pier__input_buffer_size(const pier__input_buffer *buffer)
{
    return buffer->joined.size + buffer->latest.size - buffer->overlap;
}

/* Returns the front: the first contiguous bytes. The front is empty only if the whole input buffer
 * is empty. */
static inline const pier__span *pier__input_buffer_front(const pier__input_buffer *buffer)
{
    return buffer->joined.size > 0 ? &buffer->joined : &buffer->latest;
}

/* Extends the front to at least `size` bytes, or to all buffered bytes if there are fewer. Returns
 * false if memory runs out. */
bool pier__input_buffer_join(pier__input_buffer *buffer, size_t size);

/* Prepares for pier__input_buffer_add(), by copying the rest of `latest` to `joined`. Returns false
 * if memory runs out. */
bool pier__input_buffer_prepare(pier__input_buffer *buffer);

/* Adds a piece that is not empty, after pier__input_buffer_prepare() has succeeded. The input
 * buffer takes ownership of the caller's reference. */
void pier__input_buffer_add(pier__input_buffer *buffer, pier_buf *piece);

/* Puts a copy of `size` bytes before the buffered bytes. Returns false if memory runs out. No
 * position comes to stand for other bytes than before, so `position` may move in either
 * direction. */
bool pier__input_buffer_unread(pier__input_buffer *buffer, const void *data, size_t size);

/* Removes up to `size` bytes, and returns the number removed. The bytes are copied to `into`,
 * unless `into` is NULL. */
size_t pier__input_buffer_take(pier__input_buffer *buffer, void *into, size_t size);

/* Removes up to `most` bytes of the front, which must not be empty, and returns them as a slice. If
 * memory runs out, returns NULL and removes nothing. */
pier_buf *pier__input_buffer_take_front(pier__input_buffer *buffer, size_t most);

#endif
