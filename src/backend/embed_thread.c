/* A thread that waits in a back end's place. */
#include "backend/embed_thread.h"

static void await_change(pier__sentry *sentry)
{
    pier__condition_wait(&sentry->changed, &sentry->lock, INT32_MAX);
}

static void serve(pier__thread *thread)
{
    pier__sentry *sentry = PIER__OWNER(thread, pier__sentry, thread);
    pier__mutex_lock(&sentry->lock);
    while (!sentry->dismissed) {
        if (!sentry->watching) {
            await_change(sentry);
            continue;
        }
        pier__mutex_unlock(&sentry->lock);
        sentry->keep_watch(sentry);
        pier__mutex_lock(&sentry->lock);
        sentry->watching = false;
        pier__condition_broadcast(&sentry->changed);
    }
    pier__mutex_unlock(&sentry->lock);
}

pier_status pier__sentry_start(pier__sentry *sentry)
{
    if (!pier__monitor_init(&sentry->lock, &sentry->changed))
        return PIER_NO_MEMORY;
    sentry->thread.main = serve;
    sentry->started = pier__thread_start(&sentry->thread) == 0;
    if (sentry->started)
        return PIER_OK;
    pier__condition_destroy(&sentry->changed);
    pier__mutex_destroy(&sentry->lock);
    return PIER_NO_THREADS;
}

static void announce(pier__sentry *sentry, bool *order)
{
    pier__mutex_lock(&sentry->lock);
    *order = true;
    pier__condition_broadcast(&sentry->changed);
    pier__mutex_unlock(&sentry->lock);
}

void pier__sentry_post(pier__sentry *sentry)
{
    sentry->posted = true;
    announce(sentry, &sentry->watching);
}

void pier__sentry_relieve(pier__sentry *sentry, pier__backend *backend)
{
    pier__mutex_lock(&sentry->lock);
    if (sentry->watching)
        backend->type->wake(backend);
    while (sentry->watching)
        await_change(sentry);
    pier__mutex_unlock(&sentry->lock);
    sentry->posted = false;
}

void pier__sentry_dismiss(pier__sentry *sentry)
{
    if (!sentry->started)
        return;
    announce(sentry, &sentry->dismissed);
    pier__thread_join(&sentry->thread);
    pier__condition_destroy(&sentry->changed);
    pier__mutex_destroy(&sentry->lock);
}
