/* Timers and deadlines. Each operation has one entry in the timing wheel, which is set to the
 * operation's deadline. For a timer, the entry is set to the earlier of the deadline and the due
 * time. */
#include "loop/timer.h"

#include "loop/op.h"

static void describe(const pier__op *op, pier__subject *subject)
{
    subject->is_timer = true;
    subject->due = op->due;
}

static const pier__op_type timer_type = {pier__op_complete_cancelled, .borrows_nothing = true,
                                         .name = "timer", .describe = describe};

static void arm_timer(pier_loop *loop, pier__op *timer)
{
    pier__wheel_set(&loop->wheel, &timer->timeout.entry,
                    pier__min_time(timer->due, timer->deadline));
}

pier_time pier__from_now(const pier_loop *loop, pier_time after)
{
    if (after == PIER_FOREVER)
        return PIER_FOREVER;
    /* Read the clock again. A timer that counted from the start of the turn would fire early. */
    return pier__time_add(pier_now(loop), after > 0 ? after : 0);
}

void pier__timer_set(pier_loop *loop, pier__timer *timer, pier_time at)
{
    pier__loop_wake_if_parked(loop);
    pier__wheel_set(&loop->wheel, &timer->timeout.entry, at);
}

void pier__timers_expire(pier_loop *loop, size_t limit)
{
    pier_time now = pier_now(loop);
    pier__wheel_catch_up(&loop->wheel, now);
    for (pier__wheel_entry *entry; limit > 0 && (entry = pier__wheel_pop(&loop->wheel, now));
         limit--) {
        pier__timeout *timeout = PIER__CONTAINER_OF(entry, pier__timeout, entry);
        if (!timeout->op_id) {
            pier__timer *timer = PIER__CONTAINER_OF(timeout, pier__timer, timeout);
            timer->on_expired(timer);
            continue;
        }
        pier__op *op = PIER__CONTAINER_OF(timeout, pier__op, timeout);
        if (op->type == &timer_type && op->due <= op->deadline)
            pier__op_complete(loop, op, PIER_OK, 0);
        else
            pier__op_interrupt(loop, op, PIER_TIMED_OUT);
    }
}

pier_op pier_timer_at(pier_loop *loop, pier_time at, pier_cb *cb, void *user)
{
    pier__op *timer;
    pier_status status = pier__op_new(loop, &timer_type, cb, user, &timer);
    if (status != PIER_OK)
        return status;
    timer->due = at;
    timer->deadline = PIER_FOREVER;
    arm_timer(loop, timer);
    return pier__op_id(timer);
}

pier_op pier_timer(pier_loop *loop, pier_time after, pier_cb *cb, void *user)
{
    return loop ? pier_timer_at(loop, pier__from_now(loop, after), cb, user) : PIER_INVALID;
}

bool pier_timer_move_to(pier_loop *loop, pier_op timer, pier_time at)
{
    pier__op *op = pier__op_find(loop, timer);
    if (!op || op->type != &timer_type)
        return false;
    op->due = at;
    pier__loop_wake_if_parked(loop);
    arm_timer(loop, op);
    return true;
}

bool pier_timer_move(pier_loop *loop, pier_op timer, pier_time after)
{
    return loop && pier_timer_move_to(loop, timer, pier__from_now(loop, after));
}

static void set_deadline(pier_loop *loop, pier_op id, pier_time at)
{
    pier__op *op = pier__op_find(loop, id);
    if (!op)
        return;
    pier__loop_wake_if_parked(loop);
    if (op->type == &timer_type) {
        op->deadline = at;
        arm_timer(loop, op);
    } else {
        pier__wheel_set(&loop->wheel, &op->timeout.entry, at);
    }
}

static void time_out_now(pier_loop *loop, pier_op id)
{
    pier__op_end_now(loop, pier__op_look_up(loop, id), PIER_TIMED_OUT);
}

pier_op pier_deadline(pier_loop *loop, pier_op op, pier_time at)
{
    if (!loop || op <= 0)
        return op;
    if (at <= pier_now(loop))
        time_out_now(loop, op);
    else
        set_deadline(loop, op, at);
    return op;
}

pier_op pier_timeout(pier_loop *loop, pier_op op, pier_time after)
{
    if (after < 0)
        time_out_now(loop, op);
    else if (loop && op > 0)
        set_deadline(loop, op, pier__from_now(loop, after));
    return op;
}
