/* The buffer pool of one loop. Back ends receive into it, and the core keeps the short-lived state
 * of operations in it, so that the steady state allocates nothing. */
#ifndef PIER_BUF_BUF_H
#define PIER_BUF_BUF_H

#include <pier/buf.h>
#include <pier/loop.h>

/* The most that an ordinary receive takes; and a bulk one, which is the largest pooled buffer. */
enum { PIER__BUF_MAX = 64 * 1024, PIER__BULK_MAX = 256 * 1024 };

typedef struct pier__buffers pier__buffers;

pier__buffers *pier__buffers_new(const pier_allocator *allocator);

/* The pool lives on until its last buffer is released. */
void pier__buffers_close(pier__buffers *buffers);

/* Whether it should be trimmed: it keeps much for reuse, or a burst may be over. */
bool pier__buffers_have_surplus(const pier__buffers *buffers);

/* The count of the loop's memory. The pool keeps it, because buffers may outlive the loop. */
struct pier__footprint *pier__buffers_footprint(pier__buffers *buffers);

/* Frees what has been kept, and never needed, since the last trim. */
void pier__buffers_trim(pier__buffers *buffers);

void pier__buffers_report(const pier__buffers *buffers, pier_loop_stats *stats);

/* These return NULL without memory. */
pier_buf *pier__buf_new(pier__buffers *buffers, size_t size);
pier_buf *pier__buf_at_least(pier__buffers *buffers, size_t size);
pier_buf *pier__buf_copy(pier__buffers *buffers, const void *data, size_t size);
pier_buf *pier__buf_wrap(pier__buffers *buffers, pier_bytes bytes, void (*release)(void *context),
                         void *context);
/* A slice, of `bytes` that are in `buf`. */
pier_buf *pier__buf_view(pier_buf *buf, pier_bytes bytes);

bool pier__buf_is_shared(const pier_buf *buf);

/* At least `size` bytes, up to PIER__BULK_MAX, for a back end to receive into; NULL without memory.
 * They stay the pool's unless claimed, so an attempt that finds no data costs nothing. */
void *pier__buffers_receive_area(pier__buffers *buffers, size_t size);

/* The first `size` bytes of the last landing area as a buffer. Cannot fail. */
pier_buf *pier__buffers_claim(pier__buffers *buffers, size_t size);

/* The same for a buffer of the caller's that was received into, which it takes over. */
pier_buf *pier__buf_fit(pier_buf *area, size_t size);

/* Pooled memory for a struct, not zeroed; NULL without memory. */
void *pier__pooled_alloc(pier__buffers *buffers, size_t size);

/* The same for what the user frees, so that the statistics count it. */
void *pier__pooled_alloc_for_user(pier__buffers *buffers, size_t size);

/* NULL is ignored. */
void pier__pooled_free(void *memory);

#endif
