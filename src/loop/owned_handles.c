/* Giving handles to an owner, taking them back, and closing them for the owner. */
#include "loop/owned_handles.h"

#include "loop/loop.h"

#include <pier/scope.h>

void pier__owned_handles_init(pier__owned_handles *owned)
{
    *owned = (pier__owned_handles){.sentinel = {&owned->sentinel, &owned->sentinel}};
}

static bool move_to(pier__handle *handle, pier__list *list)
{
    if (handle->closing || handle->is_internal)
        return false;
    pier__handle_leave_list(handle);
    pier__list_push(list, &handle->link);
    return true;
}

bool pier__owned_handles_add(pier__owned_handles *owned, pier__handle *handle)
{
    return move_to(handle, &(pier__list){&owned->sentinel});
}

void *pier_disown(void *handle)
{
    pier__handle *base = handle;
    if (base)
        move_to(base, &base->loop->open_handles);
    return handle;
}

bool pier__owned_handles_close(pier__owned_handles *owned, bool has_failed, pier_cb *on_closed,
                               void *user)
{
    for (pier__handle *handle; (handle = pier__owned_handles_next(owned, NULL));) {
        const pier__handle_type *type = pier__handle_type_of(handle);
        handle->is_kept = !type->cannot_be_kept;
        handle->is_closed_by_owner = true;
        owned->closing_count++;
        if (type->close_for_owner)
            type->close_for_owner(handle, has_failed, on_closed, user);
        else
            pier__handle_close(handle, on_closed, user);
    }
    return owned->closing_count == 0;
}

bool pier__owned_handles_note_closed(pier__owned_handles *owned, const pier_result *result)
{
    pier__handle *kept = pier__handle_kept_by(result);
    if (kept)
        pier__list_push(&owned->closed, &kept->link);
    return --owned->closing_count == 0;
}

void pier__owned_handles_free(pier__owned_handles *owned)
{
    for (pier__link *link; (link = pier__list_pop(&owned->closed));)
        pier__handle_free_kept(PIER__CONTAINER_OF(link, pier__handle, link));
}
