/* Tracking the child processes that are being started. Descriptors belong to the process, so all
 * loops share one list. */
#include "unix/pending_spawns.h"

#include "unix/kernel.h"
#include "unix/process_lock.h"

#include <errno.h>
#include <time.h>

enum { PAUSE_NANOSECONDS = 100000, MAX_PAUSES = 6000 };

/* The process lock protects these variables. */
static pier__list pending_spawns; /* oldest first */
static uint64_t next_number;
static pier__list pipes;

void pier__pending_spawns_add(pier__pending_spawn *pending_spawn)
{
    pier__process_lock();
    pending_spawn->number = next_number++;
    pending_spawn->thread = pthread_self();
    pier__list_push(&pending_spawns, &pending_spawn->link);
    pier__process_unlock();
}

void pier__pending_spawns_remove(pier__pending_spawn *pending_spawn)
{
    pier__process_lock();
    pier__list_remove(&pending_spawns, &pending_spawn->link);
    pier__process_unlock();
}

static bool has_spawn_before(uint64_t number)
{
    return pending_spawns.first &&
           PIER__CONTAINER_OF(pending_spawns.first, pier__pending_spawn, link)->number < number;
}

void pier__pending_spawns_wait(void)
{
    int error = errno;
    pier__process_lock();
    uint64_t next = next_number;
    for (int pauses = 0; pauses < MAX_PAUSES && has_spawn_before(next); pauses++) {
        pier__process_unlock();
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
        pier__process_lock();
    }
    pier__process_unlock();
    errno = error;
}

bool pier__pending_pipe_open(pier__pending_pipe *pipe, pier__pipe_opener *open_ends,
                             const void *context)
{
    pier__process_lock();
    pipe->is_open = (open_ends ? open_ends(pipe->ends, context) : pier__new_pipe(pipe->ends)) == 0;
    int error = errno;
    if (pipe->is_open)
        pier__list_push(&pipes, &pipe->link);
    pier__process_unlock();
    errno = error;
    return pipe->is_open;
}

int pier__pending_pipe_take(pier__pending_pipe *pipe, int kept)
{
    if (!pipe->is_open)
        return -1;
    pier__process_lock();
    pier__list_remove(&pipes, &pipe->link);
    close(pipe->ends[!kept]);
    pier__process_unlock();
    return pipe->ends[kept];
}

/* The threads that were starting children do not exist in the forked child, but their stacks, which
 * hold the pipes, can still be read. */
void pier__pending_spawns_after_fork(void)
{
    bool will_exec = false;
    for (pier__link *link; (link = pier__list_pop(&pending_spawns));) {
        pthread_t thread = PIER__CONTAINER_OF(link, pier__pending_spawn, link)->thread;
        will_exec |= pthread_equal(thread, pthread_self()) != 0;
    }
    for (pier__link *link; (link = pier__list_pop(&pipes));) {
        const pier__pending_pipe *pipe = PIER__CONTAINER_OF(link, pier__pending_pipe, link);
        if (will_exec)
            continue; /* this process is pier's child, and the exec closes the pipes of others */
        close(pipe->ends[0]);
        close(pipe->ends[1]);
    }
}
