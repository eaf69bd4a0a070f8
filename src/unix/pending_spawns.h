/* Tracking the child processes that are being started. Until a child calls exec, it has a copy of
 * every descriptor. During that time, a socket that the parent has closed keeps its port, and a
 * file that the parent has closed stays open for writing. */
#ifndef PIER_UNIX_PENDING_SPAWNS_H
#define PIER_UNIX_PENDING_SPAWNS_H

#include "base/list.h"

#include <pthread.h>
#include <stdint.h>

typedef struct pier__pending_spawn {
    pier__link link;
    uint64_t number;
    pthread_t thread;
} pier__pending_spawn;

/* Call the first function before creating a child, and the second function after the child's
 * exec. In between, a fork() on the same thread is taken to create that child. */
void pier__pending_spawns_add(pier__pending_spawn *pending_spawn);
void pier__pending_spawns_remove(pier__pending_spawn *pending_spawn);

/* Waits until the spawns that are pending now have finished, but for no more than about a second.
 * Preserves errno. */
void pier__pending_spawns_wait(void);

/* A pipe for a child that is being started. If the application forks in the meantime, the fork
 * handler closes the pipe in the new process. That process would never close the pipe itself, so
 * the pipe's reader would never see the end of the stream. */
typedef struct pier__pending_pipe {
    pier__link link;
    bool is_open;
    int ends[2];
} pier__pending_pipe;

/* Opens two descriptors that are close-on-exec. Returns 0, or -1 with errno set. */
typedef int pier__pipe_opener(int ends[2], const void *context);

/* Opens the pipe's ends with `open_ends`, or as a plain pipe if that is NULL. Returns false and
 * sets errno on failure. */
bool pier__pending_pipe_open(pier__pending_pipe *pipe, pier__pipe_opener *open_ends,
                             const void *context);

/* Returns `ends[kept]`, which the caller then owns, and closes the other end. Returns -1 if the
 * pipe is not open. */
int pier__pending_pipe_take(pier__pending_pipe *pipe, int kept);

#endif
