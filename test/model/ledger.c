/* The rules that hold for every operation: exactly once, never inline, no callback after a refusal,
 * and no cancel, deadline or close reported that did not happen. */
#include "model.h"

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
    *op = (operation){type, .number = world.newest ? world.newest->number + 1 : 1, .on = on,
                      .older = world.newest, .deadline = PIER_FOREVER};
    world.newest = op;
    return op;
}

uint8_t *lend(operation *op, size_t size)
{
    op->memory = zeroed(size);
    op->size = size;
    fill_from(roll(UINT32_MAX), op->memory, size);
    return op->memory;
}

/* Spoilt, so that a late use shows with no sanitizer too. */
static void take_back(operation *op)
{
    void *(*volatile spoil)(void *, int, size_t) = memset;
    if (op->memory)
        spoil(op->memory, 0xDD, op->size);
    free(op->memory);
    op->memory = NULL;
}

static void check_start(const handle *on, pier_status status, pier_status excuse)
{
    bool is_shut = world.state == FREEING || (on && on->state != OPEN);
    if (status == PIER_OK) {
        REQUIRE(!is_shut, "nothing starts on a closing handle, or a loop that is being freed");
    } else if (status != excuse) {
        REQUIRE(status == PIER_CLOSED && (is_shut || world.state == DOOMED),
                "a refusal has a reason");
        if (!is_shut)
            world.state = FREEING;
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
    if (id < 0) {
        take_back(op);
        return;
    }
    REQUIRE((id == 0) == op->type->has_no_id, "an id is positive");
    for (size_t i = 0; id > 0 && i < world.pending_count; i++)
        REQUIRE(world.pending[i]->id != id, "no two operations have one id");
    REQUIRE(world.pending_count < MAX_PENDING, "the model has room");
    op->id = id;
    world.pending[world.pending_count++] = op;
    if (op->on)
        op->on->pending++;
}

bool started(operation *op, pier_op id, pier_status excuse)
{
    note("#%u %s on h%u, %lu bytes: %s", op->number, op->type->name, op->on ? op->on->number : 0,
         (unsigned long)op->size, id < 0 ? pier_status_name(id) : "started");
    check_start(op->on, id < 0 ? (pier_status)id : PIER_OK, excuse);
    enter(op, id);
    /* An early end of one write ends them all, so most are spared. */
    if (id > 0 && one_in(op->type->lane == OUTPUT ? 100 : 16)) {
        note("deadline of #%u: past", op->number);
        op->was_late = op->began_overdue = true;
        pier_deadline(world.loop, id, pier_now(world.loop));
    }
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
    }
}

static bool is_late(const operation *op)
{
    return op->was_late || (op->deadline != PIER_FOREVER && pier_now(world.loop) >= op->deadline);
}

bool may_be_interrupted(const operation *op)
{
    return op->is_cancelled || is_late(op) || world.state != LIVE;
}

static bool may_be_closed(const operation *op)
{
    if (op->type->has_no_id || op->type->lane == FILE_QUERY || op->type->lane == FILE_CHANGE)
        return false;
    if (world.state != LIVE)
        return true;
    if (op->on && op->on->state == FLUSHING)
        return op->type->lane == INPUT || may_be_interrupted(op->on->closer);
    return op->on && op->on->state == CLOSING;
}

static void check_overdue(const operation *op, const pier_result *result)
{
    if (op->began_overdue && (op->type->lane == INPUT || op->type->waits))
        REQUIRE(result->status == PIER_TIMED_OUT && result->bytes == 0 && result->count == 0,
                "a deadline that has passed ends a read, accept or wait, which takes no input");
}

static void check_status(const operation *op, pier_status status)
{
    if (status == PIER_CANCELLED)
        REQUIRE(op->is_cancelled, "only what was cancelled ends as cancelled");
    else if (status == PIER_TIMED_OUT)
        REQUIRE(is_late(op), "nothing times out before its deadline");
    else if (status == PIER_CLOSED)
        REQUIRE(may_be_closed(op), "only a close ends an operation as closed");
    else if (status != PIER_OK)
        REQUIRE(op->type->allows && op->type->allows(op, status), "a failure has a cause");
}

static void strike_off(operation *op, pier_status status)
{
    size_t kept = 0;
    for (size_t i = 0; i < world.pending_count; i++) {
        if (world.pending[i] != op)
            world.pending[kept++] = world.pending[i];
    }
    world.pending_count = kept;
    op->was_late = is_late(op);
    op->deadline = PIER_FOREVER;
    op->state = DONE;
    op->status = status;
}

void on_result(void *user, const pier_result *result)
{
    operation *op = user;
    note("#%u %s on h%u -> %s, %lu bytes", op->number, op->type->name, op->on ? op->on->number : 0,
         pier_status_name(result->status), (unsigned long)result->bytes);
    REQUIRE(world.in_loop && !world.in_callback, "a callback never runs inline");
    REQUIRE(op->state != REFUSED, "a refusal has no callback");
    REQUIRE(op->state == PENDING, "a callback comes only once");
    REQUIRE(result->op == op->id && result->loop == world.loop, "a result names its operation");
    REQUIRE(result->status != PIER_OK || result->os_error == 0, "success has no OS error");
    check_status(op, result->status);
    check_overdue(op, result);
    strike_off(op, result->status);

    world.in_callback = true;
    world.focus = op->on;
    op->type->check(op, result);
    take_back(op);
    react();
    if (op->on)
        op->on->pending--;
    world.focus = NULL;
    world.in_callback = false;
}

operation *first_pending(const handle *on, lane which)
{
    for (size_t i = 0; i < world.pending_count; i++) {
        if (world.pending[i]->on == on && world.pending[i]->type->lane == which)
            return world.pending[i];
    }
    return NULL;
}

bool is_overtaking(const operation *op, lane which)
{
    const operation *first = first_pending(op->on, which);
    return first && first->number < op->number;
}

bool is_foreground_pending(void)
{
    for (size_t i = 0; i < world.pending_count; i++) {
        if (!world.pending[i]->is_background)
            return true;
    }
    return false;
}

bool is_unaided_pending(void)
{
    for (size_t i = 0; i < world.pending_count; i++) {
        const operation *op = world.pending[i];
        if (op->type->ends_unaided || op->is_cancelled || op->deadline < DISTANT)
            return true;
    }
    return false;
}

void check_counters(void)
{
    size_t with_id = 0;
    for (size_t i = 0; i < world.pending_count; i++)
        with_id += world.pending[i]->id > 0;
    pier_loop_stats now = {.size = sizeof now};
    pier_loop_get_stats(world.loop, &now);
    REQUIRE(now.operations == with_id, "the loop counts the operations whose callbacks are owed");
    REQUIRE(pier_loop_busy(world.loop) || !is_foreground_pending(),
            "a foreground operation keeps the loop busy");
}

void cancel(operation *op)
{
    note("cancel #%u", op->number);
    op->is_cancelled |= op->state == PENDING;
    pier_cancel(world.loop, op->id);
}

/* Mostly a pending one, and then often the newest, or one of the callback's handle. A stale id
 * shows by the harm that it does to the operation that has its slot now. */
static operation *pick_operation(void)
{
    operation *op = world.newest;
    if (world.pending_count > 0 && !one_in(3)) {
        op = world.pending[roll((uint32_t)world.pending_count)];
        for (int tries = 0; tries < 3 && world.focus && op->on != world.focus; tries++)
            op = world.pending[roll((uint32_t)world.pending_count)];
    } else if (one_in(2)) {
        for (uint32_t back = roll(16); op && op->older && back > 0; back--)
            op = op->older;
    }
    /* An early end of one write ends them all, so most are spared. */
    bool is_spared = op && op->type->lane == OUTPUT && !one_in(3);
    return op && op->id > 0 && !is_spared ? op : NULL;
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
        pier_cancel(world.loop, one_in(2) ? -op->id : (int32_t)op->id);
}

static void set_deadline(void)
{
    operation *op = pick_operation();
    if (!op)
        return;
    pier_time after = one_in(4) ? DISTANT : roll_delay();
    if (one_in(5))
        after = -1 - after % DISTANT;
    bool clears = one_in(6);
    note("deadline of #%u: %ld us", op->number, clears ? -1 : (long)(after % DISTANT / 1000));
    pier_time at = clears ? PIER_FOREVER : pier_now(world.loop) + after;
    if (op->state == PENDING) {
        op->was_late = is_late(op);
        op->deadline = at;
    }
    pier_op id = one_in(2) ? pier_deadline(world.loop, op->id, at)
                           : pier_timeout(world.loop, op->id, clears ? PIER_FOREVER : after);
    REQUIRE(id == op->id, "setting a deadline returns the id");
}

static void set_background(void)
{
    operation *op = pick_operation();
    if (!op)
        return;
    op->is_background = !one_in(3);
    note("#%u is in the %s", op->number, op->is_background ? "background" : "foreground");
    pier_background(world.loop, op->id, op->is_background);
}

void conclude_ledger(void)
{
    for (operation *older; world.newest; world.newest = older) {
        older = world.newest->older;
        free(world.newest->detail);
        free(world.newest);
    }
    while (world.handle_count > 0)
        free(world.handles[--world.handle_count]);
}

static const action actions[] = {
    {cancel_one, 24}, {cancel_nothing, 2}, {set_deadline, 20}, {set_background, 6}};
const topic ledger_topic = {actions, COUNT_OF(actions)};
