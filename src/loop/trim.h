/* Trimming: freeing the memory that a loop allocated for a burst of work. While a loop has surplus
 * memory, it frees once a second the memory that it has not needed during that second. A loop
 * without a surplus does not wake up to trim. */
#ifndef PIER_LOOP_TRIM_H
#define PIER_LOOP_TRIM_H

#include "loop/timer.h"

void pier__trim_init(pier_loop *loop);

/* Records that `freed` bytes have been freed to the C library's heap after a burst. If enough has
 * been freed to be worth the time, asks the heap to return its free pages to the OS. Any thread may
 * call this function. */
void pier__trim_heap_after(size_t freed);

/* Schedules a trim. The loop must not have a trim scheduled already. */
void pier__trim_schedule(pier_loop *loop);

/* Schedules a trim if the loop has surplus memory and no trim is scheduled. */
static inline void pier__trim_if_surplus(pier_loop *loop)
{
    if (!pier__timer_is_set(&loop->trim) &&
        (pier__slab_has_surplus(&loop->ops) || pier__slab_has_surplus(&loop->handle_slab) ||
         pier__buffers_have_surplus(loop->buffers)))
        pier__trim_schedule(loop);
}

#endif
