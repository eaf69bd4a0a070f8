/* Fork safety: what happens to a loop and its handles in the child of a fork(). */
#ifndef PIER_LOOP_FORK_H
#define PIER_LOOP_FORK_H

#include "backend/system.h"
#include "base/thread.h"
#include "loop/handle.h"

/* Marks a loop as inherited, in the child of a fork(). This is the `after_fork` function of the
 * lock of the loop's inbox. It does nothing if the back end has no `after_fork`. */
void pier__loop_after_fork(pier__mutex *inbox_lock);

/* Replaces pier_loop_free() in the child. It closes the child's copies of the handles' file
 * descriptors, and releases the thread pool. It does nothing else to the OS's objects, which the
 * parent still uses. */
void pier__loop_free_inherited(pier_loop *loop);

/* Closes the child's copy of an endpoint's file descriptor. It is a helper for a handle type's
 * `close_after_fork`. */
void pier__endpoint_close_after_fork(const pier_loop *loop, const pier__endpoint *endpoint);

/* Closes an endpoint automatically in the child of a fork(). It is for an endpoint that work in
 * progress holds, and that does not belong to an open handle, so that the child has no other way to
 * close it. If the child kept its copy, the reader of a pipe would never see the end of the stream,
 * and a program file that was just written could not be executed. */
typedef struct pier__close_on_fork {
    pier__fork_hook hook;
    const pier__native_calls *natives;
    const pier__endpoint *endpoint; /* NULL except between the begin call and the end call */
} pier__close_on_fork;

/* Registers `endpoint` to be closed in the child of any fork(). The endpoint must stay open until
 * pier__close_on_fork_end(). Any thread may call this function. */
void pier__close_on_fork_begin(pier__close_on_fork *self, const pier__caller *caller,
                               const pier__endpoint *endpoint);
/* Unregisters the endpoint. Does nothing if `self` is zeroed and was never registered. Any thread
 * may call this function. */
void pier__close_on_fork_end(pier__close_on_fork *self);

#endif
