/* PIER__WAIT_EVENT: waiting for a kernel object to be signalled. */
#ifndef PIER_WIN_OBJECT_WAIT_H
#define PIER_WIN_OBJECT_WAIT_H

#include "win/port.h"

/* The start of every wide endpoint that gets PIER__WAIT_EVENT. The rest of the endpoint is its
 * owner's.
 */
typedef struct pier__awaitable {
    pier__object object; /* the back end leaves `handle` to the owner */
    /* The owner's to set and to close: a process, or an event. An event that resets itself may do
     * so for a wait that is then cancelled, so the owner looks for news before each wait. */
    HANDLE signal;
    /* The back end's. */
    HANDLE registration, port;
    _Atomic(pier__request *) request; /* whoever takes it from here finishes it */
} pier__awaitable;

static_assert(sizeof(pier__awaitable) <= 48, "it leaves room for its owner");

/* It serves any request on an awaitable as a wait for its signal. */
extern const pier__driver pier__object_wait_driver;

#endif
