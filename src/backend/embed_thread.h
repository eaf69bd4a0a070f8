/* A thread that waits in a back end's place while another event loop drives this one. It is for
 * back ends that have nothing for that loop to wait on directly. */
#ifndef PIER_BACKEND_EMBED_THREAD_H
#define PIER_BACKEND_EMBED_THREAD_H

#include "backend/backend.h"
#include "base/thread.h"

typedef struct pier__embed_thread {
    /* Set by the back end. Waits for events, and then signals the waitable. A wake ends it. */
    void (*wait_for_events)(struct pier__embed_thread *embed_thread);

    pier__thread thread;
    pier__mutex lock;
    pier__condition changed;
    bool is_waiting, must_exit; /* under the lock */
    bool started, posted;       /* the loop's own */
} pier__embed_thread;

pier_status pier__embed_thread_start(pier__embed_thread *embed_thread);

/* Has it keep watch once. */
void pier__embed_thread_arm(pier__embed_thread *embed_thread);

/* Returns once it is no longer watching; it wakes the back end if need be. */
void pier__embed_thread_disarm(pier__embed_thread *embed_thread, pier__backend *backend);

/* For one that has been relieved, or never started. */
void pier__embed_thread_stop(pier__embed_thread *embed_thread);

#endif
