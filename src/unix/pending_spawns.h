/* The children that are being started. Until it runs, each has a copy of every descriptor, so for
 * that moment a closed socket keeps its port and a closed file stays open for writing. */
#ifndef PIER_UNIX_PENDING_SPAWNS_H
#define PIER_UNIX_PENDING_SPAWNS_H

#include "base/list.h"

#include <pthread.h>
#include <stdint.h>

typedef struct pier__pending_spawn {
    pier__link link;
    uint64_t number;
} pier__pending_spawn;

/* Around each posix_spawn(). */
void pier__pending_spawns_add(pier__pending_spawn *pending_spawn);
void pier__pending_spawns_remove(pier__pending_spawn *pending_spawn);

/* Waits until those that are being started now have left, or for about a second. Keeps errno. */
void pier__pending_spawns_wait(void);

/* A pipe for a child that is being started. A process that is forked meanwhile does not keep it:
 * it could never close it, and the pipe's reader would wait for the end in vain. */
typedef struct pier__pending_pipe {
    pier__link link;
    pthread_t thread;
    bool is_open;
    int ends[2];
} pier__pending_pipe;

/* False, with errno set, on failure. */
bool pier__pending_pipe_open(pier__pending_pipe *pipe);

/* Returns `ends[kept]` and closes the other. For a zeroed pipe it returns -1. */
int pier__pending_pipe_take(pier__pending_pipe *pipe, int kept);

#endif
