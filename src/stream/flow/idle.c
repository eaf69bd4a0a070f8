/* pier_idle(): the idle timeout of a stream. A transfer only records its time in the throttle, and
 * does not restart a timer. The idle wait reads that time when its own timer expires. */
#include "stream/flow/idle.h"

#include "loop/timer.h"
#include "stream/throttle.h"

#define PROBE_INTERVAL PIER_MILLISECOND

enum { OUTPUT_CHECKS = 4 }; /* checks of the output in each idle period */

typedef struct idle_state {
    pier__attachment attachment;
    pier__timer timer;
    pier_stream *other; /* the second stream, which may be the same as the first */
    uint32_t directions;
    pier_time after, since;
} idle_state;

static void schedule_check(idle_state *self, pier_time now)
{
    pier_time at = pier__time_add(self->since, self->after);
    pier_time sooner = pier__time_add(now, self->after / OUTPUT_CHECKS + 1);
    if ((self->directions & PIER_WRITES) && sooner < at)
        at = sooner;
    pier__timer_set(self->other->handle.loop, &self->timer, at);
}

static void note_activity(idle_state *self, pier_stream *stream, pier_time now)
{
    pier_time last_activity = pier__throttle_last_activity(stream, self->directions, now);
    self->since = last_activity > self->since ? last_activity : self->since;
}

static bool has_seen_all_input(idle_state *self)
{
    pier_time until = self->since + self->after;
    return !(self->directions & PIER_READS) ||
           (pier__throttle_has_seen_input(self->attachment.stream, until) &&
            pier__throttle_has_seen_input(self->other, until));
}

static void on_timer(pier__timer *timer)
{
    idle_state *self = PIER__CONTAINER_OF(timer, idle_state, timer);
    pier_loop *loop = self->other->handle.loop;
    pier_time now = pier_now(loop);
    note_activity(self, self->attachment.stream, now);
    if (self->other != self->attachment.stream)
        note_activity(self, self->other, now);
    if (now - self->since < self->after)
        schedule_check(self, now);
    else if (has_seen_all_input(self))
        pier__op_complete(loop, self->attachment.op, PIER_OK, 0);
    else
        pier__timer_set(loop, &self->timer, now + PROBE_INTERVAL);
}

static void interrupt(pier_loop *loop, pier__op *op)
{
    idle_state *self = op->data;
    pier__timer_stop(loop, &self->timer);
    pier__op_complete(loop, op, PIER_CANCELLED, 0);
}

static const pier__op_type idle_type = {interrupt,
                                        pier__stream_fill_result,
                                        pier__attached_op_release,
                                        .state_size = sizeof(idle_state),
                                        .name = "idle",
                                        .describe = pier__attached_op_describe};

pier_op pier__idle_together(pier_stream *stream, pier_stream *other, uint32_t directions,
                            pier_time after, pier_cb *cb, void *user)
{
    pier__op *op;
    pier_status status = after > 0 ? pier__throttle_watch(stream, directions) : PIER_INVALID;
    if (status == PIER_OK)
        status = pier__throttle_watch(other, directions);
    if (status == PIER_OK)
        status = pier__attached_op_new(stream, &idle_type, cb, user, &op);
    if (status != PIER_OK)
        return status;

    idle_state *self = op->data;
    pier_time now = pier_now(stream->handle.loop);
    *self =
        (idle_state){self->attachment, pier__timer_for(on_timer), other, directions, after, now};
    schedule_check(self, now);
    return pier__op_id(op);
}

pier_op pier_idle(pier_stream *stream, uint32_t directions, pier_time after, pier_cb *cb,
                  void *user)
{
    return pier__idle_together(stream, stream, directions, after, cb, user);
}
