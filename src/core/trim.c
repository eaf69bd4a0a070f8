/* A trim frees what the last one found idle and nothing has taken since. Then it sweeps the slabs,
 * to find what is idle now. It goes in steps, so that millions of items hold nothing up. */
#include "core/trim.h"

#include "core/heap.h"

#define TRIM_PERIOD PIER_SECOND

/* Returns true if it is done. */
static bool free_unneeded(pier_loop *loop)
{
    pier__footprint *footprint = pier__buffers_footprint(loop->buffers);
    size_t before = footprint->bytes;
    bool is_done = pier__slab_free_idle(&loop->ops) && pier__slab_free_idle(&loop->streams);
    if (is_done)
        pier__buffers_trim(loop->buffers);
    pier__footprint_discount(footprint, before - footprint->bytes);
    if (is_done && pier__footprint_end_period(footprint))
        pier__heap_trim();
    return is_done;
}

static void step(pier__ticker *ticker)
{
    pier_loop *loop = PIER__OWNER(ticker, pier_loop, trim);
    if (!loop->trim_sweeps)
        loop->trim_sweeps = free_unneeded(loop);
    if (loop->trim_sweeps && pier__slab_sweep(&loop->ops) && pier__slab_sweep(&loop->streams))
        loop->trim_sweeps = false;
    else
        pier__ticker_set(loop, ticker, pier__from_now(loop, 1)); /* in the next pass */
}

void pier__trim_init(pier_loop *loop)
{
    loop->trim = pier__ticker_for(step);
}

void pier__trim_schedule(pier_loop *loop)
{
    pier__wheel_set(&loop->wheel, &loop->trim.alarm, pier__from_now(loop, TRIM_PERIOD));
}
