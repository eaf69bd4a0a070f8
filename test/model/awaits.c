/* Lets a task await the operations of the other topics. The awaited start function performs a
 * random action, and the task awaits the first operation that the action starts. The task then runs
 * that operation's own checks. */
#include "scopes.h"

enum { MAX_TRIES = 6 };

static struct {
    operation *task; /* the task whose start function is looking for an operation, or NULL */
    bool wants_close;
} search;

void offer_to_awaiter(operation *op, pier_op id)
{
    if (!search.task || op->is_silent || op->type->has_no_id != search.wants_close)
        return;
    scope_model *self = scope_of(search.task);
    self->started_id = id;
    if (id >= 0) {
        note("#%u awaits #%u", search.task->number, op->number);
        self->awaited = op;
        op->awaiter = search.task;
        op->is_shielded = self->is_shielded;
        op->is_background = id > 0; /* the task decides whether the loop keeps running */
    }
    search.task = NULL;
}

void pass_to_awaiter(operation *op, const pier_result *result)
{
    scope_model *self = scope_of(op->awaiter);
    pier_cb *resume_task = self->resume;
    REQUIRE(resume_task, "a callback comes only once");
    self->resume = NULL;
    resume_task(self->resume_user, result);
}

static void begin_search(operation *task, bool wants_close, pier_cb *cb, void *user)
{
    scope_model *self = scope_of(task);
    self->resume = cb;
    self->resume_user = user;
    self->state = RUNNING;
    model.in_callback = true;
    search.task = task;
    search.wants_close = wants_close;
}

static pier_op start_operation(operation *task, pier_time timeout, pier_time since, pier_cb *cb,
                               void *user)
{
    scope_model *self = scope_of(task);
    check_task_status(task, PIER_OK, since);
    begin_search(task, false, cb, user);
    for (int tries = 0; search.task && tries < MAX_TRIES; tries++)
        act_to_await();
    if (search.task)
        start_timer();
    if (self->awaited && timeout != PIER_FOREVER)
        self->awaited->deadline = pier_now(model.loop) + timeout;
    suspend(task, AWAITING);
    return self->started_id;
}

/* A post stands in for the close if there is no handle. It has no id either. */
static pier_status start_close(operation *task, pier_cb *cb, void *user)
{
    static const handle_kind kinds[] = {STREAM, LISTENER, UDP_SOCKET, OPEN_FILE};
    handle *each = one_in(2) ? pick_handle(kinds[random_int(COUNT_OF(kinds))]) : NULL;
    begin_search(task, true, cb, user);
    if (each)
        close_handle(each);
    else
        start_post();
    suspend(task, AWAITING);
    return (pier_status)scope_of(task)->started_id;
}

static void check_refusal(operation *task, const pier_result *result)
{
    scope_model *self = scope_of(task);
    note("the await of #%u is refused: %s", task->number, pier_status_name(result->status));
    REQUIRE(result->op == 0 && result->loop == model.loop && result->status != PIER_OK,
            "an await that starts nothing has only a status and a loop");
    if (self->resume)
        REQUIRE(result->status == self->started_id, "an await passes on a refusal");
    else
        check_task_status(task, result->status, INT64_MIN);
}

static pier_status end_await(operation *task, const pier_result *result)
{
    scope_model *self = scope_of(task);
    operation *awaited = self->awaited;
    pier_status status = result->status;
    if (status != PIER_OK)
        self->last_failure = *result;
    self->awaited = NULL;
    if (awaited) {
        REQUIRE(!self->resume, "an await lasts until its operation has completed");
        self->state = RUNNING;
        /* A post cannot fail, so its await has the status of the task. */
        bool is_post = awaited->type->has_no_id && !awaited->subject;
        if (is_post)
            check_task_status(task, status, INT64_MIN);
        check_result(awaited, is_post ? &(pier_result){.loop = result->loop} : result);
        model.in_callback = true;
    } else {
        resume(task);
        check_refusal(task, result);
    }
    self->resume = NULL;
    return status;
}

pier_status await_operation(operation *task)
{
    pier_time timeout = one_in(3) ? random_delay() : PIER_FOREVER;
    pier_time since = pier_now(model.loop);
    suspend(task, AWAITING);
    return end_await(task, PIER_AWAIT_WITHIN(scope_of(task)->task, timeout, start_operation, task,
                                             timeout, since));
}

pier_status await_close(operation *task)
{
    scope_model *self = scope_of(task);
    suspend(task, AWAITING);
    const pier_result *result = PIER_AWAIT(self->task, start_close, task);
    REQUIRE(self->awaited || self->resume, "a close starts even in a cancelled task");
    return end_await(task, result);
}
