/* The queues of streams that wait for limiters. One splay tree holds all the waiters of a loop,
 * sorted by limiter, then by ticket, and then by order of arrival. */
#include "stream/limiter_queue.h"

#include "loop/loop.h"
#include "stream/limiter.h"

static const pier__limiter_waiter *waiter_of(const pier__link *node)
{
    return (const pier__limiter_waiter *)node;
}

/* Orders a limiter before all of its own waiters, so that a seek finds the first of them. */
static int by_limiter(const void *limiter, const pier__link *node)
{
    return (uintptr_t)limiter <= (uintptr_t)waiter_of(node)->limiter ? -1 : 1;
}

static int by_ticket(const void *key, const pier__link *node)
{
    const pier__limiter_waiter *one = key;
    const pier__limiter_waiter *other = waiter_of(node);
    if (one->limiter != other->limiter)
        return by_limiter(one->limiter, node);
    if (one->ticket != other->ticket)
        return (int64_t)(one->ticket - other->ticket) < 0 ? -1 : 1; /* tickets wrap around */
    return pier__compare_numbers(one->serial, other->serial);
}

static pier__limiter_waiter *first_at(pier_loop *loop, const pier_limiter *limiter)
{
    pier__limiter_waiter *found =
        (pier__limiter_waiter *)pier__splay_seek(&loop->limiter_waiters, by_limiter, limiter);
    return found && found->limiter == limiter ? found : NULL;
}

void pier__limiter_dequeue(pier_loop *loop, pier__limiter_waiter *waiter)
{
    pier_limiter *limiter = waiter->limiter;
    if (!limiter)
        return;
    pier__splay_remove(&loop->limiter_waiters, by_ticket, waiter);
    waiter->limiter = NULL;
    pier__limiter_waiter *first = first_at(loop, limiter);
    if (first && !pier__timer_is_set(first->timer)) {
        pier_time now = pier_now(loop);
        pier__timer_set(loop, first->timer, now + pier__limiter_wait(limiter, first->ticket, now));
    }
}

bool pier__limiter_await(pier_loop *loop, pier__limiter_waiter *waiter, pier__timer *timer,
                         pier_limiter *limiter, uint64_t ticket, pier_time now)
{
    pier_time wait = pier__limiter_wait(limiter, ticket, now);
    if (wait == 0 || waiter->limiter != limiter || waiter->ticket != ticket)
        pier__limiter_dequeue(loop, waiter);
    if (wait == 0)
        return false;
    if (!waiter->limiter) {
        *waiter = (pier__limiter_waiter){.limiter = limiter, ticket, ++loop->serial, timer};
        pier__splay_add(&loop->limiter_waiters, by_ticket, waiter, &waiter->node);
    }
    if (first_at(loop, limiter) == waiter)
        pier__timer_set(loop, timer, now + wait);
    return true;
}
