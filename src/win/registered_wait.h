/* Waits that the system's wait threads perform. Each of those threads waits for many objects, and
 * runs the callbacks itself, so a callback must be short. */
#ifndef PIER_WIN_REGISTERED_WAIT_H
#define PIER_WIN_REGISTERED_WAIT_H

#include "win/native.h"

/* It is all zero while no wait is registered. */
typedef struct pier__registered_wait {
    HANDLE registration;
    HANDLE ended; /* an event if pier__wine_races_with_unregistering(), and otherwise NULL */
} pier__registered_wait;

/* Calls `callback` when `object` is signalled. `flags` is WT_EXECUTEONLYONCE or 0. Returns 0 or a
 * Windows error code. */
DWORD pier__registered_wait_start(pier__registered_wait *wait, HANDLE object, ULONG flags,
                                  WAITORTIMERCALLBACK callback, void *argument);

/* Blocks until the callback is not running and can never run again. Does nothing if no wait is
 * registered. */
void pier__registered_wait_end(pier__registered_wait *wait);

#endif
