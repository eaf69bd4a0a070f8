/* Staged files: a temporary file is written completely in the directory of its target, and is then
 * renamed over the target. This makes a copy or a replacement atomic. These functions block. */
#ifndef PIER_FS_STAGED_FILE_H
#define PIER_FS_STAGED_FILE_H

#include "loop/fork.h"

/* The state of a staged file. It must be zeroed at first, and released with pier__stage_end(). */
typedef struct pier__stage {
    pier__replacement replacement; /* `old` is all zero if the target does not exist */
    pier__close_on_fork close_on_fork;
    char *directory;
    /* The path passes through the link of a file descriptor, as in /proc/self/fd. */
    bool is_fd_link;
    bool needs_removal;
} pier__stage;

/* Follows symbolic links to find the name that `path` leads to. That name must be a regular file's
 * or be unused. */
pier_status pier__stage_find_target(pier__caller *caller, pier__stage *self, const char *path);

/* Creates the staged file with the target's owner, permissions and attributes, as
 * `make_replacement` in backend/system.h describes. If the target does not exist, the file has the
 * mode `new_mode`. */
pier_status pier__stage_begin(pier__caller *caller, pier__stage *self, uint32_t new_mode);

void pier__stage_close(const pier__caller *caller, pier__stage *self);

/* Renames the staged file over its target, unless the work has been cancelled. */
pier_status pier__stage_commit(pier__caller *caller, pier__stage *self, bool exclusive);

/* Closes the staged file, removes it unless it has been renamed, and frees the paths. Calling this
 * again does nothing. */
void pier__stage_end(const pier__caller *caller, pier__stage *self);

/* Returns `mode` without the set-user-ID and set-group-ID bits, which must not apply to new
 * contents. The set-group-ID bit stays if the group may not execute the file. */
static inline uint32_t pier__mode_after_write(uint32_t mode)
{
    enum { SET_USER = 04000, SET_GROUP = 02000, GROUP_EXECUTE = 010 };
    return mode & ~(uint32_t)(mode & GROUP_EXECUTE ? SET_USER | SET_GROUP : SET_USER);
}

#endif
