/* The part of a watch that runs on the thread pool. It finds what the watched path leads to at
 * present, and what has changed there.
 *
 * The state of the path always comes from a stat. Notifications say when to stat the path, and
 * which entries of a directory have changed. Without notifications, the watch scans at
 * intervals. */
#ifndef PIER_FS_WATCH_TARGET_H
#define PIER_FS_WATCH_TARGET_H

#include "fs/watch/route.h"
#include "fs/watch/scan.h"
#include "fs/watch/tree.h"

/* What a path led to when it was examined. */
typedef struct pier__path_state {
    enum {
        PIER__PRESENT,
        PIER__MISSING, /* the file or a symbolic link is gone, but the directory still exists */
        PIER__NO_DIRECTORY, /* the watched directory, or the watched file's directory, is gone */
        PIER__INACCESSIBLE,
    } presence;
    pier__stat_signature signature; /* all zero unless PIER__PRESENT */
} pier__path_state;

typedef struct pier__watch_target {
    /* The caller sets these fields before pier__watch_target_open(). */
    bool recursive;
    bool scans;    /* also set later, if the OS turns out to be unable to notify */
    bool may_scan; /* if false, the watch fails where it would fall back on scanning */
    pier__mailbox mailbox;

    char *path; /* absolute, with symbolic links unresolved */
    char *name; /* the name of the watched file, or NULL for a directory */
    /* The last known real path of the watched directory, or of the file's directory. */
    char *directory;
    pier__path_state last;
    uint32_t events; /* taken from the mailbox, but not yet handled because an update failed */
    pier__route route;
    pier__watch_tree tree;
    pier__snapshot snapshot;
    pier__changes changes; /* the result of the next read, once an update has succeeded */
} pier__watch_target;

/* The open records the initial state of the path, and an update adds what has changed since to
 * `changes`. Both functions block, and are called again after PIER__TOO_LONG. An update may also be
 * called after an update that failed. */
pier_status pier__watch_target_open(pier__caller *caller, pier__watch_target *self,
                                    const char *path);
pier_status pier__watch_target_update(pier__caller *caller, pier__watch_target *self);

/* Returns whether the target needs updates at intervals, and not only when its mailbox has
 * events. */
static inline bool pier__watch_target_is_periodic(const pier__watch_target *self)
{
    return self->scans || self->route.has_gap || self->events ||
           self->last.presence != PIER__PRESENT;
}

/* Releases the marks and the snapshot. This blocks. */
void pier__watch_target_stop(pier__watch_target *self);

/* Calls pier__watch_target_stop(), and frees everything else. Calling this again does nothing. */
void pier__watch_target_free(pier__watch_target *self);

#endif
