/* Helpers that find out what a path refers to. They block, so they run on pool threads. Both the
 * portable code and back ends may call them. */
#ifndef PIER_BACKEND_STAT_HELPERS_H
#define PIER_BACKEND_STAT_HELPERS_H

#include "backend/system.h"

/* Returns the file's PIER_TYPE_ value, or 0 if the file does not exist or cannot be examined.
 * `caller->os_error` does not change. */
uint32_t pier__fs_type_of(const pier__caller *caller, pier__path_at path_at);

/* Returns PIER_OK if `path` refers to a directory, after following symbolic links. Returns the
 * status of a shortage if one prevents the check (see pier__is_shortage()), and PIER_NOT_DIRECTORY
 * in every other case. `caller->os_error` does not change. */
pier_status pier__fs_check_directory(const pier__caller *caller, const char *path);

/* Calls `stat`, but changes `caller->os_error` only if the failure is a shortage. */
pier_status pier__fs_stat_quietly(pier__caller *caller, pier__path_at path_at, pier_stat *stat);

/* Like pier__fs_type_of(), but fails if memory or file descriptors are short, so that a shortage is
 * not mistaken for a missing file. */
pier_status pier__fs_find_type(pier__caller *caller, pier__path_at path_at, uint32_t *type);

/* Returns true if the caller's work is brief and the file is larger than PIER__BRIEF_FREE_BYTES, so
 * that removing or replacing the file would take too long. */
bool pier__fs_is_slow_to_free(const pier__caller *caller, pier__path_at path_at);

/* Given a symbolic link at `path` whose contents are `text`, stores the path that the link points
 * to in `*destination`. The caller frees that path with free(). */
pier_status pier__fs_link_destination(pier__caller *caller, const char *path, const char *text,
                                      char **destination);

#endif
