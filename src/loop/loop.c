/* Access to a loop's clock, thread pool and statistics. */
#include "loop/loop.h"

#include "base/opts.h"
#include "loop/pool.h"

pier_status pier__loop_ensure_pool(pier_loop *loop)
{
    if (loop->pool)
        return PIER_OK;
    return pier_pool_new(PIER_OPTS(pier_pool_opts, .allocator = &loop->allocator), &loop->pool);
}

void pier__loop_release_pool(pier_loop *loop)
{
    pier_pool_free(loop->pool);
    loop->pool = NULL;
}

pier_time pier_now(const pier_loop *loop)
{
    return loop ? loop->backend->type->now(loop->backend) : 0;
}

int64_t pier_wall_time(const pier_loop *loop)
{
    return loop ? loop->system->wall_time(loop->backend) : 0;
}

const char *pier_loop_backend(const pier_loop *loop)
{
    return loop ? loop->backend->name : "";
}

int32_t pier_loop_os_error(const pier_loop *loop)
{
    return loop ? loop->os_error : 0;
}

pier_status pier_loop_get_stats(const pier_loop *loop, pier_loop_stats *stats)
{
    if (!loop)
        return PIER_INVALID;
    pier_loop_stats now = {
        .operations = loop->op_counts[PIER__OP_FOREGROUND] + loop->op_counts[PIER__OP_BACKGROUND],
        .handles = loop->handle_count,
        .turns = loop->turns,
        .waits = loop->waits,
        .sends = loop->sends,
        .idle = loop->idle,
    };
    if (loop->pool)
        pier__pool_report(loop->pool, &now);
    pier__buffers_report(loop->buffers, &now);
    return pier__stats_write(stats, &now, sizeof now);
}
