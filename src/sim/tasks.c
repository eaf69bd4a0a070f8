/* What a pool thread would do: file calls, look-ups and jobs. Each is done whole at one moment, and
 * answered at a later one. Its event is in its request's scratch. */
#include "sim/loop.h"

#include <assert.h>

#define USUAL_WAIT (50 * PIER_MICROSECOND)
#define USUAL_SYNC PIER_MILLISECOND

static_assert(sizeof(pier__event) <= sizeof((pier__request){0}.scratch), "an event fits");

static pier__event *event_of(pier__work_request *work)
{
    return (pier__event *)work->request.scratch;
}

static pier__work_request *work_of(pier__event *event)
{
    return PIER__CONTAINER_OF(event, pier__work_request, request.scratch);
}

static pier__sim_loop *loop_of(const pier__work_request *work)
{
    return (pier__sim_loop *)work->backend;
}

static void schedule(pier__work_request *work, void (*fire)(pier__event *), pier_time after)
{
    *event_of(work) = pier__event_for(fire);
    pier__event_set(loop_of(work)->host->sim, event_of(work), after);
}

static void turn_away(pier__work_request *work, pier_status status)
{
    pier__request_set_status(&work->request, status, 0);
    pier__sim_answer(loop_of(work), &work->request);
}

static void on_done(pier__event *event)
{
    pier__work_request *work = work_of(event);
    pier__sim_answer(loop_of(work), &work->request);
}

static void on_begun(pier__event *event)
{
    pier__work_request *work = work_of(event);
    pier__sim_loop *loop = loop_of(work);
    if (pier__sim_is_dead(loop) || atomic_load(&work->cancelled)) {
        turn_away(work, pier__sim_is_dead(loop) ? PIER_CLOSED : PIER_CANCELLED);
        return;
    }
    const pier_sim_host *host = loop->host;
    if (work->lane == PIER__JOB_LANE && host->paused_until > host->sim->now) {
        schedule(work, on_begun, host->paused_until - host->sim->now);
        return;
    }
    if (work->lane == PIER__JOB_LANE)
        pier__sim_log(host, (pier__sim_entry){"job", .verb = "runs"});
    work->perform(work);
    schedule(work, on_done, pier__sim_delay(host->sim, USUAL_WAIT));
}

void pier__sim_work_submit(pier__sim_loop *loop, pier__work_request *work)
{
    pier_sim *sim = loop->host->sim;
    bool syncs =
        work->request.kind == PIER__FILE_SYNC || work->request.kind == PIER__FILE_SYNC_DATA;
    pier_time at = sim->now + pier__sim_delay(sim, syncs ? USUAL_SYNC : USUAL_WAIT);
    if (work->lane == PIER__JOB_LANE) /* they begin in order */
        at = loop->last_job = at > loop->last_job ? at : loop->last_job;
    schedule(work, on_begun, at - sim->now);
}

/* One that has begun is waited for, unless it can be abandoned. */
void pier__sim_work_cancel(pier__sim_loop *loop, pier__work_request *work)
{
    pier__event *event = event_of(work);
    if (!pier__event_is_set(event) ||
        (event->fire == on_done && !pier__can_be_abandoned(work->lane)))
        return;
    pier__event_set(loop->host->sim, event, PIER_FOREVER);
    turn_away(work, PIER_CANCELLED);
}
