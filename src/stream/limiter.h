/* The token bucket, as a stream's throttle uses it. Any thread may call these functions. */
#ifndef PIER_STREAM_LIMITER_H
#define PIER_STREAM_LIMITER_H

#include <pier/flow.h>

/* Adds a reference to `limiter`, which may be NULL, and returns `limiter`. */
pier_limiter *pier__limiter_retain(pier_limiter *limiter);

/* Returns the maximum number of bytes for a stream's next request. `last` is the number of bytes
 * that the stream's previous request transferred. */
uint64_t pier__limiter_quantum(pier_limiter *limiter, uint64_t last, pier_time now);

/* Claims tokens for `bytes` bytes, behind all earlier claims. Returns a ticket, which is the
 * claim's position in that queue. */
uint64_t pier__limiter_claim(pier_limiter *limiter, uint64_t bytes, pier_time now);

/* Returns 0 if the ticket is due. Otherwise returns the nanoseconds to wait before the next
 * call. */
pier_time pier__limiter_wait(pier_limiter *limiter, uint64_t ticket, pier_time now);

/* Returns whether the bucket has been full after the instant `since`. A full bucket has forgotten
 * all earlier claims. */
bool pier__limiter_was_full(pier_limiter *limiter, pier_time since, pier_time now);

/* Returns the tokens for bytes that were claimed and will not be transferred. */
void pier__limiter_refund(pier_limiter *limiter, uint64_t bytes);

#endif
