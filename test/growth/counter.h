/* Tests that cost grows in step with the work. They count the basic blocks that the library runs,
 * and the bytes that it copies, compares and searches, so the machine's speed plays no part. */
#ifndef TEST_COUNTER_H
#define TEST_COUNTER_H

#include "fixture.h"

/* Runs `work` on a new loop with `count` items, and again with ten times as many. The second run
 * may take 15 times the steps of the first, which leaves room for a logarithm. */
void assert_linear(void (*work)(size_t count), size_t count);

/* Leaves the steps that `work` has taken so far out of the count. */
void count_from_here(void);

/* The same as assert_linear(), in each of the orders that shuffled() has. */
void assert_linear_in_any_order(void (*work)(size_t count), size_t count);

/* The numbers below `count`: first to last, last to first, or at random. */
size_t *shuffled(size_t count);

/* A callback that counts its calls, and a wait until there have been so many more. */
void tally(void *user, const pier_result *result);
#define TALLY tally, NULL
void await_tally(size_t count);

/* Starts `count` operations that have TALLY, cancels them in the order of shuffled(), and awaits
 * them. It does so by deadlines too, and with a step of the loop after each. */
void assert_interrupts_are_linear(void (*set_up)(void), pier_op (*start)(void), size_t count);

#endif
