/* The self-pipe, with which a thread or a signal handler wakes a wait for descriptors. */
#ifndef PIER_UNIX_SELF_PIPE_H
#define PIER_UNIX_SELF_PIPE_H

#include <stdbool.h>

typedef struct pier__self_pipe {
    int read_end, write_end; /* both are non-blocking */
} pier__self_pipe;

/* Returns false and sets errno on failure. */
bool pier__self_pipe_open(pier__self_pipe *self_pipe);
void pier__self_pipe_close(const pier__self_pipe *self_pipe);

/* Makes the read end readable. This function is async-signal-safe, and preserves errno. */
void pier__self_pipe_signal(const pier__self_pipe *self_pipe);
void pier__self_pipe_drain(const pier__self_pipe *self_pipe);

#endif
