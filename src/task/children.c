/* Starting the children of a task, and waiting for them. */
#include "task/task.h"

pier_op pier_task_start_child(pier_task *task, pier_task_fn *function, void *argument)
{
    if (!task)
        return PIER_INVALID;
    pier_op child = pier_task_start(task->scope.loop,
                                    PIER_OPTS(pier_task_opts, .stack_size = task->stack->size),
                                    function, argument, NULL, NULL);
    if (child < 0)
        pier__task_note_child(task, (pier__task_event){.status = (pier_status)child}, false);
    return pier_in(&task->scope, child);
}

/* Returns NULL if the caller may wait in `task`, and otherwise the result for the caller. */
static const pier_result *check(pier_task *task)
{
    if (!pier__task_is_current(task))
        return &pier__task_misuse;
    return pier__loop_is_inherited(task->scope.loop)
               ? pier__task_report(task, (pier__task_event){.status = PIER_FORKED})
               : NULL;
}

static void wait_for_all(pier_task *task)
{
    while (!pier__scope_settle(&task->scope))
        pier__task_suspend(task, PIER__TASK_WAITING);
}

static void cancel_all(pier_task *task)
{
    pier__scope_drain(&task->scope);
    wait_for_all(task);
    task->scope.is_draining = false;
}

static const pier_result *end_wait(pier_task *task, pier__task_event event)
{
    task->first_ended = task->first_failure = (pier__task_event){0};
    return pier__task_report(task, event);
}

const pier_result *pier_task_wait_all(pier_task *task)
{
    const pier_result *refusal = check(task);
    if (refusal)
        return refusal;
    wait_for_all(task);
    if (task->first_failure.status == PIER_OK)
        return end_wait(task, (pier__task_event){.status = pier_task_status(task)});
    return end_wait(task, task->first_failure);
}

const pier_result *pier_task_wait_first(pier_task *task)
{
    const pier_result *refusal = check(task);
    if (refusal)
        return refusal;
    while (!pier__task_event_is_set(task->first_ended) && !pier__scope_settle(&task->scope))
        pier__task_suspend(task, PIER__TASK_WAITING);
    cancel_all(task);
    if (pier__task_event_is_set(task->first_ended))
        return end_wait(task, task->first_ended);
    return end_wait(task, (pier__task_event){.status = PIER_INVALID});
}

pier_status pier_task_cancel_children(pier_task *task)
{
    const pier_result *refusal = check(task);
    if (refusal)
        return refusal->status;
    cancel_all(task);
    return end_wait(task, (pier__task_event){0})->status;
}
