/* Terminals: which device one is, its size and its mode. */
#ifndef PIER_UNIX_TERMINAL_H
#define PIER_UNIX_TERMINAL_H

#include "backend/system.h"

/* Opens a terminal again, non-blocking, as a description that no other process shares. Returns -1
 * if that is refused, or would have side effects. */
int pier__terminal_reopen(int fd);

extern const pier__terminal_calls pier__unix_terminals;

#endif
