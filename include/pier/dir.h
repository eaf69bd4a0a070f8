/** @file
 * Listing a directory.
 *
 * Entries are read in batches, so listing a directory of any size needs little memory. */
#ifndef PIER_DIR_H
#define PIER_DIR_H

#include <pier/file.h>

PIER_BEGIN_DECLS

/** One entry of a directory. */
typedef struct pier_entry {
    /** The entry's name, without the directory. To open the entry, join the directory's path and
     * this name. */
    const char *name;
    /** A PIER_TYPE_ value. Symbolic links are not followed. The value is 0 if the file system does
     * not list types and pier cannot stat the entry. That happens, for example, in a directory
     * that this process may read but may not search. */
    uint32_t type;
    uint32_t reserved; /**< Always zero. */
} pier_entry;

/** Opens a directory for listing.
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

/** Closes a directory. The rules of pier_close() apply.
 *
 * @return PIER_OK if the close has started, or a negative status. `cb` runs only after PIER_OK.
 * @par Errors
 * - PIER_INVALID: `dir` is NULL.
 * - PIER_CLOSED: `dir` is already closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_dir_close(pier_dir *dir, pier_cb *cb, void *user);

PIER_END_DECLS

#endif
