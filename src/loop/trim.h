/* Giving back the memory of a burst. While a loop has a surplus, it frees once a second what it has
 * not needed during that second. Without a surplus it does not wake up for this. */
#ifndef PIER_LOOP_TRIM_H
#define PIER_LOOP_TRIM_H

#include "loop/timer.h"

void pier__trim_init(pier_loop *loop);

/* Notes that a burst has left `freed` bytes in the C library's heap, and has the heap give its free
 * pages back if that is worth the time. Any thread. */
void pier__trim_heap_after(size_t freed);

/* Schedules a trim for a loop that has none scheduled. */
void pier__trim_schedule(pier_loop *loop);

static inline void pier__trim_if_surplus(pier_loop *loop)
{
    if (!pier__timer_is_set(&loop->trim) &&
        (pier__slab_has_surplus(&loop->ops) || pier__slab_has_surplus(&loop->handle_slab) ||
         pier__buffers_have_surplus(loop->buffers)))
        pier__trim_schedule(loop);
}

#endif
