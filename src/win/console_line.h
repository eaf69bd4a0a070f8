/* The line that the console is editing for one of pier's streams. */
#ifndef PIER_WIN_CONSOLE_LINE_H
#define PIER_WIN_CONSOLE_LINE_H

#include "native.h"

#include <stdbool.h>

/* Reads up to `*count` units of a line, and leaves their number there. Returns 0 or an error. It
 * gives no units if Ctrl-C ends the line, or if the console no longer edits lines.
 * `is_continuation`: the console still holds a part of a line that was entered. One thread at a
 * time may call it. */
DWORD pier__line_read(HANDLE input, bool is_continuation, WCHAR *text, DWORD *count);

/* One lock for the process. No line is begun while it is held. The functions below need it. */
void pier__line_lock(void);
void pier__line_unlock(void);

bool pier__line_is_read_from(HANDLE input);

/* Ends the read of the line, if there is one. What has been typed goes to its reader, or if that is
 * closing, back into the console's input. Returns false if the read goes on. */
bool pier__line_interrupt(bool is_closing);

#endif
