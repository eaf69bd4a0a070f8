/* Manipulating paths as strings, without access to the file system. A returned string comes from
 * malloc(), and the caller frees it. The result is NULL if memory runs out. */
#ifndef PIER_BASE_PATH_H
#define PIER_BASE_PATH_H

#include <stdbool.h>
#include <stddef.h>

/* The syntax of paths on a system. */
typedef struct pier__path_syntax {
    const char *separators; /* the usual separator comes first */
    /* Returns the length of the path's root, drive or share, or 0 if the path is relative. */
    size_t (*root_length)(const char *path);
} pier__path_syntax;

/* Returns the size of `path` with its terminator, or 0 if `path` is longer than PIER_MAX_PATH. */
size_t pier__path_size(const char *path);

/* Returns the concatenation of three strings. */
char *pier__concatenate(const char *first, const char *second, const char *third);

/* Returns the path of `name` in `directory`. A separator is inserted, unless `directory` is empty
 * or already ends with a separator. */
char *pier__path_join(const pier__path_syntax *syntax, const char *directory, const char *name);

/* Returns the directory that contains the last name of `path`, or "." if `path` has no
 * directory. */
char *pier__path_parent(const pier__path_syntax *syntax, const char *path);

/* Return the offsets at which the last name starts and ends, in the first `length` bytes of `path`.
 * Trailing separators are ignored. The start is never inside the path's root. */
size_t pier__path_name_start(const pier__path_syntax *syntax, const char *path, size_t length);
size_t pier__path_name_end(const pier__path_syntax *syntax, const char *path, size_t length);

/* Returns whether `path` ends with a name that could be a directory entry. The result is false if
 * `path` ends with a root, a separator, "." or "..". */
bool pier__path_ends_in_name(const pier__path_syntax *syntax, const char *path);

#endif
