/* The functions of `pier__win_fs` that are implemented outside fs.c, grouped by source file.
 * backend/system.h documents them. */
#ifndef PIER_WIN_FS_H
#define PIER_WIN_FS_H

#include "native.h"

#include "backend/system.h"
#include "win/path.h"

/* fs.c. Gets the path of an open file, with links resolved. Returns 0 or a Windows error code. */
DWORD pier__final_path(HANDLE file, pier__path *path);

/* contents.c */
pier_status pier__win_open_any(pier__caller *caller, pier__open_args *open, pier__endpoint *file);
pier_status pier__win_transfer(pier__caller *caller, pier__endpoint *file, pier__request_kind kind,
                               pier_bytes piece, size_t *transferred);
pier_status pier__win_find_data(pier__caller *caller, pier__endpoint *file, uint64_t offset,
                                pier__extent *data);
pier_status pier__win_allow_holes(pier__caller *caller, pier__endpoint *file);
pier_status pier__win_clone(pier__caller *caller, pier__endpoint *from, pier__endpoint *to);

/* Calls DeviceIoControl on an overlapped handle, and waits for the result. On entry, `*size` is the
 * capacity of `output` in bytes. On return, it is the number of bytes written there. Returns 0 or a
 * Windows error code. Truncated output (ERROR_MORE_DATA) counts as success. The wait cannot be
 * cancelled. */
DWORD pier__file_control(HANDLE file, DWORD code, pier_space input, void *output, DWORD *size);

/* directory.c */
pier_status pier__win_open_directory(pier__caller *caller, pier__path_at path_at,
                                     pier__directory **opened);
pier_status pier__win_enter_directory(pier__caller *caller, pier__path_at path_at,
                                      pier__directory **opened);
pier_status pier__win_next_entry(pier__caller *caller, pier__directory *directory,
                                 pier_entry *entry);
void pier__win_close_directory(pier__directory *directory);

/* Finds out why removing the directory `handle` failed as "not empty". Returns
 * ERROR_SHARING_VIOLATION if the deletion of every remaining entry is pending. Otherwise returns
 * ERROR_DIR_NOT_EMPTY, or the error for a lack of memory or handles. */
DWORD pier__explain_not_empty(HANDLE handle);

/* rename.c */
pier_status pier__win_mkdir(pier__caller *caller, pier__path_at path_at, uint32_t mode);
pier_status pier__win_remove(pier__caller *caller, pier__path_at path_at, bool is_directory);
pier_status pier__win_rename(pier__caller *caller, pier__path_at from, pier__path_at to,
                             bool exclusive);
pier_status pier__win_link(pier__caller *caller, const char *existing, const char *path);

/* replacement.c */
pier_status pier__win_make_replacement(pier__caller *caller, pier__replacement *replacement);

/* named_streams.c. These two functions return 0 or a Windows error code. `from` must be a
 * synchronous handle with the right to read extended attributes. */
DWORD pier__copy_extended_attributes(HANDLE from, HANDLE to);
DWORD pier__copy_named_streams(const pier__caller *caller, HANDLE from, HANDLE to);

/* symlink.c */
pier_status pier__win_symlink(pier__caller *caller, const char *target, const char *path,
                              uint32_t flags);
pier_status pier__win_read_link(pier__caller *caller, const char *path, char **target);

#endif
