/* The queues of the operations that wait for file locks. A loop has one queue for each file whose
 * lock is awaited, whichever handles wait for it. */
#ifndef PIER_FS_LOCK_QUEUE_H
#define PIER_FS_LOCK_QUEUE_H

#include "loop/op.h"

/* Identifies a file, whichever handle or name refers to it. */
typedef struct pier__file_id {
    uint64_t device, inode;
} pier__file_id;

/* The part of a file handle's state that concerns its lock. */
typedef struct pier__file_lock {
    pier__file_id id; /* valid if `has_id`; pier_file_open() or the first lock sets both */
    bool has_id, is_held;
    pier_op last_lock;      /* the latest lock operation, or 0 */
    size_t unlocks;         /* the unlocks whose callbacks have not returned */
    size_t waiting_unlocks; /* those of them that wait for earlier operations of the handle */
    pier__op *deferred;     /* the lock operation that waits for the unlocks, or NULL */
} pier__file_lock;

/* What a queue knows of a lock operation. It is at the start of the operation's `data`. */
typedef struct pier__lock_waiter {
    pier__op *op;
    pier__endpoint *file;
    pier__file_lock *lock;
    uint32_t mode;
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
void pier__lock_note_release(pier_loop *loop, pier__file_lock *lock);

/* Sets the id from the file's metadata. */
void pier__lock_set_id(pier__file_lock *lock, const pier_stat *stat);

/* Returns whether an interrupted operation still takes a lock that is free. That is so at a
 * deadline, unless the deadline had already passed when it was set. */
static inline bool pier__lock_gets_last_attempt(const pier__op *op)
{
    return op->state == PIER__OP_INTERRUPTED && op->status == PIER_TIMED_OUT;
}

#endif
