/* The embed thread. When a loop is embedded in another event loop, that event loop needs a native
 * handle to wait on. Some back ends, such as poll and IOCP, have no such handle. There this thread
 * waits for the back end's events between steps, and signals a separate waitable handle.
 *
 * The loop's thread calls all of the functions that are declared here. */
#ifndef PIER_BACKEND_EMBED_THREAD_H
#define PIER_BACKEND_EMBED_THREAD_H

#include "backend/backend.h"
#include "base/thread.h"

typedef struct pier__embed_thread {
    /* The back end sets this function, and the embed thread calls it. It waits for events, and then
     * signals the waitable handle. The back end's `wake` must end the wait. */
    void (*wait_for_events)(struct pier__embed_thread *embed_thread);

    pier__thread thread;
    pier__mutex lock;
    pier__condition changed;
    bool is_waiting, must_exit; /* guarded by `lock` */
    bool started,
        is_armed; /* used only by the loop's thread; `is_armed` lasts from arm to disarm */
} pier__embed_thread;

/* Starts the thread, which is idle until it is armed. Fails with PIER_NO_MEMORY or
 * PIER_NO_THREADS. */
pier_status pier__embed_thread_start(pier__embed_thread *embed_thread);

/* Makes the thread call `wait_for_events` once. */
void pier__embed_thread_arm(pier__embed_thread *embed_thread);

/* Returns when the thread is no longer in `wait_for_events`. If necessary, it wakes the back end to
 * end that wait. */
void pier__embed_thread_disarm(pier__embed_thread *embed_thread, pier__backend *backend);

/* Ends and joins the thread, which must not be armed. Does nothing if the thread was never
 * started. */
void pier__embed_thread_stop(pier__embed_thread *embed_thread);

#endif
