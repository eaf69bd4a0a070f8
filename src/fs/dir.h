/* The functions on a directory handle that the operations beneath the directory use. */
#ifndef PIER_FS_DIR_H
#define PIER_FS_DIR_H

#include "backend/system.h"
#include "loop/handle.h"

pier__handle *pier__dir_handle(pier_dir *dir);

/* Returns PIER_OK if the handle accepts operations, and otherwise the status that refuses them.
 * `dir` may be NULL. */
pier_status pier__dir_check(const pier_dir *dir);

/* Retains the handle, and returns its open directory. The directory stays open until the matching
 * pier__handle_release(), even if `dir` is closed. */
pier__directory *pier__dir_retain(pier_dir *dir);

#endif
