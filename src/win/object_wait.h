/* The driver for PIER__WAIT_EVENT, which waits for a kernel object to be signalled. */
#ifndef PIER_WIN_OBJECT_WAIT_H
#define PIER_WIN_OBJECT_WAIT_H

#include "win/port.h"
#include "win/registered_wait.h"

/* The start of every large endpoint that is used with PIER__WAIT_EVENT. The rest of the endpoint
 * belongs to its owner, such as a process, a trap or a pipe listener. */
typedef struct pier__awaitable {
    pier__object object; /* its `handle` is for the owner to use */
    /* The process or event to wait for. The owner sets and closes this handle. A wait that is later
     * cancelled may have reset an auto-reset event, so the owner checks its own state before each
     * wait. */
    HANDLE signal;
    /* The remaining fields belong to the driver. */
    pier__registered_wait wait;
    HANDLE port;
    _Atomic(pier__request *) request; /* the thread that swaps this to NULL finishes the request */
} pier__awaitable;

static_assert(sizeof(pier__awaitable) <= 56, "it leaves room for its owner");

/* Treats any request on a pier__awaitable as a wait for its `signal`. */
extern const pier__driver pier__object_wait_driver;

#endif
