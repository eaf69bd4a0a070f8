/** @file
 * Watching a file, a directory or a directory tree for changes.
 *
 * A change tells the application which path to examine. Changes are not a complete log:
 *
 * - Several changes may be reported as one, and one change may be reported twice.
 * - If a directory is created or removed, its contents may not be reported separately.
 * - A rename is reported as a removal and a creation.
 * - A file that is replaced may be reported as either created or modified. */
#ifndef PIER_WATCH_H
#define PIER_WATCH_H

#include <pier/op.h>

PIER_BEGIN_DECLS

/** The flags of pier_watch_opts. */
enum {
    /** Also watches subdirectories. Symbolic links to directories are not followed. */
    PIER_WATCH_RECURSIVE = 1 << 0,
    /** Always detects changes by scanning, which lists and stats the files at intervals. Network
     * file systems need this flag. By default, a watch scans only where the OS cannot send
     * notifications. */
    PIER_WATCH_SCAN = 1 << 1,
    /** Never scans a directory. Where a scan would be needed, the watch fails with PIER_UNSUPPORTED
     * or PIER_LIMIT. pier still checks the watched path itself at intervals if notifications do
     * not cover all changes to that path. This flag cannot be combined with PIER_WATCH_SCAN. */
    PIER_WATCH_NOTIFY = 1 << 2,
};

/** Options for pier_watch_open(). See PIER_OPTS for the rules of option structs. */
typedef struct pier_watch_opts {
    uint32_t size;  /**< Must be sizeof(pier_watch_opts). */
    uint32_t flags; /**< A combination of PIER_WATCH_ values. */
    /** The time between scans, in nanoseconds. The default is 250 ms. pier waits longer if scanning
     * would otherwise take more than about a tenth of the time. */
    pier_time interval;
} pier_watch_opts;

/** The values of pier_change.kind. */
enum {
    PIER_CHANGE_CREATED = 1,  /**< The path was created. */
    PIER_CHANGE_MODIFIED = 2, /**< The file's contents or metadata changed. */
    PIER_CHANGE_REMOVED = 3,  /**< The path was removed. */
    /** Some changes were lost, so the application must examine everything that it watches again.
     * The change's `path` is "". */
    PIER_CHANGE_LOST = 4,
};

/** One change that a watch reports. */
typedef struct pier_change {
    /** The changed path, relative to the watched directory, with "/" as the separator. If the watch
     * is on a file, this is the file's name. */
    const char *path;
    uint32_t kind;     /**< A PIER_CHANGE_ value. */
    uint32_t reserved; /**< Always zero. */
} pier_change;

/** Starts watching the file or directory at `path`, which must exist.
 *
 * The watch follows the path, not a particular file. A symbolic link, a directory or a mount in the
 * path may change, and a change of permissions may make the path inaccessible or accessible again.
 * The watch then reports a change or PIER_CHANGE_LOST, and continues with whatever the path now
 * names.
 *
 * A watched file may be replaced, or removed and created again. A write to a watched file is
 * reported even if the writer used another of the file's names.
 *
 * @param path  A UTF-8 path, which is copied.
 * @param opts  The options, or NULL for the defaults.
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * On success, `watch` is the new handle, which the caller must close. The watch reports the changes
 * that happen from this callback onwards.
 * @par Errors
 * - PIER_INVALID (returned): `path` is NULL, `opts->size` is not valid, `opts->interval` is
 *   negative, or both PIER_WATCH_SCAN and PIER_WATCH_NOTIFY are set.
 * - PIER_UNSUPPORTED (returned): `opts` sets an unknown flag or field.
 * - PIER_LIMIT (returned): `path` is longer than PIER_MAX_PATH bytes.
 * - PIER_NOT_FOUND: the path does not exist, or one of its parents is not a directory.
 * - PIER_DENIED: this process may not read the directory, or may not search a directory in the
 *   path.
 * - PIER_LIMIT: the tree is too deep, or PIER_WATCH_NOTIFY is set and the OS's limit on watches has
 *   been reached.
 * - PIER_UNSUPPORTED: PIER_WATCH_NOTIFY is set and the OS cannot send notifications for the path.
 * - PIER_BAD_NAME: a path is too long or malformed for the OS, or has a loop of symbolic links.
 * - PIER_IO_ERROR: the device failed.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_watch_open(pier_loop *loop, const char *path, const pier_watch_opts *opts,
                                 pier_cb *cb, void *user);

/** Waits for the next batch of changes.
 *
 * PIER_END, PIER_LIMIT and PIER_UNSUPPORTED in the callback end the watch permanently. After any
 * other failure, such as a lack of memory or file descriptors, the watch continues and can be read
 * again.
 *
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `watch` is the watch. On success, `changes` is an array of `count` changes, and `count` is at
 * least 1. The array and the paths are valid only during the callback.
 * @par Errors
 * - PIER_END: the watched directory, or the directory of the watched file, has been gone for 250
 *   ms, and the path leads to no other directory. A missing or dangling symbolic link does not end
 *   the watch while that directory still exists.
 * - PIER_LIMIT: the tree is too deep, or PIER_WATCH_NOTIFY is set and the tree is too large for the
 *   OS to watch.
 * - PIER_UNSUPPORTED: PIER_WATCH_NOTIFY is set, and the path has changed to a location for which
 *   the OS cannot send notifications.
 * - PIER_IO_ERROR: the device failed.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_watch_read(pier_watch *watch, pier_cb *cb, void *user);

/** Closes a watch. The rules of pier_close() apply.
 *
 * @return PIER_OK if the close has started, or a negative status. `cb` runs only after PIER_OK.
 * @par Errors
 * - PIER_INVALID: `watch` is NULL.
 * - PIER_CLOSED: `watch` is already closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_watch_close(pier_watch *watch, pier_cb *cb, void *user);

PIER_END_DECLS

#endif
