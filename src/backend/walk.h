/* Going through a directory, or a tree, on a pool thread. */
#ifndef PIER_BACKEND_WALK_H
#define PIER_BACKEND_WALK_H

#include "backend/system.h"

/* Opens a directory, with the same statuses on every system. */
pier_status pier__directory_open(pier__caller *caller, pier__path_at path_at,
                                 pier__directory **opened);

/* The next entry, and never "." or "..". Its type is 0 if that cannot be found out. */
pier_status pier__directory_next(pier__caller *caller, pier__directory *directory,
                                 pier_entry *entry);

typedef struct pier__walk pier__walk;

/* Each directory is opened from its parent, so a link that takes its place leads nowhere. Only the
 * root and the deepest few stay open, and fewer if descriptors are short. */
struct pier__walk {
    pier__caller *caller;
    /* For each entry; for a directory, after all that is in it. */
    pier_status (*visit)(pier__walk *walk, pier__path_at path_at, uint32_t type);
    bool recursive;
    bool skips_denied;   /* a subdirectory that cannot be opened counts as empty */
    bool skips_failures; /* likewise after any failure that is not pier__ends_walk() */

    /* For a visit: the failure that has been skipped in that directory, or PIER_OK. */
    pier_status skipped;

    size_t depth;
    size_t first_open; /* of the levels below the root */
    struct pier__walk_level {
        pier__directory *directory;        /* NULL while it is closed */
        const char *name;                  /* of the entry at hand */
        struct pier__saved_entries *saved; /* once it has been closed; else NULL */
    } levels[PIER_MAX_DEPTH];
};

/* Whether a failure is about the whole work, and not about one name. */
static inline bool pier__ends_walk(pier_status status)
{
    return status == PIER_CANCELLED || status == PIER__TOO_LONG || pier__is_shortage(status);
}

/* Visits what is in `root`. What vanishes meanwhile is no failure. */
pier_status pier__walk_run(pier__walk *walk, pier__path_at root);

/* The path of the entry at hand from the root, with "/" between names, from malloc. */
char *pier__walk_path(const pier__walk *walk);

#endif
