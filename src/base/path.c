/* Manipulating paths as strings. */
#include "base/path.h"

#include <pier/fs.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t pier__path_size(const char *path)
{
    const char *end = memchr(path, '\0', PIER_MAX_PATH + 1);
    return end ? (size_t)(end - path) + 1 : 0;
}

char *pier__concatenate(const char *first, const char *second, const char *third)
{
    size_t size = strlen(first) + strlen(second) + strlen(third) + 1;
    char *text = malloc(size);
    if (text)
        snprintf(text, size, "%s%s%s", first, second, third);
    return text;
}

static bool is_separator(const pier__path_syntax *syntax, char character)
{
    return strchr(syntax->separators, character) != NULL;
}

char *pier__path_join(const pier__path_syntax *syntax, const char *directory, const char *name)
{
    bool has_separator = !*directory || is_separator(syntax, directory[strlen(directory) - 1]);
    const char separator[] = {syntax->separators[0], '\0'};
    return pier__concatenate(directory, has_separator ? "" : separator, name);
}

size_t pier__path_name_end(const pier__path_syntax *syntax, const char *path, size_t length)
{
    while (length > 0 && is_separator(syntax, path[length - 1]))
        length--;
    return length;
}

size_t pier__path_name_start(const pier__path_syntax *syntax, const char *path, size_t length)
{
    size_t root = syntax->root_length(path);
    length = pier__path_name_end(syntax, path, length);
    while (length > root && !is_separator(syntax, path[length - 1]))
        length--;
    return length > root ? length : root;
}

char *pier__path_parent(const pier__path_syntax *syntax, const char *path)
{
    size_t length = pier__path_name_start(syntax, path, strlen(path));
    /* If nothing precedes the name, or only a drive such as "C:", the parent is the current
     * directory, and "." is appended. */
    bool is_current = length == 0 || (!is_separator(syntax, path[length - 1]) && path[length]);
    char *parent = malloc(length + sizeof ".");
    if (parent)
        snprintf(parent, length + sizeof ".", "%.*s%s", (int)length, path, is_current ? "." : "");
    return parent;
}

bool pier__path_ends_in_name(const pier__path_syntax *syntax, const char *path)
{
    size_t length = strlen(path);
    const char *name = path + pier__path_name_start(syntax, path, length);
    return *name && !is_separator(syntax, path[length - 1]) && strcmp(name, ".") != 0 &&
           strcmp(name, "..") != 0;
}
