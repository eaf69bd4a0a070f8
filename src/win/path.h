/* Converts UTF-8 paths to NT kernel paths and back. Kernel paths are not limited to MAX_PATH. */
#ifndef PIER_WIN_PATH_H
#define PIER_WIN_PATH_H

#include "win/utf16.h"

#include <stdbool.h>

enum { PIER__PATH_CAPACITY = 32768 };

/* A UTF-16 path. The struct occupies 64 KiB, and is meant for the stack of a pool thread. */
typedef struct pier__path {
    size_t length;
    bool names_directory; /* the original path ended in a separator, "." or ".." */
    WCHAR text[PIER__PATH_CAPACITY];
} pier__path;

/* Converts any path that Windows understands to an absolute kernel path, such as "\??\C:\...". The
 * result ends in a separator only if it is the root of a volume. Returns 0 or a Windows error
 * code. */
DWORD pier__path_absolute(pier__path *path, const char *text);

/* Converts a relative path whose names are separated by "/". A backslash or a colon is not treated
 * as syntax, and causes ERROR_INVALID_NAME. */
DWORD pier__path_relative(pier__path *path, const char *text);

/* Changes an absolute kernel path in place to the Win32 form "\\?\C:\...", and returns its text. */
const WCHAR *pier__path_for_win32(pier__path *path);

/* Returns whether an absolute path names a local or remote named pipe. It examines only the text,
 * because opening a pipe would use up the connection that the pipe's server is waiting for. */
bool pier__path_is_pipe(const pier__path *path);

/* Removes the last name from an absolute path. Returns the index at which that name began, or 0 if
 * the path is the root of a volume. */
size_t pier__path_to_parent(pier__path *path);

/* Moves the last name of an absolute path to `name`, and leaves the parent in `path`. Returns
 * false, and leaves `path` unchanged, if the path is the root of a volume or a device. */
bool pier__path_split(pier__path *path, pier__path *name);

/* Returns how many leading code units can be removed from a prefixed path without changing its
 * meaning. The result is 4 for a drive path, 6 for a UNC path, and otherwise 0. For a UNC path, the
 * caller must then replace the first remaining code unit with a backslash. */
size_t pier__path_removable_prefix(const WCHAR *text, size_t length);

/* Converts a path that Windows returned to UTF-8, and removes its prefix if the prefix is not
 * needed. Returns a string from malloc, or NULL if there is no memory. */
char *pier__path_to_utf8(const WCHAR *text, size_t length);

/* Implements `root_length` of `pier__path_syntax`. */
size_t pier__path_root_length(const char *text);

#endif
