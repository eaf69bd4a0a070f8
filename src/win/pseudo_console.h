/* The pseudoconsole (ConPTY) of a child process. The functions run on the thread of the spawn. */
#ifndef PIER_WIN_PSEUDO_CONSOLE_H
#define PIER_WIN_PSEUDO_CONSOLE_H

#include "native.h"

#include "backend/process_calls.h"

/* Creates the pseudoconsole, and opens the endpoints of `pty`. Returns 0 or a Windows error code.
 * After a success, the caller must call either pier__pseudo_console_watch() or
 * pier__pseudo_console_discard(). */
DWORD pier__pseudo_console_open(pier__pty *pty, pier__terminal_size size);

/* Adds the attribute that attaches a new process. On failure, sets the thread's last error. */
bool pier__pseudo_console_add_to(const pier__pty *pty, LPPROC_THREAD_ATTRIBUTE_LIST list);

/* Makes the output end when `child` exits. The pseudoconsole takes over that handle, and keeps it
 * open at least until the `release` of `pty`. */
void pier__pseudo_console_watch(pier__pty *pty, HANDLE child);

/* Closes the endpoints and the pseudoconsole, after the child could not be created. */
void pier__pseudo_console_discard(pier__pty *pty);

extern const pier__pty_calls pier__win_ptys;

#endif
