/* Submitting, cancelling and abandoning work for the thread pool. */
#include "loop/work.h"

#include "base/pin.h"

static void perform_in_backend(pier__work_request *call)
{
    call->backend->type->perform(call->backend, call);
}

void pier__work_init(pier__work *work, pier__endpoint *endpoint,
                     void (*on_complete)(pier__request *))
{
    work->call.request.on_complete = on_complete;
    work->call.request.in_flight = false;
    work->call.endpoint = endpoint;
    work->call.perform = perform_in_backend;
    work->call.lane = PIER__SHORT_LANE;
    work->call.is_brief = false;
    atomic_init(&work->call.cancelled, false);
    work->pool = NULL;
    work->is_queued = false;
    work->thread_index = 0;
}

void pier__work_submit(pier_loop *loop, pier__work *work)
{
    if (pier__can_be_abandoned(work->call.lane))
        pier__pin_self();
    work->inbox = &loop->inbox;
    work->call.backend = loop->backend;
    work->call.is_offloaded = false;
    pier__request_submit(loop, work->call.endpoint, &work->call.request);
}

static void perform_function(pier__work_request *call)
{
    pier__work *work = pier__work_of(&call->request);
    work->caller.is_brief = call->is_brief;
    work->caller.may_wait = call->lane == PIER__PIPE_LANE;
    pier_status status = work->run(work);
    pier__request_set_status(&call->request, status, status < PIER_END ? work->caller.os_error : 0);
}

void pier__work_run(pier_loop *loop, pier__work *work, pier__lane lane, pier__work_fn *run,
                    void (*on_complete)(pier__request *))
{
    pier__work_init(work, NULL, on_complete);
    work->call.request.kind = PIER__WORK;
    work->call.lane = (uint8_t)lane;
    work->call.perform = perform_function;
    work->caller = (pier__caller){loop->backend, &work->call.cancelled};
    work->run = run;
    pier__work_submit(loop, work);
}

static pier_pool *pool_of(const pier_loop *loop, const pier__work *work)
{
    return work->pool ? work->pool : loop->pool;
}

void pier__work_cancel(pier_loop *loop, pier__work *work)
{
    atomic_store(&work->call.cancelled, true);
    if (!work->call.request.in_flight)
        return;
    if (!work->call.is_offloaded)
        pier__request_cancel(loop, work->call.endpoint, &work->call.request);
    else if (pool_of(loop, work))
        pier__pool_cancel_queued(pool_of(loop, work), work);
}

bool pier__work_abandon(pier_loop *loop, pier__work *work)
{
    assert(pier__can_be_abandoned(work->call.lane));
    pier__work_cancel(loop, work);
    return work->call.request.in_flight && work->call.is_offloaded && pool_of(loop, work) &&
           pier__pool_abandon(pool_of(loop, work), work);
}
