/* Output that the loop starts at the end of a turn, so that what the turn's callbacks have queued
 * leaves in few system calls. A loop has two lists of hooks for it:
 *
 * - `end_of_turn`: a hook starts its owner's output, and returns about how many bytes that is.
 * - `behind`: the owner has a queue of several requests, of which a turn collects only one, so the
 *   queue would grow unseen. A hook collects one request early, and returns how many messages it
 *   had, or 0 if it has not completed.
 *
 * The loop takes a hook off its list before it runs it. The owner may add it again. */
#ifndef PIER_LOOP_END_OF_TURN_H
#define PIER_LOOP_END_OF_TURN_H

#include "loop/loop.h"

typedef struct pier__turn_hook {
    pier__link link;
    size_t (*run)(struct pier__turn_hook *hook);
} pier__turn_hook;

/* Runs a bounded number of the `end_of_turn` hooks. Returns whether there were any. */
bool pier__turn_hooks_run(pier_loop *loop);

/* Runs the `behind` hooks in rotation, for a bounded time. Returns how many requests they
 * collected. */
size_t pier__turn_hooks_catch_up(pier_loop *loop);

#endif
