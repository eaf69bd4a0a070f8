/* Traversing a directory or a directory tree. These functions block, so they run on a pool
 * thread. */
#ifndef PIER_BACKEND_WALK_H
#define PIER_BACKEND_WALK_H

#include "backend/system.h"

/* Opens a directory. If the path refers to something else, the status is PIER_NOT_DIRECTORY on
 * every system. */
pier_status pier__directory_open(pier__caller *caller, pier__path_at path_at,
                                 pier__directory **opened);

/* Reads the next entry, or returns PIER_END. It skips "." and "..". If the listing has no type for
 * the entry, this function calls `stat`. The type is 0 only if that call fails too. */
pier_status pier__directory_next(pier__caller *caller, pier__directory *directory,
                                 pier_entry *entry);

typedef struct pier__walk pier__walk;

/* The state of a traversal. The caller sets the fields up to `skips_failures`.
 *
 * Each directory is opened relative to its parent, so the walk does not follow a symbolic link that
 * replaces a directory. Only the root and the deepest few directories stay open, and fewer stay
 * open if file descriptors run out. */
struct pier__walk {
    pier__caller *caller;
    /* Is called for each entry. In a recursive walk, a directory is visited after its contents. Any
     * failure except PIER_NOT_FOUND ends the walk. */
    pier_status (*visit)(pier__walk *walk, pier__path_at path_at, uint32_t type);
    bool recursive;
    bool skips_denied;   /* treat a subdirectory that fails with PIER_DENIED as empty */
    bool skips_failures; /* do so after any failure for which pier__ends_walk() is false */

    /* During the visit of a directory: the failure that was skipped in that directory, or
     * PIER_OK. */
    pier_status skipped;

    size_t depth;
    size_t first_open; /* the shallowest level below the root that is open */
    struct pier__walk_level {
        pier__directory *directory;        /* NULL while the directory is closed */
        const char *name;                  /* the name of the current entry */
        struct pier__saved_entries *saved; /* NULL until the directory is first closed */
    } levels[PIER_MAX_DEPTH];
};

/* Returns whether a failure concerns the whole work, and not just one entry. */
static inline bool pier__ends_walk(pier_status status)
{
    return status == PIER_CANCELLED || status == PIER__TOO_LONG || pier__is_shortage(status);
}

/* Visits the entries of `root`, but not `root` itself. An entry that is removed during the walk
 * does not cause a failure. */
pier_status pier__walk_run(pier__walk *walk, pier__path_at root);

/* Returns the path of the current entry relative to the root, with "/" between names. The caller
 * frees the path with free(). Returns NULL if memory runs out. */
char *pier__walk_path(const pier__walk *walk);

#endif
