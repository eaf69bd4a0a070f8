/** @file
 * Open directories: listing, syncing, and working on the names beneath them.
 *
 * A handle keeps referring to the same directory if that directory is renamed. Entries are read in
 * batches, so listing a directory of any size needs little memory. Reads complete in order. The
 * other operations run concurrently and in no particular order, as those in fs.h do.
 *
 * A path that is passed with a handle is relative to that directory, and is confined to it by the
 * rules of pier_file_opts.beneath. The last component may be a symbolic link, which is never
 * followed. The path "." is the directory itself. To open or load a file beneath a handle, set
 * pier_file_opts.dir. */
#ifndef PIER_DIR_H
#define PIER_DIR_H

#include <pier/fs.h>

PIER_BEGIN_DECLS

/** One entry of a directory. */
typedef struct pier_entry {
    /** The entry's name, without the directory. To open the entry, pass this name together with the
     * directory's handle, or join the directory's path and this name. */
    const char *name;
    /** A PIER_TYPE_ value. Symbolic links are not followed. The value is 0 if the file system does
     * not list types and pier cannot stat the entry. That happens, for example, in a directory
     * that this process may read but may not search. */
    uint32_t type;
    uint32_t reserved; /**< Always zero. */
} pier_entry;

/** Opens a directory.
 *
 * @param path  A UTF-8 path, which is copied.
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * On success, `dir` is the new handle, which the caller must close.
 * @par Errors
 * - PIER_INVALID (returned): `path` is NULL.
 * - PIER_LIMIT (returned): `path` is longer than PIER_MAX_PATH bytes.
 * - PIER_NOT_FOUND: the path does not exist, or one of its parents is not a directory.
 * - PIER_NOT_DIRECTORY: the path exists and is not a directory.
 * - PIER_DENIED: this process may not read the directory.
 * - PIER_BUSY: on Windows, another program has the directory open without sharing it.
 * - PIER_BAD_NAME: a path is too long or malformed for the OS, or has a loop of symbolic links.
 * - PIER_IO_ERROR: the device failed.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_dir_open(pier_loop *loop, const char *path, pier_cb *cb, void *user);

/** Opens a directory beneath `dir`. Available since version 1.1.
 *
 * The new handle does not depend on `dir`. To list `dir` again from the start, open ".".
 *
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * On success, `dir` is the new handle, which the caller must close.
 * @par Errors
 * - PIER_DENIED: the path names a symbolic link.
 * - PIER_DENIED: a path is not [confined](@ref dir.h) to `dir`.
 * - Any error of pier_dir_open().
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_dir_open_dir(pier_dir *dir, const char *path, pier_cb *cb, void *user);

/** Reads the next batch of entries from a directory.
 *
 * The entries are in no particular order, and do not include "." and "..". An entry that is added
 * or removed during the listing may or may not be listed.
 *
 * After the OS has reported an error, every later read fails with the same status. To try again,
 * open the directory again.
 *
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `dir` is the directory. On success, `entries` is an array of `count` entries, and `count` is at
 * least 1. The array and the names are valid only during the callback.
 * @par Errors
 * - PIER_END: there are no more entries.
 * - PIER_BAD_NAME: an entry's name is longer than 1,023 bytes, or on Windows 255 UTF-16 code units.
 * - PIER_IO_ERROR: the device failed.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_dir_read(pier_dir *dir, pier_cb *cb, void *user);

/** Makes the completed changes of a directory's entries durable: the names that were created,
 * removed and renamed in it. Available since version 1.1.
 *
 * The operation does not sync the contents of files or of other directories. It succeeds and does
 * nothing if the file system cannot sync a directory, or on Windows if this process may not add
 * files to the directory.
 *
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `dir` is the directory.
 * @par Errors
 * - PIER_NO_SPACE: the disk or the quota is full.
 * - PIER_IO_ERROR: the device failed.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_dir_sync(pier_dir *dir, pier_cb *cb, void *user);

/** Gets the metadata of a name beneath `dir`, as pier_fs_lstat() does. Available since version 1.1.
 *
 * @param path  A path beneath `dir`, or "." for the directory itself.
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `dir` is the directory. On success, `stat` is the metadata.
 * @par Errors
 * - PIER_DENIED: a path is not [confined](@ref dir.h) to `dir`.
 * - Any error of pier_fs_lstat().
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_dir_stat(pier_dir *dir, const char *path, pier_cb *cb, void *user);

/** Creates a directory beneath `dir`. Its parent must exist. Available since version 1.1.
 *
 * @param mode  The permission bits, as for pier_fs_mkdir().
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `dir` is the directory.
 * @par Errors
 * - PIER_DENIED: a path is not [confined](@ref dir.h) to `dir`.
 * - Any error of pier_fs_mkdir().
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_dir_mkdir(pier_dir *dir, const char *path, uint32_t mode, pier_cb *cb,
                                void *user);

/** Removes an empty directory beneath `dir`. Available since version 1.1.
 *
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `dir` is the directory.
 * @par Errors
 * - PIER_INVALID: the path names `dir` itself.
 * - PIER_DENIED: a path is not [confined](@ref dir.h) to `dir`.
 * - Any error of pier_fs_rmdir().
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_dir_rmdir(pier_dir *dir, const char *path, pier_cb *cb, void *user);

/** Removes the name of a file, or a symbolic link, beneath `dir`. Available since version 1.1.
 *
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `dir` is the directory.
 * @par Errors
 * - PIER_DENIED: a path is not [confined](@ref dir.h) to `dir`.
 * - Any error of pier_fs_unlink().
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_dir_unlink(pier_dir *dir, const char *path, pier_cb *cb, void *user);

/** Renames a file or a directory, as pier_fs_rename() does. Both paths are beneath `dir`. Available
 * since version 1.1.
 *
 * @param flags  0, or a combination of PIER_FS_EXCLUSIVE and PIER_FS_DURABLE.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `dir` is the directory.
 * @par Errors
 * - PIER_INVALID: a path names `dir` itself.
 * - PIER_DENIED: a path is not [confined](@ref dir.h) to `dir`.
 * - Any error of pier_fs_rename().
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_dir_rename(pier_dir *dir, const char *from, const char *to, uint32_t flags,
                                 pier_cb *cb, void *user);

/** Sets the permission bits of an open directory. Available since version 1.1.
 *
 * @param mode  The permission bits, up to 07777. Windows ignores them.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `dir` is the directory.
 * @par Errors
 * - Any error of pier_fs_chmod().
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_dir_chmod(pier_dir *dir, uint32_t mode, pier_cb *cb, void *user);

/** Sets the owner and the group of an open directory. Available since version 1.1.
 *
 * @param owner  A user id, or PIER_KEEP_ID to leave the owner unchanged.
 * @param group  A group id, or PIER_KEEP_ID to leave the group unchanged.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `dir` is the directory.
 * @par Errors
 * - Any error of pier_fs_chown().
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_dir_chown(pier_dir *dir, uint32_t owner, uint32_t group, pier_cb *cb,
                                void *user);

/** Sets the access time and the modification time of an open directory. Available since version
 * 1.1.
 *
 * @param accessed  Nanoseconds since the start of 1970 UTC, or PIER_KEEP_TIME for no change.
 * @param modified  Nanoseconds since the start of 1970 UTC, or PIER_KEEP_TIME for no change.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `dir` is the directory.
 * @par Errors
 * - Any error of pier_fs_set_times().
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_dir_set_times(pier_dir *dir, int64_t accessed, int64_t modified, pier_cb *cb,
                                    void *user);

/** Closes a directory.
 *
 * The rules of pier_close() apply, except that only reads are interrupted. The other pending
 * operations run to completion first, and so do the opens of files beneath the directory.
 *
 * @return PIER_OK if the close has started, or a negative status. `cb` runs only after PIER_OK.
 * @par Errors
 * - PIER_INVALID: `dir` is NULL.
 * - PIER_CLOSED: `dir` is already closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_dir_close(pier_dir *dir, pier_cb *cb, void *user);

PIER_END_DECLS

#endif
