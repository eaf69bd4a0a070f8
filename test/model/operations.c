/* Checks the rules that hold for every operation. Its callback runs exactly once, never inside the
 * call that started it, and never after a refusal. It reports no cancel, deadline or close that did
 * not happen. */
#include "scopes.h"

#include <stdlib.h>

void *zeroed(size_t size)
{
    void *memory = calloc(1, size ? size : 1);
    if (!memory)
        abort();
    return memory;
}

operation *new_operation(const operation_type *type, handle *on)
{
    operation *op = zeroed(sizeof *op);
    *op = (operation){type,
                      .number = model.newest ? model.newest->number + 1 : 1,
                      .on = on,
                      .older = model.newest,
                      .deadline = PIER_FOREVER,
                      .deadline_by = PIER_FOREVER};
    model.newest = op;
    return op;
}

uint8_t *attach_buffer(operation *op, size_t size)
{
    op->memory = zeroed(size);
    op->size = size;
    fill_from(random_int(UINT32_MAX), op->memory, size);
    return op->memory;
}

/* Poisons the buffer before freeing it, so that a late use is detected even without a sanitizer. */
static void free_buffer(operation *op)
{
    void *(*volatile poison)(void *, int, size_t) = memset;
    if (op->memory)
        poison(op->memory, 0xDD, op->size);
    free(op->memory);
    op->memory = NULL;
}

static void check_start(const handle *on, pier_status status, pier_status allowed_refusal)
{
    bool is_shut = model.state == FREEING || (on && on->state != OPEN);
    if (status == PIER_OK) {
        REQUIRE(!is_shut, "nothing starts on a closing handle, or a loop that is being freed");
    } else if (status != allowed_refusal) {
        REQUIRE(status == PIER_CLOSED && (is_shut || model.state == FREE_REQUESTED),
                "a refusal has a reason");
        if (!is_shut)
            model.state = FREEING;
    }
}

bool created(const char *what, pier_status status)
{
    note("%s: %s", what, pier_status_name(status));
    check_start(NULL, status, PIER_OK);
    return status == PIER_OK;
}

static void enter(operation *op, pier_op id)
{
    op->state = id < 0 ? REFUSED : PENDING;
    offer_to_awaiter(op, id);
    if (id < 0) {
        free_buffer(op);
        return;
    }
    REQUIRE((id == 0) == op->type->has_no_id, "an id is positive");
    for (size_t i = 0; id > 0 && i < model.pending_count; i++)
        REQUIRE(model.pending[i]->id != id, "no two operations have one id");
    REQUIRE(model.pending_count < MAX_PENDING, "the model has room");
    op->id = id;
    model.pending[model.pending_count++] = op;
    if (op->on)
        op->on->pending++;
    if (op->scope)
        note_joined(op, op->scope);
}

bool started(operation *op, pier_op id, pier_status allowed_refusal)
{
    note("#%u %s on h%u, %lu bytes: %s", op->number, op->type->name, op->on ? op->on->number : 0,
         (unsigned long)op->size, id < 0 ? pier_status_name(id) : "started");
    check_start(op->on, id < 0 ? (pier_status)id : PIER_OK, allowed_refusal);
    enter(op, id);
    /* A write that ends early ends all later writes, so writes rarely get this deadline. */
    if (id > 0 && one_in(op->type->op_queue == OUTPUT ? 100 : 16)) {
        note("deadline of #%u: past", op->number);
        op->was_late = op->began_overdue = true;
        op->deadline_by = pier_now(model.loop);
        pier_deadline(model.loop, id, op->deadline_by);
    }
    if (id > 0 && !op->scope && one_in(op->type->op_queue == OUTPUT ? 16 : 3))
        op->began_cancelled = put_in_some_scope(op);
    return id >= 0;
}

void close_started(operation *op, pier_status status)
{
    handle *closed = op->subject;
    note("#%u %s of h%u: %s", op->number, op->type->name, closed->number, pier_status_name(status));
    REQUIRE(status == (closed->state == OPEN ? PIER_OK : PIER_CLOSED),
            "the first close succeeds, and no other");
    enter(op, status);
    if (status == PIER_OK) {
        closed->state = CLOSING;
        closed->closer = op;
        closed->owner = NULL;
    }
}

static bool may_be_closed(const operation *op)
{
    if (op->type->has_no_id || op->type->op_queue == FILE_QUERY ||
        op->type->op_queue == FILE_CHANGE)
        return false;
    if (model.state != LIVE)
        return true;
    if (op->on && op->on->state == FLUSHING)
        return op->type->op_queue == INPUT || may_be_interrupted(op->on->closer);
    return op->on && op->on->state == CLOSING;
}

static void check_overdue(const operation *op, const pier_result *result)
{
    if (op->type->op_queue != INPUT && !op->type->waits)
        return;
    bool is_empty = result->bytes == 0 && result->count == 0;
    if (op->began_overdue)
        REQUIRE(result->status == PIER_TIMED_OUT && is_empty,
                "a deadline that has passed ends a read, accept or wait, which takes no input");
    if (op->began_cancelled)
        REQUIRE((result->status == PIER_CANCELLED || result->status == PIER_TIMED_OUT) && is_empty,
                "a cancelled scope ends a new read, accept or wait, which takes no input");
}

static void check_status(const operation *op, pier_status status)
{
    if (status == PIER_CANCELLED)
        REQUIRE(may_be_cancelled(op), "only what was cancelled ends as cancelled");
    else if (status == PIER_TIMED_OUT)
        REQUIRE(is_late(op), "nothing times out before its deadline");
    else if (status == PIER_CLOSED)
        REQUIRE(may_be_closed(op), "only a close ends an operation as closed");
    else if (status != PIER_OK)
        REQUIRE(op->type->allows && op->type->allows(op, status), "a failure has a cause");
}

void mark_done(operation *op, pier_status status)
{
    size_t kept = 0;
    for (size_t i = 0; i < model.pending_count; i++) {
        if (model.pending[i] != op)
            model.pending[kept++] = model.pending[i];
    }
    model.pending_count = kept;
    op->was_late = is_late(op);
    op->is_at_risk = may_be_cancelled(op);
    op->deadline = PIER_FOREVER;
    op->state = DONE;
    op->status = status;
    if (op->scope)
        note_child_ended(op);
    op->awaiter = NULL;
    if (!op->is_silent) /* a cancel can still reach a silent child, whose end is not seen */
        op->scope = NULL;
}

void on_result(void *user, const pier_result *result)
{
    operation *op = user;
    if (op->awaiter)
        pass_to_awaiter(op, result);
    else
        check_result(op, result);
}

void check_result(operation *op, const pier_result *result)
{
    note("#%u %s on h%u -> %s, %lu bytes", op->number, op->type->name, op->on ? op->on->number : 0,
         pier_status_name(result->status), (unsigned long)result->bytes);
    REQUIRE(model.in_loop && !model.in_callback, "a callback never runs inline");
    REQUIRE(op->state != REFUSED, "a refusal has no callback");
    REQUIRE(op->state == PENDING, "a callback comes only once");
    REQUIRE(result->op == op->id && result->loop == model.loop, "a result names its operation");
    REQUIRE(result->status != PIER_OK || result->os_error == 0, "success has no OS error");
    catch_up(op);
    if (op->type->is_scope)
        check_scope_end(op, result);
    else
        check_status(op, result->status);
    check_overdue(op, result);
    mark_done(op, result->status);

    model.in_callback = true;
    model.focus = op->on;
    op->type->check(op, result);
    free_buffer(op);
    act_in_callback();
    if (op->on)
        op->on->pending--;
    model.focus = NULL;
    model.in_callback = false;
}

operation *first_pending(const handle *on, op_queue which)
{
    for (size_t i = 0; i < model.pending_count; i++) {
        if (model.pending[i]->on == on && model.pending[i]->type->op_queue == which)
            return model.pending[i];
    }
    return NULL;
}

bool is_overtaking(const operation *op, op_queue which)
{
    const operation *first = first_pending(op->on, which);
    return first && first->number < op->number;
}

bool is_foreground_pending(void)
{
    for (size_t i = 0; i < model.pending_count; i++) {
        if (!model.pending[i]->is_background)
            return true;
    }
    return false;
}

bool is_self_completing_pending(void)
{
    for (size_t i = 0; i < model.pending_count; i++) {
        const operation *op = model.pending[i];
        if (op->type->is_scope ? must_advance(op)
                               : op->type->self_completing || will_be_interrupted(op))
            return true;
    }
    return false;
}

void check_counters(void)
{
    size_t with_id = 0;
    for (size_t i = 0; i < model.pending_count; i++)
        with_id += model.pending[i]->id > 0;
    pier_loop_stats now = {.size = sizeof now};
    pier_loop_get_stats(model.loop, &now);
    REQUIRE(now.operations >= with_id && now.operations <= with_id + model.silent_count,
            "the loop counts the operations whose callbacks are owed");
    model.silent_count = (size_t)now.operations - with_id;
    REQUIRE(pier_loop_busy(model.loop) || !is_foreground_pending(),
            "a foreground operation keeps the loop busy");
}

void cancel(operation *op)
{
    note("cancel #%u", op->number);
    mark_cancelled(op);
    pier_cancel(model.loop, op->id);
}

/* Usually picks a pending operation, and prefers one on the callback's handle. Otherwise it picks a
 * recent one, whose id may be stale. Mishandling a stale id shows as harm to the operation that
 * reuses its slot. */
operation *pick_operation(void)
{
    operation *op = model.newest;
    if (model.pending_count > 0 && !one_in(3)) {
        op = model.pending[random_int((uint32_t)model.pending_count)];
        for (int tries = 0; tries < 3 && model.focus && op->on != model.focus; tries++)
            op = model.pending[random_int((uint32_t)model.pending_count)];
    } else if (one_in(2)) {
        for (uint32_t back = random_int(16); op && op->older && back > 0; back--)
            op = op->older;
    }
    /* A write that ends early ends all later writes, so most writes are skipped. */
    bool is_skipped = op && op->type->op_queue == OUTPUT && !one_in(3);
    is_skipped |= op && op->is_silent && op->state == DONE; /* its id may not be stale yet */
    return op && op->id > 0 && !is_skipped ? op : NULL;
}

static void cancel_one(void)
{
    operation *op = pick_operation();
    if (op)
        cancel(op);
}

static void cancel_nothing(void)
{
    operation *op = pick_operation();
    if (op)
        pier_cancel(model.loop, one_in(2) ? -op->id : (int32_t)op->id);
}

void set_deadline_of(operation *op)
{
    pier_time after = one_in(4) ? FAR_FUTURE : random_delay();
    if (one_in(5))
        after = -1 - after % FAR_FUTURE;
    bool clears = one_in(6);
    note("deadline of #%u: %ld us", op->number, clears ? -1 : (long)(after % FAR_FUTURE / 1000));
    pier_time at = clears ? PIER_FOREVER : pier_now(model.loop) + after;
    pier_scope *scope = op->type->is_scope && one_in(2) ? scope_of(op)->real : NULL;
    pier_op id = op->id;
    if (scope && scope_of(op)->task && one_in(2))
        pier_task_timeout(scope_of(op)->task, clears ? PIER_FOREVER : after);
    else if (scope && one_in(2))
        pier_scope_deadline(scope, at);
    else if (scope)
        pier_scope_timeout(scope, clears ? PIER_FOREVER : after);
    else
        id = one_in(2) ? pier_deadline(model.loop, op->id, at)
                       : pier_timeout(model.loop, op->id, clears ? PIER_FOREVER : after);
    REQUIRE(id == op->id, "setting a deadline returns the id");
    if (op->state != PENDING)
        return;
    remember_causes();
    op->deadline = at;
    op->deadline_by = clears ? PIER_FOREVER : pier_now(model.loop) + after;
}

static void set_deadline(void)
{
    operation *op = pick_operation();
    if (op)
        set_deadline_of(op);
}

static void set_background(void)
{
    operation *op = pick_operation();
    if (!op)
        return;
    op->is_background = !one_in(3);
    note("#%u is in the %s", op->number, op->is_background ? "background" : "foreground");
    pier_background(model.loop, op->id, op->is_background);
}

void free_records(void)
{
    for (operation *older; model.newest; model.newest = older) {
        older = model.newest->older;
        free(model.newest->detail);
        free(model.newest);
    }
    while (model.handle_count > 0)
        free(model.handles[--model.handle_count]);
}

static const action actions[] = {
    {cancel_one, 24}, {cancel_nothing, 2}, {set_deadline, 20}, {set_background, 6}};
const topic operation_topic = {actions, COUNT_OF(actions)};
