/** @file
 * Child processes.
 *
 * pier does not use a shell. The child receives each argument exactly as the caller passed it. */
#ifndef PIER_PROCESS_H
#define PIER_PROCESS_H

#include <pier/signal.h>
#include <pier/stdio.h>

PIER_BEGIN_DECLS

/** The values of pier_redirect.to, which say what a child's standard stream is connected to. */
enum {
    PIER_TO_PARENT = 0,  /**< The same stream as in this process. This is the default. */
    PIER_TO_NOTHING = 1, /**< /dev/null, or NUL on Windows. */
    PIER_TO_PIPE = 2,    /**< A new pipe. The parent's end is in the result's `pipes`. */
    PIER_TO_FILE = 3,    /**< The file at `path`. For output, the file is created or emptied. */
    /** The end of the file at `path`, which is created if it does not exist. This value is not
     * valid for standard input. */
    PIER_TO_FILE_END = 4,
    /** The native handle `native`. It must stay open until the callback runs, and it should be in
     * blocking mode. */
    PIER_TO_NATIVE = 5,
    /** The same destination as the child's standard output. This value is valid only for standard
     * error. */
    PIER_TO_OUTPUT = 6,
    /** A new two-way pipe: a Unix socket on POSIX, and a named pipe on Windows. The parent's end is
     * in the result's `pipes`. On Windows it cannot be half-closed. Available since version 1.1. */
    PIER_TO_DUPLEX_PIPE = 7,
};

/** Says what one of a child's standard streams is connected to. */
typedef struct pier_redirect {
    uint32_t to;       /**< A PIER_TO_ value. */
    uint32_t reserved; /**< Must be zero. */
    /** The file for PIER_TO_FILE and PIER_TO_FILE_END. A relative path is resolved from this
     * process's working directory, not from the child's. */
    const char *path;
    /** The native handle for PIER_TO_NATIVE. The child gets a duplicate. See
     * pier_stream_native(). */
    pier_native native;
} pier_redirect;

/** The flags of pier_spawn_opts. */
enum {
    /** Groups the child with its descendants, so that pier_process_kill_tree() can signal them all.
     * On POSIX they get their own session, so Ctrl-C in this process's terminal does not reach
     * them. */
    PIER_SPAWN_TREE = 1 << 0,
    /** Detaches the child from this process's terminal or console. */
    PIER_SPAWN_DETACHED = 1 << 1,
    /** On Windows, shows no window for the child. Other platforms ignore this flag. */
    PIER_SPAWN_HIDDEN = 1 << 2,
    /** Starts from an empty environment instead of this process's environment. On Windows, the
     * child still inherits `SystemRoot`. */
    PIER_SPAWN_CLEAR_ENVIRONMENT = 1 << 3,
    /** Gives the child a new pseudo-terminal as its controlling terminal or console.
     *
     * The terminal is the child's standard input and output, and also its standard error unless
     * `errors` redirects that. In the result, `pipes[PIER_STDIN]` types on the terminal, and
     * `pipes[PIER_STDOUT]` reads what the terminal shows.
     *
     * - The output ends with PIER_END when the child has exited, after the child's last byte.
     * - A shutdown of the input types the terminal's end-of-file key. pier_close() types nothing.
     * - Closing the output before its end hangs up the terminal, as closing its window would.
     *
     * Available since version 1.1. */
    PIER_SPAWN_TERMINAL = 1 << 4,
    /** Runs the child with the ids `user` and `group`, and with no other group. On Linux, a user
     * other than 0 also gets none of this process's capabilities. The program is searched for, and
     * the working directory is entered, as that user. Redirected files are opened as this process's
     * user. Windows has no such ids. Available since version 1.1. */
    PIER_SPAWN_USER = 1 << 5,
    /** Searches for the program in the PATH of the child's environment, instead of this process's
     * PATH. Available since version 1.1. */
    PIER_SPAWN_CHILD_PATH = 1 << 6,
    /** On Windows, joins the arguments after the first with spaces, and adds no quotes or escapes.
     * This is for a program that has its own rules, such as `cmd /c`. Never use the flag with
     * untrusted text. It has no effect on a batch file or on other platforms. Available since
     * version 1.1. */
    PIER_SPAWN_VERBATIM = 1 << 7,
    /** Kills the child when this process ends, for any reason. Closing the process handle or
     * freeing the loop does not kill the child. Linux, FreeBSD and Windows support this flag.
     * Available since version 1.1. */
    PIER_SPAWN_KILL_WITH_PARENT = 1 << 8,
    /** On Windows, shows no console window for the child, but does not hide the child's other
     * windows. Other platforms ignore this flag. Available since version 1.1. */
    PIER_SPAWN_HIDDEN_CONSOLE = 1 << 9,
};

/** Options for pier_spawn(). See PIER_OPTS for the rules of option structs. pier_spawn() copies all
 * the strings and arrays that the options point to. */
typedef struct pier_spawn_opts {
    uint32_t size;       /**< Must be sizeof(pier_spawn_opts). */
    uint32_t flags;      /**< A combination of PIER_SPAWN_ values. */
    const char *program; /**< The program to run. The default is the first argument. */
    /** The child's working directory. The default is this process's working directory. */
    const char *directory;
    /** A NULL-terminated array of changes to the child's environment, or NULL for no changes.
     * "NAME=value" sets a variable, and "NAME" removes it. */
    const char *const *environment;
    pier_redirect input;  /**< The child's standard input. */
    pier_redirect output; /**< The child's standard output. */
    pier_redirect errors; /**< The child's standard error. */
    /** Additional native handles for the child to inherit. They must stay open until the callback
     * runs. On POSIX they become the child's file descriptors 3, 4 and so on, after any
     * `extra_streams`. On Windows they have the same values in the child, and they must be
     * inheritable. */
    const pier_native *extras;
    size_t extra_count; /**< The number of `extras`, up to PIER_MAX_EXTRAS. */
    /** The child's file descriptors 3, 4 and so on. On Windows, the child's C runtime gives them
     * those numbers. Each is redirected like standard output, so the child writes to a PIER_TO_PIPE
     * or a file. PIER_TO_PARENT is not valid here. Available since version 1.1. */
    const pier_redirect *extra_streams;
    /** The number of `extra_streams`, up to PIER_MAX_EXTRA_STREAMS. Available since version 1.1. */
    size_t extra_stream_count;
    /** The width for PIER_SPAWN_TERMINAL, in characters. The default is 80. Available since version
     * 1.1. */
    uint32_t columns;
    /** The height for PIER_SPAWN_TERMINAL, in characters. The default is 24. Available since
     * version 1.1. */
    uint32_t rows;
    /** The user id for PIER_SPAWN_USER, where 0 means root. Available since version 1.1. */
    uint32_t user;
    /** The group id for PIER_SPAWN_USER, where 0 means root's group. Available since version
     * 1.1. */
    uint32_t group;
} pier_spawn_opts;

/** The maximum value of pier_spawn_opts.extra_stream_count. Available since version 1.1. */
#define PIER_MAX_EXTRA_STREAMS 64

/** The maximum number of columns, and of rows, of a child's terminal. Available since version
 * 1.1. */
#define PIER_MAX_TERMINAL_SIZE 32767

/** The maximum value of pier_spawn_opts.extra_count. */
#define PIER_MAX_EXTRAS 1024

/** The maximum total size, in bytes, of a child's arguments and environment changes.
 *
 * The OS may have a lower limit. For example, Windows allows a command line of 32,766 characters.
 * If the OS's limit is exceeded, the spawn completes with PIER_LIMIT. */
#define PIER_MAX_COMMAND 16777216

/** Starts a child process.
 *
 * If the program's name has no directory part, pier searches this process's PATH for it. A relative
 * path to the program is resolved from the child's working directory. On Windows, pier tries the
 * extensions .com, .exe, .bat and .cmd.
 *
 * The child inherits only its standard streams, `opts->extra_streams` and `opts->extras`. It starts
 * with no signal blocked or ignored, except that SIGHUP stays ignored if this process ignores it.
 * If the child inherits the variable PWD, pier makes PWD name the child's working directory.
 *
 * @param arguments  A NULL-terminated array with at least one string. The first string also names
 *     the program, unless `opts->program` is set. The array and the strings are copied.
 * @param opts  The options, or NULL for the defaults.
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * On success, `process` is the new handle. `pipes` has `count` elements: one each for PIER_STDIN,
 * PIER_STDOUT and PIER_STDERR, and then one for each of `opts->extra_streams`. An element is a
 * stream if it is connected to a pipe or to the child's terminal, and NULL otherwise. The caller
 * must close the process handle and each stream.
 * @par Errors
 * - PIER_INVALID (returned): `arguments` is NULL or empty, `opts->size` is not valid, an
 *   environment change is empty or begins with "=", or an array is NULL and its count is not 0.
 * - PIER_INVALID (returned): a redirection to a file has no `path`, or a PIER_TO_ value is not
 *   valid for its stream.
 * - PIER_INVALID (returned): `columns`, `rows`, `user` or `group` is set without its flag, `user`
 *   or `group` is UINT32_MAX, or `input` or `output` is redirected with PIER_SPAWN_TERMINAL.
 * - PIER_UNSUPPORTED (returned): the platform lacks PIER_SPAWN_USER or PIER_SPAWN_KILL_WITH_PARENT.
 * - PIER_UNSUPPORTED (returned): an unknown flag, option or PIER_TO_ value is set, a `reserved`
 *   field is not zero, or the loop runs on the simulator.
 * - PIER_LIMIT (returned): PIER_MAX_COMMAND, PIER_MAX_EXTRAS, PIER_MAX_EXTRA_STREAMS,
 *   PIER_MAX_TERMINAL_SIZE or PIER_MAX_PATH is exceeded.
 * - PIER_UNSUPPORTED: the system has no pseudo-terminals, like Windows before 10 version 1809.
 * - PIER_NO_PROGRAM: the program was not found.
 * - PIER_NOT_EXECUTABLE: the file is not a program that this system can run, or its interpreter
 *   does not exist.
 * - PIER_DENIED: the child may not run the program or enter the working directory, or this process
 *   may not open a redirected file, change to the user or group, or drop its other groups.
 * - PIER_NOT_FOUND: the working directory or the path of a redirected file does not exist.
 * - PIER_NOT_DIRECTORY: `opts->directory` is not a directory.
 * - PIER_IS_DIRECTORY, PIER_NOT_A_FILE, PIER_BAD_NAME, PIER_READ_ONLY, PIER_NO_SPACE: a redirected
 *   file could not be opened or created.
 * - PIER_BUSY: the program is open for writing, or a redirected file is in use.
 * - PIER_INVALID: on Linux, the user namespace does not have the id `user` or `group`.
 * - PIER_INVALID: a native handle for the child is not open. On Windows, one of `extras` is not
 *   inheritable, or the first argument contains a double quote.
 * - PIER_LIMIT: the arguments and the environment exceed the OS's limit. On Windows, this status
 *   also means that the path of the working directory is too long.
 * - PIER_NO_THREADS: the OS cannot create another process or thread.
 * - PIER_UNSAFE_ARGUMENT: the program is a Windows batch file, and an argument cannot be passed
 *   safely. An argument is unsafe if it contains a control character, a double quote or one of
 *   `% ! & | < >`, or if it needs quotes and ends in a backslash. It is also unsafe if it contains
 *   a `^` that might be changed by the batch file, or by another batch file that the first file
 *   names.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_spawn(pier_loop *loop, const char *const *arguments,
                            const pier_spawn_opts *opts, pier_cb *cb, void *user);

/** Waits until a child process has exited.
 *
 * The exit status is kept, so the same child can be waited for again. A cancellation or a deadline
 * ends only the wait and does not affect the child.
 *
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `process` is the process. On success, `exit_code` is the child's exit code. If a signal ended the
 * child, `signal` is that signal and `exit_code` is 128 plus the signal. Otherwise `signal` is 0.
 * If the wait fails, `exit_code` is -1.
 * @par Errors
 * - PIER_OS_ERROR: on POSIX, other code reaped the child first, for example with waitpid(-1), so
 *   the exit status is lost.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_process_wait(pier_process *process, pier_cb *cb, void *user);

/** Sends a signal to a child process.
 *
 * If the child has already exited, the call succeeds. The signal never reaches another process.
 *
 * @param signal  A signal number from 1 to PIER_MAX_SIGNAL. Windows supports only PIER_SIGNAL_KILL
 *     and PIER_SIGNAL_TERMINATE, and both end the child at once. Since version 1.1, the number 0
 *     sends nothing, and checks on every platform that the child is still running.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `process` is NULL, or `signal` is not a valid signal number.
 * - PIER_NOT_FOUND: `signal` is 0, and the child has exited.
 * - PIER_UNSUPPORTED: Windows cannot send that signal.
 * - PIER_DENIED: on POSIX, this process may not signal the child.
 * - PIER_CLOSED: the handle is closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_process_kill(pier_process *process, int signal);

/** Sends a signal to a child process and all its descendants.
 *
 * The descendants receive the signal even if the child has already exited. On POSIX, a descendant
 * that has created its own process group does not receive the signal. On Windows, the same applies
 * to a descendant that has broken away from the job object.
 *
 * @param signal  A signal number, as for pier_process_kill(), but not 0.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: the child was not started with PIER_SPAWN_TREE.
 * - PIER_NOT_FOUND: on POSIX, other code has reaped the child, so its process group id may have
 *   been reused. No signal was sent.
 * - Any error of pier_process_kill(). */
PIER_API pier_status pier_process_kill_tree(pier_process *process, int signal);

/** Sends a signal to any one process, by its process id.
 *
 * The OS reuses the id of a process that has ended, so use pier_process_kill() for a child. This
 * function never signals a process group. Available since version 1.1.
 *
 * @param id  The process id, from 1 to INT32_MAX.
 * @param signal  A signal number, as for pier_process_kill(). The number 0 sends nothing, and
 *     checks that the process exists and may be signalled.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop` is NULL, or `id` or `signal` is out of range.
 * - PIER_NOT_FOUND: there is no such process, or it has exited. On POSIX, the child of another
 *   process exists until that process has waited for it.
 * - PIER_DENIED: the process exists, but this process may not signal it.
 * - PIER_UNSUPPORTED: Windows cannot send that signal, or the loop runs on the simulator.
 * - PIER_NO_MEMORY: on Windows, there is not enough memory.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_kill(pier_loop *loop, int64_t id, int signal);

/** Changes the size of a child's terminal.
 *
 * The program in the terminal's foreground is notified, as by PIER_SIGNAL_RESIZE. On Windows, the
 * size changes shortly after the call. If the terminal has ended, the call succeeds and does
 * nothing. Available since version 1.1.
 *
 * @param columns  The width, in characters.
 * @param rows  The height, in characters.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `process` is NULL, or `columns` or `rows` is 0.
 * - PIER_LIMIT: `columns` or `rows` exceeds PIER_MAX_TERMINAL_SIZE.
 * - PIER_NOT_A_TERMINAL: the child was not started with PIER_SPAWN_TERMINAL.
 * - PIER_UNSUPPORTED: this process runs under a version of Wine that cannot resize a terminal.
 * - PIER_CLOSED: the handle is closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_process_resize(pier_process *process, uint32_t columns, uint32_t rows);

/** Returns the OS's process id of a child, or 0 if `process` is NULL.
 *
 * The OS does not reuse the id while the handle is open, unless other code reaps the child. */
PIER_API int64_t pier_process_id(const pier_process *process);

/** Closes a process handle. The rules of pier_close() apply.
 *
 * A child that is still running continues to run, and it does not remain as a zombie when it exits.
 *
 * @return PIER_OK if the close has started, or a negative status. `cb` runs only after PIER_OK.
 * @par Errors
 * - PIER_INVALID: `process` is NULL.
 * - PIER_CLOSED: `process` is already closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_process_close(pier_process *process, pier_cb *cb, void *user);

PIER_END_DECLS

#endif
