/* Removing a tree. */
#include "core/fs.h"
#include "core/path.h"
#include "core/walk.h"

#include <string.h>

/* Some systems leave entries out of a listing that is being emptied. Another pass gets those. */
enum { MAX_PASSES = 32 };

typedef struct removal {
    pier__walk walk;
    bool progressed;
    bool gave_up; /* on a name that stayed busy */
} removal;

static pier_status remove_entry(pier__walk *walk, pier__place place, uint32_t type)
{
    removal *self = PIER__OWNER(walk, removal, walk);
    pier_status status = pier__fs_remove(walk->caller, place, type == PIER_TYPE_DIRECTORY);
    self->progressed |= status == PIER_OK;
    self->gave_up = status == PIER_BUSY;
    return status == PIER_EXISTS ? PIER_NOT_EMPTY : status;
}

/* Each removal has retries of its own. These are for a directory that is too busy to be listed. */
static pier_status remove_contents(removal *self, pier__place root)
{
    pier__fs_retry retry = {0};
    pier_status status;
    do
        status = pier__walk_run(&self->walk, root);
    while (!self->gave_up && pier__fs_retries(self->walk.caller, &retry, &status));
    return status;
}

static pier_status remove_tree(pier__caller *caller, pier__fs_call *call)
{
    const pier__fs_calls *fs = pier__fs(caller);
    char *path = call->errand.path;
    pier__place root = {path};
    if (!*path)
        return PIER_NOT_FOUND;
    /* With a separator at its end, a link's name would stand for its target. */
    path[pier__path_name_end(fs, path, strlen(path))] = '\0';
    if (!pier__path_ends_in_name(fs, path))
        return PIER_INVALID;

    pier_stat stat;
    pier_status status = fs->stat(caller, root, &stat);
    if (status != PIER_OK || stat.type != PIER_TYPE_DIRECTORY)
        return status == PIER_OK ? pier__fs_remove(caller, root, false) : status;

    removal self = {.walk = {caller, remove_entry, .recursive = true}};
    for (int pass = 1;; pass++) {
        self.progressed = false;
        status = remove_contents(&self, root);
        if (status == PIER_OK)
            status = remove_entry(&self.walk, root, PIER_TYPE_DIRECTORY);
        if (status != PIER_NOT_EMPTY || !self.progressed || pass == MAX_PASSES)
            return status;
    }
}

pier_op pier_fs_remove_tree(pier_loop *loop, const char *path, pier_cb *cb, void *user)
{
    return pier__fs_start(loop, &(pier__fs_call){.work = remove_tree, .lane = PIER__SLOW_LANE},
                          path, NULL, cb, user);
}
