/* Creating a loop, choosing its back end, and destroying the loop. */
#include "loop/lifecycle.h"

#include "base/memory.h"
#include "base/opts.h"
#include "loop/fork.h"
#include "loop/handle_ages.h"
#include "loop/op.h"
#include "loop/pool.h"
#include "loop/trim.h"

#include <assert.h>
#include <stdlib.h>

static pier_status create_backend(pier_loop *loop, const pier__backend_type *type,
                                  const pier_loop_opts *opts, bool may_fall_back)
{
    pier__backend *backend = pier__allocate_zeroed(&loop->allocator, type->size);
    if (!backend)
        return PIER_NO_MEMORY;
    *backend = (pier__backend){type, loop->buffers, loop, &loop->run, type->name, may_fall_back};
    pier_status status = type->create(backend, opts);
    if (status == PIER_OK)
        loop->backend = backend;
    else
        pier__deallocate(&loop->allocator, backend, type->size);
    return status;
}

static pier_status choose_backend(pier_loop *loop, const pier_loop_opts *opts)
{
    bool is_named = opts->backend && *opts->backend;
    const char *name = is_named ? opts->backend : getenv("PIER_BACKEND");
    const pier__backend_type *type = pier__virtual_backend;
    bool names_virtual = type && name && pier__equal_ignoring_case(name, type->name);
    if (names_virtual || (type && type->is_required_by(opts)))
        return names_virtual || !is_named ? create_backend(loop, type, opts, false) : PIER_INVALID;

    bool is_default = !name || !*name || pier__equal_ignoring_case(name, "default");
    bool is_auto = !is_default && pier__equal_ignoring_case(name, "auto");
    pier_status status = PIER_UNSUPPORTED;
    for (size_t i = 0; status != PIER_OK && (type = pier__backend_types[i]); i++) {
        if (is_auto ||
            (is_default ? !type->is_opt_in : pier__equal_ignoring_case(name, type->name)))
            status = create_backend(loop, type, opts, is_auto);
    }
    return status;
}

/* Frees the parts that are created before the inbox: the back end, the buffer pool and the loop's
 * own struct. The first two may be missing. */
static void free_base_state(pier_loop *loop)
{
    if (loop->backend) {
        loop->backend->type->destroy(loop->backend);
        pier__deallocate(&loop->allocator, loop->backend, loop->backend->type->size);
    }
    pier__handle_ages_free(loop);
    if (loop->buffers)
        pier__buffers_close(loop->buffers);
    pier__deallocate(&loop->allocator, loop, sizeof *loop);
}

static pier_status set_up(pier_loop *loop, const pier_loop_opts *opts)
{
    loop->buffers = pier__buffers_new(&loop->allocator);
    if (!loop->buffers)
        return PIER_NO_MEMORY;
    loop->records_ages = opts->flags & PIER_LOOP_RECORD_AGES;
    if (loop->records_ages && !pier__handle_ages_new(loop))
        return PIER_NO_MEMORY;
    pier_status status = choose_backend(loop, opts);
    if (status != PIER_OK)
        return status;
    loop->inbox.lock.after_fork = pier__loop_after_fork;
    if (!pier__inbox_init(&loop->inbox, loop->backend, &loop->allocator))
        return PIER_NO_MEMORY;

    pier__footprint *footprint = pier__buffers_footprint(loop->buffers);
    loop->ops = (pier__slab){.type = &pier__op_slots, footprint};
    if (loop->records_ages) /* the slab is empty, so this cannot fail */
        pier__slab_extend(&loop->ops, sizeof(pier__op_extension) + sizeof(pier_time));
    loop->handle_slab = (pier__slab){.footprint = footprint};
    loop->system = loop->backend->type->system;
    loop->resolver = opts->resolver ? *opts->resolver : (pier_resolver){0};
    loop->send_file = opts->send_file;
    loop->flags = opts->flags;
    pier__trim_init(loop);
    loop->pool = opts->pool ? pier__pool_retain(opts->pool) : NULL;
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
        chosen.flags & ~(uint32_t)(PIER_LOOP_MEASURE_IDLE | PIER_LOOP_RECORD_AGES))
        return PIER_UNSUPPORTED;

    pier_loop *created = pier__allocate_zeroed(&allocator, sizeof *created);
    if (!created)
        return PIER_NO_MEMORY;
    created->allocator = allocator;
    status = set_up(created, &chosen);
    if (status == PIER_OK)
        *loop = created;
    else
        free_base_state(created);
    return status;
}

void pier__loop_destroy(pier_loop *loop)
{
    pier__result_memory_release(&loop->last_memory);
    if (loop->task_stacks)
        loop->task_stacks->free(loop->task_stacks);
    pier__loop_release_pool(loop);
    pier__inbox_destroy(&loop->inbox);
    pier__slab_destroy(&loop->ops);
    /* Leak checkers cannot see a leak in a slab. */
    assert(pier__slab_in_use(&loop->handle_slab) == 0);
    pier__slab_destroy(&loop->handle_slab);
    size_t burst = pier__footprint_last_burst(pier__buffers_footprint(loop->buffers));
    free_base_state(loop);
    pier__trim_heap_after(burst);
}

pier_status pier__loop_sibling_opts(const pier_loop *loop, pier_loop_opts *opts)
{
    const pier__backend *backend = loop->backend;
    *opts = (pier_loop_opts){.size = sizeof *opts,
                             .backend = backend->may_fall_back ? "auto" : backend->name,
                             .allocator = &loop->allocator,
                             .resolver = &loop->resolver,
                             .send_file = loop->send_file,
                             .flags = loop->flags};
    return backend->type->prepare_sibling ? backend->type->prepare_sibling(backend, opts) : PIER_OK;
}
