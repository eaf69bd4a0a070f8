/* Creating temporary files with random names. These functions block. */
#ifndef PIER_FS_TEMP_H
#define PIER_FS_TEMP_H

#include "backend/system.h"

/* Each character has 5 random bits, so a name with this many characters needs no retry for a
 * collision. */
enum { PIER__RANDOM_CHARACTERS = 16 };

/* Stores in `*path` a path in `directory` whose name is `prefix` followed by `characters` random
 * characters. `characters` is at most PIER__RANDOM_CHARACTERS. The caller frees the path with
 * free(). */
pier_status pier__fs_random_path(pier__caller *caller, const char *directory, const char *prefix,
                                 size_t characters, char **path);

/* Creates a file exclusively at a path from pier__fs_random_path(), and opens the file for reading
 * and writing. */
pier_status pier__fs_create_temp(pier__caller *caller, const char *path, uint32_t mode,
                                 pier__endpoint *file);

#endif
