/* Creating and destroying loops. */
#ifndef PIER_LOOP_LIFECYCLE_H
#define PIER_LOOP_LIFECYCLE_H

#include "loop/loop.h"

/* Fills in the options for another loop like `loop`, except for the thread pool. They point into
 * `loop`. It fails if the back end allows no further loop. */
pier_status pier__loop_sibling_opts(const pier_loop *loop, pier_loop_opts *opts);

/* Frees a loop that has no operation or handle left. */
void pier__loop_destroy(pier_loop *loop);

#endif
