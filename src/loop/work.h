/* The core's own blocking work, on the pool. A chore is one piece of it, and an errand is an
 * operation that consists of one chore. */
#ifndef PIER_LOOP_WORK_H
#define PIER_LOOP_WORK_H

#include "loop/op.h"

typedef struct pier__chore pier__chore;
typedef pier_status pier__chore_fn(pier__chore *chore);

struct pier__chore {
    pier__task task;
    pier__caller caller;
    pier__chore_fn *run;
};

/* What `run` returns, and the code that it leaves in the caller, become the request's answer. After
 * PIER__TOO_LONG, it is run again on another thread. */
void pier__chore_submit_to(pier_loop *loop, pier__lane lane, pier__chore *chore,
                           pier__chore_fn *run, void (*on_complete)(pier__request *));

static inline void pier__chore_submit(pier_loop *loop, pier__chore *chore, pier__chore_fn *run,
                                      void (*on_complete)(pier__request *))
{
    pier__chore_submit_to(loop, PIER__FILE_LANE, chore, run, on_complete);
}

/* The start of an operation's `data`. */
typedef struct pier__errand {
    pier__chore chore;
    pier_loop *loop;
    pier__op *op;
    char *path, *other; /* copies, or NULL */
    pier__lane lane;
} pier__errand;

typedef struct pier__errand_type {
    pier__op_type op; /* with pier__errand_interrupt(); its `release` gives `data` back */
    size_t size;      /* of the struct that begins with the errand */
    pier__chore_fn *run;
    /* Optional: on the loop's thread again, before the operation completes. Returns its status, or
     * PIER__AGAIN to leave it pending. */
    pier_status (*settle)(pier__errand *errand, pier_status status);
} pier__errand_type;

/* Makes an errand, zeroed but for copies of the paths, and leaves it in `*errand`. */
pier_status pier__errand_new(pier_loop *loop, const pier__errand_type *type, const char *path,
                             const char *other, pier_cb *cb, void *user, void *errand);

/* Returns the operation's id. */
pier_op pier__errand_start(pier__errand *errand);

/* Releases and abandons an errand that has not started. Returns `status`. */
pier_op pier__errand_refuse(pier__errand *errand, pier_status status);

void pier__errand_interrupt(pier_loop *loop, pier__op *op);

#endif
