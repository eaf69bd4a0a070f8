/* Internal timers, and the expiry of all timers and deadlines.
 *
 * pier's own code never calls pier_timer(). It uses an internal timer, a pier__timer, which is a
 * member of the state that needs it. Setting an internal timer cannot fail. After the timer is
 * stopped, there is no callback to wait for, so its memory can be freed immediately. An internal
 * timer does not keep the loop busy. */
#ifndef PIER_LOOP_TIMER_H
#define PIER_LOOP_TIMER_H

#include "loop/loop.h"

#include <pier/timer.h>

/* Returns the time that is `after` nanoseconds from now, or PIER_FOREVER if the sum overflows. A
 * negative `after` counts as 0. */
pier_time pier__from_now(const pier_loop *loop, pier_time after);

/* Returns the initial value of an internal timer, which is stopped. When the timer expires, the
 * loop calls `on_expired`. */
static inline pier__timer pier__timer_for(void (*on_expired)(pier__timer *timer))
{
    return (pier__timer){.timeout.entry.at = PIER_FOREVER, .on_expired = on_expired};
}

/* Makes the timer expire once, at the time `at`. This replaces any earlier setting. PIER_FOREVER
 * stops the timer. */
void pier__timer_set(pier_loop *loop, pier__timer *timer, pier_time at);

/* Makes the timer expire once, `after` nanoseconds from now. This replaces any earlier setting. */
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
    return timer->timeout.entry.at != PIER_FOREVER;
}

/* Expires up to `limit` of the timers, internal timers and deadlines that are due. */
void pier__timers_expire(pier_loop *loop, size_t limit);

#endif
