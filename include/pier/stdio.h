/** @file
 * The standard streams, and terminals. */
#ifndef PIER_STDIO_H
#define PIER_STDIO_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** The standard streams of a process. */
enum {
    PIER_STDIN = 0,  /**< Standard input. */
    PIER_STDOUT = 1, /**< Standard output. */
    PIER_STDERR = 2, /**< Standard error. */
};

/** Opens standard input, standard output or standard error as a stream.
 *
 * The standard stream may be a terminal, a pipe, a socket, a file or a device. The new stream uses
 * a duplicate of the native handle, so closing the stream leaves the process's standard stream
 * open.
 *
 * Other processes share the standard streams, so pier does not change their flags. Instead, the
 * stream has its own threads, which make the system calls.
 *
 * A cancellation or a close waits up to half a second for a system call that is in progress. If the
 * call takes longer, for example on a file server that does not respond, pier abandons the call.
 * The input of an abandoned read goes to the next read. An abandoned write may transfer up to 64
 * KiB more than its `bytes` reports.
 *
 * On Windows, a cancelled write to a pipe may also transfer up to 64 KiB more than `bytes`, because
 * Windows reports no count for a cancelled call. If input and output are the same synchronous
 * two-way Windows pipe, a pending read blocks writes.
 *
 * @param which  PIER_STDIN, PIER_STDOUT or PIER_STDERR.
 * @param stream  Receives the new stream, which the caller must close, or NULL on failure.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop` or `stream` is NULL, or `which` is not PIER_STDIN, PIER_STDOUT or
 *   PIER_STDERR.
 * - PIER_CLOSED: the process does not have that standard stream, or the loop is being freed.
 * - PIER_NO_MEMORY: there is not enough memory.
 * - PIER_NO_DESCRIPTORS: the process or the system is out of file descriptors.
 * - PIER_UNSUPPORTED: the loop runs on the simulator.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_stdio(pier_loop *loop, int which, pier_stream **stream);

/** Returns whether a stream is a terminal or a Windows console.
 *
 * The result is false whenever pier_terminal_size() would fail, for example if the stream is
 * closing. A Windows console stream reads and writes UTF-8, like all other text in pier. */
PIER_API bool pier_is_terminal(pier_stream *stream);

/** Gets the size of a terminal.
 *
 * @param columns  Receives the width, in characters.
 * @param rows  Receives the height, in characters.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `stream`, `columns` or `rows` is NULL.
 * - PIER_NOT_A_TERMINAL: the stream is not a terminal.
 * - PIER_IO_ERROR: on POSIX, the terminal has hung up.
 * - PIER_CLOSED: the stream is closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_terminal_size(pier_stream *stream, uint32_t *columns, uint32_t *rows);

/** Turns a terminal's raw mode on or off, even if another program set the current mode.
 *
 * In raw mode, input arrives one key at a time and is not echoed. Ctrl-C arrives as a byte,
 * Ctrl-Space as a NUL byte, and special keys as escape sequences. On Windows, also turn raw mode on
 * for the output stream, so that the console interprets escape sequences. On POSIX, that call has
 * no effect on a stream that cannot read. To detect a resize, open a signal trap for
 * PIER_SIGNAL_RESIZE and keep a read pending.
 *
 * pier restores the earlier mode when the last stream that turned raw mode on is closed. The mode
 * is restored before pier_close() or pier_loop_free() returns, even if the call is made in a
 * callback. If the stream is never closed, the mode is restored at exit(). A forked child does not
 * restore its parent's mode. A process that the shell has moved to the background does not restore
 * the mode either.
 *
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `stream` is NULL.
 * - PIER_NOT_A_TERMINAL: the stream is not a terminal.
 * - PIER_UNSUPPORTED: the stream is a legacy Windows console, which has no escape sequences.
 * - PIER_IO_ERROR: on POSIX, the terminal has hung up.
 * - PIER_NO_MEMORY: the atexit() handler could not be registered.
 * - PIER_CLOSED: the stream is closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_terminal_set_raw(pier_stream *stream, bool raw);

/** Turns a terminal's binary output on or off, even if another program set the current mode.
 *
 * A terminal normally converts each "\n" of its output to "\r\n". With binary output, it converts
 * nothing. Turn on both raw mode and binary output to relay the output of another terminal, or to
 * use a serial port on POSIX. A Windows console still takes UTF-8 text, and not arbitrary bytes.
 *
 * The change also applies to the writes that have not completed. pier restores the earlier setting
 * by the rules of pier_terminal_set_raw(), independently of raw mode. But on POSIX, turning off a
 * raw mode that another program set also turns off binary output, so do that first.
 *
 * Available since version 1.1.
 *
 * @param stream  A stream that writes to the terminal.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `stream` is NULL, is not open for writing, or is the input of a Windows console.
 * - Any error of pier_terminal_set_raw(). */
PIER_API pier_status pier_terminal_set_binary(pier_stream *stream, bool binary);

PIER_END_DECLS

#endif
