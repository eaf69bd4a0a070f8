/* The state of a task: a scope, and a function that runs in a fiber.
 *
 * The loop resumes a task from two places only. The callback of the awaited operation switches
 * directly to the task, so the result is still on the loop's stack and is not copied. Everything
 * else wakes the task's scope, and the task continues in the loop's next turn. */
#ifndef PIER_TASK_TASK_H
#define PIER_TASK_TASK_H

#include "loop/scope.h"
#include "task/stacks.h"

typedef enum pier__task_state {
    PIER__TASK_RUNNABLE, /* the task begins or continues when its scope wakes */
    PIER__TASK_RUNNING,
    PIER__TASK_AWAITING, /* the task continues in pier_await_callback() */
    PIER__TASK_WAITING,  /* the task waits for its children, and checks them when its scope wakes */
    PIER__TASK_RETURNED,
} pier__task_state;

/* How a child or an await ended. `op` is 0 if there was no operation. */
typedef struct pier__task_event {
    pier_op op;
    pier_status status;
    int32_t os_error;
} pier__task_event;

static inline bool pier__task_event_is_set(pier__task_event event)
{
    return event.op != 0 || event.status != PIER_OK;
}

/* The fields that every await uses come first, so that they share few cache lines. */
struct pier_task {
    pier_scope scope;
    pier__task_stack *stack;
    const char *frame; /* the stack frame of the current await, for prefetching */
    pier__task_state state;
    bool is_shielded;
    pier_status cancelled_with; /* the first failure that pier_task_status() returned */
    /* Why pier_await_begin() did not let the operation start, or PIER_OK. */
    pier_status refusal;
    pier_op awaited; /* the id of the operation of this loop that the task awaits, or 0 */
    /* The loop's numbers of operations and of closing handles, before the awaited start. They show
     * what the start function has done. */
    int64_t ops_before;
    size_t closes_before;
    /* The result of the current await, as soon as it has arrived. */
    const pier_result *arrived;
    /* The memory of the last result, which the next awaited operation may borrow. */
    pier__result_memory memory;

    void *argument;
    pier_task_fn *function;
    pier__request foreign;         /* says that another loop has completed the awaited operation */
    pier__task_event last_failure; /* of an await or a wait */

    /* Since the last wait: the first child to end, and the first failure that no callback saw. */
    pier__task_event first_ended, first_failure;

    pier__link node; /* scratch space for src/inspect/awaiters.c */

    pier_result result; /* a result that pier makes itself, such as that of a refusal */
};

/* The result of an await or a wait outside the task. */
extern const pier_result pier__task_misuse;

/* Switches from the loop to a task, until the task suspends itself or its function returns. */
void pier__task_resume(pier_task *task);

/* Switches from the running task back to the loop. */
static inline void pier__task_suspend(pier_task *task, pier__task_state state)
{
    task->state = state;
    pier__fiber_suspend(&task->stack->fiber);
}

/* Records how a child ended, for the next wait. `is_seen` is true if a callback had the result. */
void pier__task_note_child(pier_task *task, pier__task_event event, bool is_seen);

/* Fills the task's own result from `event`, and returns that result. */
const pier_result *pier__task_report(pier_task *task, pier__task_event event);

/* Returns whether the caller is running in `task`, which may be NULL. */
static inline bool pier__task_is_current(const pier_task *task)
{
    return task && pier__fiber_is_current(&task->stack->fiber);
}

/* Returns the task that a scope belongs to, or NULL. */
static inline pier_task *pier__task_of(pier_scope *scope)
{
    return scope && scope->hooks ? PIER__CONTAINER_OF(scope, pier_task, scope) : NULL;
}

#endif
