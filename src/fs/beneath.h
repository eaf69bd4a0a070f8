/* Resolving a path that must stay beneath a directory. Except for pier__beneath_normalise(), these
 * functions block. */
#ifndef PIER_FS_BENEATH_H
#define PIER_FS_BENEATH_H

#include "backend/system.h"

/* Normalises a path in place. It removes "." and repeated separators, and keeps a trailing "/". The
 * result is empty if the path names the directory itself. An absolute path, or a path that contains
 * "..", fails with PIER_DENIED. */
pier_status pier__beneath_normalise(char *path);

/* A resolved path. */
typedef struct pier__beneath {
    /* The last name of the path in its open parent directory, or the root itself. */
    pier__path_at at;
    /* The path ends in a separator. If the name exists, it was then a directory. */
    bool names_directory;
    pier__directory *opened; /* the parent directory, unless that is the root */
    char *text;
} pier__beneath;

/* Opens the directories of `path` one at a time, each relative to its parent, so that no other
 * process can insert a symbolic link. Call pier__beneath_end() afterwards, even after a failure. */
pier_status pier__beneath_resolve(pier__caller *caller, pier__directory *root, const char *path,
                                  pier__beneath *found);

/* Releases what `found` holds. It may be zeroed. */
void pier__beneath_end(const pier__caller *caller, pier__beneath *found);

/* Opens the directory at `path` for listing. */
pier_status pier__beneath_open_directory(pier__caller *caller, pier__directory *root,
                                         const char *path, pier__directory **opened);

#endif
