/* A path's route: each directory and link that the OS passes to resolve it. With a subscription to
 * each, a watch hears when its path may lead somewhere else. These block. */
#ifndef PIER_FS_WATCH_ROUTE_H
#define PIER_FS_WATCH_ROUTE_H

#include "fs/watch/notifier.h"

typedef struct pier__route {
    pier__mailbox *mailbox; /* NULL to subscribe to nothing */
    bool ends_in_file;      /* whose contents are of interest too */

    pier__list steps;
    bool has_gap;  /* some change to the route, or to the file, would not be heard */
    pier_stat end; /* what the last name stood for, or zeros if the path has no name */
} pier__route;

/* Resolves an absolute path, name by name, into a route that has no steps yet. It keeps the steps
 * that it could take, also after a failure. PIER_NOT_FOUND: only the last name is missing.
 * PIER_END: a directory before it is missing. */
pier_status pier__route_resolve(pier__caller *caller, pier__route *route, const char *path);

void pier__route_free(pier__route *route);

/* Whether a status says that nothing has that name. On Windows, a name that waits to be deleted is
 * busy. */
static inline bool pier__is_absence(pier_status status)
{
    return status == PIER_NOT_FOUND || status == PIER_NOT_DIRECTORY || status == PIER_BUSY;
}

#endif
