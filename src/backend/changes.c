/* The list of changes that one read of a watch delivers. */
#include "backend/changes.h"

#include "base/memory.h"
#include "base/path.h"

#include <stdlib.h>
#include <string.h>

/* The limits on the number of changes, and on the total length of their paths. */
enum { MAX_CHANGES = 16384, MAX_BYTES = 4 * 1024 * 1024 };

void pier__changes_free(pier__changes *changes)
{
    for (size_t i = 0; i < changes->count; i++)
        free((void *)(uintptr_t)changes->items[i].path);
    free(changes->items);
    *changes = (pier__changes){0};
}

void pier__changes_mark_lost(pier__changes *changes)
{
    pier__changes_free(changes);
    changes->lost = true;
}

static bool make_room(pier__changes *changes)
{
    if (changes->count == MAX_CHANGES || changes->bytes > MAX_BYTES)
        return false;
    pier_change *items =
        pier__array_reserve(changes->items, changes->count, &changes->capacity, sizeof *items);
    if (items)
        changes->items = items;
    return items != NULL;
}

static bool repeats_last(const pier__changes *changes, uint32_t kind, const char *path)
{
    const pier_change *last = changes->count ? &changes->items[changes->count - 1] : NULL;
    return last && last->kind == kind && strcmp(last->path, path) == 0;
}

void pier__changes_add(pier__changes *changes, uint32_t kind, const char *directory,
                       const char *name)
{
    if (changes->lost)
        return;
    char *path = pier__concatenate(directory, name, "");
    if (path && repeats_last(changes, kind, path)) {
        free(path);
    } else if (path && make_room(changes)) {
        changes->items[changes->count++] = (pier_change){path, kind};
        changes->bytes += strlen(path);
    } else {
        free(path);
        pier__changes_mark_lost(changes);
    }
}
