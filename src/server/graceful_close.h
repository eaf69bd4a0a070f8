/* A close that waits for work to finish, and that is an operation so that it can be hurried. */
#ifndef PIER_SERVER_GRACEFUL_CLOSE_H
#define PIER_SERVER_GRACEFUL_CLOSE_H

#include "loop/handle.h"

/* Ends a handle's work at once, and returns whether there was any. */
typedef bool pier__force_close_fn(pier__handle *handle);

/* Closes `handle` when it is idle. An interrupt calls `force_close`, and is the operation's status
 * only if that found work. If it is refused, the handle is as it was. */
pier_op pier__graceful_close(pier__handle *handle, pier__force_close_fn *force_close, pier_cb *cb,
                             void *user);

/* Interrupts that operation with PIER_CLOSED, if it is what is closing `handle`. */
void pier__graceful_close_abort(pier__handle *handle);

#endif
