/* Creating and destroying loops, for code that manages loops of its own. */
#ifndef PIER_LOOP_LIFECYCLE_H
#define PIER_LOOP_LIFECYCLE_H

#include "loop/loop.h"

/* Sets `*opts` to the options that create another loop like `loop`, except that no thread pool is
 * set. The options point into `loop`. Fails if the back end does not allow another loop. */
pier_status pier__loop_sibling_opts(const pier_loop *loop, pier_loop_opts *opts);

/* Frees the memory and the back end of a loop that has no operations or handles left. */
void pier__loop_destroy(pier_loop *loop);

#endif
