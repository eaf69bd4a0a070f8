/** @file
 * Handing a stream over: to another loop, or to code that does not use pier.
 *
 * Both hand-overs close the stream, keep its connection open, and pass on the input that pier has
 * read ahead, so no byte is lost. The stream must be idle: every read has had its callback, and no
 * write is queued. A stream is idle in the callback of its last read, or of its last write. To end
 * a pending read, cancel it and hand the stream over from its callback.
 *
 * Pending waits, such as pier_idle() and pier_wait_for_shutdown(), complete with PIER_CLOSED. A
 * server no longer counts the connection, a scope no longer owns it, its rate limits end, and a
 * terminal leaves raw mode and binary mode. A stream that has a layer cannot be handed over, so add
 * TLS afterwards.
 *
 * This header is available since version 1.1. */
#ifndef PIER_HANDOVER_H
#define PIER_HANDOVER_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** A stream that belongs to no loop. It may be passed to another thread, for example with
 * pier_post(). Its owner must pass it to pier_stream_attach() or to pier_detached_close().
 *
 * It may outlive every loop. Its memory is from the allocator of the stream's old loop. */
typedef struct pier_detached pier_detached;

/** Takes a stream out of its loop, so that pier_stream_attach() can give it to another loop.
 *
 * The detached stream keeps its read-ahead, its cap, its socket options, any half-close, and the
 * failure of its connection if there is one.
 *
 * @param stream  On success, the stream is closed. On failure, it is unchanged.
 * @param detached  Receives the detached stream, or NULL on failure.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `stream` or `detached` is NULL, or a layer owns the stream.
 * - PIER_BUSY: the stream is not idle, is part of a relay, or is sending or receiving a socket.
 * - PIER_BUSY: the OS has not ended a cancelled call on a standard stream or an adopted pipe. For
 *   example, a Windows console continues a read until the user has finished the line.
 * - PIER_BUSY: the stream has yet to skip the rest of a frame that was too large, or holds native
 *   handles that pier_recv_natives() or pier_recv_socket() has yet to receive.
 * - PIER_UNSUPPORTED: the stream has a layer, or is an in-memory stream.
 * - PIER_UNSUPPORTED: the stream belongs to a child's terminal (PIER_SPAWN_TERMINAL), whose two
 *   streams and process handle must stay on one loop.
 * - PIER_CLOSED: the stream is closing, or the server that accepted it has reset it.
 * - PIER_CLOSED: the stream is a one-way pipe that was shut down, which has closed the pipe.
 * - PIER_NO_MEMORY: there is not enough memory.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_stream_detach(pier_stream *stream, pier_detached **detached);

/** Makes a detached stream a stream of `loop`. Call this function on that loop's thread.
 *
 * The loop may use another back end than the stream's old loop, which may have been freed.
 *
 * @param detached  On success, it is freed. On failure, the caller still owns it.
 * @param stream  Receives the new stream, which the caller must close, or NULL on failure.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: an argument is NULL.
 * - PIER_INVALID: `loop` is on another machine than the stream. Each simulated host is a machine.
 * - PIER_NO_MEMORY, PIER_NO_DESCRIPTORS: there is not enough memory, or no free file descriptor.
 * - PIER_CLOSED: the loop is being freed.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_stream_attach(pier_loop *loop, pier_detached *detached,
                                        pier_stream **stream);

/** Closes the connection of a detached stream, and frees the detached stream.
 *
 * Any thread may call this function, which has closed the native handle when it returns.
 *
 * @param detached  The detached stream. NULL is ignored. */
PIER_API void pier_detached_close(pier_detached *detached);

/** Closes a stream, but leaves its native handle open and gives it to the caller.
 *
 * This function reverses pier_adopt_stream(). A socket, or a pipe that pier created, stays
 * non-blocking or overlapped. Child processes do not inherit the native handle.
 *
 * On Windows, the native handle leaves the loop's completion port. A socket that has had a read or
 * a connect keeps FILE_SKIP_COMPLETION_PORT_ON_SUCCESS, because Windows cannot clear that mode. If
 * the socket must outlive your last loop, call WSAStartup() before you free that loop. The native
 * handle of a local stream is a message pipe, on which one empty message marks a half-close.
 *
 * @param stream  On success, the stream is closed. On failure, it is unchanged.
 * @param native  Receives the native handle, which the caller must close, or PIER_NO_NATIVE on
 *     failure.
 * @param unread  Receives the input that pier has read ahead, or NULL if there is none. Those bytes
 *     come before any that the native handle gives. The caller must release the buffer. If this
 *     argument is NULL, the function fails rather than lose such input.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `stream` or `native` is NULL, or a layer owns the stream.
 * - PIER_BUSY: `unread` is NULL, and pier has read ahead.
 * - PIER_UNSUPPORTED: the loop runs on the simulator.
 * - PIER_RESET, or another failure of the connection: the stream has stored that failure. The OS
 *   reports a failure only once, so the native handle would report a normal end.
 * - Any error of pier_stream_detach(). */
PIER_API pier_status pier_stream_release(pier_stream *stream, pier_native *native,
                                         pier_buf **unread);

PIER_END_DECLS

#endif
