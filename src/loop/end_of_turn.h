/* End-of-turn hooks, which batch output. The loop starts output at the end of a turn, so that
 * everything that the turn's callbacks have queued is sent in few system calls. A loop has two
 * lists of hooks, and the owner of a hook adds it to a list directly:
 *
 * - `end_of_turn`: the hook starts its owner's output, and returns the approximate number of bytes.
 * - `early_reap_hooks`: the owner has several sends queued, and each needs its own request. A turn
 *   normally collects only one of these requests, so the queue could keep growing unnoticed. The
 *   hook collects one request early, and returns the number of messages in that request, or 0 if
 *   the request has not completed.
 *
 * The loop removes a hook from its list before it runs the hook. The owner may add the hook
 * again. */
#ifndef PIER_LOOP_END_OF_TURN_H
#define PIER_LOOP_END_OF_TURN_H

#include "loop/loop.h"

typedef struct pier__turn_hook {
    pier__link link;
    size_t (*run)(struct pier__turn_hook *hook);
} pier__turn_hook;

/* Runs a bounded number of the `end_of_turn` hooks. Returns whether any hook ran. */
bool pier__turn_hooks_run(pier_loop *loop);

/* Runs the hooks of the `early_reap_hooks` list in rotation, until the list is empty or the turn's
 * limit is reached. Returns the number of requests that the hooks collected. */
size_t pier__turn_hooks_reap_early(pier_loop *loop);

#endif
