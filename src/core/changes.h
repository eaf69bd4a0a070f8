/* The changes that one read of a watch delivers. It is filled on a pool thread, so from malloc. */
#ifndef PIER_CORE_CHANGES_H
#define PIER_CORE_CHANGES_H

#include <pier/watch.h>

typedef struct pier__changes {
    const char *only; /* if set, the one name that is of interest */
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

void pier__changes_lose(pier__changes *changes);
void pier__changes_free(pier__changes *changes);

#endif
