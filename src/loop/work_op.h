/* A work operation: an operation that runs one function on the thread pool, like libuv's uv_work_t.
 * Jobs, name look-ups and the operations on paths are all of this kind. */
#ifndef PIER_LOOP_WORK_OP_H
#define PIER_LOOP_WORK_OP_H

#include "loop/op.h"
#include "loop/work.h"

typedef struct pier__work_op pier__work_op;

typedef struct pier__work_op_type {
    pier__op_type op; /* its `interrupt` is pier__work_op_interrupt() */
    pier__work_fn *run;
    /* Optional: runs on the loop's thread before the operation completes. Returns the operation's
     * status, or PIER__AGAIN to leave it pending. */
    pier_status (*after_work)(pier__work_op *self, pier_status status);
    pier__lane lane;

    /* These are only for a lane whose work can be abandoned. Such work may outlive its loop, so its
     * state comes from malloc: the type has `heap_size` in place of `op.state_size`, and its
     * `op.release` is pier__work_op_release(). The optional `discard` releases what the state
     * holds, on any thread. */
    size_t heap_size;
    void (*discard)(pier__work_op *self);
} pier__work_op_type;

/* The first member of the operation's state. */
struct pier__work_op {
    pier__work work;
    const pier__work_op_type *type;
    pier_loop *loop;
    pier__op *op;
    char *path, *other; /* copies of the paths, or NULL */
    pier__lane lane;    /* the type's, unless the start function changes it */
};

/* Creates a work operation, and stores a pointer to its zeroed state in `*state`. It copies `path`
 * and `other`, each of which may be NULL. The caller then starts or refuses the operation. */
pier_status pier__work_op_new(pier_loop *loop, const pier__work_op_type *type, const char *path,
                              const char *other, pier_cb *cb, void *user, void *state);

/* Returns the operation's id. */
pier_op pier__work_op_start(pier__work_op *self);

/* Starts the operation if `status` is PIER_OK, and otherwise refuses it. */
static inline pier_op pier__work_op_start_or_refuse(pier__work_op *self, pier_status status)
{
    return status == PIER_OK ? pier__work_op_start(self)
                             : pier__op_refuse(self->loop, self->op, status);
}

/* If the work is abandoned, this sets the operation's `data` to NULL. */
void pier__work_op_interrupt(pier_loop *loop, pier__op *op);

void pier__work_op_release(pier__op *op);

#endif
