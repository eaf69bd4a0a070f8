/* A loop's buffer pool. Back ends receive into its buffers, and the portable code allocates the
 * short-lived state of operations from it. So a loop in a steady state does not call the allocator.
 * The pool has no lock, and only the loop's thread may use it. */
#ifndef PIER_BUF_BUF_H
#define PIER_BUF_BUF_H

#include <pier/buf.h>
#include <pier/loop.h>

/* PIER__BUF_MAX is the most bytes that an ordinary receive delivers. PIER__BULK_MAX is the most
 * bytes that a bulk receive delivers, and is also the size of the largest pooled buffer. */
enum { PIER__BUF_MAX = 64 * 1024, PIER__BULK_MAX = 256 * 1024 };

typedef struct pier__buffers pier__buffers;

pier__buffers *pier__buffers_new(const pier_allocator *allocator);

/* Releases the loop's reference to the pool. The pool is freed when its last buffer is released. */
void pier__buffers_close(pier__buffers *buffers);

/* Returns whether the loop should be trimmed, because the pool caches many free buffers or because
 * a burst may be over. */
bool pier__buffers_have_surplus(const pier__buffers *buffers);

/* Returns the loop's memory footprint. The pool stores the footprint, because buffers may outlive
 * the loop. */
struct pier__footprint *pier__buffers_footprint(pier__buffers *buffers);

/* Frees the cached buffers that have not been needed since the last trim. */
void pier__buffers_trim(pier__buffers *buffers);

/* Fills in the buffer statistics of `stats`. */
void pier__buffers_report(const pier__buffers *buffers, pier_loop_stats *stats);

/* The following functions return a buffer with one reference, or NULL if memory runs out.
 *
 * - pier__buf_new() allocates `size` uninitialised bytes.
 * - pier__buf_at_least() rounds `size` up to the capacity of its size class.
 * - pier__buf_copy() copies `data`.
 * - pier__buf_wrap() refers to `bytes` without copying them, and calls `release`, unless that is
 *   NULL, when the last reference is released. */
pier_buf *pier__buf_new(pier__buffers *buffers, size_t size);
pier_buf *pier__buf_at_least(pier__buffers *buffers, size_t size);
pier_buf *pier__buf_copy(pier__buffers *buffers, const void *data, size_t size);
pier_buf *pier__buf_wrap(pier__buffers *buffers, pier_bytes bytes, void (*release)(void *context),
                         void *context);
/* Returns a slice for `bytes`, which must lie inside `buf`. The slice keeps those bytes alive.
 * Returns NULL if memory runs out. */
pier_buf *pier__buf_view(pier_buf *buf, pier_bytes bytes);

/* Returns whether other code may be using the bytes of `buf`. */
bool pier__buf_is_shared(const pier_buf *buf);

/* Returns the receive area: at least `size` bytes for a back end to receive into. `size` must not
 * exceed PIER__BULK_MAX. Returns NULL if memory runs out. The area belongs to the pool until it is
 * claimed, so an attempt that finds no data has nothing to free. */
void *pier__buffers_receive_area(pier__buffers *buffers, size_t size);

/* Returns a buffer that holds the first `size` bytes of the last receive area. A small amount is
 * copied to a smaller buffer, and otherwise the area itself becomes the buffer. This function
 * cannot fail. */
pier_buf *pier__buffers_claim(pier__buffers *buffers, size_t size);

/* Like pier__buffers_claim(), for a buffer that the caller allocated and received into. This
 * function takes ownership of `area`, and returns either `area` or a smaller copy. */
pier_buf *pier__buf_fit(pier_buf *area, size_t size);

/* Allocates uninitialised memory from the pool, for internal state. Returns NULL if memory runs
 * out. */
void *pier__pooled_alloc(pier__buffers *buffers, size_t size);

/* Like pier__pooled_alloc(), for an object that the application frees. The loop's buffer statistics
 * include this memory. */
void *pier__pooled_alloc_for_user(pier__buffers *buffers, size_t size);

/* Frees memory from either of the two functions above. Does nothing if `memory` is NULL. */
void pier__pooled_free(void *memory);

#endif
