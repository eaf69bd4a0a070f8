/* Registering and closing handles. handle.h describes the order of the steps. */
#include "loop/handle.h"

#include "loop/handle_ages.h"
#include "loop/loop.h"

#include <assert.h>

typedef struct close_result {
    pier_result result;
    pier__handle *kept;
} close_result;

static pier__link *closing_link_of(pier__handle *handle)
{
    return (void *)(handle + 1);
}

static void leave(pier_loop *loop, pier__list *list, pier__link *link)
{
    const pier__list *cursors = &loop->handle_cursors;
    for (pier__link *each = cursors->first; each; each = pier__list_next(cursors, each)) {
        pier__handle_cursor *cursor = PIER__CONTAINER_OF(each, pier__handle_cursor, link);
        if (cursor->next == link)
            cursor->next = pier__list_next(cursor->list, link);
    }
    pier__list_remove(list, link);
}

void pier__handle_leave_list(pier__handle *handle)
{
    leave(handle->loop, &handle->loop->open_handles, &handle->link);
}

void pier__handle_open(pier__handle *handle)
{
    pier__list_push(&handle->loop->open_handles, &handle->link);
    handle->loop->handle_count++;
    if (handle->loop->records_ages)
        pier__handle_age_begin(handle->loop, handle);
}

void *pier__handle_open_or_free(void *handle, pier_status status)
{
    if (handle && status == PIER_OK)
        pier__handle_open(handle);
    else if (handle)
        pier__handle_type_of(handle)->free(handle);
    return status == PIER_OK ? handle : NULL;
}

void pier__handle_unlist(pier__handle *handle)
{
    pier__handle_leave_list(handle);
    handle->loop->handle_count--;
}

void pier__handle_unregister(pier__handle *handle)
{
    pier__handle_unlist(handle);
    if (handle->loop->records_ages)
        pier__handle_age_end(handle->loop, handle);
}

void pier__handle_close_inherited(pier__handle *handle)
{
    if (pier__handle_type_of(handle)->close_after_fork)
        pier__handle_type_of(handle)->close_after_fork(handle);
    pier__handle_unregister(handle);
    handle->closing = true;
}

pier_status pier__handle_close_when_idle(pier__handle *handle, pier_cb *cb, void *user)
{
    if (handle->closing || handle->is_internal)
        return pier__handle_refusal(handle);
    if (pier__loop_is_inherited(handle->loop)) {
        pier__handle_close_inherited(handle);
        return PIER_FORKED;
    }
    pier__handle_leave_list(handle);
    if (!pier__handle_type_of(handle)->is_in_slab)
        pier__list_push(&handle->loop->closing_handles, closing_link_of(handle));
    handle->loop->closing_count++;
    handle->closing = true;
    handle->cb = cb;
    handle->user = user;
    pier__loop_wake_if_parked(handle->loop);
    if (handle->use_count == 0)
        pier__handle_type_of(handle)->close(handle);
    return PIER_OK;
}

pier_status pier__handle_close(void *handle, pier_cb *cb, void *user)
{
    if (!handle)
        return PIER_INVALID;
    pier_status status = pier__handle_close_when_idle(handle, cb, user);
    if (status == PIER_OK)
        pier__handle_abort(handle);
    return status;
}

void pier__handle_abort(pier__handle *handle)
{
    if (handle->use_count > 0 && pier__handle_type_of(handle)->abort)
        pier__handle_type_of(handle)->abort(handle);
}

/* The last step of a close, except for the callback. */
static void end_close(pier__handle *handle)
{
    pier_loop *loop = handle->loop;
    const pier__handle_type *type = pier__handle_type_of(handle);
    handle->is_closed = true;
    if (!type->is_in_slab)
        leave(loop, &loop->closing_handles, closing_link_of(handle));
    if (loop->records_ages)
        pier__handle_age_end(handle->loop, handle);
    if (!handle->is_kept)
        type->free(handle);
    else if (type->retire)
        type->retire(handle);
    loop->handle_count--;
    loop->closing_count--;
    loop->completed++;
}

void pier__handle_finish_close(pier__handle *handle)
{
    assert(handle->closing && handle->use_count == 0);
    pier_loop *loop = handle->loop;
    pier_cb *cb = handle->cb;
    void *user = handle->user;
    close_result closed = {{.loop = loop}, handle->is_kept ? handle : NULL};
    if (loop->timing && cb) {
        loop->timing->close(handle, end_close, &closed.result);
        return;
    }
    end_close(handle);
    if (cb)
        cb(user, &closed.result);
}

pier__handle *pier__handle_kept_by(const pier_result *result)
{
    return PIER__CONST_CONTAINER_OF(result, close_result, result)->kept;
}

void pier__handle_free_kept(pier__handle *handle)
{
    pier__handle_type_of(handle)->free(handle);
}

void pier__handle_free_pooled(pier__handle *handle)
{
    pier__pooled_free(handle);
}
