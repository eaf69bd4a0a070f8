/* What a path leads to. These block, and back ends may use them. */
#ifndef PIER_BACKEND_STAT_HELPERS_H
#define PIER_BACKEND_STAT_HELPERS_H

#include "backend/system.h"

/* A PIER_TYPE_ value, or 0 if there is nothing there. It leaves the caller's error as it is. */
uint32_t pier__fs_type_of(const pier__caller *caller, pier__path_at path_at);

/* PIER_OK if the path leads to a directory, else PIER_NOT_DIRECTORY; or a shortage. It too leaves
 * the caller's error. */
pier_status pier__fs_check_directory(const pier__caller *caller, const char *path);

/* A stat that leaves the caller's error as it is, but for a shortage. */
pier_status pier__fs_stat_quietly(pier__caller *caller, pier__path_at path_at, pier_stat *stat);

/* Whether the caller is brief, and freeing the contents of that file would take too long. */
bool pier__fs_is_slow_to_free(const pier__caller *caller, pier__path_at path_at);

/* The path that the text of a link at `path` stands for, from malloc. */
pier_status pier__fs_link_destination(pier__caller *caller, const char *path, const char *text,
                                      char **destination);

#endif
