/* The process lock, and pier's only set of pthread_atfork() handlers. */
#include "unix/process_lock.h"

#include <pthread.h>

/* The lock is initialised statically, because initialisation at run time could fail. */
static union {
    pthread_mutex_t initial;
    pier__mutex mutex;
} lock = {PTHREAD_MUTEX_INITIALIZER};

static bool has_fork_handlers;

/* The lock protects these variables. `saved_mask` is the signal mask that the lock's holder had
 * before. */
static sigset_t saved_mask;
static pier__list fork_hooks;

/* The holder blocks all signals, for three reasons. A signal handler that calls exit() or fork()
 * cannot deadlock on its own thread. SIGTTOU cannot stop the holder. A forked child receives no
 * signal while it still has its parent's traps. */
void pier__process_lock(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pier__mutex_lock(&lock.mutex);
    saved_mask = before;
}

void pier__process_unlock(void)
{
    sigset_t before = saved_mask;
    pier__mutex_unlock(&lock.mutex);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void after_fork_in_child(void)
{
    pier__list all = fork_hooks;
    fork_hooks = (pier__list){0};
    for (pier__link *link; (link = pier__list_pop(&all));) {
        pier__fork_hook *hook = PIER__CONTAINER_OF(link, pier__fork_hook, link);
        if (hook->run(hook))
            pier__list_push(&fork_hooks, link);
    }
    pier__dispositions_after_fork();
    pier__pending_spawns_after_fork();
    pier__reaper_after_fork();
    pier__terminals_after_fork();
    pier__traps_after_fork(&saved_mask);
    pier__process_unlock();
}

static void add_fork_handlers(void)
{
    has_fork_handlers =
        pthread_atfork(pier__process_lock, pier__process_unlock, after_fork_in_child) == 0;
}

bool pier__prepare_for_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_fork_handlers);
    return has_fork_handlers;
}

bool pier__process_lock_wait(pier__condition *condition, uint32_t milliseconds)
{
    sigset_t before = saved_mask;
    bool is_woken = pier__condition_wait(condition, &lock.mutex, milliseconds);
    saved_mask = before;
    return is_woken;
}

void pier__process_lock_yield(void)
{
    sigset_t before = saved_mask;
    pier__mutex_unlock(&lock.mutex);
    pier__mutex_lock(&lock.mutex);
    saved_mask = before;
}

void pier__fork_hook_add(pier__fork_hook *hook)
{
    pier__process_lock();
    pier__list_push(&fork_hooks, &hook->link);
    pier__process_unlock();
}

void pier__fork_hook_remove(pier__fork_hook *hook)
{
    pier__process_lock();
    pier__list_remove(&fork_hooks, &hook->link);
    pier__process_unlock();
}
