/* Operations. An operation is made, then completed exactly once, which puts it in the ready queue,
 * and only a turn of the loop takes it from there to its callback. That is the whole of "exactly
 * once" and "never inline". */
#ifndef PIER_LOOP_OP_H
#define PIER_LOOP_OP_H

#include "loop/handle.h"
#include "loop/loop.h"

typedef struct pier__op pier__op;

typedef struct pier__op_type {
    /* Brings an interrupted operation to completion, now or soon. Called at most once. */
    void (*interrupt)(pier_loop *loop, pier__op *op);
    /* Optional: fills the fields of the result that are particular to the type. */
    void (*fill_result)(const pier__op *op, pier_result *result);
    /* Optional: releases what the operation holds, after its callback or when it is refused. */
    void (*release)(pier__op *op);
    /* If this is not 0, the operation's `data` is pooled memory of that size. The memory is not
     * zeroed, and it is freed after `release`. */
    size_t state_size;
    /* A read or a wait that uses nothing up, so its result can be withheld if it is overdue. */
    bool consumes_nothing;
    pier__fairness_class fairness_class; /* of its callback */
} pier__op_type;

typedef enum pier__op_state {
    PIER__OP_UNUSED,
    PIER__OP_PENDING,
    PIER__OP_INTERRUPTED, /* still pending, and `status` says why it should end */
    /* Interrupted by a deadline that had already passed when it was set. A read, accept or wait
     * then takes no input: what its request still brings is kept for the next operation. */
    PIER__OP_OVERDUE,
    PIER__OP_COMPLETE,
} pier__op_state;

struct pier__op {
    pier__link link;       /* in its handle's queue, then in the ready queue */
    pier__timeout timeout; /* has its id, and its place on the timing wheel */
    const pier__op_type *type;
    pier_cb *cb;
    void *user;
    pier__handle *handle; /* pinned until after the callback; may be NULL */
    uint8_t state, role;
    int16_t status;
    int32_t os_error;
    union { /* the type's */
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

/* The type of a loop's slab of operations. */
extern const pier__slab_type pier__op_slots;

/* Creates a pending operation, with `extra` bytes behind its state. `handle` may be NULL. The start
 * function then initialises the state, and either returns the id or refuses the operation. */
pier_status pier__op_create(pier_loop *loop, pier__handle *handle, const pier__op_type *type,
                            size_t extra, pier_cb *cb, void *user, pier__op **op);

/* The usual cases: an operation on a loop, which may be NULL, and one on a handle. */
static inline pier_status pier__op_new(pier_loop *loop, const pier__op_type *type, pier_cb *cb,
                                       void *user, pier__op **op)
{
    return loop ? pier__op_create(loop, NULL, type, 0, cb, user, op) : PIER_INVALID;
}

static inline pier_status pier__op_new_on(pier__handle *handle, const pier__op_type *type,
                                          pier_cb *cb, void *user, pier__op **op)
{
    return pier__op_create(handle->loop, handle, type, 0, cb, user, op);
}

/* Releases and frees an operation that will not start after all, and returns `status`. */
pier_op pier__op_refuse(pier_loop *loop, pier__op *op, pier_status status);

/* The operation with that id, if it is pending and not interrupted. */
pier__op *pier__op_find(const pier_loop *loop, pier_op id);

/* Makes an operation, if it did start, an inner one. Returns `id`. */
pier_op pier__op_make_inner(pier_loop *loop, pier_op id);

/* Lets an inner operation, if it has not been delivered, go on as an ordinary one with no callback.
 */
void pier__op_detach(pier_loop *loop, pier_op id);

/* Interrupts a pending operation and tells its type. */
void pier__op_interrupt(pier_loop *loop, pier__op *op, pier_status reason);

/* Makes the operation with that id overdue, unless it has been interrupted or has its result. */
void pier__op_time_out_now(pier_loop *loop, pier_op id);

/* An `interrupt` for operations that have nothing to call back or wait for. */
void pier__op_complete_cancelled(pier_loop *loop, pier__op *op);

/* Interrupts a whole queue without telling the types: the caller completes them, in order. */
void pier__op_interrupt_queue(pier_loop *loop, const pier__list *queue, pier_status reason);

/* For an interrupted operation, PIER_CANCELLED stands for the reason it was interrupted. */
void pier__op_complete(pier_loop *loop, pier__op *op, pier_status status, int32_t os_error);

/* Has an operation that was just completed follow the running callback at once, ahead of the others
 * that are ready, unless that has happened too often in a row. */
void pier__op_run_next(pier_loop *loop, pier__op *op);

/* Runs the callback of the first ready operation, and of those hastened after it. Returns how many.
 */
size_t pier__op_deliver(pier_loop *loop);

static inline pier_op pier__op_id(const pier__op *op)
{
    return op->timeout.op_id;
}

/* Ends a start function whose last step returned `outcome`, which is a status or an inner
 * operation's id. Returns the id of `op`, or refuses `op` if that step failed. */
static inline pier_op pier__op_id_or_refuse(pier_loop *loop, pier__op *op, pier_op outcome)
{
    return outcome >= 0 ? pier__op_id(op) : pier__op_refuse(loop, op, (pier_status)outcome);
}

/* How many operations have yet to be delivered. */
static inline int64_t pier__op_count(const pier_loop *loop)
{
    return (int64_t)(loop->op_counts[PIER__OP_FOREGROUND] + loop->op_counts[PIER__OP_BACKGROUND] +
                     loop->op_counts[PIER__OP_INNER]);
}

static inline pier__op *pier__op_of(pier__link *link)
{
    return link ? PIER__CONTAINER_OF(link, pier__op, link) : NULL;
}

static inline bool pier__op_is_overdue(const pier__op *op)
{
    return op->state == PIER__OP_OVERDUE;
}

static inline bool pier__op_interrupted(const pier__op *op)
{
    return op->state == PIER__OP_INTERRUPTED || pier__op_is_overdue(op);
}

#endif
