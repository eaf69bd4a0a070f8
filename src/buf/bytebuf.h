/* What other files need of a growing buffer. */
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

/* Returns an empty buffer, or NULL without memory or if `limit` is too high. */
pier_bytebuf *pier__bytebuf_new(pier__buffers *buffers, size_t limit);

/* As pier_bytebuf_take(), but the bytes also stay in `bytebuf`. */
pier_status pier__bytebuf_slice(pier_bytebuf *bytebuf, size_t size, pier_buf **buf);

/* Takes the memory for `size` more bytes, at least 1. It is held even while the buffer is empty,
 * until that is cleared. False, and no failure, if there is none. */
bool pier__bytebuf_reserve(pier_bytebuf *bytebuf, size_t size);

/* Records that a put failed. Returns the first failure. */
pier_status pier__bytebuf_fail(pier_bytebuf *bytebuf, pier_status status);

#endif
