/* The queues of the operations that wait for file locks. A loop has one queue for each file whose
 * lock is awaited, whichever handles wait for it. */
#ifndef PIER_FS_LOCK_QUEUE_H
#define PIER_FS_LOCK_QUEUE_H

#include "fs/file.h"
#include "loop/op.h"

/* The state of a lock operation. */
typedef struct pier__lock_waiter {
    pier__op *op;
    uint32_t mode;
    pier_op step; /* the inner operation that comes before the wait, or 0 */
    /* The remaining fields belong to the queue. */
    struct pier__lock_queue *queue; /* NULL until the waiter has joined */
    pier__link due_link;
    /* After the deadline: the number of the attempt that decides the result. Otherwise 0. */
    uint64_t last_attempt;
} pier__lock_waiter;

/* Appends a waiter to the queue of its file, which must have an id. The queue completes the
 * operation, with PIER_NO_MEMORY if the queue cannot be created. */
void pier__lock_queue_join(pier__lock_waiter *waiter);

/* Makes an interrupted waiter that has joined a queue complete soon. */
void pier__lock_queue_interrupt(pier__lock_waiter *waiter);

/* Records that the file's lock has been released, and lets the next waiter try. */
void pier__file_note_unlock(pier_file *file);

/* Returns whether an interrupted operation still takes a lock that is free. That is so at a
 * deadline, unless the deadline had already passed when it was set. */
static inline bool pier__lock_gets_last_attempt(const pier__op *op)
{
    return op->state == PIER__OP_INTERRUPTED && op->status == PIER_TIMED_OUT;
}

#endif
