/* A thread that waits in a back end's place while another event loop drives this one. It is for
 * back ends that have nothing for that loop to wait on directly. */
#ifndef PIER_BACKEND_EMBED_THREAD_H
#define PIER_BACKEND_EMBED_THREAD_H

#include "backend/backend.h"
#include "base/thread.h"

typedef struct pier__sentry {
    /* Set by the back end. Waits for events, and then signals the waitable. A wake ends it. */
    void (*keep_watch)(struct pier__sentry *sentry);

    pier__thread thread;
    pier__mutex lock;
    pier__condition changed;
    bool watching, dismissed; /* under the lock */
    bool started, posted;     /* the loop's own */
} pier__sentry;

pier_status pier__sentry_start(pier__sentry *sentry);

/* Has it keep watch once. */
void pier__sentry_post(pier__sentry *sentry);

/* Returns once it is no longer watching; it wakes the back end if need be. */
void pier__sentry_relieve(pier__sentry *sentry, pier__backend *backend);

/* For one that has been relieved, or never started. */
void pier__sentry_dismiss(pier__sentry *sentry);

#endif
