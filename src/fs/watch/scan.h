/* Watching by comparison, where the OS cannot notify. */
#ifndef PIER_FS_WATCH_SCAN_H
#define PIER_FS_WATCH_SCAN_H

#include "backend/changes.h"
#include "backend/system.h"

/* The part of a file's metadata that shows a change. It has no padding. */
typedef struct pier__stat_signature {
    uint32_t type, mode, owner, group;
    uint64_t device, inode, size;
    int64_t modified, changed;
} pier__stat_signature;

pier__stat_signature pier__stat_signature_of(const pier_stat *stat);
bool pier__stat_signatures_differ(const pier__stat_signature *one,
                                  const pier__stat_signature *other);

/* What a directory held. */
typedef struct pier__snapshot {
    struct pier__snapshot_entry *items; /* sorted by path */
    size_t count, capacity;
} pier__snapshot;

/* Takes a new snapshot, and adds what differs from the last to `changes`, which may be NULL. A
 * failure leaves the snapshot as it was. It blocks. */
pier_status pier__scan(pier__caller *caller, pier__snapshot *snapshot, const char *directory,
                       bool recursive, pier__changes *changes);

/* Empties the snapshot, and adds the removal of all that it held. */
void pier__snapshot_remove_all(pier__snapshot *snapshot, pier__changes *changes);

void pier__snapshot_free(pier__snapshot *snapshot);

#endif
