/* Finding the task that awaits a post or a close.
 *
 * Neither has an id, so only the `user` of its callback leads to the task. The callback does not
 * show that `user` is a task, because the address of pier_await_callback() may differ between
 * modules. So a listing looks `user` up in a tree of the tasks that await without an id. */
#ifndef PIER_INSPECT_AWAITERS_H
#define PIER_INSPECT_AWAITERS_H

#include "task/task.h"

/* A zeroed value is ready for use. The tree is built when it is first needed. */
typedef struct pier__awaiters {
    pier__splay tree;
    uint64_t version;
} pier__awaiters;

/* Returns `user` if it is a task that awaits without an id, and otherwise NULL. */
const pier_task *pier__awaiters_find(pier__awaiters *awaiters, pier_loop *loop, const void *user);

#endif
