/* UTF-8 paths as the NT kernel takes them, which has no MAX_PATH. */
#ifndef PIER_WIN_PATH_H
#define PIER_WIN_PATH_H

#include "win/utf16.h"

#include <stdbool.h>

enum { PIER__PATH_CAPACITY = 32768 };

/* 64 KiB, for the stack of a pool thread. */
typedef struct pier__path {
    size_t length;
    bool names_directory; /* it was written with a separator at its end */
    WCHAR text[PIER__PATH_CAPACITY];
} pier__path;

/* Makes any path that Windows understands absolute, as "\??\C:\...". Only a volume's root ends in
 * a separator then. Returns 0 or an error. */
DWORD pier__path_absolute(pier__path *path, const char *text);

/* Converts names joined by "/". A backslash or a colon in one is an error, not syntax. */
DWORD pier__path_relative(pier__path *path, const char *text);

/* Respells an absolute path for Win32's calls, as "\\?\C:\...", and returns its text. */
const WCHAR *pier__path_for_win32(pier__path *path);

/* Whether an absolute path is a named pipe's, here or on a share. It goes by the text, because any
 * open of a pipe takes the place of the client that its server waits for. */
bool pier__path_is_pipe(const pier__path *path);

/* Cuts the last name off an absolute path. Returns where it began, or 0 for a volume's root. */
size_t pier__path_ascend(pier__path *path);

/* How many units a prefixed path can lose and mean the same: 4 before a drive, 6 before a share,
 * after which the next must become a backslash, or none. */
size_t pier__path_removable_prefix(const WCHAR *text, size_t length);

/* A path that Windows gave, without a prefix that it can do without. From malloc, or NULL. */
char *pier__path_present(const WCHAR *text, size_t length);

/* The seam's `root_length`. */
size_t pier__path_root_length(const char *text);

#endif
