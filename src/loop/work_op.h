/* A work operation: an operation that runs one function on the thread pool, like libuv's uv_work_t.
 * Examples are jobs, name look-ups and the operations on paths. */
#ifndef PIER_LOOP_WORK_OP_H
#define PIER_LOOP_WORK_OP_H

#include "loop/op.h"
#include "loop/work.h"

typedef struct pier__work_op pier__work_op;

typedef struct pier__work_op_type {
    pier__op_type op; /* its `interrupt` must be, or must call, pier__work_op_interrupt() */
    /* Runs on a pool thread. See pier__work_run(). It is NULL if the back end performs the work. */
    pier__work_fn *run;
    /* Optional: runs on the loop's thread when the work has completed with `status`, even if `run`
     * was never called. Returns the status with which the operation completes, or PIER__AGAIN to
     * leave the operation pending. */
    pier_status (*after_work)(pier__work_op *self, pier_status status);
    pier__lane lane;

    /* The last two fields are only for a lane whose work can be abandoned. Such work may outlive
     * its loop, so its state is allocated with malloc(). The type sets `heap_size` instead of
     * `op.state_size`, and its `op.release` must be pier__work_op_release(). `discard` is optional.
     * It releases what the state holds, and may run on any thread. */
    size_t heap_size;
    void (*discard)(pier__work_op *self);
} pier__work_op_type;

/* The first member of a work operation's state. */
struct pier__work_op {
    pier__work work;
    const pier__work_op_type *type;
    pier_loop *loop;
    pier__op *op;
    /* Copies of the operation's one or two paths, or NULL. A listing may read them at any time, so
     * a pool thread must not change them. */
    char *path, *other;
    pier__lane lane; /* the type's lane, unless the start function changes it */
    /* The handle that the operation creates, or NULL. The start function allocates it, so that lack
     * of memory cannot lose what the work has opened. If the operation succeeds, the handle is
     * opened. Otherwise the handle is freed, and this becomes NULL. */
    void *handle;
};

/* Creates a work operation. `state` is the address of a pointer, which receives the operation's
 * state. Everything after the state's pier__work_op is zeroed. The function copies the paths `path`
 * and `other`, each of which may be NULL. After a success, the caller must start or refuse the
 * operation.
 *
 * Fails with PIER_INVALID if `loop` is NULL, and with PIER_LIMIT if a path is too long. It can also
 * fail as pier__op_create() does. */
pier_status pier__work_op_new(pier_loop *loop, const pier__work_op_type *type, const char *path,
                              const char *other, pier_cb *cb, void *user, void *state);

/* Submits the operation's work, and returns the operation's id. */
pier_op pier__work_op_start(pier__work_op *self);

/* Starts an operation whose type has no `run`, with a request that the back end performs. */
pier_op pier__work_op_submit(pier__work_op *self, pier__endpoint *endpoint, pier__request_kind kind,
                             void *data);

/* Completes an operation whose work is not in flight, and returns the operation's id. */
pier_op pier__work_op_complete(pier__work_op *self, pier_status status, int32_t os_error);

/* If `status` is PIER_OK, starts the operation and returns its id. Otherwise refuses the operation
 * and returns `status`. */
static inline pier_op pier__work_op_start_or_refuse(pier__work_op *self, pier_status status)
{
    return status == PIER_OK ? pier__work_op_start(self)
                             : pier__op_refuse(self->loop, self->op, status);
}

/* The `interrupt` function for a work operation. It cancels the work. If the type has a
 * `heap_size` and a thread is running the work, the work is abandoned: that thread then owns the
 * state, the operation's `data` becomes NULL, and the operation completes immediately. */
void pier__work_op_interrupt(pier_loop *loop, pier__op *op);

/* The `release` function for a type that has a `heap_size`. It calls the type's `discard` and frees
 * the state, unless the work was abandoned. */
void pier__work_op_release(pier__op *op);

/* A `describe` function whose subject is the operation's paths. */
void pier__work_op_describe(const pier__op *op, pier__subject *subject);

#endif
