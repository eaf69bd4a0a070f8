/* The loop's time slice for slow computation. */
#include "loop/time_slice.h"

#define SLICE PIER_MILLISECOND

bool pier__time_slice_request(pier_loop *loop, pier__deferred *waiter,
                              void (*retry)(pier__deferred *waiter))
{
    if (loop->slice_used < SLICE)
        return true;
    waiter->run = retry;
    pier__list_push(&loop->slice_waiters, &waiter->link);
    return false;
}

void pier__time_slice_cancel(pier_loop *loop, pier__deferred *waiter)
{
    pier__list_remove(&loop->slice_waiters, &waiter->link);
}

void pier__time_slice_charge(pier_loop *loop, pier_time start)
{
    loop->slice_used += pier_now(loop) - start;
}

void pier__time_slice_renew(pier_loop *loop)
{
    loop->slice_used = 0;
    while (loop->slice_used < SLICE && !pier__list_empty(&loop->slice_waiters)) {
        pier__link *link = pier__list_pop(&loop->slice_waiters);
        pier__deferred *waiter = PIER__CONTAINER_OF(link, pier__deferred, link);
        waiter->run(waiter);
    }
}
