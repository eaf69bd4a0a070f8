/* The list of changes that one read of a watch delivers. Pool threads fill the list, so its memory
 * comes from malloc() and not from the loop's allocator. A zeroed list is empty. */
#ifndef PIER_BACKEND_CHANGES_H
#define PIER_BACKEND_CHANGES_H

#include <pier/watch.h>

typedef struct pier__changes {
    pier_change *items;
    size_t count, capacity, bytes;
    bool lost; /* changes were lost; the list then has no items */
} pier__changes;

/* Appends a change of `name` in `directory`, unless the change repeats the last item. `directory`
 * is "" or ends in "/". If the list is full or memory runs out, all changes are marked as lost. */
void pier__changes_add(pier__changes *changes, uint32_t kind, const char *directory,
                       const char *name);

/* Returns whether there is a change, or a loss of changes, to report. */
static inline bool pier__changes_any(const pier__changes *changes)
{
    return changes->count > 0 || changes->lost;
}

/* Moves the contents of `changes` to the returned list, and leaves `changes` empty. */
static inline pier__changes pier__changes_take(pier__changes *changes)
{
    pier__changes taken = *changes;
    *changes = (pier__changes){0};
    return taken;
}

/* Frees the items, and records that changes were lost. Later changes are then ignored. */
void pier__changes_mark_lost(pier__changes *changes);
void pier__changes_free(pier__changes *changes);

#endif
