/* Files under fresh names. These block. */
#ifndef PIER_FS_TEMP_H
#define PIER_FS_TEMP_H

#include "backend/system.h"

/* They have 5 bits each, so a name with this many is never tried twice. */
enum { PIER__RANDOM_CHARACTERS = 16 };

/* The path, from malloc, of a name that is `prefix` and up to PIER__RANDOM_CHARACTERS more. */
pier_status pier__fs_random_path(pier__caller *caller, const char *directory, const char *prefix,
                                 size_t characters, char **path);

/* Makes a file at such a path, open to read and write. */
pier_status pier__fs_create_temp(pier__caller *caller, const char *path, uint32_t mode,
                                 pier__endpoint *file);

#endif
