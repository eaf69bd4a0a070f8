/* pier's children, from before their start until they are reaped. A child that has ended stays a
 * zombie until it is let go, which keeps its number from reuse. Any thread. */
#ifndef PIER_UNIX_REAPER_H
#define PIER_UNIX_REAPER_H

#include "backend/system.h"

#include <sys/types.h>

typedef struct pier__child pier__child;

/* Gets all that a child will need, so that nothing can fail once it runs. */
pier_status pier__child_new(pier__caller *caller, pier__child **child);

/* It has been started. Returns a descriptor that is readable once it has ended, or else -1. The
 * descriptor stays the child's. */
int pier__child_started(pier__child *self, pid_t id);

typedef struct pier__child_state {
    bool has_exit; /* it has ended, and `exit` says how */
    bool is_gone;  /* other code has reaped it, so its number may be another's */
    pier__exit exit;
} pier__child_state;

pier__child_state pier__child_check(pier__child *self);

/* For a child with no descriptor: the seam's `set_exit_callback`. */
bool pier__child_set_exit_callback(pier__child *self, pier__exit_callback *exit_callback,
                                   pier__large_endpoint *process);

/* Frees it: at once if it has ended or was never started, and else when it has been reaped. */
void pier__child_release(pier__child *self);

#endif
