/* Opening, cancelling and ending scopes, and their members. scope.h describes the steps.
 *
 * A member's callback is replaced by on_member_done(), and the original is kept in the operation's
 * extension. So the code that delivers operations knows nothing of scopes. */
#include "loop/scope.h"

#include "loop/request.h"
#include "loop/timer.h"

/* pier_scope_status() compares the clock with the deadlines of this many scopes, from the inside
 * out. The deadline of a scope further out takes effect when the loop next expires its timers. */
enum { LEVELS_CHECKED = 32 };

static pier__op_extension *member_of(pier__link *link)
{
    return PIER__CONTAINER_OF(link, pier__op_extension, link);
}

static bool is_open_scope(const pier_scope *scope)
{
    return scope && !scope->hooks && scope->state == PIER__SCOPE_OPEN;
}

static pier__list *list_for(const pier__op_extension *member)
{
    pier_scope *scope = member->scope;
    return is_open_scope(pier__scope_of_op(member->op)) ? &scope->open_scopes : &scope->members;
}

void pier__scope_wake(pier_scope *scope)
{
    if (scope->wake.in_flight || scope->state == PIER__SCOPE_ENDED)
        return;
    pier__request_begin(&scope->wake);
    pier__request_complete(scope->loop, &scope->wake);
    pier__loop_wake_if_parked(scope->loop);
}

/* Wakes a scope that may be waiting for its members or for a cancellation. */
static void notify(pier_scope *scope)
{
    if (scope->hooks || scope->state == PIER__SCOPE_FINISHING)
        pier__scope_wake(scope);
}

static void leave(pier__op_extension *member)
{
    pier_scope *scope = member->scope;
    pier__list_remove(list_for(member), &member->link);
    member->scope = NULL;
    if (pier__list_empty(&scope->members))
        notify(scope);
}

static void on_member_done(void *user, const pier_result *result)
{
    pier__op_extension *member = user;
    pier_scope *scope = member->scope;
    if (member->cb)
        member->cb(member->user, result);
    if (pier__loop_is_inherited(scope->loop))
        return;
    if (scope->hooks)
        scope->hooks->on_member_done(scope, result, member->cb != NULL);
    leave(member);
}

static void join(pier_scope *scope, pier__op *op)
{
    pier__op_extension *member = pier__op_extension_of(scope->loop, op);
    if (member->scope) {
        leave(member);
    } else {
        member->op = op;
        member->cb = op->cb;
        member->user = op->user;
        op->cb = on_member_done;
        op->user = member;
    }
    member->scope = scope;
    pier__list_push(list_for(member), &member->link);
    if (pier__list_empty(&scope->members))
        notify(scope);
}

static bool contains(const pier_scope *outer, const pier_scope *scope)
{
    while (outer->has_had_inner && scope && scope != outer)
        scope = scope->outer;
    return scope == outer;
}

pier_op pier_in(pier_scope *scope, pier_op op)
{
    pier__op *found = scope ? pier__op_look_up(scope->loop, op) : NULL;
    pier_scope *inner = found ? pier__scope_of_op(found) : NULL;
    if (!found || (inner && contains(inner, scope)) || pier__loop_is_inherited(scope->loop))
        return op;
    pier_status status = pier_scope_status(scope);
    if (scope->state != PIER__SCOPE_ENDED) {
        join(scope, found);
        if (inner)
            pier__scope_set_outer(inner, scope);
    }
    if (status == PIER_OK && (scope->is_draining || scope->state == PIER__SCOPE_ENDED))
        status = PIER_CANCELLED;
    /* A loop that is being freed has its own rules for each kind of operation. */
    if (status != PIER_OK && status != PIER_CLOSED)
        pier__op_end_now(scope->loop, found, status);
    return op;
}

static void set_finishing(pier_scope *scope)
{
    if (is_open_scope(scope)) {
        pier__op_extension *member = pier__op_extension_of(scope->loop, scope->op);
        if (member->scope) {
            pier__list_remove(&member->scope->open_scopes, &member->link);
            pier__list_push(&member->scope->members, &member->link);
        }
        scope->loop->open_scope_count--;
        pier_background(scope->loop, pier__op_id(scope->op), false);
    }
    scope->state = PIER__SCOPE_FINISHING;
}

static void close_if_awaited(pier_scope *scope)
{
    if (scope->is_awaited && scope->reason != PIER_OK && is_open_scope(scope)) {
        set_finishing(scope);
        pier__scope_wake(scope);
    }
}

void pier__scope_await(pier_scope *scope)
{
    scope->is_awaited = true;
    close_if_awaited(scope);
}

static void interrupt_members(pier_scope *scope, pier_status reason)
{
    const pier__list *lists[] = {&scope->members, &scope->open_scopes};
    for (size_t i = 0; i < 2; i++) {
        for (pier__link *link = lists[i]->first; link; link = pier__list_next(lists[i], link))
            pier__op_interrupt(scope->loop, member_of(link)->op, reason);
    }
}

/* Scopes may be nested to any depth, and this code may run on a task's small stack. So a
 * cancellation spreads through a queue, and not by recursion. Only the outermost call serves the
 * queue, so no scope's lists change while they are being walked. */
static void spread(pier_scope *scope)
{
    pier__list *queue = &scope->loop->scopes_to_cancel;
    bool is_outermost = pier__list_empty(queue);
    pier__list_push(queue, &scope->cancel_link);
    for (; is_outermost && !pier__list_empty(queue); pier__list_pop(queue)) {
        scope = PIER__CONTAINER_OF(queue->first, pier_scope, cancel_link);
        if (scope->hooks && scope->reason != PIER_OK)
            scope->hooks->on_cancelled(scope);
        /* A loop that is being freed has its own rules for each kind of operation. */
        if (scope->reason != PIER_CLOSED)
            interrupt_members(scope, scope->reason != PIER_OK ? scope->reason : PIER_CANCELLED);
        notify(scope);
        close_if_awaited(scope);
    }
}

void pier__scope_interrupt(pier_loop *loop, pier__op *op)
{
    (void)loop;
    pier_scope *scope = op->data;
    scope->reason = op->status;
    if (!scope->hooks)
        scope->outcome = scope->reason;
    spread(scope);
}

void pier__scope_drain(pier_scope *scope)
{
    scope->is_draining = true;
    if (scope->reason == PIER_OK)
        spread(scope);
}

void pier__scope_begin_finish(pier_scope *scope, bool cancels)
{
    if (scope->state == PIER__SCOPE_ENDED || pier__loop_is_inherited(scope->loop))
        return;
    set_finishing(scope);
    pier__scope_wake(scope);
    if (!cancels)
        return;
    pier_status status = pier_scope_status(scope), outcome = scope->outcome;
    pier__op_interrupt(scope->loop, scope->op, status == PIER_OK ? PIER_CANCELLED : status);
    if (status == PIER_OK)
        scope->outcome = outcome;
}

bool pier__scope_settle(pier_scope *scope)
{
    if (pier__list_empty(&scope->members) && (scope->reason != PIER_OK || scope->is_draining)) {
        while (!pier__list_empty(&scope->open_scopes))
            pier_scope_close(pier__scope_of_op(member_of(scope->open_scopes.first)->op));
    }
    return !pier__scope_has_members(scope);
}

static void on_handle_closed(void *user, const pier_result *result)
{
    pier_scope *scope = user;
    if (pier__owned_handles_note_closed(&scope->handles, result))
        pier__scope_wake(scope);
}

/* A program may leave a scope open after its work is done, and free the loop. A reset would then
 * discard data that was written successfully. */
static bool has_failed(const pier_scope *scope)
{
    return scope->outcome != PIER_OK && scope->outcome != PIER_END &&
           (scope->outcome != PIER_CLOSED || scope->hooks);
}

/* The operation is delivered here, and not from the ready queue. Otherwise another callback could
 * add a member between the last check and the close callback. */
static void on_wake(pier__request *request)
{
    pier_scope *scope = PIER__CONTAINER_OF(request, pier_scope, wake);
    if (scope->state == PIER__SCOPE_OPEN) {
        scope->hooks->on_wake(scope);
        return;
    }
    if (!pier__scope_settle(scope) ||
        !pier__owned_handles_close(&scope->handles, has_failed(scope), on_handle_closed, scope))
        return;
    scope->state = PIER__SCOPE_ENDED;
    pier__owned_handles_free(&scope->handles);
    pier__list_remove(&scope->loop->scopes, &scope->link);
    pier__op_deliver_now(scope->loop, scope->op);
}

void pier__scope_fill_result(const pier__op *op, pier_result *result)
{
    const pier_scope *scope = op->data;
    result->status = scope->outcome;
    result->os_error = scope->os_error;
}

pier_status pier__scope_new(pier_loop *loop, const pier__op_type *type,
                            const pier__scope_hooks *hooks, pier_cb *cb, void *user,
                            pier_scope **scope)
{
    pier__op *op;
    pier_status status = pier__loop_check(loop);
    if (status == PIER_OK)
        status = pier__ops_extend(loop);
    if (status == PIER_OK)
        status = pier__op_new(loop, type, cb, user, &op);
    if (status != PIER_OK)
        return status;
    pier_scope *created = op->data;
    *created = (pier_scope){.loop = loop, .op = op, .hooks = hooks, .wake.on_complete = on_wake};
    pier__owned_handles_init(&created->handles);
    pier__list_push(&loop->scopes, &created->link);
    *scope = created;
    return PIER_OK;
}

static void describe(const pier__op *op, pier__subject *subject)
{
    subject->text = ((const pier_scope *)op->data)->name;
}

static const pier__op_type scope_type = {pier__scope_interrupt, pier__scope_fill_result,
                                         .state_size = sizeof(pier_scope), .name = "scope",
                                         .describe = describe};

pier_status pier_scope_open(pier_loop *loop, pier_scope *parent, pier_cb *on_closed, void *user,
                            pier_scope **scope)
{
    if (!scope)
        return PIER_INVALID;
    *scope = NULL;
    pier_status status = parent && parent->loop != loop
                             ? PIER_INVALID
                             : pier__scope_new(loop, &scope_type, NULL, on_closed, user, scope);
    if (status != PIER_OK)
        return status;
    loop->open_scope_count++;
    pier_in(parent, pier_background(loop, pier_scope_id(*scope), true));
    return PIER_OK;
}

void *pier_scope_own(pier_scope *scope, void *handle)
{
    pier__handle *base = handle;
    if (!scope || !base || base->loop != scope->loop || scope->state == PIER__SCOPE_ENDED ||
        !pier__owned_handles_add(&scope->handles, base))
        return NULL;
    if (scope->state == PIER__SCOPE_FINISHING)
        pier__scope_wake(scope);
    return handle;
}

void pier_scope_timeout(pier_scope *scope, pier_time after)
{
    if (scope)
        pier_timeout(scope->loop, pier_scope_id(scope), after);
}

void pier_scope_deadline(pier_scope *scope, pier_time at)
{
    if (scope)
        pier_deadline(scope->loop, pier_scope_id(scope), at);
}

void pier_scope_cancel(pier_scope *scope)
{
    if (scope)
        pier_cancel(scope->loop, pier_scope_id(scope));
}

void pier_scope_close(pier_scope *scope)
{
    if (scope && !scope->hooks)
        pier__scope_begin_finish(scope, true);
    else
        pier_scope_cancel(scope);
}

void pier_scope_finish(pier_scope *scope)
{
    if (scope && !scope->hooks)
        pier__scope_begin_finish(scope, false);
}

pier_status pier_scope_status(const pier_scope *scope)
{
    if (!scope)
        return PIER_INVALID;
    if (scope->reason != PIER_OK)
        return scope->reason;
    pier_time deadline = PIER_FOREVER;
    const pier_scope *each = scope;
    for (int level = 0; each && level < LEVELS_CHECKED; level++, each = each->outer)
        deadline = pier__min_time(deadline, each->op->timeout.entry.at);
    return deadline != PIER_FOREVER && deadline <= pier_now(scope->loop) ? PIER_TIMED_OUT : PIER_OK;
}

pier_op pier_scope_id(const pier_scope *scope)
{
    return scope ? pier__op_id(scope->op) : 0;
}

void pier_scope_set_name(pier_scope *scope, const char *name)
{
    if (scope)
        scope->name = name;
}

void pier__scopes_abort_handles(pier_loop *loop)
{
    for (pier_scope *each = NULL; (each = pier__scope_next(loop, each));) {
        for (pier__handle *handle = NULL;
             (handle = pier__owned_handles_next(&each->handles, handle));)
            pier__handle_abort(handle);
    }
}

/* Only the outermost scopes are closed here. Each closes the scopes inside it in due course. */
bool pier__scopes_close_all(pier_loop *loop)
{
    for (pier_scope *each = NULL; (each = pier__scope_next(loop, each));) {
        if (!pier__op_extension_of(loop, each->op)->scope)
            pier_scope_close(each);
    }
    return !pier__list_empty(&loop->scopes);
}
