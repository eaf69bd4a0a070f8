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
     * runs. On POSIX they become the child's file descriptors 3, 4 and so on. On Windows they have
     * the same values in the child, and they must be inheritable. */
    const pier_native *extras;
    size_t extra_count; /**< The number of `extras`, up to PIER_MAX_EXTRAS. */
} pier_spawn_opts;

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
 * The child inherits only its standard streams and `opts->extras`. It starts with no signal blocked
 * or ignored, except that SIGHUP stays ignored if this process ignores it. If the child inherits
 * the variable PWD, pier makes PWD name the child's working directory.
 *
 * @param arguments  A NULL-terminated array with at least one string. The first string also names
 *     the program, unless `opts->program` is set. The array and the strings are copied.
 * @param opts  The options, or NULL for the defaults.
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * On success, `process` is the new handle. `pipes` has three elements, indexed by PIER_STDIN,
 * PIER_STDOUT and PIER_STDERR. An element is a stream if that standard stream uses PIER_TO_PIPE,
 * and NULL otherwise. The caller must close the process handle and each stream.
 * @par Errors
 * - PIER_INVALID (returned): `arguments` is NULL or empty, `opts->size` is not valid, an
 *   environment change is empty or begins with "=", or `extras` is NULL and `extra_count` is not 0.
 * - PIER_INVALID (returned): a redirection to a file has no `path`, or a PIER_TO_ value is not
 *   valid for its stream.
 * - PIER_UNSUPPORTED (returned): an unknown flag, option or PIER_TO_ value is set, a `reserved`
 *   field is not zero, or the loop runs on the simulator.
 * - PIER_LIMIT (returned): PIER_MAX_COMMAND, PIER_MAX_EXTRAS or PIER_MAX_PATH is exceeded.
 * - PIER_NO_PROGRAM: the program was not found.
 * - PIER_NOT_EXECUTABLE: the file is not a program that this system can run, or its interpreter
 *   does not exist.
 * - PIER_DENIED: this process may not run the program, enter the working directory or open a
 *   redirected file.
 * - PIER_NOT_FOUND: the working directory or the path of a redirected file does not exist.
 * - PIER_NOT_DIRECTORY: `opts->directory` is not a directory.
 * - PIER_IS_DIRECTORY, PIER_NOT_A_FILE, PIER_BAD_NAME, PIER_READ_ONLY, PIER_NO_SPACE: a redirected
 *   file could not be opened or created.
 * - PIER_BUSY: the program is open for writing, or a redirected file is in use.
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
 *     and PIER_SIGNAL_TERMINATE, and both end the child at once.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `process` is NULL, or `signal` is not a valid signal number.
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
 * @param signal  A signal number, as for pier_process_kill().
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: the child was not started with PIER_SPAWN_TREE.
 * - PIER_NOT_FOUND: on POSIX, other code has reaped the child, so its process group id may have
 *   been reused. No signal was sent.
 * - Any error of pier_process_kill(). */
PIER_API pier_status pier_process_kill_tree(pier_process *process, int signal);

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
