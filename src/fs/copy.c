/* Copying a file. The copy is written to a staged file and renamed over the target, if that has the
 * same result as writing to the target. Otherwise the target is written in place. */
#include "backend/stat_helpers.h"
#include "base/opts.h"
#include "fs/copy_contents.h"
#include "fs/fs.h"
#include "fs/staged_file.h"

enum { PERMISSIONS = 0777 };

typedef struct open_file {
    pier__endpoint endpoint;
    pier_stat stat;
    bool is_open;
    pier__close_on_fork close_on_fork;
} open_file;

typedef struct copy_state {
    pier__caller *caller;
    const char *to;
    bool exclusive, clones;
    open_file source, target;
    bool target_exists;
    pier__stage stage;
    pier__cursor written;
} copy_state;

static void close_file(const pier__caller *caller, open_file *file)
{
    pier__close_on_fork_end(&file->close_on_fork);
    if (file->is_open)
        pier__io_close(caller, &file->endpoint);
    *file = (open_file){0};
}

static pier_status record_open(const pier__caller *caller, open_file *file,
                               const pier__open_args *open, pier_status status)
{
    file->is_open = status == PIER_OK;
    file->stat = open->stat;
    if (file->is_open)
        pier__close_on_fork_begin(&file->close_on_fork, caller, &file->endpoint);
    return status;
}

/* Opens the source or the target. Anything except a regular file may block indefinitely and cannot
 * be read a second time, so its copy runs in the pipe lane. */
static pier_status open_existing(pier__caller *caller, open_file *file, const char *path,
                                 uint32_t flags)
{
    const pier__fs_calls *fs = pier__fs(caller);
    pier__open_args open = {path, .flags = flags};
    pier_status status;
    PIER__FS_RETRY(caller, status,
                   fs->open_any ? fs->open_any(caller, &open, &file->endpoint)
                                : pier__io_call(caller, &file->endpoint, PIER__FILE_OPEN, &open));
    if (record_open(caller, file, &open, status) != PIER_OK || open.stat.type == PIER_TYPE_FILE)
        return status;
    if (open.stat.type == PIER_TYPE_DIRECTORY)
        return PIER_IS_DIRECTORY;
    return caller->may_wait || !fs->open_any ? PIER_OK : PIER__NEEDS_PIPE_LANE;
}

/* Devices on Windows, and the files of some network drives, all have the inode number 0. For
 * regular files with that number, the times and the size are compared instead. */
static bool is_same_file(const pier_stat *one, const pier_stat *other)
{
    return one->device == other->device && one->inode == other->inode &&
           (one->inode || (one->type == PIER_TYPE_FILE && one->created == other->created &&
                           one->modified == other->modified && one->size == other->size));
}

/* Opens the target, which makes the OS check that the target may be written. Fails with
 * PIER_INVALID if the target is the source. The stat of the source is repeated after the open,
 * because an overlay file system can change a file's identity at that open. */
static pier_status open_target(copy_state *self)
{
    pier__caller *caller = self->caller;
    pier_stat source;
    pier_status status = open_existing(caller, &self->target, self->to, PIER_FILE_WRITE);
    if (status == PIER_OK)
        status = pier__io_call(caller, &self->source.endpoint, PIER__FILE_STAT, &source);
    if (status != PIER_OK || !is_same_file(&source, &self->target.stat))
        return status;
    caller->os_error = 0;
    return PIER_INVALID;
}

/* Sets the source's permissions on a new file, from which the umask may have removed bits. This is
 * skipped for a pipe or a device, whose mode says nothing about who may read the contents. It is
 * also skipped if the directory has a default ACL. A refusal is ignored, because FAT refuses most
 * modes. */
static pier_status apply_source_mode(copy_state *self, pier__endpoint *file)
{
    pier__caller *caller = self->caller;
    const pier__fs_calls *fs = pier__fs(caller);
    if (self->source.stat.type != PIER_TYPE_FILE)
        return PIER_OK;
    bool has_acl = false;
    pier_status status = fs->has_default_acl && self->stage.directory
                             ? fs->has_default_acl(caller, self->stage.directory, &has_acl)
                             : PIER_OK;
    pier__attributes to = {PIER__SET_MODE, .mode = self->source.stat.mode & PERMISSIONS};
    if (status == PIER_OK && !has_acl)
        status = pier__io_call(caller, file, PIER__FILE_SET_ATTRIBUTES, &to);
    return status == PIER_DENIED || status == PIER_UNSUPPORTED ? PIER_OK : status;
}

static pier_status create_target(copy_state *self)
{
    pier__open_args open = {self->to, .flags = PIER_FILE_WRITE | PIER_FILE_EXCLUSIVE,
                            .mode = self->source.stat.mode & PERMISSIONS};
    pier_status status =
        pier__io_call(self->caller, &self->target.endpoint, PIER__FILE_OPEN, &open);
    record_open(self->caller, &self->target, &open, status);
    return status == PIER_OK ? apply_source_mode(self, &self->target.endpoint) : status;
}

static pier_status truncate_target(pier__caller *caller, open_file *target)
{
    if (caller->is_brief && target->stat.size > PIER__BRIEF_FREE_BYTES)
        return PIER__TOO_LONG;
    if (pier__is_cancelled(caller))
        return PIER_CANCELLED;
    /* The OS keeps the set-ID bits if the writer is privileged, so they are cleared here. For any
     * other writer the OS clears the bits itself, and that writer may not be allowed to change the
     * mode. */
    pier__attributes to = {PIER__SET_MODE, .mode = pier__mode_after_write(target->stat.mode)};
    pier_status status =
        to.mode == target->stat.mode
            ? PIER_OK
            : pier__io_call(caller, &target->endpoint, PIER__FILE_SET_ATTRIBUTES, &to);
    return pier__is_shortage(status) ? status : pier__io_truncate(caller, &target->endpoint, 0);
}

/* Waits until the pipe has data or has ended. The process at the other end may read the target
 * before it writes anything, so the target must not be truncated earlier. */
static pier_status await_input(pier__caller *caller, pier__endpoint *pipe)
{
    pier_status status = pier__fs(caller)->transfer(caller, pipe, PIER__FILE_READ,
                                                    (pier_bytes){&(char){0}, 0}, &(size_t){0});
    return status == PIER_END ? PIER_OK : status;
}

/* Overwrites the target, which must be open, with the contents of `from`. */
static pier_status write_in_place(copy_state *self, pier__endpoint *from, const pier_stat *source)
{
    bool is_regular = self->target.stat.type == PIER_TYPE_FILE;
    pier_status status =
        is_regular && source->type == PIER_TYPE_PIPE ? await_input(self->caller, from) : PIER_OK;
    if (status == PIER_OK && is_regular)
        status = truncate_target(self->caller, &self->target);
    self->written = (pier__cursor){&self->target.endpoint, .is_sequential = !is_regular};
    return status == PIER_OK ? pier__copy_contents(self->caller, from, source, &self->written)
                             : status;
}

/* Returns whether writing in place may still succeed after staging or renaming failed with
 * `status`. */
static bool allows_fallback(pier_status status)
{
    return status == PIER_DENIED || status == PIER_READ_ONLY || status == PIER_BUSY ||
           status == PIER_NOT_FOUND || status == PIER_BAD_NAME || status == PIER_UNSUPPORTED ||
           status == PIER_CROSS_DEVICE || status == PIER_INVALID;
}

/* Writes the target in place, after staging or renaming failed. If the source cannot be read a
 * second time, its contents are copied from the staged file, which is then still open. */
static pier_status fall_back_in_place(copy_state *self)
{
    pier_status status = self->target_exists ? open_target(self) : create_target(self);
    if (status != PIER_OK)
        return status;
    if (self->stage.replacement.is_open && self->written.file) {
        pier_stat staged = {.type = PIER_TYPE_FILE, .size = self->written.offset};
        return write_in_place(self, &self->stage.replacement.file, &staged);
    }
    pier__stage_end(self->caller, &self->stage);
    return write_in_place(self, &self->source.endpoint, &self->source.stat);
}

/* Returns PIER_OK if the part of the source that has not been staged would fit in the disk space of
 * the open target, and PIER_NO_SPACE if it would not. */
static pier_status check_rest_fits(copy_state *self)
{
    pier__caller *caller = self->caller;
    pier__extent rest = {self->written.offset, self->source.stat.size};
    uint64_t needed = 0;
    uint64_t freed = self->target.stat.allocated;
    pier_status status = pier__measure_data(caller, &self->source.endpoint, rest, &needed);
    if (status == PIER_OK && !freed)
        status = pier__measure_data(caller, &self->target.endpoint,
                                    (pier__extent){0, self->target.stat.size}, &freed);
    if (status != PIER_OK || needed > freed)
        return status == PIER_OK ? PIER_NO_SPACE : status;
    /* A file can hold more data than its size says, so check that the source ends in time. */
    pier__cursor beyond = {&self->source.endpoint,
                           .offset =
                               (rest.end > rest.start ? rest.end : rest.start) + freed - needed};
    status = pier__io_read(caller, &beyond, (pier_space){&(char){0}, 1});
    return status == PIER_END ? PIER_OK : PIER_NO_SPACE;
}

/* Handles a disk that has no space for both the target and the staged file. The target is
 * overwritten in place only if that frees enough space. */
static pier_status reuse_target_space(copy_state *self)
{
    pier__caller *caller = self->caller;
    int32_t os_error = caller->os_error;
    pier__stage_end(caller, &self->stage);
    pier_status status = open_target(self);
    if (status == PIER_OK)
        status = check_rest_fits(self);
    if (status == PIER_NO_SPACE)
        caller->os_error = os_error;
    return status == PIER_OK ? write_in_place(self, &self->source.endpoint, &self->source.stat)
                             : status;
}

/* Creates the staged file. Returns PIER_UNSUPPORTED if a rename would not have the same effect as a
 * write. */
static pier_status begin_stage(copy_state *self)
{
    pier__stage *stage = &self->stage;
    pier_status status = pier__stage_find_target(self->caller, stage, self->to);
    if (status == PIER_OK && stage->is_fd_link)
        return PIER_UNSUPPORTED;
    if (status == PIER_OK)
        status = pier__stage_begin(self->caller, stage, self->source.stat.mode & PERMISSIONS);
    if (status == PIER_OK && !stage->replacement.old.type)
        status = apply_source_mode(self, &stage->replacement.file);
    return status == PIER_OK && !stage->replacement.is_exact ? PIER_UNSUPPORTED : status;
}

/* Returns PIER_UNSUPPORTED if the target's permissions, attributes or hard links changed during the
 * copy, because a rename would undo that change. A write to the target does not count, and neither
 * does the rename of another file over the target. The target is open, so no other file can have
 * reused its inode number. */
static pier_status check_target_unchanged(copy_state *self)
{
    const pier_stat *old = &self->stage.replacement.old;
    pier_stat now;
    if (!self->target.is_open || !is_same_file(old, &self->target.stat) ||
        pier__fs_stat_quietly(self->caller, (pier__path_at){self->stage.replacement.target},
                              &now) != PIER_OK)
        return PIER_OK;
    bool differs = pier__mode_after_write(now.mode) != old->mode || now.owner != old->owner ||
                   now.group != old->group ||
                   (now.changed != old->changed && now.changed != now.modified);
    return differs && now.links > 0 && is_same_file(&now, old) ? PIER_UNSUPPORTED : PIER_OK;
}

static pier_status rename_over_target(copy_state *self)
{
    pier_status status = check_target_unchanged(self);
    close_file(self->caller, &self->target); /* not every system can replace an open file */
    return status == PIER_OK ? pier__stage_commit(self->caller, &self->stage, self->exclusive)
                             : status;
}

static pier_status stage_and_rename(copy_state *self)
{
    pier__caller *caller = self->caller;
    bool is_regular = self->source.stat.type == PIER_TYPE_FILE;
    pier_status status = begin_stage(self);
    /* A disk that has no space for another file may still have space for the contents of an
     * existing file. */
    bool falls_back = self->target_exists ? allows_fallback(status) || status == PIER_NO_SPACE
                                          : allows_fallback(status) && status != PIER_NOT_FOUND;
    if (status == PIER_OK) {
        self->written = (pier__cursor){&self->stage.replacement.file};
        status =
            pier__copy_contents(caller, &self->source.endpoint, &self->source.stat, &self->written);
    }
    if (is_regular)
        pier__stage_close(caller, &self->stage);
    if (status == PIER_OK) {
        status = rename_over_target(self);
        falls_back = allows_fallback(status);
    }
    close_file(caller, &self->target);
    if (falls_back)
        return fall_back_in_place(self);
    bool may_reuse_space = status == PIER_NO_SPACE && is_regular && self->target_exists;
    return may_reuse_space ? reuse_target_space(self) : status;
}

/* A clone never falls back to writing in place, because that would empty the target before the OS
 * has said whether it can clone. */
static pier_status clone_and_rename(copy_state *self)
{
    pier__caller *caller = self->caller;
    const pier__fs_calls *fs = pier__fs(caller);
    pier__endpoint *staged = &self->stage.replacement.file;
    pier_stat clone = {0};
    pier_status status = fs->clone ? begin_stage(self) : PIER_UNSUPPORTED;
    if (status == PIER_OK)
        status = fs->clone(caller, &self->source.endpoint, staged);
    if (status == PIER_OK)
        status = pier__io_call(caller, staged, PIER__FILE_STAT, &clone);
    self->written.offset = clone.size;
    pier__stage_close(caller, &self->stage);
    if (status == PIER_OK)
        status = rename_over_target(self);
    return self->target_exists && allows_fallback(status) ? PIER_UNSUPPORTED : status;
}

/* Checks the target's name before a file is created there. A dangling symbolic link may have been
 * planted by an attacker, so no file is created at its destination. */
static pier_status check_name_is_free(copy_state *self)
{
    pier_stat stat;
    pier_status status = pier__fs_stat_quietly(self->caller, (pier__path_at){self->to}, &stat);
    if (status != PIER_OK)
        return pier__is_shortage(status) ? status : PIER_OK;
    if (self->exclusive)
        return PIER_EXISTS;
    return stat.type == PIER_TYPE_LINK ? PIER_NOT_FOUND : PIER_OK;
}

static pier_status copy_to_target(copy_state *self)
{
    if (self->caller->is_brief && self->source.stat.size > PIER__BRIEF_COPY_BYTES)
        return PIER__TOO_LONG;
    pier_status status = self->exclusive ? PIER_NOT_FOUND : open_target(self);
    self->target_exists = status == PIER_OK;
    if (status == PIER_NOT_FOUND)
        status = check_name_is_free(self);
    if (status != PIER_OK)
        return status;
    const pier_stat *target = &self->target.stat;
    bool is_in_place = self->target_exists && (target->type != PIER_TYPE_FILE || target->links > 1);
    if (self->clones)
        return is_in_place ? PIER_UNSUPPORTED : clone_and_rename(self);
    return is_in_place ? write_in_place(self, &self->source.endpoint, &self->source.stat)
                       : stage_and_rename(self);
}

static pier_status copy_file(pier__caller *caller, pier__fs_call *call)
{
    copy_state self = {caller, call->base.other, .exclusive = call->flags & PIER_FS_EXCLUSIVE,
                       .clones = call->flags & PIER_FS_CLONE};
    pier_status status = open_existing(caller, &self.source, call->base.path, PIER_FILE_READ);
    if (status == PIER_OK)
        status = copy_to_target(&self);
    if (self.clones && status == PIER__NEEDS_PIPE_LANE) /* a pipe or a device has no blocks */
        status = PIER_UNSUPPORTED;
    close_file(caller, &self.source);
    close_file(caller, &self.target);
    pier__stage_end(caller, &self.stage);
    call->bytes = self.written.offset;
    return status;
}

pier_op pier_fs_copy(pier_loop *loop, const char *from, const char *to, uint32_t flags, pier_cb *cb,
                     void *user)
{
    pier_status status =
        to ? pier__check_flags(flags, PIER_FS_EXCLUSIVE | PIER_FS_CLONE) : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    pier__fs_call call = {
        .name = "fs_copy", .function = copy_file, .base.lane = PIER__SLOW_LANE, .flags = flags};
    return pier__fs_start(loop, &call, from, to, cb, user);
}
