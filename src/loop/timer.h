/* Timers and deadlines, as the loop drives them. */
#ifndef PIER_LOOP_TIMER_H
#define PIER_LOOP_TIMER_H

#include "base/wheel.h"

#include <pier/timer.h>

/* The instant `after` from now, saturated at PIER_FOREVER. */
pier_time pier__from_now(const pier_loop *loop, pier_time after);

/* A timer inside the state that it serves. Setting it cannot fail, clearing it leaves no callback
 * to wait for, and it does not keep the loop running. */
typedef struct pier__timer {
    pier__alarm alarm;
    const void *no_type; /* where an operation's alarm is followed by its type */
    void (*on_expired)(struct pier__timer *timer);
} pier__timer;

static inline pier__timer pier__timer_for(void (*on_expired)(pier__timer *timer))
{
    return (pier__timer){.alarm.at = PIER_FOREVER, .on_expired = on_expired};
}

/* Has it ring once, at the instant `at`; PIER_FOREVER clears it. */
void pier__timer_set(pier_loop *loop, pier__timer *timer, pier_time at);

/* The instant `after` from `start`, saturated at PIER_FOREVER. Neither is negative. */
static inline pier_time pier__time_add(pier_time start, pier_time after)
{
    return after < PIER_FOREVER - start ? start + after : PIER_FOREVER;
}

/* Fires up to `limit` of the timers and deadlines that are due. */
void pier__timers_expire(pier_loop *loop, size_t limit);

#endif
