/* Pseudo-terminals for child processes. */
#ifndef PIER_UNIX_PTY_H
#define PIER_UNIX_PTY_H

#include "backend/process_calls.h"

/* A pier__pipe_opener whose context is a pier__terminal_size. `ends[0]` receives the slave, and
 * `ends[1]` the master. */
int pier__pty_open(int ends[2], const void *size);

extern const pier__pty_calls pier__unix_ptys;

#endif
