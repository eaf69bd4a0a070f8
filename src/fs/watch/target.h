/* A watch's work on the pool: finding what its path leads to now, and what has changed there.
 *
 * The answer always comes from a look at the path. Notifications say when to look, and which of a
 * directory's entries have changed. Without them the watch looks at intervals, and scans. */
#ifndef PIER_FS_WATCH_TARGET_H
#define PIER_FS_WATCH_TARGET_H

#include "fs/watch/route.h"
#include "fs/watch/scan.h"
#include "fs/watch/tree.h"

/* What a path led to. */
typedef struct pier__path_state {
    enum {
        PIER__PRESENT,
        PIER__MISSING,      /* the file, or a link, is gone, but the directory is still there */
        PIER__NO_DIRECTORY, /* the watched directory, or the file's, is not there */
        PIER__INACCESSIBLE,
    } presence;
    pier__stat_signature signature; /* zeros unless it is present */
} pier__path_state;

typedef struct pier__watch_target {
    /* Set before the open. */
    bool recursive;
    bool scans;    /* also set later, if the OS cannot notify after all */
    bool may_scan; /* else that is a failure */
    pier__mailbox mailbox;

    char *path;      /* absolute, with its links unresolved */
    char *name;      /* of a watched file; NULL for a directory */
    char *directory; /* the real path of the watched directory, or the file's, when last seen */
    pier__path_state last;
    uint32_t events; /* taken from the mailbox, and not dealt with because of a failure */
    pier__route route;
    pier__watch_tree tree;
    pier__snapshot snapshot;
    pier__changes changes; /* for the next read, once an update has succeeded */
} pier__watch_target;

/* Both block. After PIER__TOO_LONG they are called again. An update may also follow one that has
 * failed. */
pier_status pier__watch_target_open(pier__caller *caller, pier__watch_target *self,
                                    const char *path);
pier_status pier__watch_target_update(pier__caller *caller, pier__watch_target *self);

/* Whether it needs updates at intervals, and not only when its mailbox has news. */
static inline bool pier__watch_target_is_periodic(const pier__watch_target *self)
{
    return self->scans || self->route.has_gap || self->events ||
           self->last.presence != PIER__PRESENT;
}

/* Gives up the marks and the snapshot. It blocks. */
void pier__watch_target_stop(pier__watch_target *self);

/* The same, and frees the rest. It may be repeated. */
void pier__watch_target_free(pier__watch_target *self);

#endif
