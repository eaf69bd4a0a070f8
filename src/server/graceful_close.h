/* A graceful close waits for a handle's work to finish, and then closes the handle. It is an
 * operation, so that a cancel or a deadline can force the close. */
#ifndef PIER_SERVER_GRACEFUL_CLOSE_H
#define PIER_SERVER_GRACEFUL_CLOSE_H

#include "loop/handle.h"

/* Ends a handle's remaining work immediately. Returns whether there was any work to end. */
typedef bool pier__force_close_fn(pier__handle *handle);

/* Starts an operation that closes `handle` when the handle is idle, and returns the operation's id.
 * If the operation is refused, the handle is unchanged. `name` is its kind in a listing.
 *
 * If the operation is interrupted, it calls `force_close`. If that call returns true, the operation
 * completes with the reason for the interrupt. Otherwise it still completes with PIER_OK. */
pier_op pier__graceful_close(pier__handle *handle, const char *name,
                             pier__force_close_fn *force_close, pier_cb *cb, void *user);

/* If a graceful close of `handle` is in progress, interrupts it with PIER_CLOSED. */
void pier__graceful_close_abort(pier__handle *handle);

#endif
