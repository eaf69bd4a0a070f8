/* The handles that a scope owns.
 *
 * An owned handle is in its owner's ring instead of the loop's `open_handles`. The ring has a
 * sentinel, so a handle can leave it without knowing its owner. That is what happens when the
 * application closes the handle, and it is why owning needs no memory. */
#ifndef PIER_LOOP_OWNED_HANDLES_H
#define PIER_LOOP_OWNED_HANDLES_H

#include "loop/handle.h"

/* This struct must never move. */
typedef struct pier__owned_handles {
    pier__link sentinel;
    size_t closing_count; /* the closes that the owner has started, and that have not ended */
    /* Handles that are closed and not yet freed. Until the owner's last callback, other callbacks
     * may still reach them through the state that they share. */
    pier__list closed;
} pier__owned_handles;

void pier__owned_handles_init(pier__owned_handles *owned);

/* Takes a handle from the loop or from another owner. Returns false if the handle is not open. */
bool pier__owned_handles_add(pier__owned_handles *owned, pier__handle *handle);

/* Starts to close every open handle. Returns whether all the closes have already ended. `on_closed`
 * runs once for each close, and must call pier__owned_handles_note_closed(). If `has_failed` is
 * true, streams are reset. */
bool pier__owned_handles_close(pier__owned_handles *owned, bool has_failed, pier_cb *on_closed,
                               void *user);

/* Records the end of one close. Returns whether it was the last. */
bool pier__owned_handles_note_closed(pier__owned_handles *owned, const pier_result *result);

/* Frees the closed handles. */
void pier__owned_handles_free(pier__owned_handles *owned);

/* Returns the open handle after `handle`, or NULL at the end. Pass NULL to get the first. */
static inline pier__handle *pier__owned_handles_next(const pier__owned_handles *owned,
                                                     const pier__handle *handle)
{
    pier__link *link = handle ? handle->link.next : owned->sentinel.next;
    return link == &owned->sentinel ? NULL : PIER__CONTAINER_OF(link, pier__handle, link);
}

#endif
