/* Threads and locks, which each platform defines, with pier_cores(). */
#ifndef PIER_BASE_THREAD_H
#define PIER_BASE_THREAD_H

#include "base/list.h"

#include <pier/base.h>

/* While it is added, `run` is called in the child of each fork(), before fork() returns there. It
 * returns whether the hook stays added in the child. One on a thread's stack must not. */
typedef struct pier__fork_hook {
    pier__link link;
    bool (*run)(struct pier__fork_hook *hook);
} pier__fork_hook;

void pier__fork_hook_add(pier__fork_hook *hook);
void pier__fork_hook_remove(pier__fork_hook *hook);

/* It is zeroed before it is made, and never moves. In the child of a fork() it is unlocked. */
typedef struct pier__mutex {
    uint64_t opaque[8];
    pier__fork_hook hook; /* the platform's */
    /* Optional: runs in that child, to put right what other threads were changing. */
    void (*after_fork)(struct pier__mutex *mutex);
} pier__mutex;

typedef struct pier__condition {
    uint64_t opaque[8];
} pier__condition;

typedef struct pier__thread {
    void (*main)(struct pier__thread *thread);
    uint64_t opaque;
    bool has_small_stack; /* enough for pier's own code, if it calls nothing of the user's */
} pier__thread;

bool pier__mutex_init(pier__mutex *mutex);
void pier__mutex_destroy(pier__mutex *mutex);
void pier__mutex_lock(pier__mutex *mutex);
void pier__mutex_unlock(pier__mutex *mutex);

bool pier__condition_init(pier__condition *condition);
void pier__condition_destroy(pier__condition *condition);
void pier__condition_signal(pier__condition *condition);
void pier__condition_broadcast(pier__condition *condition);
/* Returns false if the time ran out. It may return true for no reason. */
bool pier__condition_wait(pier__condition *condition, pier__mutex *mutex, uint32_t milliseconds);

/* Makes both, or neither. */
static inline bool pier__monitor_init(pier__mutex *mutex, pier__condition *condition)
{
    if (!pier__mutex_init(mutex))
        return false;
    if (pier__condition_init(condition))
        return true;
    pier__mutex_destroy(mutex);
    return false;
}

/* Runs `thread->main` with signals blocked. Returns 0, or the OS's error. */
int32_t pier__thread_start(pier__thread *thread);
void pier__thread_join(pier__thread *thread);
/* Instead of joining. `*thread` must last until `main` has been called, and its code must have been
 * pinned: see pin.h. */
void pier__thread_detach(pier__thread *thread);

#endif
