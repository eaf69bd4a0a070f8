/* Threads, mutexes, condition variables and fork hooks. Each platform defines these functions, and
 * also pier_cores(). */
#ifndef PIER_BASE_THREAD_H
#define PIER_BASE_THREAD_H

#include "base/list.h"

#include <pier/base.h>

/* While a fork hook is added, its `run` is called in the child of each fork(), before fork()
 * returns there. `run` returns whether the hook stays added in the child. A hook that is stored on
 * a thread's stack must return false. */
typedef struct pier__fork_hook {
    pier__link link;
    bool (*run)(struct pier__fork_hook *hook);
} pier__fork_hook;

void pier__fork_hook_add(pier__fork_hook *hook);
void pier__fork_hook_remove(pier__fork_hook *hook);

/* A mutex must be zeroed before it is initialised, and must never move. In the child of a fork(),
 * the mutex is unlocked. */
typedef struct pier__mutex {
    uint64_t opaque[8];
    pier__fork_hook hook; /* for the platform's use */
    /* Optional. Runs in the child of a fork(), to repair state that other threads were changing. */
    void (*after_fork)(struct pier__mutex *mutex);
} pier__mutex;

typedef struct pier__condition {
    uint64_t opaque[8];
} pier__condition;

typedef struct pier__thread {
    void (*main)(struct pier__thread *thread);
    uint64_t opaque;
    /* Use a small stack, for a thread that never calls the application's code. */
    bool has_small_stack;
} pier__thread;

bool pier__mutex_init(pier__mutex *mutex);
void pier__mutex_destroy(pier__mutex *mutex);
void pier__mutex_lock(pier__mutex *mutex);
void pier__mutex_unlock(pier__mutex *mutex);

bool pier__condition_init(pier__condition *condition);
void pier__condition_destroy(pier__condition *condition);
void pier__condition_signal(pier__condition *condition);
void pier__condition_broadcast(pier__condition *condition);
/* Returns false if the timeout expired. A return of true may be a spurious wake-up. */
bool pier__condition_wait(pier__condition *condition, pier__mutex *mutex, uint32_t milliseconds);

/* Initialises a mutex and a condition variable. On failure, returns false and leaves neither of
 * them initialised. */
static inline bool pier__monitor_init(pier__mutex *mutex, pier__condition *condition)
{
    if (!pier__mutex_init(mutex))
        return false;
    if (pier__condition_init(condition))
        return true;
    pier__mutex_destroy(mutex);
    return false;
}

/* Starts a thread that runs `thread->main` with signals blocked. Returns 0, or the OS's error
 * code. */
int32_t pier__thread_start(pier__thread *thread);
void pier__thread_join(pier__thread *thread);
/* Detaches the thread, as an alternative to joining it. `*thread` must stay valid until `main` has
 * been called. The thread's code must have been pinned (see pin.h). */
void pier__thread_detach(pier__thread *thread);

#endif
