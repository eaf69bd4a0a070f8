/* Opening what a name stands for, whatever it is, to look at it or to change it. These block, and
 * return 0 or an error. The handles are synchronous. */
#ifndef PIER_WIN_PATH_AT_H
#define PIER_WIN_PATH_AT_H

#include "backend/system.h"
#include "win/nt.h"

/* A separator at the path's end leads through a link, as on POSIX. */
DWORD pier__path_at_open(pier__path_at path_at, ACCESS_MASK access, HANDLE *handle);

typedef struct pier__node {
    HANDLE handle;
    uint32_t type;
    DWORD attributes;
} pier__node;

/* For what must never reach through a link unless `place.follow` says so: removing, renaming and
 * listing. */
DWORD pier__node_open(pier__path_at path_at, ACCESS_MASK access, pier__node *node);

/* The start of a pier__directory. */
static inline HANDLE pier__directory_handle(const pier__directory *directory)
{
    return directory ? *(const HANDLE *)directory : NULL;
}

#endif
