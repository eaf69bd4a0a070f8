/* The first argument of the system calls in system.h. */
#ifndef PIER_BACKEND_CALLER_H
#define PIER_BACKEND_CALLER_H

#include "backend/backend.h"

/* The context of a system call: who makes the call, what the call may do, and where its error code
 * is stored. */
typedef struct pier__caller {
    pier__backend *backend;
    /* On a pool thread, the work's cancellation flag. It is NULL on the loop's thread. */
    const atomic_bool *cancelled;
    /* Receives the OS's error code when a call fails. */
    int32_t os_error;
    /* The work is brief, as pier__lane defines that word. A call may fail with PIER__TOO_LONG,
     * provided that the work can be run again afterwards. */
    bool is_brief;
    /* The work is in PIER__PIPE_LANE, so a call may wait for the other end of a pipe. If this is
     * false, a call that would have to wait fails with PIER__NEEDS_PIPE_LANE. */
    bool may_wait;
    /* The number of directory entries that the work has visited while it was brief. */
    uint32_t entries;
    /* How long the work had waited for a busy file when it stopped with PIER__TOO_LONG. */
    uint32_t paused_ms;
} pier__caller;

/* Counts one visited directory entry. Returns true if the work is brief and has exceeded
 * PIER__BRIEF_ENTRIES, in which case the work should stop with PIER__TOO_LONG. */
static inline bool pier__exceeds_entry_limit(pier__caller *caller)
{
    return caller->is_brief && ++caller->entries > PIER__BRIEF_ENTRIES;
}

#endif
