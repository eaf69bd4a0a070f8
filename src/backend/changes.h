/* The changes that one read of a watch delivers. Pool threads fill it, so it is from malloc. */
#ifndef PIER_BACKEND_CHANGES_H
#define PIER_BACKEND_CHANGES_H

#include <pier/watch.h>

typedef struct pier__changes {
    pier_change *items;
    size_t count, capacity, bytes;
    bool lost; /* then there are no items */
} pier__changes;

/* Adds a change to `name` in `directory`, which is "" or ends in "/". If there is no room for it,
 * all are lost. */
void pier__changes_add(pier__changes *changes, uint32_t kind, const char *directory,
                       const char *name);

/* Whether there is anything to report. */
static inline bool pier__changes_any(const pier__changes *changes)
{
    return changes->count > 0 || changes->lost;
}

/* Empties `changes` and returns what it held. */
static inline pier__changes pier__changes_take(pier__changes *changes)
{
    pier__changes taken = *changes;
    *changes = (pier__changes){0};
    return taken;
}

void pier__changes_lose(pier__changes *changes);
void pier__changes_free(pier__changes *changes);

#endif
