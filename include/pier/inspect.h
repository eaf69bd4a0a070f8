/** @file
 * Diagnostics: listing what a loop is waiting for, finding slow callbacks, and formatting lines for
 * a log. pier itself never prints. These functions give the application the facts and the text.
 *
 * Everything in this header is available since version 1.1. */
#ifndef PIER_INSPECT_H
#define PIER_INSPECT_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** A size in bytes that is enough for every line that this header's functions format, including
 * the terminator. */
#define PIER_LINE_SIZE 768

/** Formats the status of a result, with the OS's own message, as one line of UTF-8.
 *
 *     char line[PIER_LINE_SIZE];
 *     fprintf(stderr, "cannot connect: %s\n", pier_format_result(result, line, sizeof line));
 *
 * An example of a line is "connection refused (errno 111: Connection refused)". The code of a TLS
 * failure or of a layer is given as a number, without a message. The wording is for people, and may
 * change in any release.
 *
 * Any thread may call this function. It changes neither errno nor the last error of Windows. It
 * follows none of the pointers in the result, so the result may be a copy that has outlived its
 * loop, or one that the application has filled with only `status` and `os_error`.
 *
 * @param result  The result. If it is NULL, the line says so.
 * @param into  Receives the line, which has no line break and is always terminated. If the line is
 *     too long, it is cut between two characters. Nothing is written if `into` is NULL or `size` is
 *     0.
 * @param size  The size of `into` in bytes. PIER_LINE_SIZE is always enough.
 * @return `into`. */
PIER_API char *pier_format_result(const pier_result *result, char *into, size_t size);

/** What a pier_item stands for. Later releases may add values. */
enum {
    PIER_ITEM_OPERATION = 1, /**< An operation, which may be a scope or a task. */
    PIER_ITEM_HANDLE = 2,    /**< An open handle. */
    PIER_ITEM_CLOSING = 3,   /**< A handle that is closing, or its close callback. */
    /** A closed stream whose transport is still open, to deliver the bytes that were written
       through a layer. pier_wrap() describes that wait. */
    PIER_ITEM_LINGERING = 4,
    PIER_ITEM_POST = 5, /**< A call of pier_post(). */
    /** Only for a slow callback: a function that is not a pier_cb. It is a task's function, a
       server's handler, a layer's function or a framing's `decode`. */
    PIER_ITEM_FUNCTION = 6,
};

/** The flags of a pier_item. Later releases may add flags. */
enum {
    /** The item keeps pier_loop_run() from returning. pier_loop_busy() is true if, and only if,
       some item has this flag. */
    PIER_ITEM_KEEPS_RUNNING = 1 << 0,
    /** A task awaits the operation, the close or the post. `scope` is that task. */
    PIER_ITEM_AWAITED = 1 << 1,
    /** A cancel, a deadline or a close has asked the operation to end, and it has not ended yet. */
    PIER_ITEM_INTERRUPTED = 1 << 2,
    /** The operation has its result, and its callback is about to run. */
    PIER_ITEM_COMPLETE = 1 << 3,
};

/** The `age` or the `duration` of a pier_item, if it is not known. */
#define PIER_UNKNOWN_TIME (-1)

/** The type to which a pier_item converts a function of the application. Compare or print such a
 * pointer, but do not call it. */
typedef void pier_function(void);

/** One thing that a loop has pending or open, or one slow callback.
 *
 * pier owns the struct. The struct and its strings are valid until the pier_item_fn returns. The
 * strings are never NULL. Each is one line of UTF-8, in which a control character or an invalid
 * byte is written as a backslash, an "x" and two hexadecimal digits. Later releases may append
 * fields. */
typedef struct pier_item {
    /** One of the values from PIER_ITEM_OPERATION to PIER_ITEM_FUNCTION. */
    uint32_t type;
    /** A combination of PIER_ITEM_KEEPS_RUNNING and the other flags. */
    uint32_t flags;
    /** A static string in lower case, such as "recv", "timer" or "listener". The page "Diagnostics"
     * in the manual lists the kinds. The name of a kind never changes. */
    const char *kind;
    /** The id of the operation, or 0 if there is no operation. */
    pier_op id;
    /** The handle, or the handle that the operation uses, or NULL. It is only for comparison with
     * the application's own pointers, because the handle may be closed or may be pier's own. */
    const void *handle;
    /** What the item works on, such as an address, a path or the name of a task. It may be empty. A
     * text that is too long is cut, and ends with "...". The wording may change in any release. */
    const char *subject;
    /** The id of the scope or task that has the operation as a member, awaits the operation, or
     * owns the handle. It is 0 if there is none. */
    pier_op scope;
    /** The name of that scope or task, cut to 64 bytes. It may be empty. */
    const char *scope_name;
    /** When the listing or the slow callback began, on the clock of pier_now(). */
    pier_time now;
    /** The nanoseconds from the start of the operation, or the opening of the handle, until `now`.
     * It is PIER_UNKNOWN_TIME for a post, and if the loop lacks PIER_LOOP_RECORD_AGES. */
    pier_time age;
    /** The operation's own deadline on the clock of pier_now(), or PIER_FOREVER. An operation that
     * is interrupted or complete has no deadline. */
    pier_time deadline;
    /** The earliest of `deadline` and the deadlines of all the scopes that apply to the operation.
     */
    pier_time effective_deadline;
    /** For a slow callback: how long it ran, in nanoseconds. In a listing it is PIER_UNKNOWN_TIME.
     */
    pier_time duration;
    /** The application's callback for the operation, the close or the post. It is NULL if there is
     * none, as for an operation that a task awaits. */
    pier_cb *callback;
    /** The pointer that `callback` receives. */
    void *user;
    /** The function of a task or a job, the handler of a server, or the function that a
     * PIER_ITEM_FUNCTION stands for. Otherwise it is NULL. */
    pier_function *function;
    /** The application's pointer that `function` receives. */
    void *argument;
} pier_item;

/** A function that receives the items of a listing, or the slow callbacks of a loop.
 *
 * It runs on the loop's thread, and may do whatever a callback may do.
 *
 * @param user  The pointer that the caller passed with the function. */
typedef void pier_item_fn(void *user, const pier_item *item);

/** Calls `visit` for each pending operation, each handle and each waiting post of a loop.
 *
 * The items include everything that keeps the loop running. They do not include the operation whose
 * callback is running, or the steps that pier takes inside an operation. An operation that a task
 * awaits comes directly after that task. The order is otherwise unspecified.
 *
 * The call allocates no memory, and takes time in proportion to the number of items and the unused
 * slots that the loop keeps. It may be made from a callback or a task, even while the loop is being
 * freed.
 *
 * `visit` may cancel, close and start anything, and may await in the task that made the call. An
 * item that starts, ends or changes its owner meanwhile may be left out or be visited twice. The
 * loop counts as running until the call returns.
 *
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop` or `visit` is NULL.
 * - PIER_CLOSED: the loop was not running, and `visit` called pier_loop_free(). The loop has been
 * freed.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_loop_list(pier_loop *loop, pier_item_fn *visit, void *user);

/** Sets the hook that hears of each callback that runs for longer than `threshold`.
 *
 * The hook runs after the slow callback has returned. It hears of the callbacks of operations,
 * closes and posts, of each stretch of a task between two suspensions, of a server's handler, of a
 * layer's functions, and of a framing's `decode` on a stream. If one of these runs inside another,
 * the time that is reported for the inner one does not count for the outer one. The report of a
 * layer or a framing needs memory, and is lost if there is none.
 *
 * While a hook is set, the loop reads the clock twice for each callback. The hook itself is not
 * timed. It may call this function, and may free the loop. Each loop of a group has its own hook.
 *
 * @param threshold  The longest time that is not reported, in nanoseconds.
 * @param hook  Replaces any earlier hook. NULL removes the hook.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop` is NULL, or `threshold` is negative. */
PIER_API pier_status pier_loop_on_slow(pier_loop *loop, pier_time threshold, pier_item_fn *hook,
                                       void *user);

/** Formats an item as one line of UTF-8, with the same rules as pier_format_result().
 *
 * An example of a line is `recv 2.1 [192.0.2.7:443], awaited by 1.1 "fetch", age 3.2 s, keeps the
 * loop running`. An id is shown as its low 32 bits, a full stop, and its high 32 bits.
 *
 * @param item  An item that pier has filled. If it is NULL, the line says so.
 * @return `into`. */
PIER_API char *pier_format_item(const pier_item *item, char *into, size_t size);

PIER_END_DECLS

#endif
