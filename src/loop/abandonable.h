/* An operation whose work may wait for the network and cannot be recalled. If it is interrupted,
 * the work is left to its thread, with its memory, which therefore comes from malloc. */
#ifndef PIER_LOOP_ABANDONABLE_H
#define PIER_LOOP_ABANDONABLE_H

#include "loop/op.h"
#include "loop/request.h"

/* The first member of the operation's `data`. */
typedef struct pier__abandonable {
    pier__task task;
    pier_loop *loop;
    pier__op *op;
} pier__abandonable;

/* Has the pool call `perform`, and completes `op` with the status of the task's request. */
void pier__abandonable_submit(pier_loop *loop, pier__op *op, pier__lane lane,
                              void (*perform)(pier__task *), void (*discard)(pier__task *));

/* The operation's `interrupt`. If it leaves the memory to `discard`, `data` becomes NULL. */
void pier__abandonable_interrupt(pier_loop *loop, pier__op *op);

#endif
