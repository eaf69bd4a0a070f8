/* File system operations on paths that need only a few system calls: stat, mkdir, unlink, rename,
 * link, chmod and the like. */
#include "fs/fs.h"

#include "backend/stat_helpers.h"
#include "base/opts.h"
#include "base/path.h"
#include "fs/dir.h"
#include "fs/file.h"
#include "fs/names.h"

#include <stdlib.h>
#include <string.h>

static pier_status run(pier__work *work)
{
    pier__fs_call *call = PIER__CONTAINER_OF(work, pier__fs_call, base.work);
    if (!call->retries)
        return call->function(&work->caller, call);
    pier_status status;
    PIER__FS_RETRY(&work->caller, status, call->function(&work->caller, call));
    return status;
}

static void fill_result(const pier__op *op, pier_result *result)
{
    const pier__fs_call *call = op->data;
    result->dir = call->dir;
    if (result->status != PIER_OK)
        return;
    result->stat = call->stat;
    result->volume = call->volume;
    result->text = call->text;
    result->bytes = call->bytes;
    result->file = call->base.handle;
}

static void release(pier__op *op)
{
    pier__fs_call *call = op->data;
    free(call->text);
}

static void describe(const pier__op *op, pier__subject *subject)
{
    pier__work_op_describe(op, subject);
    subject->handle = NULL; /* a directory's handle would hide the paths */
    subject->kind = ((const pier__fs_call *)op->data)->name;
}

static const pier__work_op_type call_type = {
    .op = {pier__work_op_interrupt, fill_result, release, sizeof(pier__fs_call),
           .releases_result = true, .name = "fs", .describe = describe},
    .run = run,
};

pier_op pier__fs_start(pier_loop *loop, const pier__fs_call *call, const char *path,
                       const char *other, pier_cb *cb, void *user)
{
    pier__fs_call *copy;
    pier_status status =
        path ? pier__work_op_new(loop, &call_type, path, other, cb, user, &copy) : PIER_INVALID;
    if (status != PIER_OK) {
        pier__pooled_free(call->base.handle);
        return status;
    }
    copy->base.lane = call->base.lane;
    copy->base.handle = call->base.handle;
    copy->name = call->name;
    copy->function = call->function;
    copy->retries = call->retries;
    copy->flags = call->flags;
    copy->attributes = call->attributes;
    copy->data = call->data;
    copy->dir = call->dir;
    if (call->dir) { /* an operation releases its `handle` after the callback */
        copy->directory = pier__dir_retain(call->dir);
        copy->base.op->handle = pier__dir_handle(call->dir);
    }
    return pier__work_op_start(&copy->base);
}

/* Starts an operation that exists only for its result, and therefore needs a callback. */
static pier_op start_query(pier_loop *loop, const char *name, pier__fs_call_fn *function,
                           uint32_t flags, const char *path, pier_cb *cb, void *user)
{
    if (!cb)
        return PIER_INVALID;
    return pier__fs_start(loop,
                          &(pier__fs_call){.name = name, .function = function, .flags = flags},
                          path, NULL, cb, user);
}

static pier__path_at path_at_of(const pier__fs_call *call)
{
    return (pier__path_at){call->base.path, !(call->flags & PIER_FS_NO_FOLLOW)};
}

/* Returns the type of the file without following a symbolic link, or 0 if the lstat fails. */
static uint32_t lstat_type(const pier__caller *caller, const char *path)
{
    return pier__fs_type_of(caller, (pier__path_at){path});
}

static pier_status get_stat(pier__caller *caller, pier__fs_call *call)
{
    call->stat = &call->storage.stat;
    return pier__fs(caller)->stat(caller, path_at_of(call), &call->storage.stat);
}

pier_op pier_fs_stat(pier_loop *loop, const char *path, pier_cb *cb, void *user)
{
    return start_query(loop, "fs_stat", get_stat, 0, path, cb, user);
}

pier_op pier_fs_lstat(pier_loop *loop, const char *path, pier_cb *cb, void *user)
{
    return start_query(loop, "fs_lstat", get_stat, PIER_FS_NO_FOLLOW, path, cb, user);
}

static pier_status check_access(pier__caller *caller, pier__fs_call *call)
{
    return pier__fs(caller)->access(caller, call->base.path, call->flags);
}

pier_op pier_fs_access(pier_loop *loop, const char *path, uint32_t rights, pier_cb *cb, void *user)
{
    pier_status status =
        pier__check_flags(rights, PIER_MAY_READ | PIER_MAY_WRITE | PIER_MAY_EXECUTE);
    return status == PIER_OK ? start_query(loop, "fs_access", check_access, rights, path, cb, user)
                             : status;
}

static pier_status get_real_path(pier__caller *caller, pier__fs_call *call)
{
    return pier__fs(caller)->real_path(caller, call->base.path, &call->text);
}

pier_op pier_fs_real_path(pier_loop *loop, const char *path, pier_cb *cb, void *user)
{
    return start_query(loop, "fs_real_path", get_real_path, 0, path, cb, user);
}

static pier_status get_volume(pier__caller *caller, pier__fs_call *call)
{
    call->volume = &call->storage.volume;
    return pier__fs(caller)->volume(caller, call->base.path, &call->storage.volume);
}

pier_op pier_fs_volume(pier_loop *loop, const char *path, pier_cb *cb, void *user)
{
    return start_query(loop, "fs_volume", get_volume, 0, path, cb, user);
}

static pier_status read_link(pier__caller *caller, pier__fs_call *call)
{
    pier_status status = pier__fs(caller)->read_link(caller, call->base.path, &call->text);
    uint32_t type = status == PIER_OK ? 0 : lstat_type(caller, call->base.path);
    return type && type != PIER_TYPE_LINK ? PIER_NOT_A_LINK : status;
}

pier_op pier_fs_read_link(pier_loop *loop, const char *path, pier_cb *cb, void *user)
{
    return start_query(loop, "fs_read_link", read_link, 0, path, cb, user);
}

/* Makes a new parent directory writable and searchable by its owner. Whatever the umask is, the
 * owner must be able to create the next directory in it. */
static pier_status grant_owner_access(pier__caller *caller, const char *path)
{
    enum { WRITE_AND_SEARCH = 0300 };
    pier_stat stat;
    pier_status status = pier__fs(caller)->stat(caller, (pier__path_at){path}, &stat);
    if (status != PIER_OK || (stat.mode & WRITE_AND_SEARCH) == WRITE_AND_SEARCH)
        return status;
    pier__attributes to = {PIER__SET_MODE, .mode = stat.mode | WRITE_AND_SEARCH};
    return pier__fs(caller)->set_attributes(caller, (pier__path_at){path}, &to);
}

/* Creates the directory that the first `length` bytes of `path` name, unless that directory
 * exists. */
static pier_status ensure_directory(pier__caller *caller, char *path, size_t length, uint32_t mode,
                                    bool is_parent)
{
    char saved = path[length];
    path[length] = '\0';
    pier_status status = pier__fs(caller)->mkdir(caller, (pier__path_at){path}, mode);
    pier_status found = status == PIER_OK ? PIER_OK : pier__fs_check_directory(caller, path);
    if (status == PIER_OK && is_parent)
        found = grant_owner_access(caller, path);
    path[length] = saved;
    return found == PIER_NOT_DIRECTORY ? status : found;
}

/* Works like `mkdir -p`. It shortens the path until a directory exists or can be created, and then
 * creates the remaining directories in order. */
static pier_status make_with_parents(pier__caller *caller, char *path, uint32_t mode)
{
    const pier__fs_calls *fs = pier__fs(caller);
    size_t full_length = pier__path_name_end(&fs->syntax, path, strlen(path));
    size_t length = full_length;
    pier_status status = ensure_directory(caller, path, strlen(path), mode, false);
    while (status == PIER_NOT_FOUND) {
        length = pier__path_name_start(&fs->syntax, path, length);
        if (length <= fs->syntax.root_length(path))
            return status;
        status = ensure_directory(caller, path, length, PIER__DIRECTORY_MODE, true);
    }
    while (status == PIER_OK && length < full_length) {
        length += strspn(path + length, fs->syntax.separators);
        length += strcspn(path + length, fs->syntax.separators);
        status = ensure_directory(caller, path, length,
                                  length < full_length ? PIER__DIRECTORY_MODE : mode,
                                  length < full_length);
    }
    return status == PIER_EXISTS && length < full_length ? PIER_NOT_FOUND : status;
}

/* make_with_parents() changes its path, and the loop's thread may be reading the operation's. */
static pier_status make_with_parents_in_copy(pier__caller *caller, const char *path, uint32_t mode)
{
    char *copy = pier__concatenate(path, "", "");
    pier_status status = copy ? make_with_parents(caller, copy, mode) : PIER_NO_MEMORY;
    free(copy);
    return status;
}

static pier_status make_directory(pier__caller *caller, pier__fs_call *call)
{
    if (call->flags & PIER_FS_PARENTS)
        return make_with_parents_in_copy(caller, call->base.path, call->attributes.mode);
    return pier__fs_mkdir(caller, (pier__path_at){call->base.path}, call->attributes.mode);
}

pier_op pier_fs_mkdir(pier_loop *loop, const char *path, uint32_t mode, uint32_t flags, pier_cb *cb,
                      void *user)
{
    pier__fs_call call = {.name = "fs_mkdir",
                          .function = make_directory,
                          .retries = true,
                          .flags = flags,
                          .attributes.mode = mode ? mode : PIER__DIRECTORY_MODE};
    pier_status status =
        mode > PIER__MAX_MODE ? PIER_INVALID : pier__check_flags(flags, PIER_FS_PARENTS);
    return status == PIER_OK ? pier__fs_start(loop, &call, path, NULL, cb, user) : status;
}

static pier_status remove_directory(pier__caller *caller, pier__fs_call *call)
{
    return pier__fs_rmdir(caller, (pier__path_at){call->base.path});
}

pier_op pier_fs_rmdir(pier_loop *loop, const char *path, pier_cb *cb, void *user)
{
    pier__fs_call call = {.name = "fs_rmdir", .function = remove_directory, .retries = true};
    return pier__fs_start(loop, &call, path, NULL, cb, user);
}

static pier_status remove_file(pier__caller *caller, pier__fs_call *call)
{
    return pier__fs_unlink(caller, (pier__path_at){call->base.path});
}

pier_op pier_fs_unlink(pier_loop *loop, const char *path, pier_cb *cb, void *user)
{
    return pier__fs_start(loop, &(pier__fs_call){.name = "fs_unlink", .function = remove_file},
                          path, NULL, cb, user);
}

/* Renames, and then syncs both parent directories. */
static pier_status rename_durably(pier__caller *caller, pier__path_at from, pier__path_at to,
                                  bool exclusive)
{
    const pier__fs_calls *fs = pier__fs(caller);
    char *from_parent = pier__path_parent(&fs->syntax, from.path);
    char *to_parent = pier__path_parent(&fs->syntax, to.path);
    pier_status status =
        from_parent && to_parent ? pier__fs_rename(caller, from, to, exclusive) : PIER_NO_MEMORY;
    if (status == PIER_OK)
        status = pier__fs_sync_rename(caller, (pier__path_at){from_parent, true},
                                      (pier__path_at){to_parent, true});
    free(from_parent);
    free(to_parent);
    return status;
}

static pier_status rename_path(pier__caller *caller, pier__fs_call *call)
{
    return (call->flags & PIER_FS_DURABLE ? rename_durably : pier__fs_rename)(
        caller, (pier__path_at){call->base.path}, (pier__path_at){call->base.other},
        call->flags & PIER_FS_EXCLUSIVE);
}

pier_op pier_fs_rename(pier_loop *loop, const char *from, const char *to, uint32_t flags,
                       pier_cb *cb, void *user)
{
    pier_status status = pier__check_flags(flags, PIER_FS_EXCLUSIVE | PIER_FS_DURABLE);
    if (status != PIER_OK)
        return status;
    pier__fs_call call = {.name = "fs_rename",
                          .function = rename_path,
                          .base.lane = flags & PIER_FS_DURABLE ? PIER__SYNC_LANE : PIER__SHORT_LANE,
                          .flags = flags};
    return to ? pier__fs_start(loop, &call, from, to, cb, user) : PIER_INVALID;
}

static pier_status make_link(pier__caller *caller, pier__fs_call *call)
{
    const char *existing = call->base.path;
    pier_status status;
    PIER__FS_RETRY(caller, status, pier__fs(caller)->link(caller, existing, call->base.other));
    bool is_directory = status != PIER_OK && lstat_type(caller, existing) == PIER_TYPE_DIRECTORY;
    return is_directory ? PIER_IS_DIRECTORY : status;
}

pier_op pier_fs_link(pier_loop *loop, const char *existing, const char *path, pier_cb *cb,
                     void *user)
{
    pier__fs_call call = {.name = "fs_link", .function = make_link};
    return path ? pier__fs_start(loop, &call, existing, path, cb, user) : PIER_INVALID;
}

static pier_status make_symlink(pier__caller *caller, pier__fs_call *call)
{
    return pier__fs(caller)->symlink(caller, call->base.path, call->base.other, call->flags);
}

pier_op pier_fs_symlink_with(pier_loop *loop, const char *target, const char *path, uint32_t flags,
                             pier_cb *cb, void *user)
{
    pier__fs_call call = {
        .name = "fs_symlink", .function = make_symlink, .retries = true, .flags = flags};
    pier_status status =
        path ? pier__check_flags(flags, PIER_FS_DIRECTORY | PIER_FS_JUNCTION) : PIER_INVALID;
    return status == PIER_OK ? pier__fs_start(loop, &call, target, path, cb, user) : status;
}

pier_op pier_fs_symlink(pier_loop *loop, const char *target, const char *path, pier_cb *cb,
                        void *user)
{
    return pier_fs_symlink_with(loop, target, path, 0, cb, user);
}

static pier_status change_attributes(pier__caller *caller, pier__fs_call *call)
{
    return pier__fs(caller)->set_attributes(caller, path_at_of(call), &call->attributes);
}

static pier_op start_change_attributes(pier_loop *loop, const char *name, const char *path,
                                       pier__attributes to, uint32_t flags, pier_cb *cb, void *user)
{
    pier__fs_call call = {
        .name = name, .function = change_attributes, .flags = flags, .attributes = to};
    pier_status status =
        to.mode > PIER__MAX_MODE ? PIER_INVALID : pier__check_flags(flags, PIER_FS_NO_FOLLOW);
    return status == PIER_OK ? pier__fs_start(loop, &call, path, NULL, cb, user) : status;
}

pier_op pier_fs_chmod(pier_loop *loop, const char *path, uint32_t mode, pier_cb *cb, void *user)
{
    return start_change_attributes(loop, "fs_chmod", path,
                                   (pier__attributes){PIER__SET_MODE, .mode = mode}, 0, cb, user);
}

pier_op pier_fs_chown(pier_loop *loop, const char *path, uint32_t owner, uint32_t group,
                      uint32_t flags, pier_cb *cb, void *user)
{
    pier__attributes to = {PIER__SET_OWNER, .owner = owner, .group = group};
    return start_change_attributes(loop, "fs_chown", path, to, flags, cb, user);
}

pier_op pier_fs_set_times(pier_loop *loop, const char *path, int64_t accessed, int64_t modified,
                          uint32_t flags, pier_cb *cb, void *user)
{
    pier__attributes to = {PIER__SET_TIMES, .accessed = accessed, .modified = modified};
    return start_change_attributes(loop, "fs_set_times", path, to, flags, cb, user);
}
