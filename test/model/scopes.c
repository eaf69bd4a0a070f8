/* Opens, nests, moves, cancels, finishes and closes scopes, and puts operations in them. */
#include "scopes.h"

enum { MAX_SCOPES = 8 };

static bool is_usable(const operation *op)
{
    return op->type->is_scope && scope_of(op)->real;
}

operation *pick_scope(void)
{
    uint32_t count = 0;
    for (size_t i = 0; i < model.pending_count; i++)
        count += is_usable(model.pending[i]);
    uint32_t left = count > 0 ? random_int(count) : 0;
    for (size_t i = 0; i < model.pending_count; i++) {
        if (is_usable(model.pending[i]) && left-- == 0)
            return model.pending[i];
    }
    return NULL;
}

/* Prefers a scope that is not cancelled, because little happens in the others. */
static operation *pick_live_scope(void)
{
    operation *scope = pick_scope();
    return scope && may_be_interrupted(scope) && !one_in(4) ? NULL : scope;
}

bool has_room_for_scope(const operation_type *type, size_t most)
{
    size_t count = 0;
    for (size_t i = 0; i < model.pending_count; i++)
        count += model.pending[i]->type == type;
    return count < most;
}

void note_joined(operation *op, operation *scope)
{
    op->scope = scope;
    scope_of(scope)->children.has_had_child = true;
    if (scope->is_cancelled)
        mark_cancelled(op);
}

static bool is_inside(const operation *op, const operation *outer)
{
    while (op && op != outer)
        op = op->scope;
    return op != NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): the model has only a few scopes and tasks at a time */
static bool is_waited_for_by(const operation *op, const operation *outer)
{
    return op && (op == outer || is_waited_for_by(op->scope, outer) ||
                  is_waited_for_by(op->awaiter, outer));
}

/* pier must ignore a stale id, and a scope that would contain itself. A task that became the child
 * of the task that it awaits would wait for ever, so the model does not try that. */
static bool put_in(operation *scope, operation *op)
{
    bool is_ignored = op->state != PENDING || is_inside(scope, op);
    if (!is_ignored && is_waited_for_by(scope, op))
        return false;
    note("#%u goes in #%u%s", op->number, scope->number, is_ignored ? ", to no effect" : "");
    REQUIRE(pier_in(scope_of(scope)->real, op->id) == op->id, "pier_in() returns the id");
    if (is_ignored)
        return false;
    if (op->scope)
        remember_causes();
    note_joined(op, scope);
    return scope->is_cancelled && model.state == LIVE;
}

bool put_in_some_scope(operation *op)
{
    operation *scope = pick_live_scope();
    return scope && put_in(scope, op);
}

static bool is_overdue(const operation *scope, pier_time now)
{
    while (scope && scope->deadline_by > now)
        scope = scope->scope;
    return scope != NULL;
}

void check_scope_status(const operation *scope, pier_status status, pier_time since)
{
    if (status == PIER_OK)
        REQUIRE(!scope->is_cancelled && !is_overdue(scope, since) && model.state != FREEING,
                "a cancel, a deadline and a free reach every scope and task inside");
    else
        REQUIRE(may_have_reason(scope, status), "a scope or a task is cancelled only for a reason");
}

static pier_status checked_status(const operation *scope)
{
    pier_time now = pier_now(model.loop);
    pier_status status = pier_scope_status(scope_of(scope)->real);
    check_scope_status(scope, status, now);
    return status;
}

void check_scope_end(const operation *scope, const pier_result *result)
{
    const scope_model *self = scope_of(scope);
    pier_status status = result->status;
    REQUIRE(!has_members(scope), "a close callback comes after the callback of every member");
    REQUIRE(may_be_ending(scope), "a scope or a task ends only for a reason");
    if (self->state != NOT_A_TASK) {
        REQUIRE(may_end_with(scope, status), "a task ends as its function or a silent child did");
        if (status == self->returned && status == self->last_failure.status)
            REQUIRE(result->os_error == self->last_failure.os_error,
                    "a task passes on the OS error of its failed await");
    } else if (self->is_closed) {
        REQUIRE(status == self->status_at_close ||
                    (status == PIER_TIMED_OUT && self->was_late_at_close),
                "a closed scope ends with the status that it had before the close");
    } else {
        check_scope_status(scope, status, INT64_MIN);
    }
}

void use_ended_scope(operation *scope, const pier_result *result)
{
    (void)result;
    pier_scope *real = scope_of(scope)->real;
    scope_of(scope)->real = NULL;
    if (scope_of(scope)->state != NOT_A_TASK || !one_in(3) || !spend_action())
        return;
    pier_scope_close(real);
    pier_scope_finish(real);
    handle *stream = pick_handle(STREAM);
    REQUIRE(!stream || !pier_scope_own(real, stream->real), "an ended scope takes no handle");
    operation *timer = start_endless_timer();
    if (timer->state != PENDING)
        return;
    note("#%u goes in #%u, which has ended", timer->number, scope->number);
    pier_in(real, timer->id);
    mark_cancelled(timer);
    timer->was_late |= scope->was_late;
}

void catch_up(const operation *completing)
{
    end_silent_children();
    remember_endings();
    if (completing && completing->type->is_scope)
        close_owned_handles(completing);
    find_handles_closed_by_owners();
}

static const operation_type scope_type = {"scope", use_ended_scope, .is_scope = true};

void open_scope(void)
{
    if (!has_room_for_scope(&scope_type, MAX_SCOPES))
        return;
    operation *parent = one_in(3) ? NULL : pick_live_scope();
    operation *op = new_operation(&scope_type, NULL);
    scope_model *self = op->detail = zeroed(sizeof *self);
    op->scope = parent;
    op->is_background = true;
    note("a scope opens in #%u", parent ? parent->number : 0);
    pier_status status = pier_scope_open(model.loop, parent ? scope_of(parent)->real : NULL,
                                         on_result, op, &self->real);
    REQUIRE((status == PIER_OK) == (self->real != NULL), "success brings a scope");
    started(op, status == PIER_OK ? pier_scope_id(self->real) : status, PIER_OK);
}

/* If the parent has already closed the scope, pier has nothing more to do for this call. */
static void begin_ending(operation *scope)
{
    if (!may_be_ending(scope))
        scope->is_background = false;
    scope_of(scope)->is_ending = true;
}

static void close_scope(operation *scope)
{
    scope_model *self = scope_of(scope);
    note("close #%u", scope->number);
    pier_status status = checked_status(scope);
    pier_scope_close(self->real);
    if (self->state == NOT_A_TASK && !self->is_closed) {
        self->is_closed = true;
        self->status_at_close = status;
        self->was_late_at_close = status == PIER_OK && is_late(scope);
        begin_ending(scope);
    }
    mark_cancelled(scope);
}

static void finish_scope(operation *scope)
{
    note("finish #%u", scope->number);
    pier_scope_finish(scope_of(scope)->real);
    if (scope_of(scope)->state == NOT_A_TASK)
        begin_ending(scope);
}

static void cancel_scope(operation *scope)
{
    note("cancel the scope #%u", scope->number);
    mark_cancelled(scope);
    pier_scope_cancel(scope_of(scope)->real);
}

void end_all_scopes(void)
{
    for (size_t i = 0; i < model.pending_count; i++) {
        if (is_usable(model.pending[i]))
            (one_in(2) ? close_scope : finish_scope)(model.pending[i]);
    }
}

static void with_some_scope(void (*use)(operation *scope))
{
    operation *scope = pick_scope();
    if (scope)
        use(scope);
}

static void close_one(void)
{
    with_some_scope(close_scope);
}

static void finish_one(void)
{
    with_some_scope(finish_scope);
}

static void cancel_one(void)
{
    with_some_scope(cancel_scope);
}

static void set_deadline(void)
{
    with_some_scope(set_deadline_of);
}

static void ask_status(void)
{
    operation *scope = pick_scope();
    if (!scope)
        return;
    checked_status(scope);
    REQUIRE(pier_scope_id(scope_of(scope)->real) == scope->id, "a scope keeps its id");
}

static void move_operation(void)
{
    operation *op = one_in(3) ? pick_scope() : pick_operation();
    if (op)
        put_in_some_scope(op);
}

static const action actions[] = {{open_scope, 10},    {close_one, 4},    {finish_one, 4},
                                 {cancel_one, 2},     {set_deadline, 4}, {ask_status, 4},
                                 {move_operation, 10}};
const topic scope_topic = {actions, COUNT_OF(actions)};
