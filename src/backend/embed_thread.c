/* The embed thread, which waits for a back end's events while another event loop runs. */
#include "backend/embed_thread.h"

static void await_change(pier__embed_thread *embed_thread)
{
    pier__condition_wait(&embed_thread->changed, &embed_thread->lock, INT32_MAX);
}

static void thread_main(pier__thread *thread)
{
    pier__embed_thread *embed_thread = PIER__CONTAINER_OF(thread, pier__embed_thread, thread);
    pier__mutex_lock(&embed_thread->lock);
    while (!embed_thread->must_exit) {
        if (!embed_thread->is_waiting) {
            await_change(embed_thread);
            continue;
        }
        pier__mutex_unlock(&embed_thread->lock);
        embed_thread->wait_for_events(embed_thread);
        pier__mutex_lock(&embed_thread->lock);
        embed_thread->is_waiting = false;
        pier__condition_broadcast(&embed_thread->changed);
    }
    pier__mutex_unlock(&embed_thread->lock);
}

pier_status pier__embed_thread_start(pier__embed_thread *embed_thread)
{
    if (!pier__monitor_init(&embed_thread->lock, &embed_thread->changed))
        return PIER_NO_MEMORY;
    embed_thread->thread.main = thread_main;
    embed_thread->started = pier__thread_start(&embed_thread->thread) == 0;
    if (embed_thread->started)
        return PIER_OK;
    pier__condition_destroy(&embed_thread->changed);
    pier__mutex_destroy(&embed_thread->lock);
    return PIER_NO_THREADS;
}

static void set_flag(pier__embed_thread *embed_thread, bool *flag)
{
    pier__mutex_lock(&embed_thread->lock);
    *flag = true;
    pier__condition_broadcast(&embed_thread->changed);
    pier__mutex_unlock(&embed_thread->lock);
}

void pier__embed_thread_arm(pier__embed_thread *embed_thread)
{
    embed_thread->is_armed = true;
    set_flag(embed_thread, &embed_thread->is_waiting);
}

void pier__embed_thread_disarm(pier__embed_thread *embed_thread, pier__backend *backend)
{
    pier__mutex_lock(&embed_thread->lock);
    if (embed_thread->is_waiting)
        backend->type->wake(backend);
    while (embed_thread->is_waiting)
        await_change(embed_thread);
    pier__mutex_unlock(&embed_thread->lock);
    embed_thread->is_armed = false;
}

void pier__embed_thread_stop(pier__embed_thread *embed_thread)
{
    if (!embed_thread->started)
        return;
    set_flag(embed_thread, &embed_thread->must_exit);
    pier__thread_join(&embed_thread->thread);
    pier__condition_destroy(&embed_thread->changed);
    pier__mutex_destroy(&embed_thread->lock);
}
