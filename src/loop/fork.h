/* What becomes of a loop and its handles in the child of a fork(). */
#ifndef PIER_LOOP_FORK_H
#define PIER_LOOP_FORK_H

#include "backend/system.h"
#include "base/thread.h"
#include "loop/handle.h"

/* The `after_fork` of the lock of a loop's inbox. */
void pier__loop_after_fork(pier__mutex *inbox_lock);

/* Takes the place of pier_loop_free() in the child. It closes the child's copies of the
 * descriptors, and does nothing else to the objects that the parent shares. */
void pier__loop_free_inherited(pier_loop *loop);

/* For a handle type's `close_after_fork`. */
void pier__endpoint_close_after_fork(const pier_loop *loop, const pier__endpoint *endpoint);

/* An endpoint that work in progress holds, and that is behind no open handle. The child of a fork()
 * has no way to close it, so its copy is closed at the fork. Otherwise the reader of a pipe would
 * wait for the end in vain, and a program that was just written could not be run. */
typedef struct pier__close_on_fork {
    pier__fork_hook hook;
    const pier__native_calls *natives;
    const pier__endpoint *endpoint; /* NULL outside a begin and an end */
} pier__close_on_fork;

/* The endpoint is open from the begin to the end. An end with no begin does nothing. Any thread. */
void pier__close_on_fork_begin(pier__close_on_fork *self, const pier__caller *caller,
                               const pier__endpoint *endpoint);
void pier__close_on_fork_end(pier__close_on_fork *self);

#endif
