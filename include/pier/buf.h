/** @file
 * Pooled, reference-counted buffers.
 *
 * A buffer may be used only on the thread of the loop that created it. A buffer may outlive that
 * loop.
 *
 * Each function that creates a buffer returns it with one reference, which the caller releases with
 * pier_buf_release(). These functions return NULL if an argument is invalid or if memory runs out.
 */
#ifndef PIER_BUF_H
#define PIER_BUF_H

#include <pier/base.h>

PIER_BEGIN_DECLS

/** Allocates a buffer of `size` uninitialised bytes from the loop's buffer pool.
 *
 * @return The new buffer, which the caller releases with pier_buf_release(), or NULL on failure.
 * @par Errors
 * - NULL: `loop` is NULL.
 * - NULL: pier could not allocate the buffer. */
PIER_API pier_buf *pier_buf_new(pier_loop *loop, size_t size);

/** Allocates a buffer and copies `size` bytes into it.
 *
 * @param data  The bytes to copy. It may be NULL if `size` is 0.
 * @return The new buffer, which the caller releases with pier_buf_release(), or NULL on failure.
 * @par Errors
 * - NULL: `loop` is NULL, or `data` is NULL and `size` is not 0.
 * - NULL: pier could not allocate the buffer. */
PIER_API pier_buf *pier_buf_copy(pier_loop *loop, const void *data, size_t size);

/** Creates a buffer that refers to the caller's own memory, without copying the memory.
 *
 * When the last reference to the buffer is released, pier calls `release`. Unlike the callback of
 * an operation, `release` runs inside whichever call releases that reference. The only pier
 * functions that `release` may call are therefore pier_buf_release() and those that any thread may
 * call.
 *
 * @param data  The memory, which pier never modifies. It must stay valid until the last reference
 *     is released. It may be NULL if `size` is 0.
 * @param release  The function that frees the memory, or NULL. If pier_buf_wrap() fails, pier does
 *     not call `release`.
 * @param context  The argument that pier passes to `release`.
 * @return The new buffer, which the caller releases with pier_buf_release(), or NULL on failure.
 * @par Errors
 * - NULL: `loop` is NULL, or `data` is NULL and `size` is not 0.
 * - NULL: pier could not allocate the buffer object. */
PIER_API pier_buf *pier_buf_wrap(pier_loop *loop, const void *data, size_t size,
                                 void (*release)(void *context), void *context);

/** Creates a buffer that shares a range of another buffer's bytes, without copying them.
 *
 * While the slice exists, none of the memory of `buf` can be reused. To keep a small part of a
 * buffer for a long time, use pier_buf_copy() instead.
 *
 * @param buf  The buffer to share. The caller keeps its own reference.
 * @param offset  The start of the range in `buf`, in bytes.
 * @param size  The size of the range, in bytes.
 * @return The new buffer, which the caller releases with pier_buf_release(), or NULL on failure.
 * @par Errors
 * - NULL: `buf` is NULL, or the range extends beyond the end of `buf`.
 * - NULL: pier could not allocate the buffer object. */
PIER_API pier_buf *pier_buf_slice(pier_buf *buf, size_t offset, size_t size);

/** Adds a reference to a buffer.
 *
 * Use this function to keep the `buf` of a pier_result after the callback returns.
 *
 * @param buf  The buffer. NULL is ignored.
 * @return `buf`. */
PIER_API pier_buf *pier_buf_retain(pier_buf *buf);

/** Releases one reference to a buffer. Releasing the last reference frees the buffer.
 *
 * @param buf  The buffer. NULL is ignored. */
PIER_API void pier_buf_release(pier_buf *buf);

/** Returns a pointer to the bytes of a buffer, or NULL if `buf` is NULL.
 *
 * Do not modify the bytes while a write of the buffer is pending. */
PIER_API void *pier_buf_data(pier_buf *buf);

/** Returns the size of a buffer in bytes, or 0 if `buf` is NULL. */
PIER_API size_t pier_buf_size(const pier_buf *buf);

/** Shortens a buffer to its first `size` bytes.
 *
 * If `size` is not less than the buffer's current size, the call does nothing. */
PIER_API void pier_buf_truncate(pier_buf *buf, size_t size);

PIER_END_DECLS

#endif
