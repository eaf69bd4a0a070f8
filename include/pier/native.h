/** @file
 * Working with other code: its native handles and its event loop.
 *
 * A native handle (pier_native) is a file descriptor, or on Windows a SOCKET or a HANDLE. */
#ifndef PIER_NATIVE_H
#define PIER_NATIVE_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** Creates a stream from a connected socket, a pipe, a terminal or a file.
 *
 * A file is read or written from its current position. A socket becomes non-blocking. Any other
 * native handle keeps its flags, and the stream works as described for pier_stdio(). Closing the
 * master of a pseudo-terminal hangs up the terminal, even if a write is pending.
 *
 * A TCP socket gets pier's default options: Nagle's algorithm and SO_LINGER are turned off. On
 * POSIX, TCP_CORK and SO_RCVLOWAT are turned off too. The socket's keep-alive settings and buffer
 * sizes do not change.
 *
 * On Windows, a socket must be overlapped, as socket() creates it. A socket that is associated with
 * another completion port works too, but each read then needs the help of a system thread. Adopting
 * or closing a synchronous two-way Windows pipe waits for any call that other code has in progress
 * on that pipe.
 *
 * @param native  On success, the stream owns this native handle, and child processes do not inherit
 *     it. On failure, the caller still owns it.
 * @param stream  Receives the new stream, which the caller must close, or NULL on failure.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop` or `stream` is NULL, or `native` is not an open file, pipe, terminal or
 *   connected stream socket.
 * - PIER_INVALID: on Windows, the socket is not overlapped.
 * - PIER_NO_MEMORY: there is not enough memory.
 * - PIER_UNSUPPORTED: the loop runs on the simulator.
 * - PIER_CLOSED: the loop is being freed.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_adopt_stream(pier_loop *loop, pier_native native, pier_stream **stream);

/** Creates a listener from a listening TCP socket or Unix socket.
 *
 * Closing the listener does not remove a socket file. Each TCP connection that the listener accepts
 * gets pier's default options, as described for pier_adopt_stream().
 *
 * On Windows, the socket must be overlapped.
 *
 * @param native  On success, the listener owns this native handle, and child processes do not
 *     inherit it. On failure, the caller still owns it.
 * @param listener  Receives the new listener, which the caller must close, or NULL on failure.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop` or `listener` is NULL, or `native` is not a listening TCP or Unix socket.
 * - PIER_INVALID: on Windows, the socket is not overlapped.
 * - PIER_UNSUPPORTED: `native` is a Unix socket on Windows, or the loop runs on the simulator.
 * - PIER_NO_MEMORY: there is not enough memory.
 * - PIER_CLOSED: the loop is being freed.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_adopt_listener(pier_loop *loop, pier_native native,
                                         pier_listener **listener);

/** Creates a UDP handle from a bound UDP socket.
 *
 * On Windows, the socket must be overlapped.
 *
 * @param native  On success, the UDP handle owns this native handle, and child processes do not
 *     inherit it. On failure, the caller still owns it.
 * @param udp  Receives the new handle, which the caller must close, or NULL on failure.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop` or `udp` is NULL, or `native` is not a UDP socket.
 * - PIER_INVALID: on Windows, the socket is not bound or not overlapped.
 * - PIER_NO_MEMORY: there is not enough memory.
 * - PIER_UNSUPPORTED: the loop runs on the simulator.
 * - PIER_CLOSED: the loop is being freed.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_adopt_udp(pier_loop *loop, pier_native native, pier_udp **udp);

/** Creates a file handle from an open file.
 *
 * @param native  On success, the file handle owns this native handle, and child processes do not
 *     inherit it. On failure, the caller still owns it.
 * @param flags  The flags of pier_file_open() that describe how the file is open. On POSIX, the
 *     file descriptor must have O_APPEND for PIER_FILE_APPEND, and must not have O_APPEND for
 *     PIER_FILE_WRITE.
 * @param file  Receives the new handle, which the caller must close, or NULL on failure.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop` or `file` is NULL, or `native` is not an open file. Directories, pipes,
 *   sockets and terminals are refused.
 * - PIER_INVALID: `flags` is not valid for pier_file_open(), or asks for access that `native` does
 *   not have.
 * - PIER_UNSUPPORTED: `flags` has an unknown flag, or the loop runs on the simulator.
 * - PIER_NO_MEMORY: there is not enough memory.
 * - PIER_CLOSED: the loop is being freed.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_adopt_file(pier_loop *loop, pier_native native, uint32_t flags,
                                     pier_file **file);

/** The maximum number of native handles that socket activation can pass to one process. */
#define PIER_MAX_ACTIVATED 4096

/** Takes the next socket that a service manager such as systemd has passed to this process.
 *
 * The sockets are those that the environment variables LISTEN_FDS and LISTEN_PID describe. Each is
 * given out once in a process, in order, whichever loop or thread asks. pier leaves the variables
 * set, which is harmless because LISTEN_PID does not match any child process. Pass the socket to
 * pier_adopt_listener(), pier_adopt_udp() or pier_adopt_stream().
 *
 * Available since version 1.1.
 *
 * @param name  Takes only a socket that has this name in LISTEN_FDNAMES, or any socket if NULL.
 * @param native  Receives the socket, or PIER_NO_NATIVE on failure. The caller must adopt or close
 *     the socket. Child processes do not inherit it.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_NOT_FOUND: no such socket was passed, or none is left. This is always the status on
 *   Windows, which has no socket activation, and on the simulator.
 * - PIER_INVALID: `loop` or `native` is NULL, or LISTEN_FDS is not a decimal number.
 * - PIER_INVALID: LISTEN_FDS counts a file descriptor that this process did not inherit, or that
 *   other code has taken. The next call goes on to the next socket.
 * - PIER_LIMIT: LISTEN_FDS is above PIER_MAX_ACTIVATED. */
PIER_API pier_status pier_activation_take(pier_loop *loop, const char *name, pier_native *native);

/** Returns the native handle of a stream.
 *
 * The stream still owns the native handle. Use the native handle to set options or to pass it to
 * other code, but do not perform I/O on it. For a stream with a layer, the result is the native
 * handle of the underlying stream.
 *
 * On Windows, pier's first read, write, accept or connect may associate the native
 * handle and its duplicates with the loop's completion port. Other code can still make overlapped
 * calls on the native handle and wait for their events, and pier ignores those completions. Other
 * code cannot associate the native handle with another port.
 *
 * @par Errors
 * - PIER_NO_NATIVE: `stream` is NULL or is closing, or the server that accepted it has reset it.
 * - PIER_NO_NATIVE: the stream is an in-memory stream or a simulated stream. */
PIER_API pier_native pier_stream_native(const pier_stream *stream);

/** Returns the native handle of a listener.
 *
 * The listener still owns the native handle, and the rules of pier_stream_native() apply.
 *
 * @par Errors
 * - PIER_NO_NATIVE: `listener` is NULL, is closing, is simulated or listens on a Windows named
 *   pipe. */
PIER_API pier_native pier_listener_native(const pier_listener *listener);

/** Returns the native handle of a UDP socket.
 *
 * The UDP handle still owns the native handle, and the rules of pier_stream_native() apply.
 *
 * @par Errors
 * - PIER_NO_NATIVE: `udp` is NULL, is closing or is simulated. */
PIER_API pier_native pier_udp_native(const pier_udp *udp);

/** Returns the native handle of a file.
 *
 * The file handle still owns the native handle, and the rules of pier_stream_native() apply.
 *
 * @par Errors
 * - PIER_NO_NATIVE: `file` is NULL, is closing or is simulated. */
PIER_API pier_native pier_file_native(const pier_file *file);

/** Creates an ordinary blocking pipe, for example to connect two child processes.
 *
 * The caller must close both ends with pier_native_close().
 *
 * @param reader  Receives the read end.
 * @param writer  Receives the write end.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop`, `reader` or `writer` is NULL.
 * - PIER_NO_DESCRIPTORS: the process or the system is out of file descriptors.
 * - PIER_NO_MEMORY: there is not enough memory.
 * - PIER_UNSUPPORTED: the loop runs on the simulator. */
PIER_API pier_status pier_native_pipe(pier_loop *loop, pier_native *reader, pier_native *writer);

/** Closes a file descriptor, a socket or a Windows handle that no pier handle owns.
 *
 * The call does nothing if `loop` is NULL or `native` is PIER_NO_NATIVE. */
PIER_API void pier_native_close(pier_loop *loop, pier_native native);

/** The events of pier_poll() and of a poller. See also PIER_HANG_UP and PIER_PRIORITY. */
enum {
    PIER_READABLE = 1 << 0, /**< A read or an accept would not block. */
    PIER_WRITABLE = 1 << 1, /**< A write would not block, or a connect has finished. */
    /** The socket has failed, or is closed in both directions. This event appears only in results
     * and cannot be requested. */
    PIER_BROKEN = 1 << 2,
};

/** Starts a readiness wait, which completes once when a socket is ready for one of `events`.
 *
 * Several waits may be pending on the same socket. Cancel the wait before closing the socket. After
 * the cancellation, the socket can be closed at once, without waiting for the callback. To wait
 * repeatedly, a poller is faster: see pier_poller_open().
 *
 * @param socket  The caller still owns the socket. On POSIX it may be any file descriptor, and the
 *     wait opens no additional file descriptor.
 * @param events  Any of PIER_READABLE and PIER_WRITABLE, and since version 1.1 of PIER_HANG_UP and
 *     PIER_PRIORITY.
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * On success, `events` holds the requested events that are ready. If it includes PIER_BROKEN, it
 * also includes all the requested events.
 * @par Errors
 * - PIER_INVALID (returned): `events` is 0, or has any other bit.
 * - PIER_INVALID: `socket` is not an open file descriptor, or on Windows is not a socket.
 * - PIER_UNSUPPORTED: the loop runs on the simulator.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_poll(pier_loop *loop, pier_native socket, uint32_t events, pier_cb *cb,
                           void *user);

/** Gets a native handle through which another event loop can drive this loop.
 *
 * On POSIX, the native handle is a file descriptor that is readable whenever the loop needs a call
 * to `pier_loop_step(loop, 0)`. On Windows, it is an event that is signalled at those times. This
 * covers I/O, timers, posts, and operations that are started between steps.
 *
 * Use a level-triggered wait on the native handle. Do not read from it, reset it or close it.
 *
 * @param waitable  Receives the native handle, which the loop still owns.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop` or `waitable` is NULL.
 * - PIER_NO_THREADS: the poll or IOCP back end could not start the thread that waits between steps.
 * - PIER_NO_DESCRIPTORS: the process or the system is out of file descriptors.
 * - PIER_NO_MEMORY: there is not enough memory.
 * - PIER_UNSUPPORTED: the loop runs on the simulator.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_loop_waitable(pier_loop *loop, pier_native *waitable);

PIER_END_DECLS

#endif
