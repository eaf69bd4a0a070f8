/** @file
 * Timers.
 *
 * A timer is an operation that completes with PIER_OK at its due time, and never earlier. Timers
 * fire in the order of their due times. Timers with the same due time fire in the order in which
 * they were set. A due time in the past counts as the current time.
 *
 * To stop a timer, call pier_cancel(). */
#ifndef PIER_TIMER_H
#define PIER_TIMER_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** Starts a timer that fires once after a delay.
 *
 * @param after  The delay in nanoseconds, from the time of this call. With zero or less, the timer
 *     fires in a later turn, never inside this call. With PIER_FOREVER, the timer never fires.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Errors
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_timer(pier_loop *loop, pier_time after, pier_cb *cb, void *user);

/** Starts a timer that fires once at an absolute time.
 *
 * To repeat a timer without drift, start the next timer from the callback. Use the previous due
 * time plus the period as the new due time.
 *
 * @param at  The due time in nanoseconds, on the clock of pier_now(). With PIER_FOREVER, the timer
 *     never fires.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Errors
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_timer_at(pier_loop *loop, pier_time at, pier_cb *cb, void *user);

/** Reschedules a pending timer to fire after a new delay.
 *
 * @param timer  The id that pier_timer() or pier_timer_at() returned.
 * @param after  The new delay in nanoseconds, from the time of this call.
 * @return True if the timer was rescheduled. False if `timer` is not a timer that is still waiting,
 *     for example because its callback has run or is about to run. In that case nothing changes. */
PIER_API bool pier_timer_move(pier_loop *loop, pier_op timer, pier_time after);

/** Reschedules a pending timer to fire at an absolute time.
 *
 * Reading the clock costs more than rescheduling a timer. To reschedule many timers, call
 * pier_now() once and then use this function instead of pier_timer_move().
 *
 * @param timer  The id that pier_timer() or pier_timer_at() returned.
 * @param at  The new due time in nanoseconds, on the clock of pier_now().
 * @return True if the timer was rescheduled. False if `timer` is not a timer that is still waiting,
 *     for example because its callback has run or is about to run. In that case nothing changes. */
PIER_API bool pier_timer_move_to(pier_loop *loop, pier_op timer, pier_time at);

PIER_END_DECLS

#endif
