/* The token bucket, as a stream's meter uses it. Any thread. */
#ifndef PIER_STREAM_LIMITER_H
#define PIER_STREAM_LIMITER_H

#include <pier/flow.h>

/* Returns `limiter`, which may be NULL, with one more share. */
pier_limiter *pier__limiter_retain(pier_limiter *limiter);

/* How many bytes a stream's next request should move, if its last moved `last`. */
uint64_t pier__limiter_quantum(pier_limiter *limiter, uint64_t last, pier_time now);

/* Joins the queue for `bytes`, and returns a ticket. */
uint64_t pier__limiter_claim(pier_limiter *limiter, uint64_t bytes, pier_time now);

/* 0 if the ticket is due, or else how long to wait before asking again. */
pier_time pier__limiter_wait(pier_limiter *limiter, uint64_t ticket, pier_time now);

/* Whether it has been full after `since`, and so has forgotten the claims before that. */
bool pier__limiter_was_full(pier_limiter *limiter, pier_time since, pier_time now);

/* For bytes that were claimed and will not move. */
void pier__limiter_refund(pier_limiter *limiter, uint64_t bytes);

#endif
