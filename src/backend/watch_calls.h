/* The seam's calls for the OS's notifications. A loop has one queue of events, and a mark on a
 * file or a directory sends events to that queue. The back end knows nothing of watches. */
#ifndef PIER_BACKEND_WATCH_CALLS_H
#define PIER_BACKEND_WATCH_CALLS_H

#include "backend/system.h"

/* What a mark reports at least. The first two do not follow a link at the end of the path, and are
 * PIER_UNSUPPORTED where the OS would miss some of that, or a mount. */
typedef enum pier__mark_scope {
    PIER__MARK_SELF,     /* that the file itself moves, is removed, or has its metadata changed */
    PIER__MARK_CONTENTS, /* the same, and writes to it by any of its names */
    PIER__MARK_NAMES,    /* that a directory's entries come, go, or have their metadata changed */
    PIER__MARK_ENTRIES,  /* the same, and writes to them */
    PIER__MARK_TREE,     /* the same at any depth; only with `marks_trees` */
} pier__mark_scope;

typedef enum pier__notice_kind {
    PIER__NOTICE_CREATED,
    PIER__NOTICE_REMOVED,
    PIER__NOTICE_WRITTEN,
    PIER__NOTICE_METADATA,
    PIER__NOTICE_MARK_LOST, /* events of this mark were lost, and it may have stopped working */
    /* These two have no mark. */
    PIER__NOTICE_OVERFLOW, /* events of any mark were lost */
    PIER__NOTICE_MOUNTS,   /* something was mounted or unmounted */
} pier__notice_kind;

/* One event from the OS. */
typedef struct pier__notice {
    pier__notice_kind kind;
    uint64_t mark;
    const char *name;  /* with "/" between names; "" for the marked file itself */
    bool is_directory; /* not needed with `marks_trees` */
    bool may_be_alias; /* `long_name` may know the entry by another name */
} pier__notice;

typedef void pier__notice_fn(void *context, const pier__notice *notice);

typedef struct pier__watch_calls {
    bool marks_trees;

    /* These two run on the loop's thread. A PIER__WAIT_EVENT on the queue waits for events, and
     * `read` passes on a bounded number of them. */
    pier_status (*open)(pier__caller *caller, pier__large_endpoint *queue);
    void (*read)(pier__large_endpoint *queue, pier__notice_fn *receive, void *context);
    /* Blocks. The queue has no mark left. */
    void (*close)(pier__large_endpoint *queue);

    /* These two block, and several threads may call them at once. Marks are counted by reference:
     * while one is held and works, the same file and scope give the same number, which is not 0.
     * PIER_LIMIT: the OS allows no more marks. */
    pier_status (*mark)(pier__caller *caller, pier__large_endpoint *queue, const char *path,
                        pier__mark_scope scope, uint64_t *mark);
    void (*unmark)(pier__large_endpoint *queue, uint64_t mark);

    /* Optional: orders two names, where that is not done by their bytes. */
    int (*compare_names)(const char *one, const char *other);
    /* Optional, and blocks: if `name` in `directory` is an alias, gives the usual name from malloc,
     * and else NULL. It fails only for a shortage. */
    pier_status (*long_name)(pier__caller *caller, const char *directory, const char *name,
                             char **usual);
} pier__watch_calls;

#endif
