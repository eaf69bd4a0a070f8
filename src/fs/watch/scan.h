/* Scanning: detecting changes by listing a directory and comparing stats, where the OS cannot send
 * notifications. */
#ifndef PIER_FS_WATCH_SCAN_H
#define PIER_FS_WATCH_SCAN_H

#include "backend/changes.h"
#include "backend/system.h"

/* The part of a file's metadata that reveals a change. The struct has no padding, so that memcmp()
 * can compare it. */
typedef struct pier__stat_signature {
    uint32_t type, mode, owner, group;
    uint64_t device, inode, size;
    int64_t modified, changed;
} pier__stat_signature;

pier__stat_signature pier__stat_signature_of(const pier_stat *stat);
bool pier__stat_signatures_differ(const pier__stat_signature *one,
                                  const pier__stat_signature *other);

/* The entries that a scan found in a directory. */
typedef struct pier__snapshot {
    struct pier__snapshot_entry *items; /* sorted by path */
    size_t count, capacity;
} pier__snapshot;

/* Replaces the snapshot with a new snapshot, and adds the differences to `changes`, which may be
 * NULL. After a failure, the snapshot is unchanged. This blocks. */
pier_status pier__scan(pier__caller *caller, pier__snapshot *snapshot, const char *directory,
                       bool recursive, pier__changes *changes);

/* Empties the snapshot, and adds a removal to `changes` for each of its entries. */
void pier__snapshot_remove_all(pier__snapshot *snapshot, pier__changes *changes);

void pier__snapshot_free(pier__snapshot *snapshot);

#endif
