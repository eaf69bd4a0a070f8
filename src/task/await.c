/* The three steps of PIER_AWAIT().
 *
 * The awaited operation is not a member of the task's scope. The task cannot end before that
 * operation, and a shield must be able to separate the operation from the task's children. */
#include "base/builtins.h"
#include "base/memory.h"
#include "loop/job.h"
#include "loop/request.h"
#include "task/task.h"

#include <assert.h>

static void prepare(pier_task *task, pier_status refusal)
{
    task->arrived = NULL;
    task->ops_before = pier__op_count(task->scope.loop);
    task->closes_before = task->scope.loop->closing_count;
    task->refusal = refusal;
}

bool pier_await_begin(pier_task *task, size_t id_size)
{
    if (!pier__task_is_current(task))
        return false;
    prepare(task, id_size == sizeof(pier_op) ? pier_task_status(task) : PIER_OK);
    return task->refusal == PIER_OK;
}

static void on_foreign_result(pier__request *request)
{
    pier_task *task = PIER__CONTAINER_OF(request, pier_task, foreign);
    pier_await_callback(task, &(pier_result){PIER_INVALID, .loop = task->scope.loop});
}

static const pier_task *task_of_ready(const pier__link *link)
{
    const pier__op *op = link ? PIER__CONST_CONTAINER_OF(link, pier__op, link) : NULL;
    return op && op->is_awaited && op->cb == pier_await_callback ? op->user : NULL;
}

/* Most of the cost of an await is that the task's stack has left the CPU's caches. So while one
 * task runs, the CPU loads the stack of the next task, and the state of the task after that. */
static void prefetch_next_tasks(const pier_loop *loop)
{
    const pier__list *ready = &loop->ready.classes[PIER__ORDINARY];
    const pier_task *next = task_of_ready(ready->first);
    if (!next)
        return;
    pier__prefetch(&next->stack->fiber);
    for (ptrdiff_t line = -2; line < 3; line++)
        pier__prefetch(next->frame + line * PIER__CACHE_LINE);
    pier__prefetch(&next->scope.op->timeout.entry.at);
    const pier_task *later = task_of_ready(pier__list_next(ready, ready->first));
    if (later) {
        pier__prefetch(&later->scope.op);
        pier__prefetch(&later->scope.reason);
        pier__prefetch(&later->stack);
        pier__prefetch(&later->memory);
    }
}

void pier_await_callback(void *user, const pier_result *result)
{
    pier_task *task = user;
    if (result->loop != task->scope.loop) {
        /* This may be another thread. The task could not continue earlier, because the operation
         * may have borrowed its memory. */
        pier__request_send(task->scope.loop, &task->foreign, on_foreign_result);
    } else if (task->state == PIER__TASK_AWAITING) {
        if (task->memory.type)
            pier__result_memory_release(&task->memory);
        pier__result_memory_take(result->loop, &task->memory);
        task->arrived = result;
        prefetch_next_tasks(result->loop);
        pier__task_resume(task);
    } else {
        /* The application's own start function has called its callback before returning. */
        task->result = *result;
        task->arrived = &task->result;
    }
}

/* Returns the operation that the start function has created, or NULL. An id of another loop may
 * equal the id of an unrelated operation of this loop. */
static pier__op *started_op(pier_task *task, pier_op id)
{
    pier_loop *loop = task->scope.loop;
    pier__op *op = pier__op_look_up(loop, id);
    return op && (op->user == task || pier__op_count(loop) > task->ops_before) ? op : NULL;
}

static void attach(pier_task *task, pier__op *op, pier_time timeout)
{
    pier_loop *loop = task->scope.loop;
    /* The task's own operation decides whether the loop keeps running. */
    pier__op_set_role(loop, op, PIER__OP_BACKGROUND);
    task->awaited = pier__op_id(op);
    op->is_awaited = true;
    /* An idle task should hold no buffer. But the application's own start function may have given
     * the memory to a second operation, or to a later one. */
    if (task->memory.type && op->type->borrows_nothing && op->user == task &&
        pier__op_count(loop) == task->ops_before + 1)
        pier__result_memory_give_up(loop, &task->memory);
    pier__job_replace_argument(op, task, task->argument);
    if (timeout != PIER_FOREVER)
        pier_timeout(loop, task->awaited, timeout);
    pier_scope *inner = pier__scope_of_op(op);
    if (inner)
        pier__scope_await(inner);
    if (task->is_shielded)
        return;
    if (inner && !inner->outer)
        pier__scope_set_outer(inner, &task->scope);
    if (task->scope.reason != PIER_OK) /* the arguments of the start function cancelled the task */
        pier__op_end_now(loop, op, task->scope.reason);
}

/* An await that starts nothing still lets the loop run a turn. Otherwise a task that retries would
 * block the loop, and the shortage that caused the refusal could never end. */
static const pier_result *refuse(pier_task *task, pier_status status)
{
    if (pier__loop_is_inherited(task->scope.loop))
        return pier__task_report(task, (pier__task_event){.status = PIER_FORKED});
    pier__scope_wake(&task->scope);
    pier__task_suspend(task, PIER__TASK_RUNNABLE);
    return pier__task_report(task, (pier__task_event){.status = status});
}

/* The application's own start function may call its callback before the operation whose id it
 * returned has ended. That operation must then not refer to the task any more. */
static void detach(pier_task *task)
{
    pier__op *op = pier__op_look_up(task->scope.loop, task->awaited);
    pier_scope *inner = op ? pier__scope_of_op(op) : NULL;
    if (inner && !pier__op_extension_of(inner->loop, op)->scope)
        inner->outer = NULL;
    if (op)
        op->is_awaited = false;
}

static const pier_result *wait_for_result(pier_task *task, pier_op id, pier_time timeout)
{
    bool is_post = id == 0 && task->scope.loop->closing_count == task->closes_before;
    if (!task->arrived) {
        pier__op *op = started_op(task, id);
        if (op)
            attach(task, op, timeout);
        task->frame = PIER__FRAME_ADDRESS();
        pier__task_suspend(task, PIER__TASK_AWAITING);
        if (task->awaited != task->scope.loop->delivering)
            detach(task);
        task->awaited = 0;
    }
    /* A post cannot be cancelled, but a task that yields with posts must see its cancellation. */
    if (is_post && pier_task_status(task) != PIER_OK)
        return pier__task_report(task, (pier__task_event){.status = pier_task_status(task)});
    const pier_result *result = task->arrived;
    assert(result);
    if (result->status != PIER_OK)
        task->last_failure = (pier__task_event){result->op, result->status, result->os_error};
    return result;
}

const pier_result *pier_await_end(pier_task *task, pier_op op, pier_time timeout)
{
    if (!pier__task_is_current(task))
        return &pier__task_misuse;
    const pier_result *result = op >= 0
                                    ? wait_for_result(task, op, timeout)
                                    : refuse(task, task->refusal ? task->refusal : (pier_status)op);
    /* This await may be an argument of another, which has already begun. */
    prepare(task, PIER_OK);
    return result;
}
