/* Fibers: functions that run on stacks of their own, and that can be suspended. Each platform
 * defines these functions.
 *
 * A fiber is idle, running or suspended. Only the thread of its loop uses it. A loop may move to
 * another thread between two runs, and its suspended fibers move with it. */
#ifndef PIER_BASE_FIBER_H
#define PIER_BASE_FIBER_H

#include <pier/status.h>

/* A fiber must never move. */
typedef struct pier__fiber {
    void (*main)(struct pier__fiber *fiber);
    void *opaque[12];
} pier__fiber;

/* What a loop has done to its thread in order to run fibers. Only Windows has to do anything. A
 * zeroed value means that the thread is unchanged. */
typedef struct pier__fiber_thread {
    bool is_converted;
} pier__fiber_thread;

/* Initialises an idle fiber that has a guarded stack. `stack_size` is a power of two, and at least
 * 64 KiB. Fails with PIER_NO_MEMORY, or with PIER_UNSUPPORTED if the platform has no fibers. */
pier_status pier__fiber_init(pier__fiber *fiber, size_t stack_size,
                             void (*main)(pier__fiber *fiber));

/* Frees the stack of an idle fiber. */
void pier__fiber_destroy(pier__fiber *fiber);

/* Runs `main` in an idle fiber, or continues a suspended fiber. Returns when the fiber suspends
 * itself, or when `main` has returned and the fiber is idle again. The caller may itself be running
 * in another fiber. Each run of `main` begins with the caller's floating-point control state, and
 * then has its own. */
void pier__fiber_resume(pier__fiber *fiber, pier__fiber_thread *thread);

/* Suspends the running fiber, so that its pier__fiber_resume() returns. */
void pier__fiber_suspend(pier__fiber *fiber);

/* Returns whether the caller is running on the stack of `fiber`. Any thread may call this
 * function. */
bool pier__fiber_is_current(const pier__fiber *fiber);

/* Undoes what pier__fiber_resume() did to the calling thread. A loop calls this function at the end
 * of each run. */
void pier__fiber_thread_restore(pier__fiber_thread *thread);

#endif
