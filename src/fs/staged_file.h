/* A file that is written in full beside its target and then renamed over it, which is how a copy or
 * a replacement is all or nothing. These block. */
#ifndef PIER_FS_STAGED_FILE_H
#define PIER_FS_STAGED_FILE_H

#include "loop/fork.h"

/* It begins zeroed, and ends with pier__stage_end(). */
typedef struct pier__stage {
    pier__replacement replacement; /* its `old` is all zero if there is no target */
    pier__close_on_fork close_on_fork;
    char *directory;
    bool is_fd_link; /* a link on the way stands for an open file, as in /proc/self/fd */
    bool needs_removal;
} pier__stage;

/* Finds the name that `path` leads to, which is a regular file's or is free. */
pier_status pier__stage_find_target(pier__caller *caller, pier__stage *self, const char *path);

/* Makes the file, as the seam's `make_replacement` does. `new_mode` is for a target that does not
 * exist. */
pier_status pier__stage_begin(pier__caller *caller, pier__stage *self, uint32_t new_mode);

void pier__stage_close(const pier__caller *caller, pier__stage *self);

/* Renames the file over its target. */
pier_status pier__stage_commit(pier__caller *caller, pier__stage *self, bool exclusive);

/* Closes the file, and removes it unless it has been renamed. It may be called again. */
void pier__stage_end(const pier__caller *caller, pier__stage *self);

/* A file's mode without the set-ID bits that new contents must not run with. */
static inline uint32_t pier__mode_after_write(uint32_t mode)
{
    enum { SET_USER = 04000, SET_GROUP = 02000, GROUP_EXECUTE = 010 };
    return mode & ~(uint32_t)(mode & GROUP_EXECUTE ? SET_USER | SET_GROUP : SET_USER);
}

#endif
