/** @file
 * Operations: their ids, their results, and what can be done to any of them.
 *
 * A start function returns a positive id, and exactly one callback follows; or a negative status,
 * and none does. Any start function may refuse with PIER_INVALID, PIER_NO_MEMORY, PIER_CLOSED or
 * PIER_LIMIT. Any callback may bring PIER_CANCELLED, PIER_TIMED_OUT, PIER_CLOSED, or a lack of
 * memory, descriptors or threads. Declarations name only the statuses beyond these.
 *
 * The callback may be NULL, except where it delivers something: data, metadata or a handle. */
#ifndef PIER_OP_H
#define PIER_OP_H

#include <pier/base.h>
#include <pier/status.h>

PIER_BEGIN_DECLS

/** Above 0: an operation's id, never reused by its loop. Below 0: a pier_status. */
typedef int64_t pier_op;

/** The most operations that one loop has pending at once. */
#define PIER_MAX_OPS 16777216

/** What an operation came to. The library makes it, and it is valid during the callback only, as is
 * all that it points to but handles. Fields that an operation does not fill are zero. Later
 * releases append fields. */
typedef struct pier_result {
    pier_status status;               /**< Always filled. */
    int32_t os_error;                 /**< The errno or Windows error behind `status`; 0 if none. */
    pier_op op;                       /**< The operation's id; 0 for a post or a plain close. */
    pier_loop *loop;                  /**< Always filled. */
    uint64_t bytes;                   /**< How many were read or written, also after a failure. */
    const void *data;                 /**< Where the bytes of a read are, unless it was vectored. */
    pier_buf *buf;                    /**< The buffer that holds `data`, lent for the callback. */
    pier_stream *stream;              /**< The stream operated on, or the new one. */
    pier_listener *listener;          /**< The listener operated on. */
    pier_file *file;                  /**< The file operated on, or the new one. */
    pier_dir *dir;                    /**< The directory operated on, or the new one. */
    pier_udp *udp;                    /**< The datagram socket operated on. */
    pier_process *process;            /**< The process operated on, or the new one. */
    pier_trap *trap;                  /**< The trap waited on. */
    pier_watch *watch;                /**< The watch operated on, or the new one. */
    pier_stream *const *pipes;        /**< A new process's pipes, by PIER_STDIN and so on. */
    const struct pier_stat *stat;     /**< Metadata. */
    const struct pier_volume *volume; /**< The size of a file system. */
    const char *text;                 /**< A path or a host name. */

    size_t count; /**< How many datagrams or attempts, or items in one of these arrays: */
    const struct pier_addr *addrs;           /**< The addresses of a name. */
    const struct pier_interface *interfaces; /**< The addresses of this machine. */
    const struct pier_datagram *datagrams;   /**< Datagrams that came. */
    const struct pier_entry *entries;        /**< Names in a directory. */
    const struct pier_change *changes;       /**< What a watch saw. */
    const pier_native *natives;              /**< Descriptors that came with the data. */

    int64_t exit_code;   /**< What a process exited with; -1 if the wait for it failed. */
    int32_t signal;      /**< The signal that came, or that ended a process. */
    uint32_t events;     /**< What a socket is ready for. */
    uint64_t bytes_back; /**< How many a relay passed in its second direction. */
} pier_result;

/** The one callback type. It runs on the loop's thread, from run, step or free. */
typedef void pier_cb(void *user, const pier_result *result);

/** Asks an operation to end early with PIER_CANCELLED. Its callback still comes, once, and a result
 * that wins the race is delivered instead. An id that is stale, zero or negative is ignored. */
PIER_API void pier_cancel(pier_loop *loop, pier_op op);

/** Sets or moves an operation's deadline to `after` from now; PIER_FOREVER clears it. When it
 * passes, the operation is cancelled with PIER_TIMED_OUT, unless its input has come by then. So
 * with 0 a read takes what is there. A negative time is a deadline that has already passed, as
 * pier_deadline() describes. Cannot fail. Returns `op`, so that it can wrap a start function
 * without hiding a refusal:
 *
 *     if (pier_timeout(loop, pier_recv(stream, on_data, conn), 30 * PIER_SECOND) < 0) ...
 */
PIER_API pier_op pier_timeout(pier_loop *loop, pier_op op, pier_time after);

/** As pier_timeout(), for an instant on the clock of pier_now(). Several steps can share one.
 *
 * If `at` is not in the future, the operation is ended at once, and a later call cannot change
 * that. A read, accept or wait then ends with PIER_TIMED_OUT even if input is ready, and that input
 * stays for the next operation. Any other operation is cancelled, and reports what it really did.
 * An operation that the loop has already completed, and whose callback is due, keeps its result if
 * that has used anything up. A drain, a poll, a file read or a wait for shutdown has not. */
PIER_API pier_op pier_deadline(pier_loop *loop, pier_op op, pier_time at);

/** Marks an operation as background, or takes the mark off. A background operation runs as any
 * other, but does not keep pier_loop_run() from returning. Returns `op`. */
PIER_API pier_op pier_background(pier_loop *loop, pier_op op, bool background);

PIER_END_DECLS

#endif
