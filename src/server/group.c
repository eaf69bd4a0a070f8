/* Loop groups: several loops, each on its own loop thread.
 *
 * Each loop ends on its own thread, but its memory is freed only after all the loops have ended. So
 * the last callbacks of one loop can still post to another loop.
 *
 * On a simulated host, a group starts no threads, because the simulator runs the loops. */
#include "server/group.h"

#include "base/memory.h"
#include "loop/lifecycle.h"
#include "loop/request.h"
#include "server/graceful_close.h"

typedef struct loop_thread {
    pier_group *group;
    pier_loop *loop;
    pier__thread thread;
    /* Sent first to this loop, to make it quit. Then sent to the home loop, to report that this
     * loop has ended. */
    pier__request message;
} loop_thread;

struct pier_group {
    pier__handle handle;
    pier__closing_link closing_link;
    pier__list members; /* each member retains the handle */
    /* Members that were removed while the group was closing. They are freed with the group. */
    pier__list former_members;
    /* False until pier_group_open() has succeeded. If that function fails, it joins the threads
     * itself. */
    bool is_open;
    size_t count, running;
    loop_thread threads[];
};
PIER__CHECK_CLOSING_LINK(pier_group, closing_link);

static size_t size_for(size_t count)
{
    return sizeof(pier_group) + count * sizeof(loop_thread);
}

static bool has_threads(const pier_group *group)
{
    return !group->handle.loop->backend->type->drives_loops;
}

static void on_quit(pier__request *request)
{
    pier_loop_free(PIER__CONTAINER_OF(request, loop_thread, message)->loop);
}

static void on_loop_thread_done(pier__request *request)
{
    loop_thread *done = PIER__CONTAINER_OF(request, loop_thread, message);
    if (has_threads(done->group))
        pier__thread_join(&done->thread); /* brief, because the thread is about to return */
    if (--done->group->running == 0)
        pier__handle_finish_close(&done->group->handle);
}

static void on_ended(void *owner)
{
    loop_thread *self = owner;
    if (self->group->is_open)
        pier__request_send(self->group->handle.loop, &self->message, on_loop_thread_done);
}

static void thread_main(pier__thread *thread)
{
    pier_loop *loop = PIER__CONTAINER_OF(thread, loop_thread, thread)->loop;
    pier_status status;
    do
        status = pier_loop_step(loop, PIER_FOREVER);
    while (status != PIER_CLOSED && status != PIER_FORKED);
}

static void close_group(pier__handle *handle)
{
    pier_group *group = PIER__CONTAINER_OF(handle, pier_group, handle);
    for (size_t i = 0; i < group->running; i++)
        pier__request_send(group->threads[i].loop, &group->threads[i].message, on_quit);
}

static void free_group(pier__handle *handle)
{
    pier_group *group = PIER__CONTAINER_OF(handle, pier_group, handle);
    for (pier__link *link; (link = pier__list_pop(&group->former_members));) {
        pier__group_member *member = PIER__CONTAINER_OF(link, pier__group_member, link);
        member->free(member);
    }
    for (size_t i = 0; i < group->count && group->threads[i].loop; i++)
        pier__loop_destroy(group->threads[i].loop);
    pier__deallocate(&handle->loop->allocator, group, size_for(group->count));
}

/* Other threads were running the group's loops at the fork, so their lists of handles may be
 * inconsistent. The child therefore only releases their references to the thread pool. */
static void close_after_fork(pier__handle *handle)
{
    pier_group *group = PIER__CONTAINER_OF(handle, pier_group, handle);
    for (size_t i = 0; i < group->count; i++)
        pier__loop_release_pool(group->threads[i].loop);
}

static void close_for_owner(pier__handle *handle, bool has_failed, pier_cb *cb, void *user)
{
    (void)has_failed;
    pier_group_close(PIER__CONTAINER_OF(handle, pier_group, handle), cb, user);
}

static const pier__handle_type group_type = {NULL,
                                             close_group,
                                             free_group,
                                             close_after_fork,
                                             .close_for_owner = close_for_owner,
                                             .cannot_be_kept = true,
                                             .name = "group"};

static pier_status start_loop_thread(pier_group *group, loop_thread *self,
                                     const pier_loop_opts *opts)
{
    pier_loop *home = group->handle.loop;
    *self = (loop_thread){group, .thread.main = thread_main};
    pier_status status = pier_loop_new(opts, &self->loop);
    if (status != PIER_OK)
        return status;
    self->loop->on_ended = on_ended;
    self->loop->run.owner = self;
    int32_t os_error = has_threads(group) ? pier__thread_start(&self->thread) : 0;
    if (os_error) {
        home->os_error = os_error;
        return PIER_NO_THREADS;
    }
    group->running++;
    return PIER_OK;
}

pier_status pier_group_open(pier_loop *home, size_t count, pier_group **group)
{
    if (group)
        *group = NULL;
    if (!home || !group)
        return PIER_INVALID;
    pier_loop_opts opts;
    pier_status status = pier__loop_sibling_opts(home, &opts);
    if (status == PIER_OK)
        status = pier__loop_check(home);
    if (status != PIER_OK)
        return status;
    if (count > PIER_MAX_LOOPS)
        return PIER_LIMIT;
    if (count == 0)
        count = pier__min_size(
            home->backend->type->cores ? home->backend->type->cores : pier_cores(), PIER_MAX_LOOPS);
    status = pier__loop_ensure_pool(home);
    if (status != PIER_OK)
        return status;
    pier_group *created = pier__allocate_zeroed(&home->allocator, size_for(count));
    if (!created)
        return PIER_NO_MEMORY;

    created->handle = (pier__handle){.type = &group_type, home};
    created->count = count;
    opts.pool = home->pool;
    for (size_t i = 0; i < count && status == PIER_OK; i++)
        status = start_loop_thread(created, &created->threads[i], &opts);
    if (status == PIER_OK) {
        created->is_open = true;
    } else {
        close_group(&created->handle);
        for (size_t i = 0; has_threads(created) && i < created->running; i++)
            pier__thread_join(&created->threads[i].thread);
    }
    *group = pier__handle_open_or_free(created, status);
    return status;
}

size_t pier_group_size(const pier_group *group)
{
    return group ? group->count : 0;
}

pier_loop *pier_group_loop(const pier_group *group, size_t index)
{
    return index < pier_group_size(group) ? group->threads[index].loop : NULL;
}

size_t pier_group_index(const pier_group *group, const pier_loop *loop)
{
    const loop_thread *thread = loop && loop->on_ended == on_ended ? loop->run.owner : NULL;
    return thread && thread->group == group ? (size_t)(thread - group->threads)
                                            : pier_group_size(group);
}

pier_status pier__group_check(const pier_group *group, const pier_loop *loop)
{
    if (group->handle.loop != loop)
        return PIER_INVALID;
    return group->handle.closing ? PIER_CLOSED : PIER_OK;
}

void pier__group_add_member(pier_group *group, pier__group_member *member)
{
    pier__list_push(&group->members, &member->link);
    pier__handle_retain(&group->handle);
}

void pier__group_remove_member(pier_group *group, pier__group_member *member)
{
    pier__list_remove(&group->members, &member->link);
    if (group->handle.closing)
        pier__list_push(&group->former_members, &member->link);
    else
        member->free(member);
    pier__handle_release(&group->handle);
}

static bool close_members(pier_group *group, bool force)
{
    bool interrupted_any = false;
    const pier__list *all = &group->members;
    for (pier__link *link = all->first; link; link = pier__list_next(all, link)) {
        pier__group_member *member = PIER__CONTAINER_OF(link, pier__group_member, link);
        interrupted_any |= member->close(member, force);
    }
    return interrupted_any;
}

pier_status pier_group_close(pier_group *group, pier_cb *cb, void *user)
{
    pier_status status = pier__handle_close(group, cb, user);
    if (status == PIER_OK)
        close_members(group, true);
    return status;
}

static bool force_close(pier__handle *handle)
{
    pier_group *group = PIER__CONTAINER_OF(handle, pier_group, handle);
    bool interrupted_any = false;
    for (size_t i = 0; i < group->count; i++) {
        interrupted_any |= group->threads[i].loop->lingering_count > 0;
        group->threads[i].loop->skips_lingering = true;
    }
    return close_members(group, true) || interrupted_any;
}

pier_op pier_group_shutdown(pier_group *group, pier_cb *cb, void *user)
{
    pier_op id = group
                     ? pier__graceful_close(&group->handle, "group_shutdown", force_close, cb, user)
                     : PIER_INVALID;
    if (id > 0)
        close_members(group, false);
    return id;
}
