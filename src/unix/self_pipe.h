/* A pipe by which a thread or a signal handler makes a descriptor readable. */
#ifndef PIER_UNIX_SELF_PIPE_H
#define PIER_UNIX_SELF_PIPE_H

#include <stdbool.h>

typedef struct pier__self_pipe {
    int read_end, write_end; /* the ends to wait on and to write to */
} pier__self_pipe;

/* False, with errno set, on failure. */
bool pier__self_pipe_open(pier__self_pipe *self_pipe);
void pier__self_pipe_close(const pier__self_pipe *self_pipe);

/* Safe in a signal handler: it leaves errno alone. */
void pier__self_pipe_signal(const pier__self_pipe *self_pipe);
void pier__self_pipe_drain(const pier__self_pipe *self_pipe);

#endif
