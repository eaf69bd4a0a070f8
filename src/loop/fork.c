/* Disables a loop in the child of a fork(). The loop's operations belong to the parent. If the
 * child continued them, it would consume the parent's input, or write the parent's output a second
 * time. So an inherited loop refuses all work and runs no callbacks.
 *
 * The child never frees the loop's memory, because pool threads may have been in the middle of
 * changing it. Those pages are shared with the parent, so they cost the child nothing. */
#include "loop/fork.h"

#include "loop/scope.h"

void pier__loop_after_fork(pier__mutex *inbox_lock)
{
    pier_loop *loop = PIER__CONTAINER_OF(inbox_lock, pier_loop, inbox.lock);
    if (!loop->backend->type->after_fork)
        return;
    loop->backend->type->after_fork(loop->backend);
    loop->run.state = PIER__LOOP_INHERITED;
    loop->inbox.refusal = PIER_FORKED;
}

void pier__loop_free_inherited(pier_loop *loop)
{
    for (pier_scope *scope = NULL; (scope = pier__scope_next(loop, scope));) {
        for (pier__handle *handle; (handle = pier__owned_handles_next(&scope->handles, NULL));)
            pier_disown(handle);
    }
    while (!pier__list_empty(&loop->open_handles))
        pier__handle_close_inherited(
            PIER__CONTAINER_OF(loop->open_handles.first, pier__handle, link));
    pier__loop_release_pool(loop);
}

void pier__endpoint_close_after_fork(const pier_loop *loop, const pier__endpoint *endpoint)
{
    loop->system->natives->close(loop->system->natives->native_of(endpoint));
}

static bool close_in_child(pier__fork_hook *hook)
{
    pier__close_on_fork *self = PIER__CONTAINER_OF(hook, pier__close_on_fork, hook);
    self->natives->close(self->natives->native_of(self->endpoint));
    self->endpoint = NULL;
    return false;
}

void pier__close_on_fork_begin(pier__close_on_fork *self, const pier__caller *caller,
                               const pier__endpoint *endpoint)
{
    if (!caller->backend->type->after_fork)
        return;
    *self =
        (pier__close_on_fork){{.run = close_in_child}, pier__system_of(caller)->natives, endpoint};
    pier__fork_hook_add(&self->hook);
}

void pier__close_on_fork_end(pier__close_on_fork *self)
{
    if (self->endpoint)
        pier__fork_hook_remove(&self->hook);
    self->endpoint = NULL;
}
