/** @file
 * Operations: their ids, their results, their common errors, and how to cancel them.
 *
 * A start function is a function that starts an operation and returns a pier_op. Each call has one
 * of two outcomes:
 *
 * - The function returns a positive id. The callback then runs exactly once, later, from the loop.
 * - The function returns a negative status: the operation is refused. The callback never runs.
 *
 * The callback may be NULL, unless the operation delivers data, metadata or a handle through it.
 *
 * @par How to read an error list
 * In the error list of a start function, a status that is marked "(returned)" is the return value
 * of the start function. In that case the operation was not started, and no callback runs. A status
 * without the mark arrives in the callback, in the `status` field of the pier_result. An error from
 * the OS, such as a refused connection, always arrives in the callback, even if the error is known
 * immediately. The lists of other functions have no marks, because those functions return every
 * status directly. If a function returns a pointer or a native handle, each item begins with the
 * value that reports the failure: NULL or PIER_NO_NATIVE.
 *
 * @par Common errors
 * The following errors apply to every operation. The list of each start function adds only the
 * statuses and causes that are particular to that function.
 * - PIER_INVALID (returned): the loop, the handle or a required callback is NULL, or the handle is
 *   a stream that a layer has taken over (see pier_wrap()).
 * - PIER_NO_MEMORY (returned): pier could not allocate memory for the operation.
 * - PIER_CLOSED (returned): the handle is closing, or the loop is being freed.
 * - PIER_LIMIT (returned): the loop already has PIER_MAX_OPS pending operations.
 * - PIER_FORKED (returned): the loop was created before a fork(), and this process is the child.
 * - PIER_CANCELLED: pier_cancel() ended the operation.
 * - PIER_TIMED_OUT: the deadline from pier_timeout() or pier_deadline() passed.
 * - PIER_CLOSED: the handle was closed, or the loop was freed, while the operation was pending.
 * - PIER_NO_MEMORY, PIER_NO_DESCRIPTORS, PIER_NO_THREADS: pier or the OS ran out of memory, file
 *   descriptors or threads after the operation had started.
 * - PIER_OS_ERROR: the OS reported an error that has no status of its own. The `os_error` field of
 *   the result holds the OS's error code. */
#ifndef PIER_OP_H
#define PIER_OP_H

#include <pier/base.h>
#include <pier/status.h>

PIER_BEGIN_DECLS

/** The return value of a start function.
 *
 * A positive value is the id of the operation. A loop never reuses an id. A negative value is a
 * pier_status that says why the operation was not started. */
typedef int64_t pier_op;

/** The maximum number of operations that can be pending on one loop at the same time. */
#define PIER_MAX_OPS 16777216

/** The result of an operation, which pier passes to the callback.
 *
 * pier owns the struct. The struct and the memory that it points to are valid only until the
 * callback returns. Handles are the exception: a handle stays valid until it is closed.
 *
 * The common fields `status`, `os_error`, `op` and `loop` are always filled. Each start function
 * documents which other fields it fills, and the remaining fields are zero. Later releases may
 * append fields. */
typedef struct pier_result {
    /** PIER_OK, or the reason why the operation did not succeed. */
    pier_status status;
    /** The errno value or Windows error code that caused `status`, or 0 if there is none. */
    int32_t os_error;
    /** The id of the operation. It is 0 in the callback of pier_post(), and in the callback of a
     * close function that returns a pier_status, such as pier_close(). */
    pier_op op;
    /** The loop that runs the callback. */
    pier_loop *loop;
    /** The number of bytes that were read or written. The count is also valid after a failure. */
    uint64_t bytes;
    /** The bytes that a read received. A vectored read does not fill this field. */
    const void *data;
    /** The pooled buffer that holds `data`. pier releases its reference when the callback returns.
     * To keep the buffer, call pier_buf_retain(). */
    pier_buf *buf;
    /** The stream that the operation used or created. */
    pier_stream *stream;
    /** The listener that the operation used or created. */
    pier_listener *listener;
    /** The file that the operation used or opened. */
    pier_file *file;
    /** The directory that the operation used or opened. */
    pier_dir *dir;
    /** The UDP socket that the operation used. */
    pier_udp *udp;
    /** The child process that the operation used or started. */
    pier_process *process;
    /** The signal trap that the operation waited on. */
    pier_trap *trap;
    /** The watch that the operation used or opened. */
    pier_watch *watch;
    /** The pipes of a new child process, indexed by PIER_STDIN, PIER_STDOUT and PIER_STDERR. */
    pier_stream *const *pipes;
    /** The metadata of a file or directory. */
    const struct pier_stat *stat;
    /** The size of a file system. */
    const struct pier_volume *volume;
    /** A path or a host name. */
    const char *text;

    /** The number of items in the array that the operation fills: `addrs`, `interfaces`,
     * `datagrams`, `entries`, `changes` or `natives`. Other operations use this field for the
     * number of datagrams that were sent, or the number of connection attempts. */
    size_t count;
    /** The addresses that a host name resolved to. */
    const struct pier_addr *addrs;
    /** The addresses of this machine's network interfaces. */
    const struct pier_interface *interfaces;
    /** The datagrams that were received. */
    const struct pier_datagram *datagrams;
    /** The entries that were read from a directory. */
    const struct pier_entry *entries;
    /** The changes that a watch detected. */
    const struct pier_change *changes;
    /** The file descriptors that arrived with the data. */
    const pier_native *natives;

    /** The exit code of a child process, or -1 if the wait for the process failed. */
    int64_t exit_code;
    /** The signal that a trap caught, or the signal that terminated a child process. */
    int32_t signal;
    /** The events that a readiness wait found on a socket. */
    uint32_t events;
    /** The number of bytes that a relay forwarded from its second stream to its first stream. */
    uint64_t bytes_back;
    /** The poller that the operation waited on. Available since version 1.1. */
    pier_poller *poller;
} pier_result;

/** The callback type of every operation.
 *
 * A callback runs on the loop's thread, inside pier_loop_run(), pier_loop_run_until(),
 * pier_loop_step() or pier_loop_free().
 *
 * @param user  The pointer that the caller passed to the start function.
 * @param result  The result of the operation. It is valid only until the callback returns. */
typedef void pier_cb(void *user, const pier_result *result);

/** Requests that an operation ends early with PIER_CANCELLED.
 *
 * The callback still runs exactly once, and never inside this call. If the operation completes
 * before the cancellation takes effect, the callback receives the operation's real result instead.
 *
 * @param op  The id of the operation. The call does nothing if `op` is zero or negative, or if the
 *     operation has already completed. */
PIER_API void pier_cancel(pier_loop *loop, pier_op op);

/** Sets the deadline of an operation, relative to the current time.
 *
 * The new deadline replaces any earlier deadline. When the deadline passes, pier cancels the
 * operation, and the operation completes with PIER_TIMED_OUT. If the operation's input has arrived
 * by then, the operation completes with that input instead. A read with a timeout of 0 therefore
 * receives the input that is already available, and does not wait for more.
 *
 * This function cannot fail. It returns `op`, so it can wrap the call of a start function without
 * hiding a negative status:
 *
 *     if (pier_timeout(loop, pier_recv(stream, on_data, conn), 30 * PIER_SECOND) < 0) ...
 *
 * @param op  The id of the operation. The call does nothing if `op` is zero or negative, or if the
 *     operation's callback has already run.
 * @param after  The timeout in nanoseconds. PIER_FOREVER removes the deadline. A negative value is
 *     a deadline that has already passed, with the effect that pier_deadline() describes.
 * @return `op`, unchanged. */
PIER_API pier_op pier_timeout(pier_loop *loop, pier_op op, pier_time after);

/** Sets the deadline of an operation to an absolute time.
 *
 * A deadline in the future works as pier_timeout() describes. With an absolute time, several
 * consecutive operations can share one deadline. This function cannot fail.
 *
 * If `at` is not in the future, pier ends the operation immediately, and a later call cannot move
 * or remove the deadline. The result then depends on the operation:
 *
 * - A read, an accept or a wait completes with PIER_TIMED_OUT, even if input is ready. The input
 *   stays available for the next operation.
 * - Any other operation is cancelled, and its result reports what the operation really did.
 * - If the operation has already completed and only its callback has yet to run, the operation
 *   keeps its result. The exceptions are pier_drain(), pier_poll(), a file read and
 *   pier_wait_for_shutdown(). These operations consume nothing, so their status becomes
 *   PIER_TIMED_OUT.
 *
 * @param op  The id of the operation. The call does nothing if `op` is zero or negative, or if the
 *     operation's callback has already run.
 * @param at  The deadline in nanoseconds, on the clock of pier_now(). PIER_FOREVER removes the
 *     deadline.
 * @return `op`, unchanged. */
PIER_API pier_op pier_deadline(pier_loop *loop, pier_op op, pier_time at);

/** Marks an operation as a background operation, or removes the mark.
 *
 * A background operation runs like any other operation, but it does not keep pier_loop_run() from
 * returning. This function cannot fail.
 *
 * @param op  The id of the operation. The call does nothing if `op` is zero or negative, or if the
 *     operation's callback has already run.
 * @param background  True to set the mark, or false to remove it.
 * @return `op`, unchanged. */
PIER_API pier_op pier_background(pier_loop *loop, pier_op op, bool background);

PIER_END_DECLS

#endif
