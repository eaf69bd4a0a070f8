/* The streams of one loop that wait for a limiter. A new rate or a refund can move their turns, so
 * someone must ask the limiter again from time to time. Only the first in each queue does, and it
 * hands that duty on when it leaves. */
#ifndef PIER_STREAM_LIMITER_QUEUE_H
#define PIER_STREAM_LIMITER_QUEUE_H

#include "loop/timer.h"

#include <pier/flow.h>

/* A zeroed one is in no queue. */
typedef struct pier__limiter_waiter {
    pier__link node;
    pier_limiter *limiter; /* NULL unless it is in a queue */
    uint64_t ticket, serial;
    pier__timer *timer;
} pier__limiter_waiter;

/* Returns false if the ticket is due. Otherwise the waiter is in the limiter's queue, and `timer`
 * rings when it is time to call this again. */
bool pier__limiter_await(pier_loop *loop, pier__limiter_waiter *waiter, pier__timer *timer,
                         pier_limiter *limiter, uint64_t ticket, pier_time now);

/* Takes a waiter out of its queue, if it is in one. Its ticker is left as it is. */
void pier__limiter_dequeue(pier_loop *loop, pier__limiter_waiter *waiter);

#endif
