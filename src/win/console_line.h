/* Line-mode (cooked) reads from the console, which another thread can interrupt. */
#ifndef PIER_WIN_CONSOLE_LINE_H
#define PIER_WIN_CONSOLE_LINE_H

#include "native.h"

#include <stdbool.h>

/* Reads up to `*count` UTF-16 code units of a line, and sets `*count` to the number that were read.
 * That number is 0 if Ctrl-C ends the line, or if the console has left line mode. `is_continuation`
 * means that the console still holds part of an entered line. Only one thread at a time may call
 * this. Returns 0 or a Windows error code. */
DWORD pier__line_read(HANDLE input, bool is_continuation, WCHAR *text, DWORD *count);

/* A process-wide lock. No line read starts while the lock is held. The callers of the last two
 * functions in this file must hold the lock. */
void pier__line_lock(void);
void pier__line_unlock(void);

/* Returns whether a line read is in progress on `input`. */
bool pier__line_is_read_from(HANDLE input);

/* Ends the line read in progress, if there is one. The reader receives the text that has been
 * typed. If `is_closing` is true, the text goes back into the console's input instead. Returns
 * false if the read continues. */
bool pier__line_interrupt(bool is_closing);

#endif
