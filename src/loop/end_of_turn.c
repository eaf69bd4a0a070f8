/* Runs the end-of-turn hooks, within the limits for one turn. */
#include "loop/end_of_turn.h"

/* The limits on the output that one turn starts. They keep a broadcast to thousands of handles from
 * delaying other work. */
enum { HOOKS_PER_TURN = 1024, BYTES_PER_TURN = 4 * 1024 * 1024 };

/* A turn may always collect EARLY_REAP_REQUESTS requests early. It then continues until it has
 * collected EARLY_REAP_MESSAGES messages, but only while fewer than EARLY_REAP_READY callbacks are
 * ready. More ready callbacks would only delay the callbacks of other work. */
enum { EARLY_REAP_REQUESTS = 128, EARLY_REAP_MESSAGES = 1024, EARLY_REAP_READY = 1024 };

static size_t run_first(pier__list *hooks)
{
    pier__turn_hook *hook = PIER__CONTAINER_OF(pier__list_pop(hooks), pier__turn_hook, link);
    return hook->run(hook);
}

bool pier__turn_hooks_run(pier_loop *loop)
{
    size_t count = 0, bytes = 0;
    for (;
         !pier__list_empty(&loop->end_of_turn) && count < HOOKS_PER_TURN && bytes < BYTES_PER_TURN;
         count++)
        bytes += run_first(&loop->end_of_turn);
    return count > 0;
}

size_t pier__turn_hooks_reap_early(pier_loop *loop)
{
    size_t requests = 0, messages = 0;
    while (!pier__list_empty(&loop->early_reap_hooks) &&
           (requests < EARLY_REAP_REQUESTS ||
            (messages < EARLY_REAP_MESSAGES && loop->ready_count < EARLY_REAP_READY))) {
        size_t collected = run_first(&loop->early_reap_hooks);
        requests += collected > 0;
        messages += collected;
    }
    return requests;
}
