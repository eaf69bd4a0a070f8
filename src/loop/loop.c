/* Making a loop, asking it about itself or for buffers, and giving its memory back. run.c makes it
 * go. */
#include "loop/loop.h"

#include "base/memory.h"
#include "base/opts.h"
#include "loop/fork.h"
#include "loop/op.h"
#include "loop/pool.h"
#include "loop/trim.h"
#include "stream/stream.h"

#include <assert.h>
#include <stdlib.h>

static const pier__slab_type stream_slots = {sizeof(pier_stream), .limit = (size_t)1 << 31};

static pier_status create_backend(pier_loop *loop, const pier__backend_type *type,
                                  pier_sim_host *host, bool may_fall_back)
{
    pier__backend *backend = pier__allocate_zeroed(&loop->allocator, type->size);
    if (!backend)
        return PIER_NO_MEMORY;
    backend->type = type;
    backend->buffers = loop->buffers;
    backend->loop = loop;
    backend->host = host;
    backend->name = type->name;
    backend->may_fall_back = may_fall_back;
    pier_status status = type->create(backend);
    if (status == PIER_OK)
        loop->backend = backend;
    else
        pier__deallocate(&loop->allocator, backend, type->size);
    return status;
}

static pier_status choose_backend(pier_loop *loop, const char *name, pier_sim_host *host)
{
    bool is_named = name && *name;
    if (host && is_named && !pier__same_word(name, pier__sim_type.name))
        return PIER_INVALID;
    if (!is_named)
        name = host ? pier__sim_type.name : getenv("PIER_BACKEND");
    bool is_default = !name || !*name || pier__same_word(name, "default");
    bool is_auto = !is_default && pier__same_word(name, "auto");

    pier_status status = PIER_UNSUPPORTED;
    for (size_t i = 0; pier__backend_types[i] && status != PIER_OK; i++) {
        const pier__backend_type *type = pier__backend_types[i];
        if (is_default || is_auto ? type->taken <= (is_auto ? PIER__BY_AUTO : PIER__BY_DEFAULT)
                                  : pier__same_word(name, type->name))
            status = create_backend(loop, type, host, is_auto);
    }
    return status;
}

/* Frees what exists before the inbox does. */
static void free_foundation(pier_loop *loop)
{
    if (loop->backend) {
        loop->backend->type->destroy(loop->backend);
        pier__deallocate(&loop->allocator, loop->backend, loop->backend->type->size);
    }
    if (loop->buffers)
        pier__buffers_close(loop->buffers);
    pier__deallocate(&loop->allocator, loop, sizeof *loop);
}

static pier_status set_up(pier_loop *loop, const pier_loop_opts *opts)
{
    loop->buffers = pier__buffers_new(&loop->allocator);
    if (!loop->buffers)
        return PIER_NO_MEMORY;
    pier_status status = choose_backend(loop, opts->backend, opts->host);
    if (status != PIER_OK)
        return status;
    loop->inbox.lock.after_fork = pier__loop_after_fork;
    if (!pier__inbox_init(&loop->inbox, loop->backend, &loop->allocator))
        return PIER_NO_MEMORY;

    pier__footprint *footprint = pier__buffers_footprint(loop->buffers);
    loop->ops = (pier__slab){.type = &pier__op_slots, footprint};
    loop->streams = (pier__slab){.type = &stream_slots, footprint};
    loop->system = loop->backend->type->system;
    loop->resolver = opts->resolver ? *opts->resolver : (pier_resolver){0};
    loop->send_file = opts->send_file;
    loop->flags = opts->flags;
    pier__trim_init(loop);
    loop->pool = opts->pool ? pier__pool_share(opts->pool) : NULL;
    return PIER_OK;
}

pier_status pier_loop_new(const pier_loop_opts *opts, pier_loop **loop)
{
    if (!loop)
        return PIER_INVALID;
    *loop = NULL;
    pier_loop_opts chosen;
    pier_allocator allocator;
    pier_status status = pier__opts_read(&chosen, sizeof chosen, opts);
    if (status == PIER_OK)
        status = pier__allocator_init(&allocator, chosen.allocator);
    if (status != PIER_OK)
        return status;
    if (chosen.send_file > PIER_SEND_FILE_BUFFERED || chosen.reserved ||
        chosen.flags & ~(uint32_t)PIER_LOOP_MEASURE_IDLE)
        return PIER_UNSUPPORTED;

    pier_loop *made = pier__allocate_zeroed(&allocator, sizeof *made);
    if (!made)
        return PIER_NO_MEMORY;
    made->allocator = allocator;
    status = set_up(made, &chosen);
    if (status == PIER_OK)
        *loop = made;
    else
        free_foundation(made);
    return status;
}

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

void pier__loop_destroy(pier_loop *loop)
{
    pier__loop_release_pool(loop);
    pier__inbox_destroy(&loop->inbox);
    pier__slab_destroy(&loop->ops);
    assert(pier__slab_in_use(&loop->streams) == 0); /* a leak here is one that no tool sees */
    pier__slab_destroy(&loop->streams);
    size_t burst = pier__footprint_last_burst(pier__buffers_footprint(loop->buffers));
    free_foundation(loop);
    pier__trim_heap_after(burst);
}

pier_time pier_now(const pier_loop *loop)
{
    return loop ? loop->backend->type->now(loop->backend) : 0;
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
