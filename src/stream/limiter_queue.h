/* The queue of a loop's streams that wait for a limiter. A new rate or a refund can change when
 * their tickets are due, so the limiter must be polled. Only the first waiter in each queue polls.
 * When that waiter leaves the queue, the next waiter takes over. */
#ifndef PIER_STREAM_LIMITER_QUEUE_H
#define PIER_STREAM_LIMITER_QUEUE_H

#include "loop/timer.h"

#include <pier/flow.h>

/* A zeroed waiter is in no queue. */
typedef struct pier__limiter_waiter {
    pier__link node;
    pier_limiter *limiter; /* NULL unless the waiter is in a queue */
    uint64_t ticket, serial;
    pier__timer *timer;
} pier__limiter_waiter;

/* Returns false if the ticket is due. Otherwise puts the waiter in the limiter's queue and returns
 * true. `timer` then expires when it is time to call this function again. */
bool pier__limiter_await(pier_loop *loop, pier__limiter_waiter *waiter, pier__timer *timer,
                         pier_limiter *limiter, uint64_t ticket, pier_time now);

/* Removes a waiter from its queue, if it is in one. This does not stop the waiter's timer. */
void pier__limiter_dequeue(pier_loop *loop, pier__limiter_waiter *waiter);

#endif
