/* What the files that implement the Windows pier__local_calls share. */
#ifndef PIER_WIN_LOCAL_H
#define PIER_WIN_LOCAL_H

#include "win/object_wait.h"
#include "win/pipe.h"

/* The endpoint of a listener. Its event is set when the wait of any instance ends. */
typedef struct pier__pipe_listener {
    pier__awaitable awaitable;
    pier__pipe_config *config;
    struct pier__pipe_instance *instances;
    size_t count, oldest;
} pier__pipe_listener;
static_assert(sizeof(pier__pipe_listener) <= sizeof(pier__large_endpoint), "it fits an endpoint");

/* Gets the user at the other end of a pipe. If the user is not known, `user->sid.Revision` is 0.
 * Returns 0, or an error code for lack of resources. */
DWORD pier__pipe_peer_user(HANDLE pipe, pier__user *user);

extern const pier__identity_calls pier__win_identities;
extern const pier__socket_passing_calls pier__win_socket_passing;

#endif
