/** @file
 * Pooled, reference-counted buffers. A buffer belongs to its loop's thread, and may outlive the
 * loop. Each function that makes one gives the caller its one reference, or returns NULL without
 * memory or for a bad argument. */
#ifndef PIER_BUF_H
#define PIER_BUF_H

#include <pier/base.h>

PIER_BEGIN_DECLS

/** Takes a buffer of `size` unset bytes from the loop's pool. */
PIER_API pier_buf *pier_buf_new(pier_loop *loop, size_t size);

/** Makes a buffer with a copy of `data`. */
PIER_API pier_buf *pier_buf_copy(pier_loop *loop, const void *data, size_t size);

/** Makes a buffer of the caller's own memory, which pier never changes. The last release calls
 * `release`, if there is one, with `context`; until then the memory must last. After a failure it
 * is not called. It is no callback: it runs inside whatever drops that reference, so it may call
 * only pier_buf_release() and what is marked "any thread". */
PIER_API pier_buf *pier_buf_wrap(pier_loop *loop, const void *data, size_t size,
                                 void (*release)(void *context), void *context);

/** Makes a buffer that shares `size` bytes of `buf`, from `offset`. It keeps all the memory of
 * `buf` from being reused, so copy a small part that is to be kept for long. */
PIER_API pier_buf *pier_buf_slice(pier_buf *buf, size_t offset, size_t size);

/** Adds a reference, to keep a buffer beyond the callback that lent it. Returns `buf`. */
PIER_API pier_buf *pier_buf_retain(pier_buf *buf);

/** Drops a reference; the last one returns the memory. NULL is ignored. */
PIER_API void pier_buf_release(pier_buf *buf);

/** The bytes. Do not change them while a write holds the buffer. */
PIER_API void *pier_buf_data(pier_buf *buf);

/** How many bytes there are. */
PIER_API size_t pier_buf_size(const pier_buf *buf);

/** Cuts a buffer down to its first `size` bytes. A larger `size` changes nothing. */
PIER_API void pier_buf_truncate(pier_buf *buf, size_t size);

PIER_END_DECLS

#endif
