/* Staged files: a temporary file is written completely in the directory of its target, and is then
 * renamed over the target. */
#include "fs/staged_file.h"

#include "backend/stat_helpers.h"
#include "base/path.h"
#include "fs/blocking_io.h"
#include "fs/fs.h"
#include "fs/names.h"
#include "fs/temp.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_LINKS = 40, SHORT_NAME_ATTEMPTS = 256 };

/* Like `stat`, but if nothing has the name, this succeeds and zeroes `*stat`. */
static pier_status stat_or_zero(pier__caller *caller, pier__path_at path_at, pier_stat *stat)
{
    pier_status status = pier__fs(caller)->stat(caller, path_at, stat);
    if (status != PIER_NOT_FOUND)
        return status;
    *stat = (pier_stat){0};
    return PIER_OK;
}

static pier_status check_regular(uint32_t type)
{
    if (type == PIER_TYPE_DIRECTORY)
        return PIER_IS_DIRECTORY;
    return !type || type == PIER_TYPE_FILE ? PIER_OK : PIER_NOT_A_FILE;
}

/* Finds the path that a symbolic link with the contents `text` leads to. Where possible, the paths
 * are joined as text, because that needs no permission to search the directories above the current
 * directory. */
static pier_status find_destination(pier__caller *caller, const char *link, const char *text,
                                    char **destination)
{
    const pier__fs_calls *fs = pier__fs(caller);
    if (fs->folds_dots)
        return pier__fs_link_destination(caller, link, text, destination);
    char *parent = pier__path_parent(&fs->syntax, link);
    *destination =
        parent ? pier__path_join(&fs->syntax, fs->syntax.root_length(text) ? "" : parent, text)
               : NULL;
    free(parent);
    return *destination ? PIER_OK : PIER_NO_MEMORY;
}

/* Replaces the target, which is a symbolic link, by the link's destination. `*reached` receives the
 * stat of the file that the OS reaches when it follows the link. That stat is also a security
 * check: the OS refuses to follow a link that another user has put in a shared directory. */
static pier_status follow_link(pier__caller *caller, pier__stage *self, pier_stat *reached)
{
    pier__replacement *replacement = &self->replacement;
    char *link = replacement->target;
    char *text = NULL;
    replacement->target = NULL;
    pier_status status = pier__fs(caller)->read_link(caller, link, &text);
    if (status == PIER_OK)
        status = stat_or_zero(caller, (pier__path_at){link, true}, reached);
    if (status == PIER_OK)
        status = check_regular(reached->type);
    if (status == PIER_OK)
        status = find_destination(caller, link, text, &replacement->target);
    free(link);
    free(text);
    /* Detect a link in /proc/self/fd or the like. On Linux, only such links have a mode that denies
     * access to the group and to others. */
    self->is_fd_link |= status == PIER_OK && reached->type && !(replacement->old.mode & 077) &&
                        replacement->old.device != reached->device;
    return status;
}

/* Follows symbolic links one at a time, because the last link may lead to a name that does not
 * exist yet. */
static pier_status follow_links(pier__caller *caller, pier__stage *self)
{
    pier__replacement *replacement = &self->replacement;
    pier_stat reached = {0};
    for (int links = 0; links <= MAX_LINKS; links++) {
        pier_status status =
            stat_or_zero(caller, (pier__path_at){replacement->target}, &replacement->old);
        if (status != PIER_OK)
            return status;
        if (replacement->old.type != PIER_TYPE_LINK) {
            /* The link of a file descriptor may show a name that the open file does not have. The
             * file may have no name at all. */
            bool is_same_file = replacement->old.device == reached.device &&
                                replacement->old.inode == reached.inode;
            return is_same_file || !self->is_fd_link ? check_regular(replacement->old.type)
                                                     : PIER_NOT_FOUND;
        }
        status = follow_link(caller, self, &reached);
        if (status != PIER_OK)
            return status;
    }
    return PIER_BAD_NAME;
}

pier_status pier__stage_find_target(pier__caller *caller, pier__stage *self, const char *path)
{
    const pier__fs_calls *fs = pier__fs(caller);
    self->replacement.target = pier__concatenate(path, "", "");
    pier_status status = self->replacement.target ? follow_links(caller, self) : PIER_NO_MEMORY;
    if (status != PIER_OK)
        return status;
    if (!pier__path_ends_in_name(&fs->syntax, self->replacement.target))
        return PIER_NOT_FOUND;
    self->replacement.old.mode = pier__mode_after_write(self->replacement.old.mode);
    self->directory = pier__path_parent(&fs->syntax, self->replacement.target);
    return self->directory ? PIER_OK : PIER_NO_MEMORY;
}

void pier__stage_close(const pier__caller *caller, pier__stage *self)
{
    pier__close_on_fork_end(&self->close_on_fork);
    if (self->replacement.is_open)
        pier__io_close(caller, &self->replacement.file);
    self->replacement.is_open = false;
}

static void discard(const pier__caller *caller, pier__stage *self)
{
    pier__stage_close(caller, self);
    if (self->needs_removal)
        pier__fs_remove_temp(caller, self->replacement.path);
    self->needs_removal = false;
}

static pier_status make_replacement(pier__caller *caller, pier__stage *self)
{
    pier_status status = pier__fs(caller)->make_replacement(caller, &self->replacement);
    self->needs_removal = self->replacement.is_open;
    if (status != PIER_OK)
        discard(caller, self);
    return status;
}

static pier_status make_file(pier__caller *caller, pier__stage *self, uint32_t new_mode)
{
    pier__replacement *replacement = &self->replacement;
    pier_status status;
    if (replacement->old.type) {
        PIER__FS_RETRY(caller, status, make_replacement(caller, self));
        /* If the target has been removed in the meantime, there are no attributes to copy, and a
         * new file is created. */
        if (status != PIER_NOT_FOUND ||
            pier__fs_stat_quietly(caller, (pier__path_at){replacement->target}, &(pier_stat){0}) !=
                PIER_NOT_FOUND)
            return status;
        replacement->old = (pier_stat){0};
    }
    status = pier__fs_create_temp(caller, replacement->path, new_mode, &replacement->file);
    self->needs_removal = replacement->is_open = replacement->is_exact = status == PIER_OK;
    return status;
}

/* Creates the staged file under a name that is no longer than the target's name. This is for a
 * target whose path is so close to the OS's limit that a longer name does not fit. */
static pier_status make_file_with_short_name(pier__caller *caller, pier__stage *self,
                                             uint32_t new_mode)
{
    pier__replacement *replacement = &self->replacement;
    const char *name = replacement->target;
    name += pier__path_name_start(&pier__fs(caller)->syntax, name, strlen(name));
    size_t length = strlen(name) < PIER__RANDOM_CHARACTERS ? strlen(name) : PIER__RANDOM_CHARACTERS;
    for (int attempts = 0; attempts < SHORT_NAME_ATTEMPTS; attempts++) {
        free(replacement->path);
        replacement->path = NULL;
        pier_stat existing;
        pier_status status =
            pier__fs_random_path(caller, self->directory, "", length, &replacement->path);
        if (status == PIER_OK)
            status = stat_or_zero(caller, (pier__path_at){replacement->path}, &existing);
        if (status == PIER_OK &&
            (existing.type || strcmp(replacement->path, replacement->target) == 0))
            continue;
        if (status == PIER_OK)
            status = make_file(caller, self, new_mode);
        if (status != PIER_EXISTS)
            return status;
    }
    return PIER_BAD_NAME;
}

pier_status pier__stage_begin(pier__caller *caller, pier__stage *self, uint32_t new_mode)
{
    const pier__fs_calls *fs = pier__fs(caller);
    pier_status status = fs->check_removals
                             ? fs->check_removals(caller, self->directory, self->replacement.target)
                             : PIER_OK;
    if (status == PIER_OK)
        status = pier__fs_random_path(caller, self->directory, ".pier-", PIER__RANDOM_CHARACTERS,
                                      &self->replacement.path);
    if (status == PIER_OK)
        status = make_file(caller, self, new_mode);
    if (status == PIER_BAD_NAME)
        status = make_file_with_short_name(caller, self, new_mode);
    if (status == PIER_OK)
        pier__close_on_fork_begin(&self->close_on_fork, caller, &self->replacement.file);
    return status;
}

pier_status pier__stage_commit(pier__caller *caller, pier__stage *self, bool exclusive)
{
    if (pier__is_cancelled(caller))
        return PIER_CANCELLED;
    pier_status status = pier__fs_rename(caller, (pier__path_at){self->replacement.path},
                                         (pier__path_at){self->replacement.target}, exclusive);
    self->needs_removal = status != PIER_OK;
    return status;
}

void pier__stage_end(const pier__caller *caller, pier__stage *self)
{
    discard(caller, self);
    free(self->replacement.path);
    free(self->replacement.target);
    free(self->directory);
    *self = (pier__stage){0};
}
