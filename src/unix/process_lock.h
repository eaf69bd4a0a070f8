/* The lock for what belongs to the process and not to a loop: signal dispositions, traps, pending
 * spawns, the reaper and terminals' modes. fork() takes it too, so the new process finds that state
 * whole. Its owner has all signals blocked. */
#ifndef PIER_UNIX_PROCESS_LOCK_H
#define PIER_UNIX_PROCESS_LOCK_H

#include "base/thread.h"

#include <signal.h>

/* Registers the fork() handlers, once. Making a mutex does it, so it comes before any loop. */
bool pier__prepare_for_forks(void);

void pier__process_lock(void);
void pier__process_unlock(void);

/* As pier__condition_wait(), with this lock. */
bool pier__process_lock_wait(pier__condition *condition, uint32_t milliseconds);

/* Lets a thread that waits for the lock have a turn. */
void pier__process_lock_yield(void);

/* These make the child of a fork() as if pier had never run there. They run under the lock and with
 * signals blocked. `mask` is the signal mask that the thread gets afterwards. */
void pier__dispositions_after_fork(void);
void pier__pending_spawns_after_fork(void);
void pier__reaper_after_fork(void);
void pier__terminals_after_fork(void);
void pier__traps_after_fork(sigset_t *mask);

#endif
