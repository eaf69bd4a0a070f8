/* Opens a file system object of any type by its `pier__path_at`, to query or to change the object.
 * The functions that open block, and return 0 or a Windows error code. The handles are
 * synchronous. */
#ifndef PIER_WIN_PATH_AT_H
#define PIER_WIN_PATH_AT_H

#include "backend/system.h"
#include "win/nt.h"

/* Converts the path to a kernel path, which is relative if there is a directory. */
DWORD pier__path_at_convert(pier__path *path, pier__path_at path_at);

/* If the path ends in a separator, a link at its end is followed even without `path_at.follow`, as
 * on POSIX. */
DWORD pier__path_at_open(pier__path_at path_at, ACCESS_MASK access, HANDLE *handle);

/* An open file system object, with its PIER_TYPE_ value and its Windows attributes. */
typedef struct pier__node {
    HANDLE handle;
    uint32_t type;
    DWORD attributes;
} pier__node;

/* Opens an object for removing, renaming or listing. Unlike pier__path_at_open(), this never
 * follows a link at the end of the path unless `path_at.follow` is set. */
DWORD pier__node_open(pier__path_at path_at, ACCESS_MASK access, pier__node *node);

/* Returns the directory's Windows handle, which is the first member of a `pier__directory`. */
static inline HANDLE pier__directory_handle(const pier__directory *directory)
{
    return directory ? *(const HANDLE *)directory : NULL;
}

#endif
