/* The table of file system calls. The rules in system.h apply to it. */
#ifndef PIER_BACKEND_FS_CALLS_H
#define PIER_BACKEND_FS_CALLS_H

#include "backend/caller.h"
#include "base/path.h"

#include <pier/dir.h>
#include <pier/fs.h>

#include <string.h>

/* A path, or a name in an open directory, as the arguments of openat() give it. */
typedef struct pier__path_at {
    const char *path;
    bool follow;                /* follow a symbolic link at the end of `path` */
    pier__directory *directory; /* if not NULL, `path` is a name in this directory */
} pier__path_at;

/* Returns the pier__path_at that refers to an open directory itself. */
static inline pier__path_at pier__path_at_itself(pier__directory *directory)
{
    return (pier__path_at){".", true, directory};
}

static inline bool pier__path_at_is_itself(pier__path_at path_at)
{
    return path_at.directory && strcmp(path_at.path, ".") == 0;
}

/* A new file that will be renamed over a regular file, the target. The caller of `make_replacement`
 * sets `path`, `target` and `old`, and `make_replacement` sets the other fields. */
typedef struct pier__replacement {
    char *path, *target;
    /* The target's metadata, with the mode that the new file must have. */
    pier_stat old;
    pier__endpoint file;
    /* The new file has been created, and `file` is open. This can be true after a failure too. */
    bool is_open;
    /* If this is false, the new file's metadata differs from the target's, but in a way that
     * changes nobody's access. */
    bool is_exact;
} pier__replacement;

/* A range of bytes in a file, from `start` up to but not including `end`. */
typedef struct pier__extent {
    uint64_t start, end;
} pier__extent;

/* The file system calls. All of these functions block, except `temp_root`. */
typedef struct pier__fs_calls {
    pier__path_syntax syntax;
    /* The OS resolves ".." by removing the preceding name from the path, even if that name is a
     * symbolic link. Windows does so. */
    bool folds_dots;
    /* The open applies PIER_FILE_SYNC and PIER_FILE_SYNC_DATA, and the OS then makes each write as
     * durable as a sync would. If this is false, the portable code syncs after each write. */
    bool syncs_writes;
    /* Returns the path of the directory for temporary files. */
    pier_status (*temp_root)(pier__caller *caller, char **path);

    /* These functions read metadata, change metadata, check the PIER_MAY_ `rights`, and read the
     * size of a volume. They correspond to stat(), chmod() and its relatives, access() and
     * statfs(). */
    pier_status (*stat)(pier__caller *caller, pier__path_at path_at, pier_stat *stat);
    pier_status (*set_attributes)(pier__caller *caller, pier__path_at path_at,
                                  const pier__attributes *to);
    pier_status (*access)(pier__caller *caller, const char *path, uint32_t rights);
    pier_status (*volume)(pier__caller *caller, const char *path, pier_volume *volume);
    /* These functions correspond to realpath() and readlink(). */
    pier_status (*real_path)(pier__caller *caller, const char *path, char **real);
    pier_status (*read_link)(pier__caller *caller, const char *path, char **target);

    /* These functions correspond to the POSIX calls of the same names. An `exclusive` rename fails
     * if `to` exists. The `flags` of `symlink` are those of pier_fs_symlink_with(). */
    pier_status (*mkdir)(pier__caller *caller, pier__path_at path_at, uint32_t mode);
    pier_status (*remove)(pier__caller *caller, pier__path_at path_at, bool is_directory);
    pier_status (*rename)(pier__caller *caller, pier__path_at from, pier__path_at to,
                          bool exclusive);
    pier_status (*link)(pier__caller *caller, const char *existing, const char *path);
    pier_status (*symlink)(pier__caller *caller, const char *target, const char *path,
                           uint32_t flags);
    /* Flushes a directory's entries to the disk. */
    pier_status (*sync_directory)(pier__caller *caller, pier__path_at path_at);

    /* Optional. Fails with PIER_DENIED if a name that is created in `directory` could never be
     * removed again. `entry` is a path in that directory, and does not have to exist. */
    pier_status (*check_removals)(pier__caller *caller, const char *directory, const char *entry);
    /* Optional. Sets `*has` to whether the directory's own ACL determines the access rights of new
     * files in the directory. */
    pier_status (*has_default_acl)(pier__caller *caller, const char *directory, bool *has);
    /* Creates the new file, empty and open for reading and writing, with the target's owner, access
     * rights and attributes. At no moment can the new file be opened by a user who could not open
     * the target. Fails with PIER_DENIED if a user would gain or lose access, or if an attribute
     * would be lost. */
    pier_status (*make_replacement)(pier__caller *caller, pier__replacement *replacement);
    /* Optional. Opens a file for reading or for writing, as PIER__FILE_OPEN does, but also opens a
     * pipe. If the function fails with PIER__NEEDS_PIPE_LANE, it must do so before it has touched
     * the pipe. */
    pier_status (*open_any)(pier__caller *caller, pier__open_args *open, pier__endpoint *file);
    /* Required if `open_any` is present. Reads (PIER__FILE_READ) or writes the next bytes of a file
     * that has no offsets, and stores their number in `*moved`. `open_any` and `transfer` wait for
     * as long as necessary, but return soon after the work is cancelled. */
    pier_status (*transfer)(pier__caller *caller, pier__endpoint *file, pier__request_kind kind,
                            pier_bytes piece, size_t *moved);
    /* Finds the first extent at or after `offset` that is not a hole in a sparse file. If the OS
     * cannot tell where the data ends, `end` is UINT64_MAX. If only a hole remains, `start` is the
     * size of the file and `end` is UINT64_MAX. */
    pier_status (*find_data)(pier__caller *caller, pier__endpoint *file, uint64_t offset,
                             pier__extent *data);
    /* Optional. Makes the file sparse if the file system supports that, so that ranges that are
     * never written become holes. */
    pier_status (*allow_holes)(pier__caller *caller, pier__endpoint *file);
    /* Optional. Copies up to `size` bytes at `offset` inside the OS, as copy_file_range() does.
     * Returns the number of bytes copied, or 0 if it cannot copy them. */
    size_t (*copy_range)(pier__endpoint *from, pier__endpoint *to, uint64_t offset, size_t size);
    /* Optional. Makes the empty file `to` share all the disk blocks of the regular file `from`.
     * Fails with PIER_UNSUPPORTED if the two files cannot share blocks. */
    pier_status (*clone)(pier__caller *caller, pier__endpoint *from, pier__endpoint *to);

    /* Opens a directory for listing. The caller closes it with `close_directory`. */
    pier_status (*open_directory)(pier__caller *caller, pier__path_at path_at,
                                  pier__directory **opened);
    /* Like `open_directory`, but only to look up and change names, and not to list them. It does
     * not need the right to read the directory, if the OS allows that. */
    pier_status (*enter_directory)(pier__caller *caller, pier__path_at path_at,
                                   pier__directory **opened);
    /* Reads the next entry, or returns PIER_END. The entry's name belongs to the directory, and
     * stays valid until the next call. The name may be "." or "..". The type is 0 if it is not
     * known. */
    pier_status (*next_entry)(pier__caller *caller, pier__directory *directory, pier_entry *entry);
    void (*close_directory)(pier__directory *directory);

    /* Optional. Sleeps. A system provides this function if PIER_BUSY is often temporary there, as
     * on Windows. The portable code then retries a call that fails with PIER_BUSY. */
    void (*pause)(uint32_t milliseconds);
} pier__fs_calls;

#endif
