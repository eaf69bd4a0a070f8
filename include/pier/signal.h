/** @file
 * Catching signals, and the equivalent events of a Windows console.
 *
 * A signal trap (pier_trap) is a handle that catches a set of signals while it is open. */
#ifndef PIER_SIGNAL_H
#define PIER_SIGNAL_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** Signals that have the same number on every platform. On POSIX, any other signal from <signal.h>
 * can be used too, up to PIER_MAX_SIGNAL. */
enum {
    /** SIGHUP. On Windows it means that the console is closing, and that Windows will soon end the
     * process. */
    PIER_SIGNAL_HANGUP = 1,
    PIER_SIGNAL_INTERRUPT = 2, /**< SIGINT: the user pressed Ctrl-C. */
    /** SIGQUIT: the user pressed Ctrl-Backslash, or Ctrl-Break on Windows. */
    PIER_SIGNAL_QUIT = 3,
    PIER_SIGNAL_KILL = 9, /**< SIGKILL, which cannot be caught. */
    /** SIGTERM. On Windows it means that the system is shutting down. Only a service receives that
     * event. If no trap catches PIER_SIGNAL_HANGUP, Windows also reports the closing of the console
     * as this signal. */
    PIER_SIGNAL_TERMINATE = 15,
    /** SIGWINCH: the terminal's size has changed. pier_terminal_size() gets the new size. On
     * Windows this event arrives with the console's input, so keep a read pending on the input in
     * raw mode. */
    PIER_SIGNAL_RESIZE = 28,
};

/** The highest signal number that pier accepts. */
#define PIER_MAX_SIGNAL 64

/** Opens a signal trap, which catches the given signals until it is closed.
 *
 * Every trap for a signal receives that signal, whichever loop the trap belongs to. A trap catches
 * a signal even if the application ignores or blocks it: the trap unblocks the signal on the loop's
 * thread.
 *
 * When the last trap for a signal is closed, pier restores the signal's previous disposition. On
 * POSIX, if the application has set another disposition in the meantime, that disposition stays.
 *
 * Windows removes all console handlers of a process that attaches to a console or frees its
 * console. Close all traps before doing either.
 *
 * @param numbers  An array of `count` signal numbers. It is read only during the call.
 * @param trap  Receives the new handle, which the caller must close, or NULL on failure.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop`, `numbers` or `trap` is NULL, or `count` is 0.
 * - PIER_INVALID: a number is outside the range 1 to PIER_MAX_SIGNAL, or is a signal that cannot be
 *   caught, or is a signal that reports a crash, such as SIGSEGV.
 * - PIER_UNSUPPORTED: Windows has no event for one of the signals, or the loop runs on the
 *   simulator.
 * - PIER_NO_MEMORY: there is not enough memory.
 * - PIER_NO_DESCRIPTORS: the process or the system is out of file descriptors.
 * - PIER_CLOSED: the loop is being freed.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_trap_open(pier_loop *loop, const int *numbers, size_t count,
                                    pier_trap **trap);

/** Waits for one of a signal trap's signals.
 *
 * If a signal arrives while no wait is pending, the trap keeps it for the next wait. If the same
 * signal arrives several times before it is delivered, it is delivered once.
 *
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `trap` is the trap. On success, `signal` is the signal's number.
 * @par Errors
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_trap_wait(pier_trap *trap, pier_cb *cb, void *user);

/** Closes a signal trap, which then stops catching its signals. The rules of pier_close() apply.
 *
 * @return PIER_OK if the close has started, or a negative status. `cb` runs only after PIER_OK.
 * @par Errors
 * - PIER_INVALID: `trap` is NULL.
 * - PIER_CLOSED: `trap` is already closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_trap_close(pier_trap *trap, pier_cb *cb, void *user);

PIER_END_DECLS

#endif
