/* Creating, removing and renaming one name, with the same statuses on every system. These functions
 * block. */
#ifndef PIER_FS_NAMES_H
#define PIER_FS_NAMES_H

#include "backend/system.h"

/* These two functions are single steps, which the caller retries while a file is busy. */
pier_status pier__fs_mkdir(pier__caller *caller, pier__path_at path_at, uint32_t mode);
pier_status pier__fs_rmdir(pier__caller *caller, pier__path_at path_at);

/* These two functions retry while a file is busy. */
pier_status pier__fs_unlink(pier__caller *caller, pier__path_at path_at);
pier_status pier__fs_rename(pier__caller *caller, pier__path_at from, pier__path_at to,
                            bool exclusive);

/* Makes a rename durable, given the directories of its two names. It ignores cancellation. */
pier_status pier__fs_sync_rename(pier__caller *caller, pier__path_at from_parent,
                                 pier__path_at to_parent);

#endif
