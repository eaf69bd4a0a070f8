/* The steps of a run of the loop, for the functions that run it. */
#ifndef PIER_LOOP_RUN_H
#define PIER_LOOP_RUN_H

#include "loop/loop.h"

/* Marks the loop as running. Fails with PIER_INVALID or PIER_FORKED. */
pier_status pier__run_begin(pier_loop *loop);

/* Runs one pass. If the loop has no work, it first sleeps until an event or the time `until`. */
void pier__run_pass(pier_loop *loop, pier_time until);

/* Returns whether the run must end because of a stop, a free or a fork, and clears the stop. */
bool pier__run_consume_stop(pier_loop *loop);

/* Ends a run. Returns PIER_FORKED in the child of a fork(). If a callback has freed the loop, runs
 * the remaining callbacks, destroys the loop and returns PIER_CLOSED. */
pier_status pier__run_end(pier_loop *loop);

/* If pier_loop_run_until() has put `*cb` and `*user` in the place of an operation's own, replaces
 * them with the originals and returns true. */
bool pier__goal_unwrap(pier_cb **cb, void **user);

#endif
