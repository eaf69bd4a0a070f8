/* A loop's pool of task stacks. A stack returns to the OS after it has been idle for a second or
 * two. */
#ifndef PIER_TASK_STACKS_H
#define PIER_TASK_STACKS_H

#include "base/fiber.h"
#include "loop/loop.h"

#include <pier/task.h>

typedef struct pier__task_stack {
    pier__fiber fiber;
    pier_task *task;     /* the task that is using the stack */
    pier__link link;     /* in the pool, while the stack is idle */
    uint64_t idle_since; /* the pool's period in which the stack became idle */
    uint32_t size;
} pier__task_stack;

/* Takes a stack of at least `size` bytes, which is at most PIER_MAX_STACK. Every call for one loop
 * must pass the same `main`. Fails as pier__fiber_init() does. */
pier_status pier__task_stack_take(pier_loop *loop, uint32_t size, void (*main)(pier__fiber *fiber),
                                  pier__task_stack **stack);

/* Returns a stack, whose fiber must be idle, to the pool. */
void pier__task_stack_put(pier_loop *loop, pier__task_stack *stack);

#endif
