/* Path resolution on a simulated disk, by the rules of Linux. */
#include "sim/disk.h"

#include <assert.h>
#include <string.h>

enum { MAX_LINKS = 40 };

int pier__sim_compare_dentry(const void *key, const pier__link *node)
{
    return strcmp(key, PIER__CONST_CONTAINER_OF(node, pier__sim_dentry, link)->text);
}

/* Advances the look-up by one path component. */
static pier_status step(pier__sim_lookup *lookup, const char *name, size_t length)
{
    pier__sim_node *directory = lookup->node;
    if (!directory || directory->stat.type != PIER_TYPE_DIRECTORY)
        return PIER_NOT_FOUND;
    if (length >= sizeof lookup->name)
        return PIER_BAD_NAME;
    memcpy(lookup->name, name, length);
    lookup->name[length] = '\0';
    if (strcmp(lookup->name, ".") == 0 || strcmp(lookup->name, "..") == 0) {
        lookup->directory = NULL;
        lookup->node = length == 1 ? directory : directory->parent;
        return PIER_OK;
    }
    if (directory->stat.links == 0) /* a handle's directory has been removed */
        return PIER_NOT_FOUND;
    const pier__sim_dentry *found = pier__sim_dentry_of(
        pier__splay_find(&directory->dentries, pier__sim_compare_dentry, lookup->name));
    lookup->directory = directory;
    lookup->node = found ? found->node : NULL;
    return PIER_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_LINKS */
static pier_status walk(pier__sim_node *start, const char *path, pier__sim_link_policy policy,
                        pier__sim_lookup *lookup, int *links_left)
{
    *lookup = (pier__sim_lookup){.node = *path == '/' ? start->disk->root : start};
    pier_status status = *path ? PIER_OK : PIER_NOT_FOUND;
    for (path += strspn(path, "/"); *path && status == PIER_OK;) {
        size_t length = strcspn(path, "/");
        bool is_slashed = path[length] == '/';
        status = step(lookup, path, length);
        path += length + strspn(path + length, "/");
        lookup->ends_in_slash = is_slashed;
        if (status != PIER_OK || !lookup->node || lookup->node->stat.type != PIER_TYPE_LINK)
            continue;
        assert(lookup->directory);
        if (policy == PIER__SIM_DENY_LINKS)
            return PIER_DENIED;
        if (*path || policy == PIER__SIM_FOLLOW ||
            (policy == PIER__SIM_FOLLOW_IF_SLASHED && is_slashed))
            status = --*links_left < 0 ? PIER_BAD_NAME
                                       : walk(lookup->directory, lookup->node->target,
                                              PIER__SIM_FOLLOW, lookup, links_left);
        lookup->ends_in_slash |= is_slashed;
    }
    return status;
}

pier_status pier__sim_find(pier__sim_node *start, const char *path, pier__sim_link_policy policy,
                           pier__sim_lookup *lookup)
{
    if (strlen(path) >= PIER__SIM_PATH_SIZE)
        return PIER_BAD_NAME;
    pier_status status = pier__sim_disk_inject_error(start->disk);
    if (status == PIER_OK)
        status = walk(start, path, policy, lookup, &(int){MAX_LINKS});
    if (status == PIER_OK && lookup->node && lookup->ends_in_slash &&
        lookup->node->stat.type != PIER_TYPE_DIRECTORY)
        return PIER_NOT_FOUND;
    return status;
}

pier_status pier__sim_find_node(pier__sim_node *start, const char *path,
                                pier__sim_link_policy policy, pier__sim_lookup *lookup)
{
    pier_status status = pier__sim_find(start, path, policy, lookup);
    return status == PIER_OK && !lookup->node ? PIER_NOT_FOUND : status;
}
