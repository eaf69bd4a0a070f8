/* The simulator's file system calls that take a path. The current directory is always the root, and
 * permission bits are not enforced. */
#include "base/path.h"
#include "sim/disk.h"

#include <stdlib.h>
#include <string.h>

/* The `os_type` of a simulated disk: the characters "pier", with the first in the lowest byte. */
enum { VOLUME_TYPE = 0x72656970 };

static pier__sim_disk *disk_of(const pier__caller *caller)
{
    return pier__sim_host_of(caller->backend)->disk;
}

static pier_status logged(pier__caller *caller, const char *verb, const char *path,
                          pier_status status)
{
    pier__sim_log(pier__sim_host_of(caller->backend),
                  (pier__sim_log_entry){"disk", 0, verb, .text = path, status});
    caller->os_error = pier__sim_os_error_for(status);
    return status;
}

static pier__sim_node *start_of(const pier__caller *caller, pier__path_at path_at)
{
    return path_at.directory ? path_at.directory->node : disk_of(caller)->root;
}

static pier_status find_path_at(pier__caller *caller, pier__path_at path_at,
                                pier__sim_lookup *lookup)
{
    pier_status status = pier__sim_find_node(
        start_of(caller, path_at), path_at.path,
        path_at.follow ? PIER__SIM_FOLLOW : PIER__SIM_FOLLOW_IF_SLASHED, lookup);
    return logged(caller, "finds", path_at.path, status);
}

static pier_status find_no_follow(const pier__caller *caller, pier__path_at path_at,
                                  pier__sim_lookup *lookup)
{
    return pier__sim_find(start_of(caller, path_at), path_at.path, PIER__SIM_NO_FOLLOW_LAST,
                          lookup);
}

static pier_status copy_text(const char *text, char **copy)
{
    *copy = pier__concatenate(text, "", "");
    return *copy ? PIER_OK : PIER_NO_MEMORY;
}

static size_t root_length(const char *path)
{
    return strspn(path, "/");
}

static pier_status temp_root(pier__caller *caller, char **path)
{
    (void)caller;
    return copy_text("/tmp", path);
}

static pier_status stat_path(pier__caller *caller, pier__path_at path_at, pier_stat *stat)
{
    pier__sim_lookup lookup;
    pier_status status = find_path_at(caller, path_at, &lookup);
    if (status == PIER_OK)
        *stat = pier__sim_node_stat(lookup.node);
    return status;
}

static pier_status set_attributes(pier__caller *caller, pier__path_at path_at,
                                  const pier__attributes *to)
{
    pier__sim_lookup lookup;
    pier_status status = find_path_at(caller, path_at, &lookup);
    if (status == PIER_OK)
        pier__sim_node_set_attributes(lookup.node, to);
    return status;
}

/* Checks access as the OS would for a privileged user. */
static pier_status check_access(pier__caller *caller, const char *path, uint32_t rights)
{
    pier_stat stat;
    pier_status status = stat_path(caller, (pier__path_at){path, true}, &stat);
    if (status != PIER_OK || !(rights & PIER_MAY_EXECUTE))
        return status;
    return stat.type == PIER_TYPE_DIRECTORY || stat.mode & 0111 ? PIER_OK : PIER_DENIED;
}

/* Reclaimable pages count as free, because they are freed when the space is needed. */
static pier_status get_volume(pier__caller *caller, const char *path, pier_volume *volume)
{
    const pier__sim_disk *disk = disk_of(caller);
    uint64_t used = disk->used_pages - disk->reclaimable_pages;
    uint64_t unused = disk->pages > used ? disk->pages - used : 0;
    *volume = (pier_volume){disk->pages * PIER__SIM_PAGE, unused * PIER__SIM_PAGE,
                            unused * PIER__SIM_PAGE, PIER__SIM_PAGE, .os_type = VOLUME_TYPE};
    return check_access(caller, path, 0);
}

/* Writes a slash and `name` just before `*start`, and moves `*start` to the slash. Returns false if
 * the text would begin before `limit`. */
static bool prepend(char **start, const char *limit, const char *name)
{
    size_t length = strlen(name);
    if ((size_t)(*start - limit) <= length)
        return false;
    *start -= length + 1;
    **start = '/';
    for (size_t i = 0; i < length; i++)
        (*start)[1 + i] = name[i];
    return true;
}

static pier_status real_path(pier__caller *caller, const char *path, char **real)
{
    pier__sim_lookup lookup;
    pier_status status = find_path_at(caller, (pier__path_at){path, true}, &lookup);
    if (status != PIER_OK)
        return status;
    char text[PIER__SIM_PATH_SIZE] = "";
    char *start = text + sizeof text - 1;
    bool fits = !lookup.directory || prepend(&start, text, lookup.name);
    for (const pier__sim_node *each = lookup.directory ? lookup.directory : lookup.node;
         fits && each != each->parent; each = each->parent)
        fits = prepend(&start, text, each->dentry->text);
    return fits ? copy_text(*start ? start : "/", real) : PIER_BAD_NAME;
}

static pier_status read_link(pier__caller *caller, const char *path, char **target)
{
    pier__sim_lookup lookup;
    pier_status status = find_path_at(caller, (pier__path_at){path}, &lookup);
    if (status != PIER_OK)
        return status;
    return lookup.node->stat.type == PIER_TYPE_LINK ? copy_text(lookup.node->target, target)
                                                    : PIER_NOT_A_LINK;
}

static pier_status create_node(pier__caller *caller, pier__path_at path_at, uint32_t type,
                               uint32_t mode, const char *target)
{
    pier__sim_lookup lookup;
    pier_status status = find_no_follow(caller, path_at, &lookup);
    return logged(caller, "makes", path_at.path,
                  status == PIER_OK ? pier__sim_node_create(&lookup, type, mode, target) : status);
}

static pier_status make_directory(pier__caller *caller, pier__path_at path_at, uint32_t mode)
{
    return create_node(caller, path_at, PIER_TYPE_DIRECTORY, mode, "");
}

static pier_status make_symlink(pier__caller *caller, const char *target, const char *path,
                                uint32_t flags)
{
    (void)flags;
    if (!*target || strlen(target) >= PIER__SIM_PATH_SIZE)
        return *target ? PIER_BAD_NAME : PIER_NOT_FOUND;
    return create_node(caller, (pier__path_at){path}, PIER_TYPE_LINK, 0777, target);
}

/* Returns PIER_OK if the node can be removed or replaced. `is_directory` says whether the caller
 * removes a directory, or puts a directory in the node's place. */
static pier_status check_removal(const pier__sim_lookup *lookup, bool is_directory)
{
    if ((lookup->node->stat.type == PIER_TYPE_DIRECTORY) != is_directory)
        return is_directory ? PIER_NOT_DIRECTORY : PIER_IS_DIRECTORY;
    if (!lookup->directory)
        return PIER_INVALID;
    return is_directory && !pier__splay_empty(&lookup->node->dentries) ? PIER_NOT_EMPTY : PIER_OK;
}

static pier_status remove_name(pier__caller *caller, pier__path_at path_at, bool is_directory)
{
    pier__sim_lookup lookup;
    pier_status status = pier__sim_find_node(start_of(caller, path_at), path_at.path,
                                             PIER__SIM_NO_FOLLOW_LAST, &lookup);
    if (status == PIER_OK)
        status = check_removal(&lookup, is_directory);
    return logged(caller, "removes", path_at.path,
                  status == PIER_OK ? pier__sim_relink(lookup.node, &lookup, NULL) : status);
}

static bool is_within(const pier__sim_node *directory, const pier__sim_node *top)
{
    while (directory != top && directory != directory->parent)
        directory = directory->parent;
    return directory == top;
}

static pier_status move(const pier__sim_lookup *from, const pier__sim_lookup *to, bool exclusive)
{
    bool is_directory = from->node->stat.type == PIER_TYPE_DIRECTORY;
    if (!from->directory || !to->directory)
        return PIER_BUSY;
    if (to->node && (exclusive || to->node == from->node))
        return exclusive ? PIER_EXISTS : PIER_OK;
    if (is_directory ? is_within(to->directory, from->node) : to->ends_in_slash)
        return is_directory ? PIER_INVALID : PIER_NOT_FOUND;
    pier_status status = to->node ? check_removal(to, is_directory) : PIER_OK;
    return status == PIER_OK ? pier__sim_relink(from->node, from, to) : status;
}

static pier_status find_both(const pier__caller *caller, pier__path_at existing,
                             pier__path_at other, pier__sim_lookup lookups[2])
{
    pier_status status = pier__sim_find_node(start_of(caller, existing), existing.path,
                                             PIER__SIM_NO_FOLLOW_LAST, &lookups[0]);
    return status == PIER_OK ? find_no_follow(caller, other, &lookups[1]) : status;
}

static pier_status rename_path(pier__caller *caller, pier__path_at from, pier__path_at to,
                               bool exclusive)
{
    pier__sim_lookup lookups[2];
    pier_status status = find_both(caller, from, to, lookups);
    return logged(caller, "renames to", to.path,
                  status == PIER_OK ? move(&lookups[0], &lookups[1], exclusive) : status);
}

static pier_status add_name(pier__sim_node *node, const pier__sim_lookup *lookup)
{
    if (lookup->node || lookup->ends_in_slash)
        return lookup->node ? PIER_EXISTS : PIER_NOT_FOUND;
    return node->stat.type == PIER_TYPE_DIRECTORY ? PIER_IS_DIRECTORY
                                                  : pier__sim_relink(node, NULL, lookup);
}

static pier_status make_link(pier__caller *caller, const char *existing, const char *path)
{
    pier__sim_lookup lookups[2];
    pier_status status =
        find_both(caller, (pier__path_at){existing}, (pier__path_at){path}, lookups);
    return logged(caller, "links", path,
                  status == PIER_OK ? add_name(lookups[0].node, &lookups[1]) : status);
}

static pier_status sync_directory(pier__caller *caller, pier__path_at path_at)
{
    pier_status status = pier__sim_disk_inject_error(disk_of(caller));
    if (status == PIER_OK)
        pier__sim_journal_commit(disk_of(caller));
    return logged(caller, "syncs", path_at.path, status);
}

static pier_status make_replacement(pier__caller *caller, pier__replacement *made)
{
    pier__open_args open = {made->path,
                            .flags = PIER_FILE_READ | PIER_FILE_WRITE | PIER_FILE_EXCLUSIVE};
    pier__work_request call = {.request = {.kind = PIER__FILE_OPEN, .data = &open},
                               .endpoint = &made->file};
    caller->backend->type->perform(caller->backend, &call);
    caller->os_error = call.request.os_error;
    made->is_open = made->is_exact = call.request.status == PIER_OK;
    if (made->is_open) {
        pier_stat *stat = &pier__sim_node_of(&made->file)->stat;
        stat->mode = made->old.mode;
        stat->owner = made->old.owner;
        stat->group = made->old.group;
    }
    return call.request.status;
}

static pier_status find_data(pier__caller *caller, pier__endpoint *file, uint64_t offset,
                             pier__extent *data)
{
    (void)caller;
    *data = pier__sim_pages_find_data(pier__sim_node_of(file), offset);
    return PIER_OK;
}

static pier_status open_directory(pier__caller *caller, pier__path_at path_at,
                                  pier__directory **opened)
{
    pier__sim_lookup lookup;
    pier_status status = find_path_at(caller, path_at, &lookup);
    if (status != PIER_OK || lookup.node->stat.type != PIER_TYPE_DIRECTORY)
        return status == PIER_OK ? PIER_NOT_DIRECTORY : status;
    pier__directory *made = calloc(1, sizeof *made);
    status = made ? pier__sim_node_open(lookup.node) : PIER_NO_MEMORY;
    if (status != PIER_OK) {
        free(made);
        return status;
    }
    made->node = lookup.node;
    *opened = made;
    return PIER_OK;
}

static pier_status next_entry(pier__caller *caller, pier__directory *directory, pier_entry *entry)
{
    (void)caller;
    const pier__sim_dentry *name = pier__sim_dentry_of(
        pier__splay_after(&directory->node->dentries, pier__sim_compare_dentry, directory->last));
    if (!name)
        return PIER_END;
    *entry = (pier_entry){.name = memcpy(directory->last, name->text, strlen(name->text) + 1),
                          .type = name->node->stat.type};
    return PIER_OK;
}

static void close_directory(pier__directory *directory)
{
    pier__sim_node_close(directory->node);
    free(directory);
}

const pier__fs_calls pier__sim_fs_calls = {
    .syntax.separators = "/",
    .syntax.root_length = root_length,
    .temp_root = temp_root,
    .stat = stat_path,
    .set_attributes = set_attributes,
    .access = check_access,
    .volume = get_volume,
    .real_path = real_path,
    .read_link = read_link,
    .mkdir = make_directory,
    .remove = remove_name,
    .rename = rename_path,
    .link = make_link,
    .symlink = make_symlink,
    .sync_directory = sync_directory,
    .make_replacement = make_replacement,
    .find_data = find_data,
    .open_directory = open_directory,
    .enter_directory = open_directory,
    .next_entry = next_entry,
    .close_directory = close_directory,
};
