/* Checks that cost grows linearly with the work. The cost is counted in steps: the basic blocks
 * that the library runs, and the bytes that it copies, compares and searches. So the speed of this
 * machine does not matter. */
#ifndef TEST_COUNTER_H
#define TEST_COUNTER_H

#include "fixture.h"

/* Runs `work` on a new loop with `count` items, and again with ten times as many. The second run
 * may take 15 times the steps of the first, which leaves room for a logarithm. */
void assert_linear(void (*work)(size_t count), size_t count);

/* Excludes the steps that `work` has taken so far from the count. */
void count_from_here(void);

/* Like assert_linear(), once for each order that shuffled() can return. */
void assert_linear_in_any_order(void (*work)(size_t count), size_t count);

/* Returns the numbers below `count` in the current order: ascending, descending or random. */
size_t *shuffled(size_t count);

/* tally() is a callback that counts its calls. await_tally() waits for `count` further calls. */
void tally(void *user, const pier_result *result);
#define TALLY tally, NULL
void await_tally(size_t count);

/* Starts `count` operations whose callback is TALLY, cancels them in the order of shuffled(), and
 * awaits them. It repeats this with deadlines instead of cancels, and with a step of the loop after
 * each interruption. */
void assert_interrupts_are_linear(void (*set_up)(void), pier_op (*start)(void), size_t count);

#endif
