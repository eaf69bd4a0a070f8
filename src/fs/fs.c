/* File system operations on paths that need only a few system calls: stat, mkdir, unlink, rename,
 * link, chmod and the like. Systems report different errors for the same failure. Where the right
 * status depends on the type of a file, the code calls lstat after the failure. */
#include "fs/fs.h"

#include "backend/stat_helpers.h"
#include "base/opts.h"
#include "base/path.h"
#include "fs/file.h"

#include <stdlib.h>
#include <string.h>

enum { DIRECTORY_MODE = 0777 };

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
    pier_status status = pier__fs(caller)->mkdir(caller, path, mode);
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
        status = ensure_directory(caller, path, length, DIRECTORY_MODE, true);
    }
    while (status == PIER_OK && length < full_length) {
        length += strspn(path + length, fs->syntax.separators);
        length += strcspn(path + length, fs->syntax.separators);
        status =
            ensure_directory(caller, path, length, length < full_length ? DIRECTORY_MODE : mode,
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
    pier_status status = pier__fs(caller)->mkdir(caller, call->base.path, call->attributes.mode);
    return status != PIER_OK && lstat_type(caller, call->base.path) ? PIER_EXISTS : status;
}

pier_op pier_fs_mkdir(pier_loop *loop, const char *path, uint32_t mode, uint32_t flags, pier_cb *cb,
                      void *user)
{
    pier__fs_call call = {.name = "fs_mkdir",
                          .function = make_directory,
                          .retries = true,
                          .flags = flags,
                          .attributes.mode = mode ? mode : DIRECTORY_MODE};
    pier_status status =
        mode > PIER__MAX_MODE ? PIER_INVALID : pier__check_flags(flags, PIER_FS_PARENTS);
    return status == PIER_OK ? pier__fs_start(loop, &call, path, NULL, cb, user) : status;
}

static pier_status remove_directory(pier__caller *caller, pier__fs_call *call)
{
    pier_status status = pier__fs(caller)->remove(caller, (pier__path_at){call->base.path}, true);
    uint32_t type = status == PIER_OK ? 0 : lstat_type(caller, call->base.path);
    if (type && type != PIER_TYPE_DIRECTORY)
        return PIER_NOT_DIRECTORY;
    return status == PIER_EXISTS ? PIER_NOT_EMPTY : status;
}

pier_op pier_fs_rmdir(pier_loop *loop, const char *path, pier_cb *cb, void *user)
{
    pier__fs_call call = {.name = "fs_rmdir", .function = remove_directory, .retries = true};
    return pier__fs_start(loop, &call, path, NULL, cb, user);
}

static pier_status map_directory_error(pier__caller *caller, const char *path, pier_status status)
{
    bool is_directory = status != PIER_OK && lstat_type(caller, path) == PIER_TYPE_DIRECTORY;
    return is_directory ? PIER_IS_DIRECTORY : status;
}

static pier_status remove_file(pier__caller *caller, pier__fs_call *call)
{
    const char *path = call->base.path;
    return map_directory_error(caller, path, pier__fs_remove(caller, (pier__path_at){path}, false));
}

pier_op pier_fs_unlink(pier_loop *loop, const char *path, pier_cb *cb, void *user)
{
    return pier__fs_start(loop, &(pier__fs_call){.name = "fs_unlink", .function = remove_file},
                          path, NULL, cb, user);
}

/* Like lstat_type(), but fails if memory or file descriptors are short, so that a shortage is not
 * mistaken for a missing file. */
static pier_status lstat_type_checked(pier__caller *caller, const char *path, uint32_t *type)
{
    pier_stat stat;
    pier_status status = pier__fs_stat_quietly(caller, (pier__path_at){path}, &stat);
    *type = status == PIER_OK ? stat.type : 0;
    return pier__is_shortage(status) ? status : PIER_OK;
}

static pier_status rename_once(pier__caller *caller, const char *from, const char *to,
                               bool exclusive)
{
    /* The types are checked before the rename, because Windows would let a directory replace a
     * file, and would let any name replace itself. */
    uint32_t source;
    uint32_t target = 0;
    pier_status status = lstat_type_checked(caller, from, &source);
    if (source)
        status = lstat_type_checked(caller, to, &target);
    if (status != PIER_OK)
        return status;
    if (target && exclusive)
        return PIER_EXISTS;
    if (target && (source == PIER_TYPE_DIRECTORY) != (target == PIER_TYPE_DIRECTORY))
        return target == PIER_TYPE_DIRECTORY ? PIER_IS_DIRECTORY : PIER_NOT_DIRECTORY;
    if (target == PIER_TYPE_FILE && pier__fs_is_slow_to_free(caller, (pier__path_at){to}))
        return PIER__TOO_LONG;
    status = pier__fs(caller)->rename(caller, from, to, exclusive);
    return status == PIER_EXISTS && !exclusive ? PIER_NOT_EMPTY : status;
}

pier_status pier__fs_rename(pier__caller *caller, const char *from, const char *to, bool exclusive)
{
    pier_status status;
    PIER__FS_RETRY(caller, status, rename_once(caller, from, to, exclusive));
    return status;
}

/* Renames, and then syncs both parent directories. The directory of the new name is synced first,
 * so that a crash cannot leave the file with neither name. */
static pier_status rename_durably(pier__caller *caller, const char *from, const char *to,
                                  bool exclusive)
{
    const pier__fs_calls *fs = pier__fs(caller);
    char *from_parent = pier__path_parent(&fs->syntax, from);
    char *to_parent = pier__path_parent(&fs->syntax, to);
    pier_status status =
        from_parent && to_parent ? pier__fs_rename(caller, from, to, exclusive) : PIER_NO_MEMORY;
    if (status == PIER_OK)
        status = pier__fs_sync_directory(caller, to_parent);
    if (status == PIER_OK && strcmp(from_parent, to_parent) != 0)
        status = pier__fs_sync_directory(caller, from_parent);
    free(from_parent);
    free(to_parent);
    return status;
}

static pier_status rename_path(pier__caller *caller, pier__fs_call *call)
{
    return (call->flags & PIER_FS_DURABLE ? rename_durably : pier__fs_rename)(
        caller, call->base.path, call->base.other, call->flags & PIER_FS_EXCLUSIVE);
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
    return map_directory_error(caller, existing, status);
}

pier_op pier_fs_link(pier_loop *loop, const char *existing, const char *path, pier_cb *cb,
                     void *user)
{
    pier__fs_call call = {.name = "fs_link", .function = make_link};
    return path ? pier__fs_start(loop, &call, existing, path, cb, user) : PIER_INVALID;
}

static pier_status make_symlink(pier__caller *caller, pier__fs_call *call)
{
    return pier__fs(caller)->symlink(caller, call->base.path, call->base.other);
}

pier_op pier_fs_symlink(pier_loop *loop, const char *target, const char *path, pier_cb *cb,
                        void *user)
{
    pier__fs_call call = {.name = "fs_symlink", .function = make_symlink, .retries = true};
    return path ? pier__fs_start(loop, &call, target, path, cb, user) : PIER_INVALID;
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
