/* The process lock. It protects the state that belongs to the process and not to a loop: signal
 * dispositions, traps, pending spawns, the reaper and terminal modes. fork() also acquires the
 * lock, so the child sees that state in a consistent form. The holder of the lock has all signals
 * blocked. */
#ifndef PIER_UNIX_PROCESS_LOCK_H
#define PIER_UNIX_PROCESS_LOCK_H

#include "base/thread.h"

#include <signal.h>

/* Registers the fork handlers on the first call, and returns whether they are registered.
 * pier__mutex_init() calls this function, so the handlers exist before any loop does. */
bool pier__prepare_for_forks(void);

void pier__process_lock(void);
void pier__process_unlock(void);

/* Like pier__condition_wait(), with the process lock as the mutex. */
bool pier__process_lock_wait(pier__condition *condition, uint32_t milliseconds);

/* Releases and reacquires the lock, so that a waiting thread can run. */
void pier__process_lock_yield(void);

/* These functions run in the child of a fork(), and reset their modules as if pier had never run in
 * the child. They run with the lock held and with signals blocked. `mask` is the signal mask that
 * the thread will have afterwards. */
void pier__dispositions_after_fork(void);
void pier__pending_spawns_after_fork(void);
void pier__reaper_after_fork(void);
void pier__terminals_after_fork(void);
void pier__traps_after_fork(sigset_t *mask);

#endif
