/* Going through a directory, or a tree. */
#include "core/walk.h"

#include "core/inquiry.h"

#include <stdlib.h>
#include <string.h>

pier_status pier__directory_open(pier__caller *caller, pier__place place, pier__directory **opened)
{
    pier_status status = pier__fs(caller)->open_directory(caller, place, opened);
    uint32_t type = status == PIER_OK ? 0 : pier__fs_type_of(caller, place);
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
            pier__fs(caller)->stat(caller, (pier__place){entry->name, false, directory}, &stat);
        entry->type = status == PIER_OK ? stat.type : 0;
        if (status != PIER_NOT_FOUND)
            return status;
    }
}

static pier__place place_at_hand(const pier__walk *walk)
{
    return (pier__place){walk->levels[walk->depth - 1].name, false,
                         walk->levels[walk->depth - 1].directory};
}

static pier_status visit(pier__walk *walk, uint32_t type)
{
    pier_status status = walk->visit(walk, place_at_hand(walk), type);
    return status == PIER_NOT_FOUND ? PIER_OK : status;
}

static pier_status descend(pier__walk *walk, pier__place place)
{
    if (walk->depth == PIER_MAX_DEPTH)
        return PIER_LIMIT;
    pier_status status =
        pier__directory_open(walk->caller, place, &walk->levels[walk->depth].directory);
    walk->depth += status == PIER_OK;
    return status;
}

static void ascend(pier__walk *walk)
{
    pier__fs(walk->caller)->close_directory(walk->levels[--walk->depth].directory);
}

static pier_status step(pier__walk *walk)
{
    pier_entry entry;
    pier_status status =
        pier__directory_next(walk->caller, walk->levels[walk->depth - 1].directory, &entry);
    if (status == PIER_END || status == PIER_NOT_FOUND) {
        ascend(walk);
        return walk->depth ? visit(walk, PIER_TYPE_DIRECTORY) : PIER_OK;
    }
    if (status != PIER_OK)
        return status;
    if (pier__is_one_entry_too_many(walk->caller))
        return PIER__TOO_LONG;
    walk->levels[walk->depth - 1].name = entry.name;
    if (entry.type != PIER_TYPE_DIRECTORY || !walk->recursive)
        return visit(walk, entry.type);

    status = descend(walk, place_at_hand(walk));
    if (status == PIER_NOT_DIRECTORY)
        return visit(walk, PIER_TYPE_FILE);
    if (status == PIER_NOT_FOUND || status == PIER_DENIED)
        return status == PIER_DENIED && !walk->skips_denied ? status : visit(walk, entry.type);
    return status;
}

pier_status pier__walk_run(pier__walk *walk, pier__place root)
{
    walk->depth = 0;
    pier_status status = descend(walk, root);
    while (status == PIER_OK && walk->depth > 0)
        status = pier__is_cancelled(walk->caller) ? PIER_CANCELLED : step(walk);
    while (walk->depth > 0)
        ascend(walk);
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
