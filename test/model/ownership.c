/* Gives handles to scopes and tasks, takes them back, and checks when their owners close them. */
#include "scopes.h"
#include "streams.h"

/* A listener or a UDP socket must not close at an unknown moment on a real machine, because another
 * program may get its port while the model still sends to it. */
static handle *pick_ownable(void)
{
    static const handle_kind kinds[] = {STREAM, STREAM, OPEN_FILE, LISTENER, UDP_SOCKET};
    return pick_handle(kinds[random_int(model.is_simulated ? COUNT_OF(kinds) : 3)]);
}

/* The model does not see the end of a silent child, so it could not follow that child's handles. */
void own_some_handle(operation *scope)
{
    handle *each = pick_ownable();
    if (!each || scope->is_silent)
        return;
    const scope_model *self = scope_of(scope);
    note("#%u owns h%u", scope->number, each->number);
    void *taken =
        self->task ? pier_task_own(self->task, each->real) : pier_scope_own(self->real, each->real);
    REQUIRE(taken == (each->state == OPEN ? each->real : NULL),
            "a scope takes an open handle, and no other");
    if (taken)
        each->owner = scope;
}

bool owns_a_file(const operation *scope)
{
    for (size_t i = 0; i < model.handle_count; i++) {
        if (model.handles[i]->owner == scope && model.handles[i]->kind == OPEN_FILE)
            return true;
    }
    return false;
}

static bool is_failure(pier_status status)
{
    return status != PIER_OK && status != PIER_END;
}

/* An owner that is about to end with a failure resets its streams. */
static void note_closing(handle *each)
{
    const operation *owner = each->owner;
    const scope_model *self = scope_of(owner);
    bool has_failed, may_have_failed;
    if (self->state != NOT_A_TASK) {
        has_failed = is_failure(self->returned);
        may_have_failed = self->returned == PIER_OK && self->children.has_had_child;
        may_have_failed |= self->children.refusal != PIER_OK;
    } else if (self->is_closed) {
        has_failed = is_failure(self->status_at_close) && self->status_at_close != PIER_CLOSED;
        may_have_failed = self->was_late_at_close;
    } else {
        has_failed = owner->is_cancelled && model.state == LIVE;
        may_have_failed = may_be_cancelled(owner) || is_late(owner);
    }
    note("h%u is being closed by #%u", each->number, owner->number);
    each->state = CLOSING;
    if (each->kind == STREAM)
        note_closed_by_owner((end *)each, has_failed, may_have_failed);
}

void close_owned_handles(const operation *scope)
{
    for (size_t i = 0; i < model.handle_count; i++) {
        handle *each = model.handles[i];
        if (each->owner != scope)
            continue;
        if (each->state == OPEN)
            note_closing(each);
        each->owner = NULL;
        mark_closed(each);
    }
}

/* No callback says that an owner has begun to close a handle, so the model asks by giving the
 * handle to the same owner again. It asks only if that close is allowed. An earlier close therefore
 * shows as a PIER_CLOSED that has no cause. */
void find_handles_closed_by_owners(void)
{
    for (size_t i = 0; i < model.handle_count; i++) {
        handle *each = model.handles[i];
        if (each->owner && each->state == OPEN && may_be_ending(each->owner) &&
            !has_members(each->owner) && !pier_scope_own(scope_of(each->owner)->real, each->real))
            note_closing(each);
        /* The owner's callback may be far off, because the owner can still get new members. */
        if (each->owner && each->state == CLOSING && each->pending == 0)
            each->state = CLOSED;
    }
}

static void own_one(void)
{
    operation *scope = pick_scope();
    if (scope)
        own_some_handle(scope);
}

static void disown_one(void)
{
    handle *each = pick_ownable();
    if (!each)
        return;
    note("h%u is disowned", each->number);
    REQUIRE(pier_disown(each->real) == each->real, "pier_disown() returns the handle");
    if (each->state == OPEN)
        each->owner = NULL;
}

static const action actions[] = {{own_one, 4}, {disown_one, 2}};
const topic ownership_topic = {actions, COUNT_OF(actions)};
