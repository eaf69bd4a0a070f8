/* The route of a path: every directory and symbolic link that the OS passes through to resolve the
 * path. A watch subscribes to each of them, so it is notified when its path may lead to another
 * file. These functions block. */
#ifndef PIER_FS_WATCH_ROUTE_H
#define PIER_FS_WATCH_ROUTE_H

#include "fs/watch/notifier.h"

typedef struct pier__route {
    pier__mailbox *mailbox; /* NULL to resolve the path without subscribing */
    bool ends_in_file;      /* the path names a file, and writes to that file are of interest too */

    pier__list steps;
    bool has_gap;  /* some change to the route or to the file would cause no notification */
    pier_stat end; /* the stat of the last component, or zeros if the path has no components */
} pier__route;

/* Resolves an absolute path, one component at a time, into a route that has no steps yet. After a
 * failure, the route keeps the steps that were resolved. Returns PIER_NOT_FOUND if only the last
 * component is missing, and PIER_END if an earlier directory is missing. */
pier_status pier__route_resolve(pier__caller *caller, pier__route *route, const char *path);

void pier__route_free(pier__route *route);

/* Returns whether `status` means that no file has the name. PIER_BUSY is included, because on
 * Windows a file whose deletion is pending is busy. */
static inline bool pier__is_absence(pier_status status)
{
    return status == PIER_NOT_FOUND || status == PIER_NOT_DIRECTORY || status == PIER_BUSY;
}

#endif
