/* The table of system calls for local streams. The rules in system.h apply to it. */
#ifndef PIER_BACKEND_LOCAL_CALLS_H
#define PIER_BACKEND_LOCAL_CALLS_H

#include "backend/caller.h"

/* Local streams: Unix domain sockets, named pipes and anonymous pipes. `flags` has PIER_LOCAL_
 * flags. */
typedef struct pier__local_calls {
    /* The back end supports PIER__SEND_NATIVES and PIER__RECEIVE_NATIVES on a local socket. */
    bool passes_natives;
    /* These three functions block. `listen` and `connect` open the zeroed endpoint that they are
     * given, and `stop_listening` closes a listener and removes its name. `connect` returns
     * PIER__AGAIN if the listener's backlog is full, and the portable code retries after a
     * pause. */
    pier_status (*listen)(pier__caller *caller, pier__large_endpoint *listener, const char *name,
                          uint32_t flags);
    void (*stop_listening)(pier__large_endpoint *listener);
    pier_status (*connect)(pier__caller *caller, pier__endpoint *stream, const char *name,
                           uint32_t flags);
    /* Opens two endpoints that are connected to each other. If `duplex` is false, the first end can
     * only read and the second end can only write. */
    pier_status (*pair)(pier__caller *caller, pier__endpoint *const ends[2], bool duplex);
} pier__local_calls;

#endif
