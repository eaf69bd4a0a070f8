/* Threads and condition variables, implemented with pthreads. */
#include "base/thread.h"

#include "unix/crash.h"
#include "unix/kernel.h"

#include <pier/group.h>

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>

static_assert(sizeof(pthread_cond_t) <= sizeof(pier__condition), "a condition fits");
static_assert(sizeof(pthread_t) <= sizeof(uint64_t), "a thread fits");

#ifdef __APPLE__

static const clockid_t condition_clock = CLOCK_REALTIME; /* macOS offers no other clock */

bool pier__condition_init(pier__condition *condition)
{
    return pthread_cond_init((pthread_cond_t *)condition, NULL) == 0;
}

#else

static const clockid_t condition_clock = CLOCK_MONOTONIC;

bool pier__condition_init(pier__condition *condition)
{
    pthread_condattr_t attributes;
    if (pthread_condattr_init(&attributes) != 0)
        return false;
    bool made = pthread_condattr_setclock(&attributes, condition_clock) == 0 &&
                pthread_cond_init((pthread_cond_t *)condition, &attributes) == 0;
    pthread_condattr_destroy(&attributes);
    return made;
}

#endif

void pier__condition_destroy(pier__condition *condition)
{
    pthread_cond_destroy((pthread_cond_t *)condition);
}

void pier__condition_signal(pier__condition *condition)
{
    pthread_cond_signal((pthread_cond_t *)condition);
}

void pier__condition_broadcast(pier__condition *condition)
{
    pthread_cond_broadcast((pthread_cond_t *)condition);
}

bool pier__condition_wait(pier__condition *condition, pier__mutex *mutex, uint32_t milliseconds)
{
    struct timespec until;
    clock_gettime(condition_clock, &until);
    pier_time nanoseconds = until.tv_nsec + milliseconds * PIER_MILLISECOND;
    until.tv_sec += (time_t)(nanoseconds / PIER_SECOND);
    until.tv_nsec = (long)(nanoseconds % PIER_SECOND);
    return !pthread_cond_timedwait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, &until);
}

static void *thread_main(void *argument)
{
    pier__thread *thread = argument;
    thread->main(thread);
    return NULL;
}

/* On some systems, the default stack is too small for a resolver or for an application's job. */
static int create_thread(pier__thread *thread, bool has_small_stack)
{
    enum { SMALL_STACK = 256 * 1024, MIN_STACK = 1024 * 1024 };
    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error)
        return error;
    size_t size = 0;
    if (has_small_stack)
        pthread_attr_setstacksize(&attributes, SMALL_STACK);
    else if (pthread_attr_getstacksize(&attributes, &size) == 0 && size < MIN_STACK)
        pthread_attr_setstacksize(&attributes, MIN_STACK);
    error = pthread_create((pthread_t *)&thread->opaque, &attributes, thread_main, thread);
    pthread_attr_destroy(&attributes);
    return error;
}

/* The new thread has signals blocked, so the application's signals go to the application's threads.
 * Also, a SIGPIPE from sendfile() or a SIGXFSZ from a write stays harmlessly pending on the pool
 * thread until that thread exits. */
int32_t pier__thread_start(pier__thread *thread)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    /* If a job crashes, the application's crash handler must still run. */
    for (int signal = 1; signal < NSIG; signal++) {
        if (pier__is_crash_signal(signal))
            sigdelset(&all, signal);
    }

    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = create_thread(thread, thread->has_small_stack);
    /* glibc allocates the application's thread-local variables on the stack, and they may not fit
     * in a small stack. */
    if (error == EINVAL && thread->has_small_stack)
        error = create_thread(thread, false);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

void pier__thread_join(pier__thread *thread)
{
    pthread_join(*(pthread_t *)&thread->opaque, NULL);
}

void pier__thread_detach(pier__thread *thread)
{
    pthread_detach(*(pthread_t *)&thread->opaque);
}

size_t pier_cores(void)
{
    long cores = pier__available_cores();
    return cores > 0 ? (size_t)cores : 1;
}
