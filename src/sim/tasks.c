/* What a pool thread would do: file calls, look-ups and jobs. Each is done whole at one moment, and
 * answered at a later one. Its event is in its request's scratch. */
#include "sim/loop.h"

#include "loop/inbox.h"

#include <assert.h>

#define USUAL_WAIT (50 * PIER_MICROSECOND)
#define USUAL_SYNC PIER_MILLISECOND

static_assert(sizeof(pier__event) <= sizeof((pier__request){0}.scratch), "an event fits");

static pier__event *event_of(pier__task *task)
{
    return (pier__event *)task->request.scratch;
}

static pier__task *task_of(pier__event *event)
{
    return PIER__CONTAINER_OF(event, pier__task, request.scratch);
}

static pier__sim_loop *loop_of(const pier__task *task)
{
    return (pier__sim_loop *)task->inbox->backend;
}

static void schedule(pier__task *task, void (*fire)(pier__event *), pier_time after)
{
    *event_of(task) = pier__event_for(fire);
    pier__event_set(loop_of(task)->base.host->sim, event_of(task), after);
}

static void turn_away(pier__task *task, pier_status status)
{
    pier__request_set_status(&task->request, status, 0);
    pier__sim_answer(loop_of(task), &task->request);
}

static void on_done(pier__event *event)
{
    pier__task *task = task_of(event);
    pier__sim_answer(loop_of(task), &task->request);
}

static void on_begun(pier__event *event)
{
    pier__task *task = task_of(event);
    pier__sim_loop *loop = loop_of(task);
    if (pier__sim_is_dead(loop) || atomic_load(&task->cancelled)) {
        turn_away(task, pier__sim_is_dead(loop) ? PIER_CLOSED : PIER_CANCELLED);
        return;
    }
    const pier_sim_host *host = loop->base.host;
    if (task->lane == PIER__JOB_LANE && host->paused_until > host->sim->now) {
        schedule(task, on_begun, host->paused_until - host->sim->now);
        return;
    }
    if (task->lane == PIER__JOB_LANE)
        pier__sim_log(host, (pier__sim_entry){"job", .verb = "runs"});
    task->perform(task);
    schedule(task, on_done, pier__sim_delay(host->sim, USUAL_WAIT));
}

void pier__sim_task_submit(pier__sim_loop *loop, pier__task *task)
{
    pier_sim *sim = loop->base.host->sim;
    bool syncs =
        task->request.kind == PIER__FILE_SYNC || task->request.kind == PIER__FILE_SYNC_DATA;
    pier_time at = sim->now + pier__sim_delay(sim, syncs ? USUAL_SYNC : USUAL_WAIT);
    if (task->lane == PIER__JOB_LANE) /* they begin in order */
        at = loop->last_job = at > loop->last_job ? at : loop->last_job;
    schedule(task, on_begun, at - sim->now);
}

/* One that has begun is waited for, unless it can be abandoned. */
void pier__sim_task_cancel(pier__sim_loop *loop, pier__task *task)
{
    pier__event *event = event_of(task);
    if (!pier__event_is_set(event) ||
        (event->fire == on_done && !pier__can_be_abandoned(task->lane)))
        return;
    pier__event_set(loop->base.host->sim, event, PIER_FOREVER);
    turn_away(task, PIER_CANCELLED);
}
