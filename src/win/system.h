/* The Windows implementations of the function tables in backend/system.h. */
#ifndef PIER_WIN_SYSTEM_H
#define PIER_WIN_SYSTEM_H

#include "backend/system.h"

extern const pier__fs_calls pier__win_fs;
extern const struct pier__watch_calls pier__win_watches;
extern const pier__local_calls pier__win_local;
extern const pier__native_calls pier__win_natives;
extern const pier__terminal_calls pier__win_terminals;
extern const pier__process_calls pier__win_processes;
extern const pier__trap_calls pier__win_traps;

#endif
