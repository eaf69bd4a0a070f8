/* Making a process that runs a program, with clean signals and no stray descriptor. */
#ifndef PIER_UNIX_EXEC_H
#define PIER_UNIX_EXEC_H

#include "backend/system.h"

#include <sys/types.h>

/* The child's descriptor N becomes a copy of `sources[N]`, for each N below `count` in turn.
 * Returns 0, or an errno value. It blocks, and the calling thread must have signals blocked. */
int pier__exec_child(const pier__command *command, const int *sources, int count, pid_t *id);

/* These come before a trap catches SIGHUP, and after it has let go. If the program ignores that
 * signal, the first waits for the children that are being started and count on inheriting that. */
void pier__exec_add_hangup_trap(void);
void pier__exec_remove_hangup_trap(void);

#endif
