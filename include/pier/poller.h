/** @file
 * Pollers: waiting repeatedly for a socket that other code owns, such as a database client's.
 *
 * A poller (pier_poller) has an interest, which is the set of events that its waits report. The
 * socket stays registered with the OS from one wait to the next. For a single wait, pier_poll()
 * needs no handle. Everything in this file is available since version 1.1. */
#ifndef PIER_POLLER_H
#define PIER_POLLER_H

#include <pier/native.h>

PIER_BEGIN_DECLS

/** More events for a poller and for pier_poll(). Available since version 1.1. */
enum {
    /** The peer has shut down its sending side. Bytes that it sent before may still be unread. */
    PIER_HANG_UP = 1 << 3,
    /** Urgent TCP data has arrived. On Linux, this is also how a sysfs file reports a change. */
    PIER_PRIORITY = 1 << 4,
};

/** Opens a poller for a socket. Its interest is 0 at first. Available since version 1.1.
 *
 * Within one loop, a socket may have several pollers and pier_poll() waits, and may be one of
 * pier's own. A poller serves one socket: if the owner replaces the socket, open a new poller, even
 * if the new socket has the same number. The old poller may be closed before or after that.
 *
 * @param socket  The caller still owns the socket, and pier does not change its flags. On POSIX it
 *     may be any file descriptor, and the poller opens no additional file descriptor.
 * @param poller  Receives the new handle, which the caller must close, or NULL on failure.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop` or `poller` is NULL.
 * - PIER_INVALID: `socket` is not an open file descriptor, or on Windows is not a socket.
 * - PIER_NO_MEMORY: there is not enough memory.
 * - PIER_UNSUPPORTED: the loop runs on the simulator.
 * - PIER_CLOSED: the loop is being freed.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_poller_open(pier_loop *loop, pier_native socket, pier_poller **poller);

/** Replaces the interest of a poller. Available since version 1.1.
 *
 * The new interest also applies to a wait that is pending: from now on, no callback reports an
 * event that is not in it. This function needs no memory. If the OS rejects the change, the wait
 * completes with that error.
 *
 * @param events  Any of PIER_READABLE, PIER_WRITABLE, PIER_HANG_UP and PIER_PRIORITY. 0 pauses the
 *     poller: a wait then stays pending, even if the socket is broken.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `poller` is NULL, or `events` has any other bit.
 * - PIER_CLOSED: the poller is closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_poller_set(pier_poller *poller, uint32_t events);

/** Waits until the socket is ready for an event of the poller's interest. Available since version
 * 1.1.
 *
 * The wait is level-triggered: it completes if the socket is ready, whether or not an earlier wait
 * reported the same event. To keep waiting, start the next wait anywhere in the callback. That wait
 * looks at the socket only after the callback has returned. If several waits are pending, they
 * complete one at a time, in order, except that a wait may be cancelled or time out sooner.
 *
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `poller` is the poller. On success, `events` holds the events of the interest that are ready, and
 * is never 0. If it includes PIER_BROKEN, it also includes the whole interest.
 * @par Errors
 * - PIER_INVALID: the socket has been closed. pier does not always notice that, so the wait may
 *   instead report PIER_BROKEN or stay pending.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_poller_wait(pier_poller *poller, pier_cb *cb, void *user);

/** Closes a poller, and leaves its socket open. Available since version 1.1.
 *
 * Pending waits complete with PIER_CLOSED, even if the socket is ready. As soon as this function
 * returns, the socket may be closed, and a new poller may use its number. The socket may also have
 * been closed already.
 *
 * @param cb  Runs after the poller has been freed. It may be NULL.
 * @return PIER_OK, or a negative status. `cb` runs only after PIER_OK.
 * @par Errors
 * - PIER_INVALID: `poller` is NULL.
 * - PIER_CLOSED: the poller is already closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_poller_close(pier_poller *poller, pier_cb *cb, void *user);

PIER_END_DECLS

#endif
