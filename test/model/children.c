/* The waits of a task for its children, and the statuses that children pass on to their parent. */
#include "scopes.h"

static bool is_certain_failure(const operation *child)
{
    return child->is_silent && scope_of(child)->returned != PIER_OK;
}

/* Only silent children matter after the first child that has a callback. */
void note_child_ended(const operation *child)
{
    scope_model *parent = scope_of(child->scope);
    size_t count = parent->children.ended_count;
    if (parent->state == NOT_A_TASK)
        return;
    for (size_t i = 0; i < count && !child->is_silent; i++) {
        if (!parent->children.ended[i]->is_silent)
            return;
    }
    REQUIRE(count < COUNT_OF(parent->children.ended), "the model has room");
    parent->children.ended[parent->children.ended_count++] = child;
}

void end_silent_children(void)
{
    for (size_t i = 0; i < model.pending_count; i++) {
        operation *op = model.pending[i];
        if (op->is_silent && scope_of(op)->state == RETURNED && !has_members(op)) {
            note("#%u has ended, or is about to", op->number);
            model.silent_count++;
            mark_done(op, scope_of(op)->returned);
            i = (size_t)-1; /* its parent may be next */
        }
    }
}

static bool has_unreported_failure(const scope_model *self)
{
    for (size_t i = 0; i < self->children.ended_count; i++) {
        if (is_certain_failure(self->children.ended[i]))
            return true;
    }
    return self->children.refusal != PIER_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): it follows a short chain of children */
bool may_end_with(const operation *task, pier_status status)
{
    const scope_model *self = scope_of(task);
    if (self->returned != PIER_OK)
        return status == self->returned ||
               (self->returned == PIER_CANCELLED && may_have_reason(task, status));
    if (status == PIER_OK)
        return !has_unreported_failure(self);
    for (size_t i = 0; i < self->children.ended_count; i++) {
        const operation *child = self->children.ended[i];
        if (child->is_silent && may_end_with(child, status))
            return true;
    }
    return status == self->children.refusal ||
           (self->children.has_had_child && may_have_reason(task, status));
}

/* Returns the child that a wait's result names, after checking the status. */
static const operation *reported_child(const scope_model *self, const pier_result *result)
{
    const operation *child = NULL;
    for (size_t i = 0; i < self->children.ended_count; i++) {
        if (self->children.ended[i]->id == result->op)
            child = self->children.ended[i];
    }
    REQUIRE(child, "a wait names the first child that has ended, or failed, since the last wait");
    REQUIRE(child->is_silent ? may_end_with(child, result->status)
                             : child->status == result->status,
            "a wait has the status of the child that it names");
    return child;
}

static void begin_wait(operation *task, task_state state, const char *what)
{
    note("#%u %s", task->number, what);
    suspend(task, state);
}

static void check_no_child_is_left(operation *task)
{
    /* The silent children may have been cancelled by the wait that has just ended. */
    end_silent_children();
    remember_causes();
    resume(task);
    REQUIRE(!has_members(task), "a wait lasts until no child is left");
}

static pier_status end_wait(operation *task, const pier_result *result)
{
    scope_model *self = scope_of(task);
    note("the wait of #%u ends: %s", task->number, pier_status_name(result->status));
    memset(&self->children, 0, sizeof self->children);
    if (result->status != PIER_OK)
        self->last_failure = *result;
    return result->status;
}

pier_status wait_for_all(operation *task)
{
    scope_model *self = scope_of(task);
    begin_wait(task, WAITING_FOR_ALL, "waits for all");
    const pier_result *result = pier_task_wait_all(self->task);
    check_no_child_is_left(task);
    if (result->op != 0) {
        REQUIRE(reported_child(self, result)->is_silent && result->status != PIER_OK,
                "a wait for all reports only a failure that no callback has seen");
    } else if (self->children.refusal == PIER_OK || result->status != self->children.refusal) {
        REQUIRE(!has_unreported_failure(self), "a wait for all reports a silent child's failure");
        check_task_status(task, result->status, INT64_MIN);
    }
    return end_wait(task, result);
}

pier_status wait_for_first(operation *task)
{
    scope_model *self = scope_of(task);
    begin_wait(task, WAITING_FOR_FIRST, "waits for the first");
    const pier_result *result = pier_task_wait_first(self->task);
    check_no_child_is_left(task);
    pier_status refusal = self->children.refusal;
    if (self->children.ended_count == 0 || self->children.is_refusal_first ||
        (refusal != PIER_OK && result->op == 0)) {
        REQUIRE(result->op == 0 && result->status == (refusal != PIER_OK ? refusal : PIER_INVALID),
                "a wait for the first fails if there is no child, or if the first was refused");
        return end_wait(task, result);
    }
    /* A silent child ends later than the model records, so only a callback fixes the order. */
    const operation *first = reported_child(self, result);
    for (const operation *const *earlier = self->children.ended; *earlier != first; earlier++)
        REQUIRE((*earlier)->is_silent, "a wait for the first names the first");
    return end_wait(task, result);
}

pier_status cancel_children(operation *task)
{
    begin_wait(task, CANCELLING_CHILDREN, "cancels its children");
    for (size_t i = 0; i < model.pending_count; i++) {
        if (model.pending[i]->scope == task)
            mark_cancelled(model.pending[i]);
    }
    pier_status status = pier_task_cancel_children(scope_of(task)->task);
    check_no_child_is_left(task);
    REQUIRE(status == PIER_OK, "cancelling the children discards their failures");
    return end_wait(task, &(pier_result){status});
}
