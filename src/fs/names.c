/* Creating, removing and renaming one name. Systems report different errors for the same failure.
 * Where the right status depends on the type of a file, the code calls lstat after the failure. */
#include "fs/names.h"

#include "backend/stat_helpers.h"
#include "fs/busy_retry.h"

#include <string.h>

pier_status pier__fs_mkdir(pier__caller *caller, pier__path_at path_at, uint32_t mode)
{
    pier_status status = pier__fs(caller)->mkdir(caller, path_at, mode);
    return status != PIER_OK && pier__fs_type_of(caller, path_at) ? PIER_EXISTS : status;
}

pier_status pier__fs_rmdir(pier__caller *caller, pier__path_at path_at)
{
    pier_status status = pier__fs(caller)->remove(caller, path_at, true);
    uint32_t type = status == PIER_OK ? 0 : pier__fs_type_of(caller, path_at);
    if (type && type != PIER_TYPE_DIRECTORY)
        return PIER_NOT_DIRECTORY;
    return status == PIER_EXISTS ? PIER_NOT_EMPTY : status;
}

pier_status pier__fs_unlink(pier__caller *caller, pier__path_at path_at)
{
    pier_status status = pier__fs_remove(caller, path_at, false);
    bool is_directory =
        status != PIER_OK && pier__fs_type_of(caller, path_at) == PIER_TYPE_DIRECTORY;
    return is_directory ? PIER_IS_DIRECTORY : status;
}

static pier_status rename_once(pier__caller *caller, pier__path_at from, pier__path_at to,
                               bool exclusive)
{
    /* The types are checked before the rename, because Windows would let a directory replace a
     * file, and would let any name replace itself. */
    uint32_t source;
    uint32_t target = 0;
    pier_status status = pier__fs_find_type(caller, from, &source);
    if (source)
        status = pier__fs_find_type(caller, to, &target);
    if (status != PIER_OK)
        return status;
    if (target && exclusive)
        return PIER_EXISTS;
    if (target && (source == PIER_TYPE_DIRECTORY) != (target == PIER_TYPE_DIRECTORY))
        return target == PIER_TYPE_DIRECTORY ? PIER_IS_DIRECTORY : PIER_NOT_DIRECTORY;
    if (target == PIER_TYPE_FILE && pier__fs_is_slow_to_free(caller, to))
        return PIER__TOO_LONG;
    status = pier__fs(caller)->rename(caller, from, to, exclusive);
    return status == PIER_EXISTS && !exclusive ? PIER_NOT_EMPTY : status;
}

pier_status pier__fs_rename(pier__caller *caller, pier__path_at from, pier__path_at to,
                            bool exclusive)
{
    pier_status status;
    PIER__FS_RETRY(caller, status, rename_once(caller, from, to, exclusive));
    return status;
}

/* The directory of the new name is synced first, so that a crash cannot leave the file with neither
 * name. */
pier_status pier__fs_sync_rename(pier__caller *caller, pier__path_at from_parent,
                                 pier__path_at to_parent)
{
    bool is_same = from_parent.directory == to_parent.directory &&
                   strcmp(from_parent.path, to_parent.path) == 0;
    pier_status status = pier__fs_sync_directory(caller, to_parent);
    return status == PIER_OK && !is_same ? pier__fs_sync_directory(caller, from_parent) : status;
}
