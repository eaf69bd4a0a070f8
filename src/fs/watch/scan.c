/* Scanning: detecting changes by comparing snapshots of a directory. */
#include "fs/watch/scan.h"

#include "backend/walk.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

typedef struct pier__snapshot_entry {
    char *path;
    pier__stat_signature signature;
} entry;

typedef struct scan {
    pier__walk walk;
    pier__snapshot seen;
} scan;

pier__stat_signature pier__stat_signature_of(const pier_stat *stat)
{
    pier__stat_signature signature = {stat->type,  stat->mode,   stat->owner,
                                      stat->group, stat->device, stat->inode};
    /* A directory's times and size change with its entries, and those changes are reported
     * separately. */
    if (stat->type != PIER_TYPE_DIRECTORY) {
        signature.size = stat->size;
        signature.modified = stat->modified;
        signature.changed = stat->changed;
    }
    return signature;
}

bool pier__stat_signatures_differ(const pier__stat_signature *one,
                                  const pier__stat_signature *other)
{
    return memcmp(one, other, sizeof *one) != 0;
}

void pier__snapshot_free(pier__snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->count; i++)
        free(snapshot->items[i].path);
    free(snapshot->items);
    *snapshot = (pier__snapshot){0};
}

/* Takes ownership of `path`, which is NULL if its allocation failed. */
static pier_status add(pier__snapshot *snapshot, char *path, const pier_stat *stat)
{
    entry *items = path ? pier__array_reserve(snapshot->items, snapshot->count, &snapshot->capacity,
                                              sizeof *items)
                        : NULL;
    if (!items) {
        free(path);
        return PIER_NO_MEMORY;
    }
    snapshot->items = items;
    snapshot->items[snapshot->count++] = (entry){path, pier__stat_signature_of(stat)};
    return PIER_OK;
}

static pier_status add_entry(pier__walk *walk, pier__path_at path_at, uint32_t type)
{
    pier_stat stat;
    pier_status status = pier__fs(walk->caller)->stat(walk->caller, path_at, &stat);
    if (status == PIER_DENIED || status == PIER_BUSY || status == PIER_BAD_NAME)
        stat = (pier_stat){.type = type};
    else if (status != PIER_OK)
        return status;
    return add(&PIER__CONTAINER_OF(walk, scan, walk)->seen, pier__walk_path(walk), &stat);
}

static int compare_paths(const void *one, const void *other)
{
    return strcmp(((const entry *)one)->path, ((const entry *)other)->path);
}

static void add_differences(const pier__snapshot *old, const pier__snapshot *new,
                            pier__changes *changes)
{
    size_t i = 0;
    size_t j = 0;
    while (i < old->count || j < new->count) {
        int order = i == old->count ? 1 : -1;
        if (i < old->count && j < new->count)
            order = compare_paths(&old->items[i], &new->items[j]);
        if (order < 0)
            pier__changes_add(changes, PIER_CHANGE_REMOVED, "", old->items[i].path);
        else if (order > 0)
            pier__changes_add(changes, PIER_CHANGE_CREATED, "", new->items[j].path);
        else if (pier__stat_signatures_differ(&old->items[i].signature, &new->items[j].signature))
            pier__changes_add(changes, PIER_CHANGE_MODIFIED, "", new->items[j].path);
        i += order <= 0;
        j += order >= 0;
    }
}

pier_status pier__scan(pier__caller *caller, pier__snapshot *snapshot, const char *directory,
                       bool recursive, pier__changes *changes)
{
    scan self = {.walk = {caller, add_entry, recursive, .skips_denied = true}};
    pier_status status = pier__walk_run(&self.walk, (pier__path_at){directory, true});
    if (status != PIER_OK) {
        pier__snapshot_free(&self.seen);
        return status;
    }
    if (self.seen.count > 0)
        qsort(self.seen.items, self.seen.count, sizeof(entry), compare_paths);
    if (changes)
        add_differences(snapshot, &self.seen, changes);
    pier__snapshot_free(snapshot);
    *snapshot = self.seen;
    return PIER_OK;
}

void pier__snapshot_remove_all(pier__snapshot *snapshot, pier__changes *changes)
{
    add_differences(snapshot, &(pier__snapshot){0}, changes);
    pier__snapshot_free(snapshot);
}
