/* Following a path, as Linux does. */
#include "sim/disk.h"

#include <assert.h>
#include <string.h>

enum { MAX_LINKS = 40 };

int pier__sim_by_text(const void *key, const pier__link *node)
{
    return strcmp(key, PIER__CONST_CONTAINER_OF(node, pier__sim_name, link)->text);
}

/* Moves a spot on by one name. */
static pier_status step(pier__sim_spot *spot, const char *name, size_t length)
{
    pier__sim_node *directory = spot->node;
    if (!directory || directory->stat.type != PIER_TYPE_DIRECTORY)
        return PIER_NOT_FOUND;
    if (length >= sizeof spot->name)
        return PIER_BAD_NAME;
    memcpy(spot->name, name, length);
    spot->name[length] = '\0';
    if (strcmp(spot->name, ".") == 0 || strcmp(spot->name, "..") == 0) {
        spot->directory = NULL;
        spot->node = length == 1 ? directory : directory->parent;
        return PIER_OK;
    }
    const pier__sim_name *found =
        pier__sim_name_of(pier__splay_find(&directory->names, pier__sim_by_text, spot->name));
    spot->directory = directory;
    spot->node = found ? found->node : NULL;
    return PIER_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_LINKS */
static pier_status walk(pier__sim_node *start, const char *path, pier__sim_links links,
                        pier__sim_spot *spot, int *links_left)
{
    *spot = (pier__sim_spot){.node = *path == '/' ? start->disk->root : start};
    pier_status status = *path ? PIER_OK : PIER_NOT_FOUND;
    for (path += strspn(path, "/"); *path && status == PIER_OK;) {
        size_t length = strcspn(path, "/");
        bool is_slashed = path[length] == '/';
        status = step(spot, path, length);
        path += length + strspn(path + length, "/");
        spot->ends_in_slash = is_slashed;
        if (status != PIER_OK || !spot->node || spot->node->stat.type != PIER_TYPE_LINK)
            continue;
        assert(spot->directory);
        if (links == PIER__SIM_DENY_LINKS)
            return PIER_DENIED;
        if (*path || links == PIER__SIM_FOLLOW ||
            (links == PIER__SIM_FOLLOW_IF_SLASHED && is_slashed))
            status = --*links_left < 0 ? PIER_BAD_NAME
                                       : walk(spot->directory, spot->node->target, PIER__SIM_FOLLOW,
                                              spot, links_left);
        spot->ends_in_slash |= is_slashed;
    }
    return status;
}

pier_status pier__sim_find(pier__sim_node *start, const char *path, pier__sim_links links,
                           pier__sim_spot *spot)
{
    if (strlen(path) >= PIER__SIM_PATH_SIZE)
        return PIER_BAD_NAME;
    pier_status status = pier__sim_disk_enter(start->disk);
    if (status == PIER_OK)
        status = walk(start, path, links, spot, &(int){MAX_LINKS});
    if (status == PIER_OK && spot->node && spot->ends_in_slash &&
        spot->node->stat.type != PIER_TYPE_DIRECTORY)
        return PIER_NOT_FOUND;
    return status;
}

pier_status pier__sim_find_node(pier__sim_node *start, const char *path, pier__sim_links links,
                                pier__sim_spot *spot)
{
    pier_status status = pier__sim_find(start, path, links, spot);
    return status == PIER_OK && !spot->node ? PIER_NOT_FOUND : status;
}
