/* Traversing a directory or a directory tree, depth first and with few open directories. */
#include "backend/walk.h"

#include "backend/stat_helpers.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_OPEN_LEVELS = 32 };

typedef struct pier__walk_level level;

/* The remaining entries of a directory that had to be closed. Each entry in `text` is one byte for
 * the type, followed by the name and its terminator. `end` is the status that ended the listing. */
typedef struct pier__saved_entries {
    size_t size, capacity, taken;
    pier_status end;
    char text[];
} saved_entries;

pier_status pier__directory_open(pier__caller *caller, pier__path_at path_at,
                                 pier__directory **opened)
{
    pier_status status = pier__fs(caller)->open_directory(caller, path_at, opened);
    uint32_t type = status == PIER_OK ? 0 : pier__fs_type_of(caller, path_at);
    return type && type != PIER_TYPE_DIRECTORY ? PIER_NOT_DIRECTORY : status;
}

pier_status pier__directory_next(pier__caller *caller, pier__directory *directory,
                                 pier_entry *entry)
{
    for (;;) {
        *entry = (pier_entry){0};
        pier_status status = pier__fs(caller)->next_entry(caller, directory, entry);
        if (status != PIER_OK)
            return status;
        if (strcmp(entry->name, ".") == 0 || strcmp(entry->name, "..") == 0)
            continue;
        if (entry->type)
            return PIER_OK;
        pier_stat stat;
        status =
            pier__fs(caller)->stat(caller, (pier__path_at){entry->name, false, directory}, &stat);
        entry->type = status == PIER_OK ? stat.type : 0;
        if (status != PIER_NOT_FOUND)
            return pier__is_shortage(status) ? status : PIER_OK;
    }
}

static pier_status read_entry(pier__walk *walk, pier__directory *directory, pier_entry *entry)
{
    if (pier__is_cancelled(walk->caller))
        return PIER_CANCELLED;
    pier_status status = pier__directory_next(walk->caller, directory, entry);
    return status == PIER_OK && pier__exceeds_entry_limit(walk->caller) ? PIER__TOO_LONG : status;
}

static pier_status save_entry(saved_entries **saved, pier_entry entry)
{
    size_t start = *saved ? (*saved)->size : 0;
    size_t size = start + 1 + strlen(entry.name) + 1;
    if (!*saved || size > (*saved)->capacity) {
        saved_entries *larger = realloc(*saved, sizeof *larger + 2 * size);
        if (!larger)
            return PIER_NO_MEMORY;
        larger->capacity = 2 * size;
        *saved = larger;
    }
    (*saved)->text[start] = (char)entry.type;
    memcpy((*saved)->text + start + 1, entry.name, size - start - 1);
    (*saved)->size = size;
    return PIER_OK;
}

static pier_status take_entry(saved_entries *saved, pier_entry *entry)
{
    if (saved->taken == saved->size)
        return saved->end;
    const char *record = saved->text + saved->taken;
    *entry = (pier_entry){.name = record + 1, .type = (uint32_t)record[0]};
    saved->taken += 1 + strlen(entry->name) + 1;
    return PIER_OK;
}

/* Reads the rest of a listing into memory, because a listing cannot be resumed after its directory
 * is reopened. The current entry is saved too, because its name is valid only until the next entry
 * is read. */
static pier_status save_listing(pier__walk *walk, level *at)
{
    pier_entry entry = {.name = at->name, .type = PIER_TYPE_DIRECTORY};
    pier_status status;
    do {
        status = save_entry(&at->saved, entry);
        if (status == PIER_OK)
            status = read_entry(walk, at->directory, &entry);
    } while (status == PIER_OK);
    if (pier__ends_walk(status))
        return status;
    at->saved->end = status;
    at->saved->taken = 0;
    take_entry(at->saved, &entry);
    at->name = entry.name;
    return PIER_OK;
}

static void close_level(pier__walk *walk, level *at)
{
    if (at->directory)
        pier__fs(walk->caller)->close_directory(at->directory);
    at->directory = NULL;
}

static pier_status close_shallowest(pier__walk *walk)
{
    level *at = &walk->levels[walk->first_open++];
    pier_status status = at->saved ? PIER_OK : save_listing(walk, at);
    close_level(walk, at);
    return status;
}

static pier__path_at current_entry_of(const level *at)
{
    return (pier__path_at){at->name, false, at->directory};
}

/* Opens level `index`, which is the current entry of the level above it. That parent level stays
 * open. Shallower levels are closed if too many are open, or if file descriptors run out. */
static pier_status open_level(pier__walk *walk, size_t index)
{
    pier_status status =
        index - walk->first_open == MAX_OPEN_LEVELS ? close_shallowest(walk) : PIER_OK;
    while (status == PIER_OK) {
        pier__directory *opened;
        status =
            pier__directory_open(walk->caller, current_entry_of(&walk->levels[index - 1]), &opened);
        if (status == PIER_OK)
            walk->levels[index].directory = opened;
        if (status != PIER_NO_DESCRIPTORS || walk->first_open + 1 >= index)
            break;
        status = close_shallowest(walk);
    }
    return status;
}

static void ascend_to(pier__walk *walk, size_t depth)
{
    while (walk->depth > depth) {
        level *left = &walk->levels[--walk->depth];
        close_level(walk, left);
        free(left->saved);
    }
}

/* Reopens the closed levels by descending again from the root. Opening ".." would be unsafe,
 * because it leads out of the tree if a directory has been moved. After a failure, the current
 * entry is the directory that could not be opened. */
static pier_status reopen_levels(pier__walk *walk)
{
    walk->first_open = 1;
    for (size_t index = 1; index < walk->depth; index++) {
        pier_status status = open_level(walk, index);
        if (status != PIER_OK) {
            ascend_to(walk, index);
            return status;
        }
    }
    return PIER_OK;
}

static pier_status visit(pier__walk *walk, uint32_t type, pier_status skipped)
{
    walk->skipped = skipped;
    pier_status status = walk->visit(walk, current_entry_of(&walk->levels[walk->depth - 1]), type);
    return status == PIER_NOT_FOUND ? PIER_OK : status;
}

/* Visits the current entry, which was listed as a directory. `status` is the status that ended the
 * traversal of that directory, or that prevented it. */
static pier_status visit_directory(pier__walk *walk, pier_status status)
{
    if (status == PIER_NOT_DIRECTORY)
        return visit(walk, PIER_TYPE_FILE, PIER_OK);
    if (status == PIER_END || status == PIER_NOT_FOUND)
        return visit(walk, PIER_TYPE_DIRECTORY, PIER_OK);
    bool skips = walk->skips_failures ? !pier__ends_walk(status)
                                      : walk->skips_denied && status == PIER_DENIED;
    return skips ? visit(walk, PIER_TYPE_DIRECTORY, status) : status;
}

static pier_status descend(pier__walk *walk)
{
    if (walk->depth == PIER_MAX_DEPTH)
        return visit_directory(walk, PIER_LIMIT);
    walk->levels[walk->depth] = (level){0};
    pier_status status = open_level(walk, walk->depth);
    if (status != PIER_OK)
        return visit_directory(walk, status);
    walk->depth++;
    return PIER_OK;
}

/* Returns to the parent level. `end` is the status that ended the deepest level's listing. */
static pier_status ascend(pier__walk *walk, pier_status end)
{
    ascend_to(walk, walk->depth - 1);
    if (walk->depth == 0)
        return end == PIER_END || end == PIER_NOT_FOUND ? PIER_OK : end;
    pier_status status = walk->levels[walk->depth - 1].directory ? PIER_OK : reopen_levels(walk);
    return visit_directory(walk, status == PIER_OK ? end : status);
}

static pier_status step(pier__walk *walk)
{
    level *at = &walk->levels[walk->depth - 1];
    pier_entry entry = {0};
    pier_status status =
        at->saved ? take_entry(at->saved, &entry) : read_entry(walk, at->directory, &entry);
    if (status != PIER_OK)
        return pier__ends_walk(status) ? status : ascend(walk, status);
    at->name = entry.name;
    return entry.type == PIER_TYPE_DIRECTORY && walk->recursive ? descend(walk)
                                                                : visit(walk, entry.type, PIER_OK);
}

pier_status pier__walk_run(pier__walk *walk, pier__path_at root)
{
    walk->levels[0] = (level){0};
    walk->first_open = 1;
    pier_status status = pier__directory_open(walk->caller, root, &walk->levels[0].directory);
    walk->depth = status == PIER_OK;
    while (status == PIER_OK && walk->depth > 0)
        status = pier__is_cancelled(walk->caller) ? PIER_CANCELLED : step(walk);
    ascend_to(walk, 0);
    return status;
}

char *pier__walk_path(const pier__walk *walk)
{
    size_t size = 1;
    for (size_t i = 0; i < walk->depth; i++)
        size += strlen(walk->levels[i].name) + 1;
    char *path = calloc(size, 1);
    for (size_t i = 0, length = 0; path && i < walk->depth; i++) {
        if (i > 0)
            path[length++] = '/';
        memcpy(path + length, walk->levels[i].name, strlen(walk->levels[i].name));
        length += strlen(walk->levels[i].name);
    }
    return path;
}
