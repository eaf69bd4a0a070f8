/* Starts tasks, whose functions take random steps. */
#include "scopes.h"

enum { MAX_TASKS = 10, MAX_STEPS = 16 };

/* A task that is running counts as a callback, so that no other callback may run inside it. */
void suspend(operation *task, task_state state)
{
    scope_of(task)->state = state;
    model.in_callback = false;
    model.focus = NULL;
}

void resume(operation *task)
{
    REQUIRE(model.in_loop && !model.in_callback, "only the loop runs a task");
    REQUIRE(task->state == PENDING, "a task does not run after its callback");
    catch_up(NULL);
    scope_of(task)->state = RUNNING;
    model.in_callback = true;
}

void check_task_status(const operation *task, pier_status status, pier_time since)
{
    scope_model *self = scope_of(task);
    if (self->is_shielded) {
        REQUIRE(status == PIER_OK ? model.state != FREEING
                                  : status == PIER_CLOSED && model.state != LIVE,
                "only a free gets through a shield");
        return;
    }
    check_scope_status(task, status, since);
    REQUIRE(self->cancelled_with == PIER_OK || self->cancelled_with == status,
            "every later await of a cancelled task fails with the same status");
    self->cancelled_with = status;
}

static pier_status ask_status(operation *task)
{
    pier_time now = pier_now(model.loop);
    pier_status status = pier_task_status(scope_of(task)->task);
    check_task_status(task, status, now);
    return status;
}

static pier_status toggle_shield(operation *task)
{
    scope_model *self = scope_of(task);
    note("#%u %s its shield", task->number, self->is_shielded ? "lowers" : "raises");
    REQUIRE(pier_task_shield(self->task, !self->is_shielded) == self->is_shielded,
            "a shield reports its earlier state");
    self->is_shielded = !self->is_shielded;
    return PIER_OK;
}

static pier_status start_children(operation *task)
{
    for (uint32_t count = 1 + random_int(3); count > 0; count--)
        start_child(task);
    return PIER_OK;
}

static pier_status own_a_handle(operation *task)
{
    own_some_handle(task);
    return PIER_OK;
}

static pier_status act_freely(operation *task)
{
    (void)task;
    act_in_callback();
    return PIER_OK;
}

static pier_status take_step(operation *task)
{
    static pier_status (*const steps[])(operation * task) = {
        await_close,  toggle_shield,  toggle_shield,   start_children, own_a_handle,
        wait_for_all, wait_for_first, cancel_children, act_freely,     ask_status};
    return one_in(2) ? await_operation(task) : steps[random_int(COUNT_OF(steps))](task);
}

/* The function often ignores a failure, so that awaits are tried in a cancelled task. */
static pier_status take_steps(operation *task)
{
    for (uint32_t left = random_int(MAX_STEPS); left > 0 && spend_action(); left--) {
        pier_status status = take_step(task);
        if (status != PIER_OK && one_in(4))
            return status;
    }
    return one_in(5) ? PIER_NOT_FOUND : PIER_OK;
}

static pier_status run_task(pier_task *task, void *argument)
{
    operation *op = argument;
    scope_model *self = scope_of(op);
    note("#%u begins", op->number);
    REQUIRE(op->state != REFUSED && self->state == NOT_BEGUN, "a task's function runs only once");
    resume(op);
    self->task = task;
    self->real = pier_task_scope(task);
    REQUIRE(pier_task_loop(task) == model.loop && pier_scope_id(self->real) == op->id,
            "a task knows its loop and its id");

    self->returned = take_steps(op);

    /* A return completes nothing, so it would not end the step in which the driver waits for it. */
    if (!spend_action())
        start_post();
    note("#%u returns %s", op->number, pier_status_name(self->returned));
    self->task = NULL;
    if (op->is_silent)
        self->real = NULL;
    self->is_ending = true;
    if (self->returned != PIER_OK)
        mark_cancelled(op);
    suspend(op, RETURNED);
    return self->returned;
}

static const operation_type task_type = {"task", use_ended_scope, .is_scope = true};

static operation *new_task(void)
{
    if (!has_room_for_scope(&task_type, MAX_TASKS))
        return NULL;
    operation *op = new_operation(&task_type, NULL);
    op->detail = zeroed(sizeof(scope_model));
    scope_of(op)->state = NOT_BEGUN;
    return op;
}

void start_child(operation *parent)
{
    operation *op = new_task();
    if (!op)
        return;
    scope_model *outer = scope_of(parent);
    op->scope = parent;
    op->is_silent = !one_in(3);
    note("#%u starts a child%s", parent->number, op->is_silent ? " that has no callback" : "");
    pier_op id =
        op->is_silent
            ? pier_task_start_child(outer->task, run_task, op)
            : pier_in(outer->real, pier_task_start(model.loop, NULL, run_task, op, on_result, op));
    if (started(op, id, PIER_OK) || !op->is_silent)
        return;
    outer->children.refusal = (pier_status)id;
    outer->children.is_refusal_first |= outer->children.ended_count == 0;
}

static void start_task(void)
{
    operation *op = new_task();
    if (!op)
        return;
    const pier_task_opts opts = {sizeof opts, .stack_size = one_in(2) ? PIER_DEFAULT_STACK / 2 : 0};
    started(op, pier_task_start(model.loop, &opts, run_task, op, on_result, op), PIER_OK);
}

/* Any code may start a child of a task, but only the task itself may wait. */
static void use_from_outside(void)
{
    operation *op = pick_scope();
    pier_task *task = op && scope_of(op)->state != RUNNING ? scope_of(op)->task : NULL;
    if (!task)
        return;
    const pier_result *result = PIER_AWAIT(task, pier_timer, model.loop, 0);
    REQUIRE(result->status == PIER_INVALID && !result->loop &&
                pier_task_wait_all(task)->status == PIER_INVALID &&
                pier_task_wait_first(task)->status == PIER_INVALID &&
                pier_task_cancel_children(task) == PIER_INVALID && !pier_task_shield(task, true),
            "only a task itself can await, wait and shield");
    start_child(op);
}

/* Scopes also open in this topic, so that tasks await some of them. */
static const action actions[] = {{start_task, 16}, {open_scope, 3}, {use_from_outside, 2}};
const topic task_topic = {actions, COUNT_OF(actions)};
