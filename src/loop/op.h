/* Operations: the state behind a pier_op id.
 *
 * An operation goes through these steps, all on the loop's thread:
 *
 * - A start function creates it with pier__op_create(). The start function then returns the id, or
 *   refuses the operation with pier__op_refuse().
 * - A cancel, a deadline or a close may interrupt it. An interrupted operation is still pending:
 *   the interrupt only asks it to complete early.
 * - pier__op_complete() completes it, exactly once, and puts it in the loop's ready queue.
 * - A turn of the loop delivers it: the loop runs the callback, and then frees the operation.
 *
 * Only the last step runs a callback. That is why a callback runs exactly once, and never inside
 * the call that started, cancelled or closed something. */
#ifndef PIER_LOOP_OP_H
#define PIER_LOOP_OP_H

#include "loop/handle.h"
#include "loop/loop.h"

typedef struct pier__op pier__op;

/* The functions and properties that all operations of one kind share. */
typedef struct pier__op_type {
    /* Makes an interrupted operation complete, either during this call or soon afterwards. It is
     * called at most once for an operation. */
    void (*interrupt)(pier_loop *loop, pier__op *op);
    /* Optional: sets the fields of the result that are specific to this type. It runs immediately
     * before the callback. */
    void (*fill_result)(const pier__op *op, pier_result *result);
    /* Optional: releases what the operation holds. It runs after the callback, or when the
     * operation is refused. */
    void (*release)(pier__op *op);
    /* If this is not 0, pier__op_create() allocates this many bytes of pooled memory, and points
     * the operation's `data` at them. The memory is not zeroed. It is freed after `release` has
     * run. */
    size_t state_size;
    /* True for a read or a wait that consumes no input, such as a file read at an offset. Nothing
     * is lost if its result is discarded, so an overdue operation of this type reports
     * PIER_TIMED_OUT even if it has a result. */
    bool consumes_nothing;
    pier__fairness_class fairness_class; /* the class of the ready queue for its callback */
    /* True if `release` frees memory that the result points to. The call may then be postponed (see
     * pier__result_memory_take()), so it must use only the operation's `data`. */
    bool releases_result;
    /* True for a kind of operation that often waits for long, and that never uses the caller's
     * memory while it is pending. */
    bool borrows_nothing;
    /* The kind that a listing shows. It never changes, and docs/diagnostics.md lists it. */
    const char *name;
    /* Optional: says what the operation works on, if that is more than its `handle`. It is also
     * called when the operation is complete, and after its callback. */
    void (*describe)(const pier__op *op, pier__subject *subject);
} pier__op_type;

typedef enum pier__op_state {
    /* The slot is free, or the operation's callback has begun. The id is no longer valid. */
    PIER__OP_UNUSED,
    PIER__OP_PENDING,
    /* The operation is still pending, and `status` holds the reason for the interrupt. */
    PIER__OP_INTERRUPTED,
    /* The operation was interrupted by a deadline that had already passed when it was set, or it
     * joined a scope that was already cancelled. An overdue read, accept or wait must not consume
     * input. If its request still receives input, the handle keeps that input for the next
     * operation. */
    PIER__OP_OVERDUE,
    /* The operation has its result, and waits for its callback. */
    PIER__OP_COMPLETE,
} pier__op_state;

struct pier__op {
    pier__link link;       /* in its handle's queue, and later in the ready queue */
    pier__timeout timeout; /* holds the id, and the entry in the timing wheel */
    const pier__op_type *type;
    pier_cb *cb;
    void *user;
    pier__handle *handle; /* retained until the callback has returned; may be NULL */
    uint8_t state;        /* a pier__op_state */
    uint8_t role : 2;     /* a pier__op_role */
    bool is_taken : 1;    /* see pier__result_memory_take() */
    bool is_awaited : 1;  /* the operation is the `awaited` of a task */
    int16_t status;
    int32_t os_error;
    union { /* for the use of the operation's type */
        struct {
            union {
                void *data;
                const void *source;
            };
            union {
                uint64_t size;
                struct pier__op_queue *queue;
            };
        };
        struct {
            pier_time due, deadline;
        };
        struct {
            uint64_t mark, serial;
        };
    };
};

/* State that only some loops need for their operations. It is stored apart, so that the other loops
 * do not pay for it. */
typedef struct pier__op_extension {
    /* The scope of which the operation is a member, or NULL. The four fields after this one are
     * valid only for a member. */
    struct pier_scope *scope;
    pier__link link; /* in the scope */
    pier__op *op;
    pier_cb *cb; /* the operation's own callback, which the scope has replaced */
    void *user;
} pier__op_extension;

/* The slab type of a loop's `ops`. */
extern const pier__slab_type pier__op_slots;

/* Creates a pending foreground operation, and stores it in `*op`. If the type has a `state_size`,
 * `extra` more bytes are allocated after the state. `handle` and `cb` may be NULL.
 *
 * After a success, the start function initialises the state. It must then either return the id or
 * call pier__op_refuse().
 *
 * Fails with the status of pier__handle_refusal() if the handle is closing or internal, and with
 * the status of pier__loop_check() if the loop accepts no operations. Also fails with PIER_LIMIT if
 * the loop has PIER_MAX_OPS operations, and with PIER_NO_MEMORY. */
pier_status pier__op_create(pier_loop *loop, pier__handle *handle, const pier__op_type *type,
                            size_t extra, pier_cb *cb, void *user, pier__op **op);

/* Calls pier__op_create() for an operation that has no handle. Fails with PIER_INVALID if `loop` is
 * NULL. */
static inline pier_status pier__op_new(pier_loop *loop, const pier__op_type *type, pier_cb *cb,
                                       void *user, pier__op **op)
{
    return pier__op_create(loop, NULL, type, 0, cb, user, op);
}

/* Calls pier__op_create() for an operation on `handle`, which must not be NULL. */
static inline pier_status pier__op_new_on(pier__handle *handle, const pier__op_type *type,
                                          pier_cb *cb, void *user, pier__op **op)
{
    return pier__op_create(handle->loop, handle, type, 0, cb, user, op);
}

/* Releases and frees an operation that was created but cannot start. The callback does not run.
 * Returns `status`, for the start function to return. */
pier_op pier__op_refuse(pier_loop *loop, pier__op *op, pier_status status);

/* Returns the operation that has this id, if its callback has not begun. Otherwise returns NULL.
 * `loop` may be NULL. */
pier__op *pier__op_look_up(const pier_loop *loop, pier_op id);

/* Returns the operation that has this id, if it is pending and has not been interrupted. Otherwise
 * returns NULL. `loop` may be NULL. */
pier__op *pier__op_find(const pier_loop *loop, pier_op id);

/* Gives an operation the role PIER__OP_INNER, and returns `id`. A negative `id` is only returned,
 * so the argument can be the call of a start function. */
pier_op pier__op_make_inner(pier_loop *loop, pier_op id);

/* Turns an inner operation into a foreground operation that has no callback. The operation
 * continues, but the code that started it may then free its own state. Does nothing if the
 * operation has already been delivered. */
void pier__op_detach(pier_loop *loop, pier_op id);

/* Marks an operation as interrupted with the status `reason`, and calls its type's `interrupt`.
 * Does nothing if the operation is already interrupted or complete, or if the loop is inherited. */
void pier__op_interrupt(pier_loop *loop, pier__op *op, pier_status reason);

/* Applies a deadline that has already passed, or the earlier cancellation of a scope. If the
 * operation is pending and not interrupted, it becomes overdue, and its type's `interrupt` is
 * called. If it is complete and its type `consumes_nothing`, its status changes to `reason`, unless
 * that status is PIER_CANCELLED, PIER_TIMED_OUT or PIER_CLOSED. Any other operation is unchanged.
 * `op` may be NULL. */
void pier__op_end_now(pier_loop *loop, pier__op *op, pier_status reason);

/* An `interrupt` function that completes the operation immediately. It suits a type that has no
 * request to cancel and nothing else to wait for. */
void pier__op_complete_cancelled(pier_loop *loop, pier__op *op);

/* Marks every operation in `queue` as interrupted, but does not call their types' `interrupt`. The
 * caller must complete the operations, in order. */
void pier__op_interrupt_queue(pier_loop *loop, const pier__list *queue, pier_status reason);

/* Completes a pending operation: stores its status, clears its deadline, and adds it to the ready
 * queue. The callback runs later. The operation must not be in any list, because the ready queue
 * uses its `link`.
 *
 * If the operation was interrupted and `status` is PIER_CANCELLED, the callback receives the reason
 * for the interrupt instead, such as PIER_TIMED_OUT or PIER_CLOSED. */
void pier__op_complete(pier_loop *loop, pier__op *op, pier_status status, int32_t os_error);

/* Makes the callback of `op`, which has just been completed, run directly after the running
 * callback and before the other ready operations.
 *
 * The operation keeps its place in the ready queue if no operation is being delivered, if another
 * operation is already set to run next, or if too many callbacks in a row have run this way. */
void pier__op_run_next(pier_loop *loop, pier__op *op);

/* Delivers the next operation of the ready queue, which must not be empty. Then delivers the
 * operations that pier__op_run_next() chains to it. Returns the number of operations delivered. */
size_t pier__op_deliver(pier_loop *loop);

/* Completes a pending operation with PIER_OK, and runs its callback inside this call. Call it only
 * from a request's `on_complete`. */
void pier__op_deliver_now(pier_loop *loop, pier__op *op);

/* Takes the memory that the result of the running callback points to, so that the memory outlives
 * the callback. `memory` must hold nothing. It stays so if no operation is being delivered. */
void pier__result_memory_take(pier_loop *loop, pier__result_memory *memory);

/* Frees the memory, and leaves `memory` holding nothing. */
void pier__result_memory_release(pier__result_memory *memory);

/* Like pier__result_memory_release(), for memory that may be that of the running callback. Such
 * memory goes back to its operation, whose `release` function has not run yet. */
void pier__result_memory_give_up(pier_loop *loop, pier__result_memory *memory);

/* Gives every operation of the loop an extension, from now on. Fails with PIER_NO_MEMORY. */
static inline pier_status pier__ops_extend(pier_loop *loop)
{
    return pier__slab_extend(&loop->ops, sizeof(pier__op_extension));
}

/* Returns an operation's extension, after pier__ops_extend() has succeeded. */
pier__op_extension *pier__op_extension_of(const pier_loop *loop, const pier__op *op);

/* In a loop that records ages, the time at which an operation started follows its extension. */
static inline pier_time *pier__op_start_time(const pier_loop *loop, const pier__op *op)
{
    return (void *)(pier__op_extension_of(loop, op) + 1);
}

static inline pier_op pier__op_id(const pier__op *op)
{
    return op->timeout.op_id;
}

/* Returns the id of `op` if `outcome` is not negative. Otherwise refuses `op` with that status. Use
 * it to end a start function: `outcome` is the result of the last step, which is a status or the id
 * of an inner operation. */
static inline pier_op pier__op_id_or_refuse(pier_loop *loop, pier__op *op, pier_op outcome)
{
    return outcome >= 0 ? pier__op_id(op) : pier__op_refuse(loop, op, (pier_status)outcome);
}

static inline void pier__op_set_role(pier_loop *loop, pier__op *op, pier__op_role role)
{
    loop->op_counts[op->role]--;
    loop->op_counts[role]++;
    op->role = role & 3;
}

/* Returns the number of operations, in all roles, that have not been delivered yet. */
static inline int64_t pier__op_count(const pier_loop *loop)
{
    return (int64_t)(loop->op_counts[PIER__OP_FOREGROUND] + loop->op_counts[PIER__OP_BACKGROUND] +
                     loop->op_counts[PIER__OP_INNER]);
}

/* Returns the operation that contains `link`, or NULL if `link` is NULL. */
static inline pier__op *pier__op_of(pier__link *link)
{
    return link ? PIER__CONTAINER_OF(link, pier__op, link) : NULL;
}

/* Returns whether the operation has yet to complete, even if it is interrupted. */
static inline bool pier__op_is_pending(const pier__op *op)
{
    return op->state != PIER__OP_UNUSED && op->state != PIER__OP_COMPLETE;
}

static inline bool pier__op_is_overdue(const pier__op *op)
{
    return op->state == PIER__OP_OVERDUE;
}

/* Returns whether the operation is interrupted and not yet complete. An overdue operation counts as
 * interrupted. */
static inline bool pier__op_interrupted(const pier__op *op)
{
    return op->state == PIER__OP_INTERRUPTED || pier__op_is_overdue(op);
}

#endif
