/* Starting, resuming, cancelling and ending a task. */
#include "task/task.h"

#include "base/opts.h"

const pier_result pier__task_misuse = {PIER_INVALID};

const pier_result *pier__task_report(pier_task *task, pier__task_event event)
{
    if (event.status != PIER_OK)
        task->last_failure = event;
    task->result = (pier_result){event.status, event.os_error, event.op, task->scope.loop};
    return &task->result;
}

/* After its function has returned PIER_OK, a task fails with the first failure of a child. */
static void adopt_failure(pier_task *task, pier__task_event failure)
{
    if (task->state == PIER__TASK_RETURNED && task->scope.outcome == PIER_OK) {
        task->scope.outcome = failure.status;
        task->scope.os_error = failure.os_error;
    }
}

/* A child that wrongly outlives the function may still write to the function's local variables. The
 * gap keeps those variables clear of the registers that the last switch saves. */
static void run_function(pier__fiber *fiber)
{
    volatile char gap[256];
    gap[0] = 0;
    (void)gap;
    pier_task *task = PIER__CONTAINER_OF(fiber, pier__task_stack, fiber)->task;
    task->scope.outcome = task->function(task, task->argument);
    task->state = PIER__TASK_RETURNED;
}

static void begin_finish(pier_task *task)
{
    pier_scope *scope = &task->scope;
    pier_status returned = scope->outcome;
    scope->outcome = returned == PIER_CANCELLED && scope->reason ? scope->reason : returned;
    if (returned != PIER_OK && returned == scope->loop->os_error_status)
        scope->os_error = scope->loop->os_error;
    else if (returned == task->last_failure.status)
        scope->os_error = task->last_failure.os_error;
    adopt_failure(task, task->first_failure);
    if (scope->reason != PIER_OK && !pier__list_empty(&scope->members))
        adopt_failure(task, (pier__task_event){.status = scope->reason});
    pier__scope_begin_finish(scope, returned != PIER_OK);
}

void pier__task_resume(pier_task *task)
{
    task->state = PIER__TASK_RUNNING;
    task->scope.loop->os_error_status = PIER_OK;
    if (task->scope.loop->timing)
        task->scope.loop->timing->resume(task);
    else
        pier__fiber_resume(&task->stack->fiber, &task->scope.loop->fiber_thread);
    if (task->state == PIER__TASK_RETURNED)
        begin_finish(task);
}

static void on_wake(pier_scope *scope)
{
    pier_task *task = pier__task_of(scope);
    if (task->state != PIER__TASK_RUNNABLE && task->state != PIER__TASK_WAITING)
        return;
    scope->loop->completed++; /* so that pier_loop_step() returns after the task's code has run */
    pier__task_resume(task);
}

static void on_cancelled(pier_scope *scope)
{
    pier_task *task = pier__task_of(scope);
    pier__op *awaited = pier__op_find(scope->loop, task->awaited);
    /* A loop that is being freed has its own rules for each kind of operation. */
    if (awaited && !task->is_shielded && scope->reason != PIER_CLOSED)
        pier__op_interrupt(scope->loop, awaited, scope->reason);
    if (pier__scope_has_members(scope))
        adopt_failure(task, (pier__task_event){.status = scope->reason});
}

void pier__task_note_child(pier_task *task, pier__task_event event, bool is_seen)
{
    if (!pier__task_event_is_set(task->first_ended)) {
        task->first_ended = event;
        pier__scope_wake(&task->scope);
    }
    if (!is_seen && task->first_failure.status == PIER_OK) {
        task->first_failure = event;
        adopt_failure(task, event);
    }
}

static void on_member_done(pier_scope *scope, const pier_result *result, bool has_callback)
{
    pier__task_event event = {result->op, result->status, result->os_error};
    pier__task_note_child(pier__task_of(scope), event, has_callback);
}

/* The stack is kept until the children have ended. If a child wrongly uses a local variable of the
 * returned function, it then cannot damage another task. */
static void release(pier__op *op)
{
    pier_task *task = op->data;
    pier__result_memory_release(&task->memory);
    pier__task_stack_put(task->scope.loop, task->stack);
}

static void describe(const pier__op *op, pier__subject *subject)
{
    const pier_task *task = op->data;
    subject->text = task->scope.name;
    subject->function = (pier_function *)task->function;
    subject->argument = task->argument;
}

static const pier__scope_hooks hooks = {on_cancelled, on_member_done, on_wake};
static const pier__op_type task_type = {
    pier__scope_interrupt, pier__scope_fill_result, release,
    sizeof(pier_task),     .name = "task",          .describe = describe};

static pier_status read_opts(pier_task_opts *opts, const pier_task_opts *given)
{
    pier_status status = pier__opts_read(opts, sizeof *opts, given);
    if (status != PIER_OK)
        return status;
    if (!opts->stack_size)
        opts->stack_size = PIER_DEFAULT_STACK;
    return opts->stack_size <= PIER_MAX_STACK ? PIER_OK : PIER_LIMIT;
}

pier_op pier_task_start(pier_loop *loop, const pier_task_opts *opts, pier_task_fn *function,
                        void *argument, pier_cb *cb, void *user)
{
    pier_task_opts chosen;
    pier__task_stack *stack;
    pier_status status = function ? pier__loop_check(loop) : PIER_INVALID;
    if (status == PIER_OK)
        status = read_opts(&chosen, opts);
    if (status == PIER_OK)
        status = pier__task_stack_take(loop, chosen.stack_size, run_function, &stack);
    if (status != PIER_OK)
        return status;
    pier_scope *scope;
    status = pier__scope_new(loop, &task_type, &hooks, cb, user, &scope);
    if (status != PIER_OK) {
        pier__task_stack_put(loop, stack);
        return status;
    }
    scope->name = chosen.name;
    stack->task = pier__task_of(scope);
    *stack->task = (pier_task){*scope, stack, .state = PIER__TASK_RUNNABLE, .argument = argument,
                               .function = function};
    pier__scope_wake(scope);
    return pier_scope_id(scope);
}

pier_loop *pier_task_loop(const pier_task *task)
{
    return task ? task->scope.loop : NULL;
}

pier_scope *pier_task_scope(pier_task *task)
{
    return task ? &task->scope : NULL;
}

void pier_task_timeout(pier_task *task, pier_time after)
{
    pier_scope_timeout(pier_task_scope(task), after);
}

/* The first failure is kept, because a deadline that has passed can be moved, or overtaken by a
 * cancel, until the loop expires it. */
pier_status pier_task_status(pier_task *task)
{
    if (!task)
        return PIER_INVALID;
    if (task->is_shielded || pier__loop_is_inherited(task->scope.loop))
        return pier__loop_check(task->scope.loop);
    if (task->cancelled_with == PIER_OK)
        task->cancelled_with = pier_scope_status(&task->scope);
    return task->cancelled_with;
}

void *pier_task_own(pier_task *task, void *handle)
{
    return pier_scope_own(pier_task_scope(task), handle);
}

bool pier_task_shield(pier_task *task, bool shielded)
{
    if (!pier__task_is_current(task))
        return false;
    bool was_shielded = task->is_shielded;
    task->is_shielded = shielded;
    return was_shielded;
}
