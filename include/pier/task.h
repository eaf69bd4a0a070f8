/** @file
 * Tasks: C functions that wait for operations in straight-line code.
 *
 * A task runs on a stack of its own, on its loop's thread. It starts an operation with
 * PIER_AWAIT(), and is suspended until the operation has completed. Meanwhile the loop runs other
 * tasks and callbacks. Nothing else on the loop runs between two awaits of a task, so tasks need no
 * locks. For the same reason a task must not block.
 *
 * Each task has a scope (see scope.h). The members of that scope are the task's children.
 *
 * Everything in this header is available since version 1.1. */
#ifndef PIER_TASK_H
#define PIER_TASK_H

#include <pier/scope.h>

PIER_BEGIN_DECLS

/** A running task. The pointer is valid until the task's function returns. */
typedef struct pier_task pier_task;

/** The function of a task.
 *
 * The function must end by returning. It must not be left by longjmp() or by a C++ exception.
 *
 * The function's local variables end when it returns. If a child uses one of them, call
 * pier_task_wait_all() or pier_task_cancel_children() first. If the handler of a server uses one,
 * await the server's close first.
 *
 * @param argument  The `argument` that was passed to pier_task_start().
 * @return PIER_OK to wait for the remaining children, or a failure to cancel them. The value
 *     becomes the task's status. */
typedef pier_status pier_task_fn(pier_task *task, void *argument);

/** The default size of a task's stack, in bytes. */
#define PIER_DEFAULT_STACK 262144

/** The maximum size of a task's stack, in bytes. */
#define PIER_MAX_STACK 1073741824

/** Options for pier_task_start(). See PIER_OPTS for the rules of option structs. */
typedef struct pier_task_opts {
    uint32_t size; /**< Must be sizeof(pier_task_opts). */
    /** The size of the stack in bytes, which pier rounds up to a power of two and to at least
     * 64 KiB. The default is PIER_DEFAULT_STACK. Only the pages that the task touches use memory. A
     * task that overflows its stack hits a guard page, which ends the process. */
    uint32_t stack_size;
    /** The task's name in diagnostics. It is borrowed, and must stay valid until the task's
     * callback runs. */
    const char *name;
} pier_task_opts;

/** Starts a task.
 *
 * If the task starts, `function` runs exactly once. It begins later, from the loop, and it begins
 * even if the task has been cancelled by then. So the function can always release `argument`.
 *
 * A task is an operation like any other. A cancellation or a deadline cancels the operation that
 * the task is awaiting, and the task's children. Every later await fails with the same status,
 * unless pier_task_shield() is in effect. Freeing the loop does the same with PIER_CLOSED. pier
 * never ends a task by force, so the function must return when an await fails in this way.
 *
 * After the function has returned, pier waits for the task's children, closes the handles that the
 * task owns, and then runs `cb`.
 *
 * pier_background() applies to the task and to the operations that it awaits, but not to its
 * children.
 *
 * @param opts  The options, or NULL for the defaults.
 * @param argument  The pointer that pier passes to `function`.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `status` is the return value of `function`, with these exceptions:
 *
 * - PIER_CANCELLED becomes the reason why the task was cancelled, such as PIER_TIMED_OUT.
 * - PIER_OK becomes the first failure of a child that has no callback, if no wait has reported it.
 * - PIER_OK becomes the reason why the task was cancelled, if children were still pending then and
 *   the function did not wait for them.
 *
 * If the status is that of the task's last failed await, `os_error` is the code of that await. The
 * same holds for a call such as pier_listen() that failed after the last await.
 * @par Errors
 * - PIER_INVALID (returned): `function` is NULL, or `opts->size` is not valid.
 * - PIER_UNSUPPORTED (returned): `opts` sets an unknown field, or the platform cannot switch
 *   stacks.
 * - PIER_LIMIT (returned): `stack_size` is greater than PIER_MAX_STACK.
 * - PIER_NO_MEMORY (returned): the OS has no room for another stack.
 * - Any status that `function` returns.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_task_start(pier_loop *loop, const pier_task_opts *opts,
                                 pier_task_fn *function, void *argument, pier_cb *cb, void *user);

/** Starts an operation, suspends the task until the operation has completed, and evaluates to its
 * `const pier_result *`.
 *
 * Write the start function, and then all of its arguments except the last two:
 *
 *     const pier_result *result = PIER_AWAIT(task, pier_read, stream, bytes, sizeof bytes);
 *
 * The result is never NULL. It is valid until the task's next await, wait or return. The memory
 * that it points to, such as `data`, also stays valid while the next awaited operation borrows that
 * memory. So a task can write what it has just received. An operation may borrow the task's local
 * variables too.
 *
 * If the operation was not started, the result has only a `status` and a `loop`, and its `op` is 0.
 * The caller then still owns whatever the operation would have taken over. This happens in three
 * cases:
 *
 * - The start function refused the operation.
 * - pier_task_status() is a failure, for example because the task has been cancelled. The result
 * has that status.
 * - The code is not running in `task`. The status is PIER_INVALID, and `loop` is NULL.
 *
 * A close function, such as pier_close(), can be awaited too. It starts even in a cancelled task.
 * Awaiting pier_post() on the task's own loop lets other work run, and then continues the task. In
 * a cancelled task, that await lets other work run too, and then fails with the task's status. An
 * awaited pier_job_start() passes the task's `argument` to the job's function. To pass another
 * pointer, await pier_job_start_with().
 *
 * The operation must belong to the task's loop. Otherwise the await fails with PIER_INVALID, after
 * the other loop has completed the operation. The macro evaluates `task` more than once, and does
 * not evaluate the other arguments in the last two cases above. */
#define PIER_AWAIT(task, start, ...) PIER_AWAIT_WITHIN(task, PIER_FOREVER, start, __VA_ARGS__)

/** Does what PIER_AWAIT() does, and also gives the operation a timeout, as pier_timeout() does.
 *
 * If the timeout expires, only this await fails with PIER_TIMED_OUT. The task is not cancelled. */
#define PIER_AWAIT_WITHIN(task, timeout, start, ...)                                               \
    pier_await_end((task),                                                                         \
                   pier_await_begin((task), sizeof(start(__VA_ARGS__, NULL, NULL)))                \
                       ? (pier_op)start(__VA_ARGS__, pier_await_callback, (task))                  \
                       : (pier_op)PIER_CANCELLED,                                                  \
                   (timeout))

/** The first step of PIER_AWAIT(). Use the macro instead.
 *
 * @param id_size  The size of the start function's return type, which tells a close from an
 *     operation.
 * @return Whether the start function may be called. */
PIER_API bool pier_await_begin(pier_task *task, size_t id_size);

/** The callback that PIER_AWAIT() passes to the start function. Use the macro instead. */
PIER_API void pier_await_callback(void *task, const pier_result *result);

/** The last step of PIER_AWAIT(). Use the macro instead.
 *
 * @param op  What the start function returned.
 * @return The result, as PIER_AWAIT() describes. */
PIER_API const pier_result *pier_await_end(pier_task *task, pier_op op, pier_time timeout);

/** Returns the loop that runs a task, or NULL if `task` is NULL. */
PIER_API pier_loop *pier_task_loop(const pier_task *task);

/** Returns the scope of a task, or NULL if `task` is NULL.
 *
 * Cancelling the scope cancels the task, and the scope's deadline is the task's deadline. An
 * operation that pier_in() puts in the scope becomes a child of the task. The pointer to the scope
 * is valid until the task's callback has returned. */
PIER_API pier_scope *pier_task_scope(pier_task *task);

/** Sets the deadline of a task, as pier_scope_timeout() does for the task's scope. */
PIER_API void pier_task_timeout(pier_task *task, pier_time after);

/** Returns whether a task has been cancelled, and why.
 *
 * A loop that continues after a failed await must end when this function returns a failure. The
 * function also tells the timeout of one await from the deadline of the task.
 *
 * @return PIER_OK if the task's next await may start, or the status with which it will fail. A
 *     shielded task has the status PIER_OK, until its loop is being freed.
 * @par Errors
 * - PIER_CANCELLED: the task, or a scope that contains it, was cancelled.
 * - PIER_TIMED_OUT: the deadline of the task, or of a scope that contains it, has passed.
 * - PIER_CLOSED: the loop is being freed.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child.
 * - PIER_INVALID: `task` is NULL. */
PIER_API pier_status pier_task_status(pier_task *task);

/** Makes a task the owner of a handle, so that the handle is closed when the task ends.
 *
 * This is pier_scope_own() for the task's scope, so a task that fails resets its streams. The task
 * may still close the handle itself.
 *
 * @return `handle`, or NULL in the cases that pier_scope_own() lists. */
PIER_API void *pier_task_own(pier_task *task, void *handle);

/** Starts a task that is a child of `task`, has the same stack size, and has no callback.
 *
 * The child runs concurrently with its parent. Its failure, or the failure to start it, is reported
 * by pier_task_wait_all(), or else becomes the parent's result. The failure does not cancel the
 * other children.
 *
 * @return The child's id, or a negative status if the child was not started.
 * @par Errors
 * - PIER_INVALID (returned): `task` or `function` is NULL.
 * - PIER_NO_MEMORY (returned): the OS has no room for another stack.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_task_start_child(pier_task *task, pier_task_fn *function, void *argument);

/** Suspends a task until it has no children left.
 *
 * A child that is an open scope counts until it is closed or finished. If the task is cancelled,
 * its children are cancelled or closed, and this function still waits for them.
 *
 * @return A result that is valid until the task's next await, wait or return. If a child that has
 *     no callback has failed since the last wait, the result has the `status`, `os_error` and `op`
 *     of the first such child. Otherwise its `status` is PIER_OK or one of the errors below.
 * @par Errors
 * - PIER_CANCELLED, PIER_TIMED_OUT: the task has been cancelled, and is not shielded.
 * - PIER_CLOSED: the loop is being freed.
 * - PIER_INVALID: the code is not running in `task`.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API const pier_result *pier_task_wait_all(pier_task *task);

/** Suspends a task until one of its children has ended. Then cancels the other children, and waits
 * for them.
 *
 * @return A result that is valid until the task's next await, wait or return. It has the `status`,
 *     `os_error` and `op` of the first child that has ended since the last wait. A child that
 *     pier_task_start_child() could not start has ended with that refusal, and its `op` is 0.
 * @par Errors
 * - PIER_INVALID: the code is not running in `task`, or the task has had no child since the last
 *   wait.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API const pier_result *pier_task_wait_first(pier_task *task);

/** Cancels the children of a task, waits for them, and discards their failures.
 *
 * The task itself is not cancelled, and can start new children afterwards. A child that is an open
 * scope is closed, and so it is no longer valid afterwards. pier_task_wait_first() does the same.
 *
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: the code is not running in `task`.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_task_cancel_children(pier_task *task);

/** Shields the awaits of a task from its cancellation and its deadline, or removes the shield.
 *
 * Use a shield for clean-up that needs I/O, and bound each such await with PIER_AWAIT_WITHIN(). A
 * cancellation that comes during the shield still cancels the task's children, and applies to the
 * first await after the shield. No shield lets an operation start while the loop is being freed.
 *
 * @return Whether the task was shielded before, so that the caller can restore that state. If the
 *     code is not running in `task`, the call does nothing and returns false. */
PIER_API bool pier_task_shield(pier_task *task, bool shielded);

PIER_END_DECLS

#endif
