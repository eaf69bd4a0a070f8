/* A pipe by which a thread or a signal handler makes a descriptor readable. */
#ifndef PIER_UNIX_SELF_PIPE_H
#define PIER_UNIX_SELF_PIPE_H

#include <stdbool.h>

typedef struct pier__bell {
    int ear, rope; /* the ends to wait on and to write to */
} pier__bell;

/* False, with errno set, on failure. */
bool pier__bell_open(pier__bell *bell);
void pier__bell_close(const pier__bell *bell);

/* Safe in a signal handler: it leaves errno alone. */
void pier__bell_ring(const pier__bell *bell);
void pier__bell_silence(const pier__bell *bell);

#endif
