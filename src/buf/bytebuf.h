/* The internal interface of pier_bytebuf, the growable byte buffer. */
#ifndef PIER_BUF_BYTEBUF_H
#define PIER_BUF_BYTEBUF_H

#include "buf/span.h"

#include <pier/bytebuf.h>

struct pier_bytebuf {
    pier__buffers *buffers;
    pier__span bytes;
    size_t limit;
    pier_status failure;
};

/* Returns an empty byte buffer. Returns NULL if memory runs out or `limit` exceeds
 * PIER_MAX_BYTEBUF. */
pier_bytebuf *pier__bytebuf_new(pier__buffers *buffers, size_t limit);

/* Like pier_bytebuf_take(), but does not remove the bytes from `bytebuf`. */
pier_status pier__bytebuf_slice(pier_bytebuf *bytebuf, size_t size, pier_buf **buf);

/* Allocates space for `size` more bytes, where `size` is at least 1. The byte buffer keeps that
 * space even while it is empty, until it is cleared. If memory runs out, returns false and does not
 * record a failure. */
bool pier__bytebuf_reserve(pier_bytebuf *bytebuf, size_t size);

/* Records that a put failed with `status`, unless a failure is already recorded. Returns the
 * recorded failure, or PIER_INVALID if `bytebuf` is NULL. */
pier_status pier__bytebuf_fail(pier_bytebuf *bytebuf, pier_status status);

#endif
