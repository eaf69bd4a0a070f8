/* The part of the back-end interface for the OS's file notifications, such as inotify and
 * ReadDirectoryChangesW. The rules at the top of system.h apply here too.
 *
 * A loop has one queue of events. A mark is a subscription to one file or directory, like an
 * inotify watch descriptor, and sends its events to that queue. The back end knows only marks. The
 * portable code builds watches from them. */
#ifndef PIER_BACKEND_WATCH_CALLS_H
#define PIER_BACKEND_WATCH_CALLS_H

#include "backend/system.h"

/* The events that a mark must report. A mark may report more.
 *
 * PIER__MARK_SELF and PIER__MARK_CONTENTS do not follow a symbolic link at the end of the path.
 * With these two scopes, `mark` fails with PIER_UNSUPPORTED if the OS would miss some of the
 * events, or would miss a mount. */
typedef enum pier__mark_scope {
    PIER__MARK_SELF,     /* the file itself is moved or removed, or its metadata changes */
    PIER__MARK_CONTENTS, /* as PIER__MARK_SELF, plus writes to the file through any of its names */
    PIER__MARK_NAMES,    /* a directory's entries are added or removed, or their metadata changes */
    PIER__MARK_ENTRIES,  /* as PIER__MARK_NAMES, plus writes to the entries */
    PIER__MARK_TREE,     /* as PIER__MARK_ENTRIES, at any depth; requires `marks_trees` */
} pier__mark_scope;

typedef enum pier__fs_event_kind {
    PIER__FS_EVENT_CREATED,
    PIER__FS_EVENT_REMOVED,
    PIER__FS_EVENT_WRITTEN,
    PIER__FS_EVENT_METADATA,
    /* Events of this mark were lost, and the mark may have stopped working. */
    PIER__FS_EVENT_MARK_LOST,
    /* The last two kinds do not belong to a mark. */
    PIER__FS_EVENT_OVERFLOW, /* events were lost, and they may belong to any mark */
    PIER__FS_EVENT_MOUNTS,   /* a file system was mounted or unmounted */
} pier__fs_event_kind;

/* One event from the OS. */
typedef struct pier__fs_event {
    pier__fs_event_kind kind;
    uint64_t mark;
    /* The path below the marked directory, with "/" between names, or "" for the marked file
     * itself. */
    const char *name;
    /* A back end that has `marks_trees` does not need to set this field. */
    bool is_directory;
    /* `name` may be an alias, such as a Windows 8.3 name, which `long_name` can translate. */
    bool may_be_alias;
} pier__fs_event;

typedef void pier__fs_event_fn(void *context, const pier__fs_event *event);

typedef struct pier__watch_calls {
    /* The back end supports PIER__MARK_TREE. */
    bool marks_trees;

    /* These two functions run on the loop's thread. `open` creates the queue, and PIER__WAIT_EVENT
     * on the queue waits for events. `read` calls `receive` for a bounded number of the queued
     * events. */
    pier_status (*open)(pier__caller *caller, pier__large_endpoint *queue);
    void (*read)(pier__large_endpoint *queue, pier__fs_event_fn *receive, void *context);
    /* Closes a queue that has no marks left. This function blocks. */
    void (*close)(pier__large_endpoint *queue);

    /* Add and remove a mark. These two functions block, and several threads may call them at once.
     * Marks are reference-counted: as long as a mark is held and still works, marking the same file
     * with the same scope stores the same number in `*mark`. The number is never 0. `mark` fails
     * with PIER_LIMIT if the OS allows no more marks. */
    pier_status (*mark)(pier__caller *caller, pier__large_endpoint *queue, const char *path,
                        pier__mark_scope scope, uint64_t *mark);
    void (*unmark)(pier__large_endpoint *queue, uint64_t mark);

    /* Optional. Compares two file names, as strcmp() does. If this is NULL, names are compared byte
     * by byte. */
    int (*compare_names)(const char *one, const char *other);
    /* Optional. If `name` in `directory` is an alias, stores the entry's usual name in `*usual`.
     * Otherwise stores NULL. This function blocks, and fails only for a shortage (see
     * pier__is_shortage()). */
    pier_status (*long_name)(pier__caller *caller, const char *directory, const char *name,
                             char **usual);
} pier__watch_calls;

#endif
