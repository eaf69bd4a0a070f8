/* The Windows implementation of pier__terminal_calls, for the console's size and modes. */
#ifndef PIER_WIN_TERMINAL_H
#define PIER_WIN_TERMINAL_H

#include "backend/system.h"

extern const pier__terminal_calls pier__win_terminals;

#endif
