/* Paths as text. What these return comes from malloc, and is NULL without memory. */
#ifndef PIER_BASE_PATH_H
#define PIER_BASE_PATH_H

#include <stdbool.h>
#include <stddef.h>

/* How a system writes its paths. */
typedef struct pier__path_syntax {
    const char *separators; /* the usual separator comes first */
    /* Returns the length of the path's root, drive or share, or 0 if the path is relative. */
    size_t (*root_length)(const char *path);
} pier__path_syntax;

/* The size of a path with its terminator, or 0 if it is beyond PIER_MAX_PATH. */
size_t pier__path_size(const char *path);

/* The three texts, one after another. */
char *pier__concatenate(const char *first, const char *second, const char *third);

/* A name in a directory, with one separator between them. */
char *pier__path_join(const pier__path_syntax *syntax, const char *directory, const char *name);

/* The directory that holds a path's last name: "." if it names none. */
char *pier__path_parent(const pier__path_syntax *syntax, const char *path);

/* Where a path's last name begins, which is never inside its root, and where it ends: separators
 * after it do not count. */
size_t pier__path_name_start(const pier__path_syntax *syntax, const char *path, size_t length);
size_t pier__path_name_end(const pier__path_syntax *syntax, const char *path, size_t length);

/* Whether it ends in a name that a directory could list: not in a root, a separator, "." or "..".
 */
bool pier__path_ends_in_name(const pier__path_syntax *syntax, const char *path);

#endif
