/* Creating, interrupting, completing and delivering operations, and looking them up by id.
 *
 * An id has a generation in its high 32 bits, and a slot number in its low 32 bits. Both count from
 * 1 and stay below 2^31. So if an application truncates an id to an int, the value is still
 * positive, and it matches no operation. */
#include "loop/op.h"

#include "loop/defer.h"

#include <assert.h>

#define GENERATION (INT64_C(1) << 32)

/* The most callbacks in a row that pier__op_run_next() can move ahead of the ready queue. */
enum { MAX_RUN_NEXT_CHAIN = 256 };

/* About this many urgent callbacks may run in the time that the loop needs to run all the ready
 * callbacks. An urgent callback is one whose fairness class is not PIER__ORDINARY. */
enum { URGENT_PER_ROUND = 64 };

static void prepare_slot(void *item, size_t index, uint32_t generation)
{
    pier__op *op = item;
    op->timeout.op_id = generation * GENERATION + (pier_op)index + 1;
    op->timeout.entry.at = PIER_FOREVER;
}

static uint32_t generation_of(const void *item)
{
    return (uint32_t)(pier__op_id(item) / GENERATION);
}

static size_t slot_of(pier_op id)
{
    return (size_t)(id % GENERATION) - 1;
}

const pier__slab_type pier__op_slots = {sizeof(pier__op), PIER_MAX_OPS, prepare_slot,
                                        generation_of};

static void free_op(pier_loop *loop, pier__op *op)
{
    if (op->type->release && !(op->is_taken && op->type->releases_result))
        op->type->release(op);
    if (op->type->state_size && !op->is_taken)
        pier__pooled_free(op->data);
    pier__handle *handle = op->handle;
    /* A slot that has used all its generations is never reused, so that no id is ever repeated. */
    if (pier__op_id(op) / GENERATION < INT32_MAX)
        pier__slab_put(&loop->ops, op);
    if (handle)
        pier__handle_release(handle);
}

static void note_start(pier_loop *loop, const pier__op *op)
{
    pier__loop_wake_if_parked(loop);
    if (loop->records_ages)
        *pier__op_start_time(loop, op) = pier_now(loop);
}

pier_status pier__op_create(pier_loop *loop, pier__handle *handle, const pier__op_type *type,
                            size_t extra, pier_cb *cb, void *user, pier__op **op)
{
    if (handle && (handle->closing || handle->is_internal))
        return pier__handle_refusal(handle);
    pier_status status = pier__loop_check(loop);
    if (status == PIER_OK)
        status = pier__slab_reserve(&loop->ops);
    if (status != PIER_OK)
        return status;
    void *state = NULL;
    if (type->state_size && !(state = pier__pooled_alloc(loop->buffers, type->state_size + extra)))
        return PIER_NO_MEMORY;

    pier__op *created = pier__slab_take(&loop->ops);
    created->timeout.op_id += GENERATION;
    created->type = type;
    created->cb = cb;
    created->user = user;
    created->handle = handle;
    created->state = PIER__OP_PENDING;
    created->role = PIER__OP_FOREGROUND;
    created->is_taken = created->is_awaited = false;
    created->data = state;
    created->size = 0;
    if (handle)
        pier__handle_retain(handle);
    loop->op_counts[PIER__OP_FOREGROUND]++;
    *op = created;
    if (loop->run.is_parked | loop->records_ages) /* both are rare, so they share one branch */
        note_start(loop, created);
    return PIER_OK;
}

pier_op pier__op_refuse(pier_loop *loop, pier__op *op, pier_status status)
{
    loop->op_counts[op->role]--;
    op->state = PIER__OP_UNUSED;
    free_op(loop, op);
    return status;
}

pier__op *pier__op_look_up(const pier_loop *loop, pier_op id)
{
    pier__op *op = loop && id > 0 ? pier__slab_at(&loop->ops, slot_of(id)) : NULL;
    if (!op)
        return NULL;
    return pier__op_id(op) == id && op->state != PIER__OP_UNUSED ? op : NULL;
}

pier__op *pier__op_find(const pier_loop *loop, pier_op id)
{
    pier__op *op = pier__op_look_up(loop, id);
    return op && op->state == PIER__OP_PENDING ? op : NULL;
}

pier__op_extension *pier__op_extension_of(const pier_loop *loop, const pier__op *op)
{
    return pier__slab_extension_at(&loop->ops, slot_of(pier__op_id(op)));
}

static pier_op set_role(pier_loop *loop, pier_op id, pier__op_role role)
{
    pier__op *op = pier__op_look_up(loop, id);
    if (op)
        pier__op_set_role(loop, op, role);
    return id;
}

pier_op pier__op_make_inner(pier_loop *loop, pier_op id)
{
    return set_role(loop, id, PIER__OP_INNER);
}

void pier__op_detach(pier_loop *loop, pier_op id)
{
    pier__op *op = pier__op_look_up(loop, set_role(loop, id, PIER__OP_FOREGROUND));
    if (op)
        op->cb = NULL;
}

pier_op pier_background(pier_loop *loop, pier_op op, bool background)
{
    return set_role(loop, op, background ? PIER__OP_BACKGROUND : PIER__OP_FOREGROUND);
}

static void clear_timeout(pier_loop *loop, pier__op *op)
{
    if (op->timeout.entry.at != PIER_FOREVER)
        pier__wheel_set(&loop->wheel, &op->timeout.entry, PIER_FOREVER);
}

/* Returns whether this call interrupted the operation. If an operation is interrupted twice, it
 * keeps the first reason. */
static bool mark_interrupted(pier_loop *loop, pier__op *op, pier_status reason)
{
    if (op->state != PIER__OP_PENDING || pier__loop_is_inherited(loop))
        return false;
    op->state = PIER__OP_INTERRUPTED;
    op->status = (int16_t)reason;
    clear_timeout(loop, op);
    pier__loop_wake_if_parked(loop);
    return true;
}

void pier__op_interrupt(pier_loop *loop, pier__op *op, pier_status reason)
{
    if (mark_interrupted(loop, op, reason))
        op->type->interrupt(loop, op);
}

void pier__op_end_now(pier_loop *loop, pier__op *op, pier_status reason)
{
    if (op && mark_interrupted(loop, op, reason)) {
        op->state = PIER__OP_OVERDUE;
        op->type->interrupt(loop, op);
    } else if (op && op->state == PIER__OP_COMPLETE && op->type->consumes_nothing &&
               op->status != PIER_CANCELLED && op->status != PIER_TIMED_OUT &&
               op->status != PIER_CLOSED) {
        op->status = (int16_t)reason;
        op->os_error = 0;
    }
}

void pier__op_complete_cancelled(pier_loop *loop, pier__op *op)
{
    pier__op_complete(loop, op, PIER_CANCELLED, 0);
}

void pier__op_interrupt_queue(pier_loop *loop, const pier__list *queue, pier_status reason)
{
    for (pier__link *link = queue->first; link; link = pier__list_next(queue, link))
        mark_interrupted(loop, pier__op_of(link), reason);
}

void pier_cancel(pier_loop *loop, pier_op op)
{
    pier__op *found = pier__op_find(loop, op);
    if (found)
        pier__op_interrupt(loop, found, PIER_CANCELLED);
}

static void store_result(pier_loop *loop, pier__op *op, pier_status status, int32_t os_error)
{
    assert(op->state == PIER__OP_PENDING || pier__op_interrupted(op));
    if (pier__op_is_overdue(op) && op->type->consumes_nothing)
        status = PIER_CANCELLED;
    if (status != PIER_CANCELLED || !pier__op_interrupted(op))
        op->status = (int16_t)status;
    op->os_error = status == PIER_CANCELLED ? 0 : os_error;
    op->state = PIER__OP_COMPLETE;
    clear_timeout(loop, op);
}

void pier__op_complete(pier_loop *loop, pier__op *op, pier_status status, int32_t os_error)
{
    store_result(loop, op, status, os_error);
    pier__list_push(&loop->ready.classes[op->type->fairness_class], &op->link);
    loop->ready_count++;
}

void pier__op_run_next(pier_loop *loop, pier__op *op)
{
    if (!loop->allows_run_next || loop->run_next)
        return;
    pier__list_remove(&loop->ready.classes[op->type->fairness_class], &op->link);
    loop->ready_count--;
    loop->run_next = op;
}

static void deliver(pier_loop *loop, pier__op *op)
{
    assert(op->state == PIER__OP_COMPLETE);
    loop->op_counts[op->role]--;
    loop->completed += op->role != PIER__OP_INNER;
    op->state = PIER__OP_UNUSED; /* the id is no longer valid, even during the callback */

    if (op->cb) {
        pier_result result = {
            .status = op->status, .os_error = op->os_error, .op = pier__op_id(op), .loop = loop};
        if (op->type->fill_result)
            op->type->fill_result(op, &result);
        loop->delivering = pier__op_id(op);
        if (loop->timing)
            loop->timing->deliver(loop, op, &result);
        else
            op->cb(op->user, &result);
        if (pier__loop_is_inherited(loop))
            return;
        pier__defer_run_all(loop);
        loop->delivering = 0;
    }
    free_op(loop, op);
}

void pier__op_deliver_now(pier_loop *loop, pier__op *op)
{
    store_result(loop, op, PIER_OK, 0);
    loop->post_debt -= loop->post_debt > 0; /* as run.c does for the ready queue */
    deliver(loop, op);
}

static pier__op *delivering_op(const pier_loop *loop)
{
    return loop->delivering ? pier__slab_at(&loop->ops, slot_of(loop->delivering)) : NULL;
}

void pier__result_memory_take(pier_loop *loop, pier__result_memory *memory)
{
    pier__op *op = delivering_op(loop);
    if (op && !op->is_taken && (op->type->state_size || op->type->releases_result)) {
        op->is_taken = true;
        *memory = (pier__result_memory){op->type, op->data};
    }
}

void pier__result_memory_release(pier__result_memory *memory)
{
    const pier__op_type *type = memory->type;
    if (type && type->releases_result)
        type->release(&(pier__op){.data = memory->data});
    if (type && type->state_size)
        pier__pooled_free(memory->data);
    memory->type = NULL;
}

void pier__result_memory_give_up(pier_loop *loop, pier__result_memory *memory)
{
    pier__op *op = memory->type ? delivering_op(loop) : NULL;
    if (op && op->is_taken && op->data == memory->data) {
        op->is_taken = false;
        memory->type = NULL;
    }
    pier__result_memory_release(memory);
}

static pier__op *take_ready(pier_loop *loop)
{
    loop->ready_count--;
    pier__list *ordinary = &loop->ready.classes[PIER__ORDINARY];
    if (loop->ordinary_quota > 0 && !pier__list_empty(ordinary)) {
        loop->ordinary_quota--;
        return pier__op_of(pier__list_pop(ordinary));
    }
    return pier__op_of(pier__fair_queue_pop(&loop->ready));
}

/* An urgent callback may start any number of ordinary operations. So before the next urgent
 * callback, the loop runs one ordinary callback for each operation that was added, plus a fraction
 * of all the ready callbacks. A flood of datagrams therefore cannot make ordinary operations
 * accumulate. */
static void pace_urgent(pier_loop *loop, int64_t ops_before)
{
    int64_t added = pier__op_count(loop) - ops_before;
    loop->ordinary_quota = (added > 0 ? (size_t)added : 0) + loop->ready_count / URGENT_PER_ROUND;
}

size_t pier__op_deliver(pier_loop *loop)
{
    size_t count = 0;
    pier__op *op = take_ready(loop);
    bool is_urgent = op->type->fairness_class != PIER__ORDINARY;
    int64_t ops_before = is_urgent ? pier__op_count(loop) : 0;
    for (; op && !pier__loop_is_inherited(loop); op = loop->run_next) {
        loop->run_next = NULL;
        loop->allows_run_next = ++count <= MAX_RUN_NEXT_CHAIN;
        deliver(loop, op);
    }
    loop->allows_run_next = false;
    if (is_urgent)
        pace_urgent(loop, ops_before);
    return count;
}
