/* A file that is written in full beside its target and then renamed over it. */
#include "fs/staged_file.h"

#include "backend/stat_helpers.h"
#include "base/path.h"
#include "fs/blocking_io.h"
#include "fs/fs.h"
#include "fs/temp.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_LINKS = 40, SHORT_NAME_ATTEMPTS = 256 };

/* A name that is free has a stat of zeros. */
static pier_status look(pier__caller *caller, pier__path_at path_at, pier_stat *stat)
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

/* Joining the texts needs no right to search the directories above the current one. */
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

/* Moves the target on by one link. `*reached` is what the OS finds when it follows that link
 * itself, which it refuses to do for one that another user has put in a shared directory. */
static pier_status follow_link(pier__caller *caller, pier__stage *self, pier_stat *reached)
{
    pier__replacement *made = &self->made;
    char *link = made->target;
    char *text = NULL;
    made->target = NULL;
    pier_status status = pier__fs(caller)->read_link(caller, link, &text);
    if (status == PIER_OK)
        status = look(caller, (pier__path_at){link, true}, reached);
    if (status == PIER_OK)
        status = check_regular(reached->type);
    if (status == PIER_OK)
        status = find_destination(caller, link, text, &made->target);
    free(link);
    free(text);
    /* Linux gives only such links a mode that shuts others out. */
    self->is_descriptor |= status == PIER_OK && reached->type && !(made->old.mode & 077) &&
                           made->old.device != reached->device;
    return status;
}

/* Follows links by hand, since the last may lead to a name that does not exist yet. */
static pier_status follow_links(pier__caller *caller, pier__stage *self)
{
    pier__replacement *made = &self->made;
    pier_stat reached = {0};
    for (int links = 0; links <= MAX_LINKS; links++) {
        pier_status status = look(caller, (pier__path_at){made->target}, &made->old);
        if (status != PIER_OK)
            return status;
        if (made->old.type != PIER_TYPE_LINK) {
            /* An open file need not have the name that its link shows, nor any name. */
            bool is_it = made->old.device == reached.device && made->old.inode == reached.inode;
            return is_it || !self->is_descriptor ? check_regular(made->old.type) : PIER_NOT_FOUND;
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
    self->made.target = pier__concatenate(path, "", "");
    pier_status status = self->made.target ? follow_links(caller, self) : PIER_NO_MEMORY;
    if (status != PIER_OK)
        return status;
    if (!pier__path_ends_in_name(&fs->syntax, self->made.target))
        return PIER_NOT_FOUND;
    self->made.old.mode = pier__mode_after_write(self->made.old.mode);
    self->directory = pier__path_parent(&fs->syntax, self->made.target);
    return self->directory ? PIER_OK : PIER_NO_MEMORY;
}

void pier__stage_close(const pier__caller *caller, pier__stage *self)
{
    pier__close_on_fork_end(&self->close_on_fork);
    if (self->made.is_open)
        pier__io_close(caller, &self->made.file);
    self->made.is_open = false;
}

static void discard(const pier__caller *caller, pier__stage *self)
{
    pier__stage_close(caller, self);
    if (self->needs_removal)
        pier__fs_discard(caller, self->made.path);
    self->needs_removal = false;
}

static pier_status make_replacement(pier__caller *caller, pier__stage *self)
{
    pier_status status = pier__fs(caller)->make_replacement(caller, &self->made);
    self->needs_removal = self->made.is_open;
    if (status != PIER_OK)
        discard(caller, self);
    return status;
}

static pier_status make_file(pier__caller *caller, pier__stage *self, uint32_t new_mode)
{
    pier__replacement *made = &self->made;
    pier_status status;
    if (made->old.type) {
        PIER__FS_RETRY(caller, status, make_replacement(caller, self));
        /* A target that has been removed meanwhile has nothing to pass on. */
        if (status != PIER_NOT_FOUND || pier__fs_stat_quietly(caller, (pier__path_at){made->target},
                                                              &(pier_stat){0}) != PIER_NOT_FOUND)
            return status;
        made->old = (pier_stat){0};
    }
    status = pier__fs_create(caller, made->path, new_mode, &made->file);
    self->needs_removal = made->is_open = made->is_exact = status == PIER_OK;
    return status;
}

/* For a target whose path is so close to the OS's limit that no longer name fits beside it. */
static pier_status make_file_with_short_name(pier__caller *caller, pier__stage *self,
                                             uint32_t new_mode)
{
    pier__replacement *made = &self->made;
    const char *name = made->target;
    name += pier__path_name_start(&pier__fs(caller)->syntax, name, strlen(name));
    size_t length = strlen(name) < PIER__RANDOM_CHARACTERS ? strlen(name) : PIER__RANDOM_CHARACTERS;
    for (int attempts = 0; attempts < SHORT_NAME_ATTEMPTS; attempts++) {
        free(made->path);
        made->path = NULL;
        pier_stat taken;
        pier_status status = pier__fs_random_path(caller, self->directory, "", length, &made->path);
        if (status == PIER_OK)
            status = look(caller, (pier__path_at){made->path}, &taken);
        if (status == PIER_OK && (taken.type || strcmp(made->path, made->target) == 0))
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
                             ? fs->check_removals(caller, self->directory, self->made.target)
                             : PIER_OK;
    if (status == PIER_OK)
        status = pier__fs_random_path(caller, self->directory, ".pier-", PIER__RANDOM_CHARACTERS,
                                      &self->made.path);
    if (status == PIER_OK)
        status = make_file(caller, self, new_mode);
    if (status == PIER_BAD_NAME)
        status = make_file_with_short_name(caller, self, new_mode);
    if (status == PIER_OK)
        pier__close_on_fork_begin(&self->close_on_fork, caller, &self->made.file);
    return status;
}

pier_status pier__stage_commit(pier__caller *caller, pier__stage *self, bool exclusive)
{
    if (pier__is_cancelled(caller))
        return PIER_CANCELLED;
    pier_status status = pier__fs_rename(caller, self->made.path, self->made.target, exclusive);
    self->needs_removal = status != PIER_OK;
    return status;
}

void pier__stage_end(const pier__caller *caller, pier__stage *self)
{
    discard(caller, self);
    free(self->made.path);
    free(self->made.target);
    free(self->directory);
    *self = (pier__stage){0};
}
