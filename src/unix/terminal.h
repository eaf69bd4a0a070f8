/* Terminals (TTYs): identifying the device, reading its size, and setting and restoring its
 * modes. */
#ifndef PIER_UNIX_TERMINAL_H
#define PIER_UNIX_TERMINAL_H

#include "backend/system.h"

/* Opens a terminal again, to get a non-blocking open file description that no other process shares.
 * Returns the new descriptor, or -1 if the open fails or would have side effects. */
int pier__terminal_reopen(int fd);

extern const pier__terminal_calls pier__unix_terminals;

#endif
