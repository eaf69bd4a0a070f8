/* A child that has started. A wait's `data` is how it ended. */
#include "process/process.h"

#include "loop/request.h"

static const pier__process_calls *calls_of(const pier_process *process)
{
    return process->resource.handle.loop->system->processes;
}

static bool needs_notice(const pier_process *process)
{
    const pier__process_calls *calls = calls_of(process);
    return calls->needs_notice && calls->needs_notice(&process->resource.wide);
}

/* Concludes the first wait, unless the child still runs. Returns whether it did. */
static bool conclude_if_ended(pier_process *process)
{
    pier__resource *resource = &process->resource;
    pier__caller caller = {resource->handle.loop->backend};
    pier__exit *exit = pier__queue_first(&resource->queue)->data;
    pier_status status = calls_of(process)->outcome(&caller, &resource->wide, exit);
    if (status != PIER__AGAIN)
        pier__queue_conclude(&resource->queue, status, caller.os_error);
    return status != PIER__AGAIN;
}

/* It looks also for a wait that was interrupted, since a notice may be later than the exit. */
static void on_news(pier__request *request)
{
    if (request->status != PIER_OK || !conclude_if_ended(pier__resource_of_request(request)))
        pier__resource_retry(request);
}

static void on_notice(pier__wide_endpoint *endpoint)
{
    pier__resource *resource = PIER__OWNER(endpoint, pier__resource, wide);
    pier__inbox_return_task(&resource->handle.loop->inbox, &resource->chore.task);
}

static void attempt(pier__queue *queue, pier__op *first)
{
    (void)first;
    pier_process *process = pier__resource_of_queue(queue);
    pier__resource *resource = &process->resource;
    if (conclude_if_ended(process))
        return;
    if (!needs_notice(process)) {
        pier__resource_await(resource, on_news);
        return;
    }
    pier__task_init(&resource->chore.task, &resource->wide.endpoint, on_news);
    pier__request_begin(&resource->chore.task.request);
    calls_of(process)->set_notice(&resource->wide, on_notice);
}

static void recall(pier__queue *queue)
{
    pier_process *process = pier__resource_of_queue(queue);
    pier__resource *resource = &process->resource;
    if (!needs_notice(process))
        pier__resource_recall(queue);
    else if (calls_of(process)->set_notice(&resource->wide, NULL))
        pier__request_answer(resource->handle.loop, &resource->chore.task.request);
}

static void describe(const pier__op *op, pier_result *result)
{
    const pier__exit *exit = op->data;
    result->process = pier__resource_of_op(op);
    result->exit_code = result->status == PIER_OK ? exit->code : -1;
    result->signal = exit->signal;
}

static void dispose(pier__resource *resource)
{
    resource->handle.loop->system->processes->release(&resource->wide);
}

static const pier__op_type wait_type = {pier__queue_interrupt, describe, pier__op_give_back};
static const pier__resource_type process_type = {sizeof(pier_process), {attempt, recall}, dispose};

pier_status pier__process_new(pier_loop *loop, pier_process **process)
{
    return pier__resource_new(loop, &process_type, process);
}

pier_op pier_process_wait(pier_process *process, pier_cb *cb, void *user)
{
    return pier__resource_start(process, &wait_type, sizeof(pier__exit), cb, user);
}

static pier_status send_signal(pier_process *process, int signal, bool tree)
{
    pier_status status =
        pier__resource_check(process, process && signal >= 1 && signal <= PIER_MAX_SIGNAL &&
                                          (!tree || process->has_tree));
    if (status != PIER_OK)
        return status;
    pier_loop *loop = process->resource.handle.loop;
    pier__caller caller = {loop->backend};
    return pier__call_ended(
        loop, &caller,
        loop->system->processes->kill(&caller, &process->resource.wide, signal, tree));
}

pier_status pier_process_kill(pier_process *process, int signal)
{
    return send_signal(process, signal, false);
}

pier_status pier_process_kill_tree(pier_process *process, int signal)
{
    return send_signal(process, signal, true);
}

int64_t pier_process_id(const pier_process *process)
{
    return process ? process->id : 0;
}

pier_status pier_process_close(pier_process *process, pier_cb *cb, void *user)
{
    return pier__resource_close(process, cb, user);
}
