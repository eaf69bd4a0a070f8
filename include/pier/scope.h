/** @file
 * Scopes, which give several operations one deadline, one cancellation and one last callback.
 *
 * The members of a scope are the operations and the scopes that were put in it. A scope can also
 * own handles. When a scope ends, pier waits for the callbacks of its members, closes the handles
 * that it owns, and then runs the scope's close callback. That callback is therefore the place to
 * free the state that the members share.
 *
 * Every function here accepts a NULL scope, and then does nothing. Everything in this header is
 * available since version 1.1. */
#ifndef PIER_SCOPE_H
#define PIER_SCOPE_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** A set of operations that share a deadline and a cancellation. */
typedef struct pier_scope pier_scope;

/** Opens a scope.
 *
 * The scope ends after pier_scope_close() or pier_scope_finish(), or when the loop is freed. It is
 * also closed by a parent that cancels its members and waits for them: a scope that is closed, a
 * finishing scope that is cancelled, or a task that fails or stops its children. In each case
 * `on_closed` runs exactly once.
 *
 * An open scope does not keep pier_loop_run() from returning, but its members do. It does keep its
 * parent from finishing.
 *
 * @param parent  The scope of which the new scope becomes a member, or NULL.
 * @param on_closed  The close callback, or NULL. It runs after every callback of the scope's
 *     members, and after the scope's handles have been closed. Its `status` is PIER_OK, unless the
 *     scope was cancelled before pier_scope_close() was called. Then its `status` is what
 *     pier_scope_status() returned.
 * @param scope  Receives the scope, or NULL on failure. The pointer is valid until `on_closed` has
 *     returned.
 * @return PIER_OK, or a negative status. `on_closed` runs only after PIER_OK.
 * @par Errors
 * - PIER_INVALID: `loop` or `scope` is NULL, or `parent` belongs to another loop.
 * - PIER_NO_MEMORY: pier could not allocate memory for the scope.
 * - PIER_LIMIT: the loop already has PIER_MAX_OPS pending operations. A scope counts as one.
 * - PIER_CLOSED: the loop is being freed.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_scope_open(pier_loop *loop, pier_scope *parent, pier_cb *on_closed,
                                     void *user, pier_scope **scope);

/** Makes an operation a member of a scope.
 *
 * This function cannot fail. It returns `op`, so it can wrap the call of a start function:
 *
 *     if (pier_in(client->scope, pier_accept(listener, on_accepted, client)) < 0) ...
 *
 * The operation keeps its own id and its own deadline. If the scope has been cancelled or closed,
 * or its deadline has passed, the operation ends immediately with the scope's status. As with a
 * pier_deadline() in the past, a read, an accept or a wait then consumes no input.
 *
 * An operation is a member of one scope at a time, so a second call moves the operation. In the
 * scope's own close callback it is too late to join, and the operation is only cancelled.
 *
 * @param op  The id of an operation of the scope's loop. The call does nothing if `op` is zero or
 *     negative, or if the operation's callback has already run. It also does nothing if `scope` is
 *     `op` itself, or is inside `op`.
 * @return `op`, unchanged. */
PIER_API pier_op pier_in(pier_scope *scope, pier_op op);

/** Makes a scope the owner of a handle, so that the handle is closed when the scope ends.
 *
 * The scope closes the handle after the last callback of its members. It closes a stream as
 * pier_close() does, so writes that are still queued are not sent.
 *
 * If the scope ends with a failure, it resets its streams as pier_reset() does, so that no peer
 * mistakes truncated data for complete data. A failure is any status for the close callback except
 * PIER_OK and PIER_END. Freeing the loop is no failure for a scope that is not a task's. A stream
 * on which a write was cancelled or has timed out is reset too.
 *
 * Until the scope's close callback begins, the pointer to the handle stays valid, and operations on
 * it are refused with PIER_CLOSED. A server or a group is the exception, and is freed as soon as it
 * has closed.
 *
 * The ownership ends if the application closes the handle itself, or wraps the stream in a layer.
 * The handle is then freed as usual, so clear every pointer to it. The scope does not wait for such
 * a close, unless the close is a member, as pier_flush_close() can be. A second call moves the
 * handle to another scope.
 *
 * This function allocates no memory, and cannot fail for an open handle of the scope's loop.
 *
 * @param handle  A pier_stream, pier_listener, pier_file, pier_dir, pier_udp, pier_process,
 *     pier_trap, pier_watch, pier_poller, pier_server or pier_group.
 * @return `handle`, or NULL if the scope did not take it.
 * @par Errors
 * - NULL: `scope` or `handle` is NULL, or the handle belongs to another loop.
 * - NULL: the handle is closing, or is a stream that a layer has taken over.
 * - NULL: the scope's close callback has begun. */
PIER_API void *pier_scope_own(pier_scope *scope, void *handle);

/** Takes a handle back from the scope or the task that owns it. The caller must then close it.
 *
 * @param handle  A handle of a type that pier_scope_own() accepts. The call does nothing if the
 *     handle is NULL, is closing or has no owner.
 * @return `handle`, unchanged. */
PIER_API void *pier_disown(void *handle);

/** Sets the deadline of a scope, relative to the current time.
 *
 * When the deadline passes, pier cancels the scope, and its members complete with PIER_TIMED_OUT.
 * The new deadline replaces the earlier one, unless the scope has already been cancelled. The loop
 * notices a deadline between callbacks. Until then, a deadline that has passed can still be moved,
 * although pier_scope_status() already reports it.
 *
 * @param after  The timeout in nanoseconds. PIER_FOREVER removes the deadline. */
PIER_API void pier_scope_timeout(pier_scope *scope, pier_time after);

/** Sets the deadline of a scope to an absolute time. See pier_scope_timeout().
 *
 * @param at  The deadline in nanoseconds, on the clock of pier_now(). */
PIER_API void pier_scope_deadline(pier_scope *scope, pier_time at);

/** Cancels every member of a scope, as pier_cancel() does, and every member that is added later.
 *
 * The scopes and the tasks inside the scope are cancelled too. A cancellation cannot be undone. It
 * does not end the scope, which stays open until it is closed or finished. */
PIER_API void pier_scope_cancel(pier_scope *scope);

/** Cancels a scope, and ends it as soon as its members have completed.
 *
 * Each member is cancelled as by pier_cancel(). The scopes inside the scope are cancelled at once,
 * and are closed after the other members have completed. Any callback may call this function, any
 * number of times, until the close callback has returned. The close callback never runs inside this
 * call.
 *
 * For the scope of a task, this function is the same as pier_scope_cancel(). */
PIER_API void pier_scope_close(pier_scope *scope);

/** Ends a scope as soon as it has no members left, without cancelling them.
 *
 * The callbacks of the members may add further members. The scope's deadline still applies, and
 * pier_scope_close() can still end the scope early. From this call on, the scope keeps
 * pier_loop_run() from returning.
 *
 * For the scope of a task, this function does nothing. */
PIER_API void pier_scope_finish(pier_scope *scope);

/** Returns whether a scope has been cancelled, and why.
 *
 * @return PIER_OK if the scope has not been cancelled, or a negative status.
 * @par Errors
 * - PIER_CANCELLED: the scope, or a scope that contains it, was cancelled or closed.
 * - PIER_TIMED_OUT: the deadline of the scope, or of a scope that contains it, has passed.
 * - PIER_CLOSED: the loop is being freed.
 * - PIER_INVALID: `scope` is NULL. */
PIER_API pier_status pier_scope_status(const pier_scope *scope);

/** Returns the id of a scope.
 *
 * A scope is also an operation, whose callback is the close callback. So the id works with
 * pier_loop_run_until(), pier_in() and the other functions that accept the id of an operation. The
 * scope of a task has the task's id. If a task awaits the id of an open scope, cancelling that
 * await closes the scope.
 *
 * This function cannot fail.
 *
 * @return The id, or 0 if `scope` is NULL. */
PIER_API pier_op pier_scope_id(const pier_scope *scope);

/** Names a scope or a task for diagnostics.
 *
 * @param name  The name, or NULL for none. It is borrowed, and must stay valid until the scope's
 *     close callback runs or the name is replaced. */
PIER_API void pier_scope_set_name(pier_scope *scope, const char *name);

PIER_END_DECLS

#endif
