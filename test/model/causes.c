/* Works out which cancels and deadlines may have reached an operation, and which must reach it.
 * They come from the operation's scope and from the task that awaits it, and from nowhere else. */
#include "scopes.h"

/* NOLINTBEGIN(misc-no-recursion): the model has only a few scopes and tasks at a time */

/* Returns the awaiting task, if its cancellation applies to the operation. */
static const operation *canceller_of(const operation *op)
{
    return op->is_shielded || op->type->has_no_id ? NULL : op->awaiter;
}

bool has_members(const operation *scope)
{
    for (size_t i = 0; i < model.pending_count; i++) {
        if (model.pending[i]->scope == scope)
            return true;
    }
    return false;
}

bool is_draining(const operation *scope)
{
    const scope_model *self = scope ? scope_of(scope) : NULL;
    return self && (self->state == CANCELLING_CHILDREN ||
                    (self->state == WAITING_FOR_FIRST &&
                     (self->children.ended_count > 0 || self->children.refusal != PIER_OK)));
}

bool may_be_cancelled(const operation *op)
{
    return op && (op->is_cancelled || op->is_at_risk || is_draining(op->scope) ||
                  may_be_cancelled(op->scope) || may_be_cancelled(canceller_of(op)));
}

bool is_late(const operation *op)
{
    return op && (op->was_late ||
                  (op->deadline != PIER_FOREVER && pier_now(model.loop) >= op->deadline) ||
                  is_late(op->scope) || is_late(canceller_of(op)));
}

bool may_be_interrupted(const operation *op)
{
    return may_be_cancelled(op) || is_late(op) || model.state != LIVE;
}

bool will_be_interrupted(const operation *op)
{
    return op && (op->is_cancelled || op->deadline < FAR_FUTURE || is_draining(op->scope) ||
                  will_be_interrupted(op->scope) || will_be_interrupted(canceller_of(op)));
}

bool may_have_reason(const operation *op, pier_status status)
{
    if (status == PIER_CANCELLED)
        return may_be_cancelled(op);
    return status == PIER_TIMED_OUT ? is_late(op) : status == PIER_CLOSED && model.state != LIVE;
}

void mark_cancelled(operation *op)
{
    if (op->state != PENDING || op->is_cancelled)
        return;
    op->is_cancelled = true;
    for (size_t i = 0; op->type->is_scope && i < model.pending_count; i++) {
        if (model.pending[i]->scope == op || canceller_of(model.pending[i]) == op)
            mark_cancelled(model.pending[i]);
    }
}

static bool is_awaited(const operation *scope)
{
    return scope->awaiter || scope == model.goal;
}

static bool is_waiting(const operation *scope)
{
    task_state state = scope_of(scope)->state;
    return state == WAITING_FOR_ALL || state == WAITING_FOR_FIRST || state == CANCELLING_CHILDREN;
}

static bool is_open_scope(const operation *op)
{
    return op->type->is_scope && scope_of(op)->state == NOT_A_TASK && !scope_of(op)->is_ending;
}

/* Looks at the members of `parent`, or at every operation of the loop if `parent` is NULL. */
static bool are_only_open_scopes_left(const operation *parent)
{
    for (size_t i = 0; i < model.pending_count; i++) {
        if ((!parent || model.pending[i]->scope == parent) && !is_open_scope(model.pending[i]))
            return false;
    }
    return true;
}

/* A scope that a run or a task awaits is closed by its own cancellation. A cancelled parent closes
 * the scopes inside it if it is ending or is waiting for them, and a loop does so when it is freed.
 * Both first wait for their other operations. */
bool may_be_ending(const operation *scope)
{
    const scope_model *self = scope_of(scope);
    const operation *parent = scope->scope;
    if (!is_open_scope(scope))
        return self->is_ending;
    if (self->may_be_ending || (is_awaited(scope) && may_be_interrupted(scope)) ||
        (model.state != LIVE && are_only_open_scopes_left(NULL)))
        return true;
    return parent && are_only_open_scopes_left(parent) &&
           (is_draining(parent) ||
            (may_be_interrupted(parent) && (is_waiting(parent) || may_be_ending(parent))));
}

void remember_endings(void)
{
    for (size_t i = 0; i < model.pending_count; i++) {
        if (model.pending[i]->type->is_scope)
            scope_of(model.pending[i])->may_be_ending = may_be_ending(model.pending[i]);
    }
}

static bool will_be_closed(const operation *scope)
{
    const operation *parent = scope->scope;
    if (is_open_scope(scope) && is_awaited(scope) && will_be_interrupted(scope))
        return true;
    if (!parent || !is_open_scope(scope))
        return false;
    for (size_t i = 0; i < model.pending_count; i++) {
        /* The parent may already have closed a sibling, and then waits for that sibling first. */
        const operation *other = model.pending[i];
        if (other->scope == parent && other != scope &&
            (!is_open_scope(other) || has_members(other) || owns_a_file(other)))
            return false;
    }
    return is_draining(parent) ||
           (will_be_interrupted(parent) &&
            (is_waiting(parent) || scope_of(parent)->is_ending || will_be_closed(parent)));
}

/* NOLINTEND(misc-no-recursion) */

/* The close of a file waits for the sends from that file, and so depends on a peer. */
bool must_advance(const operation *scope)
{
    const scope_model *self = scope_of(scope);
    if (self->state == NOT_BEGUN || (self->state == AWAITING && !self->awaited))
        return true;
    if (has_members(scope))
        return false;
    return is_waiting(scope) || ((self->is_ending || will_be_closed(scope)) && !owns_a_file(scope));
}

void remember_causes(void)
{
    for (size_t i = 0; i < model.pending_count; i++) {
        operation *op = model.pending[i];
        op->was_late = is_late(op);
        op->is_at_risk = may_be_cancelled(op);
    }
    /* pier may not have ended these silent children yet. */
    for (operation *op = model.newest; model.silent_count > 0 && op; op = op->older) {
        if (op->is_silent && op->state == DONE) {
            op->was_late = is_late(op);
            op->is_at_risk = may_be_cancelled(op);
        }
    }
}
