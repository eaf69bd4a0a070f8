/* Timers and deadlines, as the loop drives them, and internal timers.
 *
 * pier's own code never starts a pier_timer(). It uses a pier__timer, which is a member of the
 * state that it serves. Setting one cannot fail, stopping it leaves no callback to wait for, and it
 * does not keep the loop running. */
#ifndef PIER_LOOP_TIMER_H
#define PIER_LOOP_TIMER_H

#include "loop/loop.h"

#include <pier/timer.h>

/* Returns the instant `after` from now, saturated at PIER_FOREVER. */
pier_time pier__from_now(const pier_loop *loop, pier_time after);

/* Returns an internal timer that is stopped. */
static inline pier__timer pier__timer_for(void (*on_expired)(pier__timer *timer))
{
    return (pier__timer){.timeout.alarm.at = PIER_FOREVER, .on_expired = on_expired};
}

/* Makes the timer expire once, at the instant `at`. PIER_FOREVER stops it. */
void pier__timer_set(pier_loop *loop, pier__timer *timer, pier_time at);

/* Makes the timer expire once, `after` from now. */
static inline void pier__timer_start(pier_loop *loop, pier__timer *timer, pier_time after)
{
    pier__timer_set(loop, timer, pier__from_now(loop, after));
}

static inline void pier__timer_stop(pier_loop *loop, pier__timer *timer)
{
    pier__timer_set(loop, timer, PIER_FOREVER);
}

static inline bool pier__timer_is_set(const pier__timer *timer)
{
    return timer->timeout.alarm.at != PIER_FOREVER;
}

/* Fires up to `limit` of the timers and deadlines that are due. */
void pier__timers_expire(pier_loop *loop, size_t limit);

#endif
