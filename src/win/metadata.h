/* Reads and changes the metadata of an open file. The functions that take a Windows handle block,
 * and return 0 or a Windows error code. */
#ifndef PIER_WIN_METADATA_H
#define PIER_WIN_METADATA_H

#include "native.h"

#include "backend/backend.h"

/* Returns the PIER_TYPE_ value for a file's attributes. `tag` is used only for a reparse point. */
uint32_t pier__file_type(DWORD attributes, DWORD tag);

/* Reads the file's attributes, and its PIER_TYPE_ value. */
DWORD pier__file_classify(HANDLE file, uint32_t *type, DWORD *attributes);

DWORD pier__file_get_stat(HANDLE file, pier_stat *stat);
DWORD pier__file_resize(HANDLE file, uint64_t size);
DWORD pier__file_set_attributes(HANDLE file, DWORD attributes);
DWORD pier__file_change(HANDLE file, const pier__attributes *to);

/* The `wall_time` function of pier__system. It is on the scale of the times of files. */
int64_t pier__win_wall_time(const pier__backend *backend);

#endif
