/* The operations on an open directory itself, and on the names beneath it. */
#include "backend/stat_helpers.h"
#include "base/opts.h"
#include "fs/beneath.h"
#include "fs/dir.h"
#include "fs/file.h"
#include "fs/fs.h"
#include "fs/names.h"

typedef pier_status name_fn(pier__caller *caller, pier__fs_call *call, const pier__beneath *found);

static pier_op start(pier_dir *dir, pier__fs_call call, const char *path, const char *other,
                     pier_cb *cb, void *user)
{
    pier_status status =
        call.attributes.mode > PIER__MAX_MODE ? PIER_INVALID : pier__dir_check(dir);
    call.dir = dir;
    return status == PIER_OK
               ? pier__fs_start(pier__dir_handle(dir)->loop, &call, path, other, cb, user)
               : status;
}

/* Resolves the operation's path, and passes the result to `function`. */
static pier_status with_name(pier__caller *caller, pier__fs_call *call, name_fn *function)
{
    pier__beneath found;
    pier_status status = pier__beneath_resolve(caller, call->directory, call->base.path, &found);
    if (status == PIER_OK)
        status = function(caller, call, &found);
    pier__beneath_end(caller, &found);
    return status;
}

static pier_status stat_name(pier__caller *caller, pier__fs_call *call, const pier__beneath *found)
{
    call->stat = &call->storage.stat;
    return pier__fs(caller)->stat(caller, found->at, &call->storage.stat);
}

static pier_status run_stat(pier__caller *caller, pier__fs_call *call)
{
    return with_name(caller, call, stat_name);
}

pier_op pier_dir_stat(pier_dir *dir, const char *path, pier_cb *cb, void *user)
{
    pier__fs_call call = {.name = "dir_stat", .function = run_stat};
    return cb ? start(dir, call, path, NULL, cb, user) : PIER_INVALID;
}

static pier_status mkdir_name(pier__caller *caller, pier__fs_call *call, const pier__beneath *found)
{
    return pier__path_at_is_itself(found->at)
               ? PIER_EXISTS
               : pier__fs_mkdir(caller, found->at, call->attributes.mode);
}

static pier_status run_mkdir(pier__caller *caller, pier__fs_call *call)
{
    return with_name(caller, call, mkdir_name);
}

pier_op pier_dir_mkdir(pier_dir *dir, const char *path, uint32_t mode, pier_cb *cb, void *user)
{
    pier__fs_call call = {.name = "dir_mkdir",
                          .function = run_mkdir,
                          .retries = true,
                          .attributes.mode = mode ? mode : PIER__DIRECTORY_MODE};
    return start(dir, call, path, NULL, cb, user);
}

static pier_status rmdir_name(pier__caller *caller, pier__fs_call *call, const pier__beneath *found)
{
    (void)call;
    return pier__path_at_is_itself(found->at) ? PIER_INVALID : pier__fs_rmdir(caller, found->at);
}

static pier_status run_rmdir(pier__caller *caller, pier__fs_call *call)
{
    return with_name(caller, call, rmdir_name);
}

pier_op pier_dir_rmdir(pier_dir *dir, const char *path, pier_cb *cb, void *user)
{
    pier__fs_call call = {.name = "dir_rmdir", .function = run_rmdir, .retries = true};
    return start(dir, call, path, NULL, cb, user);
}

static pier_status unlink_name(pier__caller *caller, pier__fs_call *call,
                               const pier__beneath *found)
{
    (void)call;
    return pier__path_at_is_itself(found->at) ? PIER_IS_DIRECTORY
                                              : pier__fs_unlink(caller, found->at);
}

static pier_status run_unlink(pier__caller *caller, pier__fs_call *call)
{
    return with_name(caller, call, unlink_name);
}

pier_op pier_dir_unlink(pier_dir *dir, const char *path, pier_cb *cb, void *user)
{
    return start(dir, (pier__fs_call){.name = "dir_unlink", .function = run_unlink}, path, NULL, cb,
                 user);
}

static pier_status rename_between(pier__caller *caller, uint32_t flags, const pier__beneath *from,
                                  const pier__beneath *to)
{
    if (pier__path_at_is_itself(from->at) || pier__path_at_is_itself(to->at))
        return PIER_INVALID;
    uint32_t type = PIER_TYPE_DIRECTORY;
    pier_status status =
        to->names_directory ? pier__fs_find_type(caller, from->at, &type) : PIER_OK;
    if (status == PIER_OK)
        status = type == PIER_TYPE_DIRECTORY
                     ? pier__fs_rename(caller, from->at, to->at, flags & PIER_FS_EXCLUSIVE)
                     : PIER_NOT_FOUND;
    if (status != PIER_OK || !(flags & PIER_FS_DURABLE))
        return status;
    return pier__fs_sync_rename(caller, pier__path_at_itself(from->at.directory),
                                pier__path_at_itself(to->at.directory));
}

static pier_status rename_name(pier__caller *caller, pier__fs_call *call, const pier__beneath *from)
{
    pier__beneath to;
    pier_status status = pier__beneath_resolve(caller, call->directory, call->base.other, &to);
    if (status == PIER_OK)
        status = rename_between(caller, call->flags, from, &to);
    pier__beneath_end(caller, &to);
    return status;
}

static pier_status run_rename(pier__caller *caller, pier__fs_call *call)
{
    return with_name(caller, call, rename_name);
}

pier_op pier_dir_rename(pier_dir *dir, const char *from, const char *to, uint32_t flags,
                        pier_cb *cb, void *user)
{
    pier__fs_call call = {.name = "dir_rename",
                          .function = run_rename,
                          .base.lane = flags & PIER_FS_DURABLE ? PIER__SYNC_LANE : PIER__SHORT_LANE,
                          .flags = flags};
    pier_status status =
        to ? pier__check_flags(flags, PIER_FS_EXCLUSIVE | PIER_FS_DURABLE) : PIER_INVALID;
    return status == PIER_OK ? start(dir, call, from, to, cb, user) : status;
}

static pier_status run_sync(pier__caller *caller, pier__fs_call *call)
{
    return pier__fs(caller)->sync_directory(caller, pier__path_at_itself(call->directory));
}

pier_op pier_dir_sync(pier_dir *dir, pier_cb *cb, void *user)
{
    pier__fs_call call = {
        .name = "dir_sync", .function = run_sync, .base.lane = PIER__SYNC_LANE, .retries = true};
    return start(dir, call, "", NULL, cb, user);
}

static pier_status run_change(pier__caller *caller, pier__fs_call *call)
{
    return pier__fs(caller)->set_attributes(caller, pier__path_at_itself(call->directory),
                                            &call->attributes);
}

static pier_op start_change(pier_dir *dir, const char *name, pier__attributes to, pier_cb *cb,
                            void *user)
{
    return start(dir, (pier__fs_call){.name = name, .function = run_change, .attributes = to}, "",
                 NULL, cb, user);
}

pier_op pier_dir_chmod(pier_dir *dir, uint32_t mode, pier_cb *cb, void *user)
{
    return start_change(dir, "dir_chmod", (pier__attributes){PIER__SET_MODE, .mode = mode}, cb,
                        user);
}

pier_op pier_dir_chown(pier_dir *dir, uint32_t owner, uint32_t group, pier_cb *cb, void *user)
{
    pier__attributes to = {PIER__SET_OWNER, .owner = owner, .group = group};
    return start_change(dir, "dir_chown", to, cb, user);
}

pier_op pier_dir_set_times(pier_dir *dir, int64_t accessed, int64_t modified, pier_cb *cb,
                           void *user)
{
    pier__attributes to = {PIER__SET_TIMES, .accessed = accessed, .modified = modified};
    return start_change(dir, "dir_set_times", to, cb, user);
}
