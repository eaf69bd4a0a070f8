/* The functions of pier__unix_fs that are defined outside fs.c. See pier__fs_calls for their
 * contracts. */
#ifndef PIER_UNIX_FS_H
#define PIER_UNIX_FS_H

#include "backend/system.h"

/* contents.c */
pier_status pier__unix_open_any(pier__caller *caller, pier__open_args *open, pier__endpoint *file);
pier_status pier__unix_transfer(pier__caller *caller, pier__endpoint *file, pier__request_kind kind,
                                pier_bytes piece, size_t *moved);
pier_status pier__unix_find_data(pier__caller *caller, pier__endpoint *file, uint64_t offset,
                                 pier__extent *data);
size_t pier__unix_copy_range(pier__endpoint *from, pier__endpoint *to, uint64_t offset,
                             size_t size);
pier_status pier__unix_clone(pier__caller *caller, pier__endpoint *from, pier__endpoint *to);

/* stat.c */
pier_status pier__unix_volume(pier__caller *caller, const char *path, pier_volume *volume);

/* replacement.c */
pier_status pier__unix_make_replacement(pier__caller *caller, pier__replacement *replacement);

#endif
