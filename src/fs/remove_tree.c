/* Removing a directory tree recursively. As with `rm -rf`, if one entry cannot be removed, the
 * other entries are still removed. */
#include "backend/stat_helpers.h"
#include "backend/walk.h"
#include "base/path.h"
#include "fs/fs.h"

#include <stdlib.h>
#include <string.h>

/* Some systems omit entries from the listing of a directory that is being emptied. A later pass
 * removes those entries. */
enum { MAX_PASSES = 32 };

typedef struct removal_state {
    pier__walk walk;
    bool gave_up; /* an entry stayed busy through its retries, so no other entry is retried */
    /* The state of the current pass. Only the first failure is kept, because it causes the failures
     * in the directories above. */
    bool progressed;
    pier_status failure;
    int32_t os_error;
} removal_state;

static pier_status remove_name(removal_state *self, pier__path_at path_at, bool is_directory)
{
    pier__caller *caller = self->walk.caller;
    pier_status status = self->gave_up ? pier__fs(caller)->remove(caller, path_at, is_directory)
                                       : pier__fs_remove(caller, path_at, is_directory);
    self->progressed |= status == PIER_OK;
    self->gave_up |= status == PIER_BUSY;
    return status == PIER_EXISTS ? PIER_NOT_EMPTY : status;
}

/* Removes one entry, and records a failure unless the failure ends the walk. A directory that could
 * not be listed may be empty, so its removal is still attempted. */
static pier_status remove_entry(pier__walk *walk, pier__path_at path_at, uint32_t type)
{
    removal_state *self = PIER__CONTAINER_OF(walk, removal_state, walk);
    if (walk->skipped == PIER_BUSY && !self->gave_up)
        return PIER_BUSY;
    int32_t listing_error = walk->skipped == PIER_LIMIT ? 0 : walk->caller->os_error;
    pier_status status = walk->skipped == PIER_LIMIT
                             ? PIER_LIMIT
                             : remove_name(self, path_at, type == PIER_TYPE_DIRECTORY);
    if (status == PIER_OK || status == PIER_NOT_FOUND || pier__ends_walk(status))
        return status;
    if (self->failure == PIER_OK) {
        self->failure = walk->skipped != PIER_OK ? walk->skipped : status;
        self->os_error = walk->skipped != PIER_OK ? listing_error : walk->caller->os_error;
    }
    return PIER_OK;
}

static pier_status walk_once(removal_state *self, pier__path_at root)
{
    self->failure = PIER_OK;
    return pier__walk_run(&self->walk, root);
}

/* Each removal has its own retries. The retries here are for a directory that is too busy to be
 * listed. */
static pier_status remove_contents(removal_state *self, pier__path_at root)
{
    pier_status status = PIER_BUSY;
    if (!self->gave_up)
        PIER__FS_RETRY(self->walk.caller, status, walk_once(self, root));
    if (status != PIER_BUSY)
        return status;
    self->gave_up = true;
    return walk_once(self, root);
}

static pier_status remove_directory(pier__caller *caller, pier__path_at root)
{
    removal_state self = {
        .walk = {caller, remove_entry, .recursive = true, .skips_failures = true}};
    for (int pass = 1;; pass++) {
        self.progressed = false;
        pier_status status = self.walk.skipped = remove_contents(&self, root);
        if (!pier__ends_walk(status))
            status = remove_entry(&self.walk, root, PIER_TYPE_DIRECTORY);
        if (status != PIER_OK || self.failure == PIER_OK)
            return status;
        if (!self.progressed || pass == MAX_PASSES) {
            caller->os_error = self.os_error;
            return self.failure;
        }
    }
}

static pier_status remove_path(pier__caller *caller, char *path)
{
    const pier__fs_calls *fs = pier__fs(caller);
    pier__path_at root = {path};
    if (!*path)
        return PIER_NOT_FOUND;
    /* Strip trailing separators. With a trailing separator, the name of a symbolic link would refer
     * to the link's target. */
    size_t length = pier__path_name_end(&fs->syntax, path, strlen(path));
    bool names_directory = path[length] != '\0';
    path[length] = '\0';
    if (!pier__path_ends_in_name(&fs->syntax, path))
        return PIER_INVALID;

    pier_stat stat;
    pier_status status = fs->stat(caller, root, &stat);
    if (status == PIER_OK && stat.type == PIER_TYPE_DIRECTORY)
        return remove_directory(caller, root);
    if (status == PIER_OK && names_directory)
        status = pier__fs_check_directory(caller, path);
    if (status == PIER_OK)
        return pier__fs_remove(caller, root, false);
    return status == PIER_NOT_DIRECTORY ? PIER_NOT_FOUND : status;
}

static pier_status remove_tree(pier__caller *caller, pier__fs_call *call)
{
    char *copy = pier__concatenate(call->base.path, "", "");
    pier_status status = copy ? remove_path(caller, copy) : PIER_NO_MEMORY;
    free(copy);
    return status;
}

pier_op pier_fs_remove_tree(pier_loop *loop, const char *path, pier_cb *cb, void *user)
{
    return pier__fs_start(loop,
                          &(pier__fs_call){.name = "fs_remove_tree",
                                           .function = remove_tree,
                                           .base.lane = PIER__SLOW_LANE},
                          path, NULL, cb, user);
}
