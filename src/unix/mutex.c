/* Mutexes, implemented with pthreads. Each mutex has a fork hook that reinitialises it. fork()
 * copies only the calling thread, so a mutex that another thread holds would otherwise stay locked
 * in the child for ever. */
#include "unix/process_lock.h"

#include <assert.h>
#include <pthread.h>

static_assert(sizeof(pthread_mutex_t) <= sizeof((pier__mutex){0}.opaque), "a mutex fits");

static bool reset_in_child(pier__fork_hook *hook)
{
    pier__mutex *mutex = PIER__CONTAINER_OF(hook, pier__mutex, hook);
    pthread_mutex_init((pthread_mutex_t *)mutex, NULL);
    if (mutex->after_fork)
        mutex->after_fork(mutex);
    return true;
}

bool pier__mutex_init(pier__mutex *mutex)
{
    if (!pier__prepare_for_forks() || pthread_mutex_init((pthread_mutex_t *)mutex, NULL) != 0)
        return false;
    mutex->hook.run = reset_in_child;
    pier__fork_hook_add(&mutex->hook);
    return true;
}

void pier__mutex_destroy(pier__mutex *mutex)
{
    pier__fork_hook_remove(&mutex->hook);
    pthread_mutex_destroy((pthread_mutex_t *)mutex);
}

void pier__mutex_lock(pier__mutex *mutex)
{
    pthread_mutex_lock((pthread_mutex_t *)mutex);
}

void pier__mutex_unlock(pier__mutex *mutex)
{
    pthread_mutex_unlock((pthread_mutex_t *)mutex);
}
