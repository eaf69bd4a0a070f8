/* What an open file is, and changing that. These block, and return 0 or an error. */
#ifndef PIER_WIN_METADATA_H
#define PIER_WIN_METADATA_H

#include "native.h"

#include "backend/backend.h"

/* A PIER_TYPE_ value. `tag` counts only for a reparse point. */
uint32_t pier__file_type(DWORD attributes, DWORD tag);

/* The attributes, and the type that they amount to. */
DWORD pier__file_classify(HANDLE file, uint32_t *type, DWORD *attributes);

/* `attributes` may be NULL. */
DWORD pier__file_get_stat(HANDLE file, pier_stat *stat, DWORD *attributes);

DWORD pier__file_resize(HANDLE file, uint64_t size);
DWORD pier__file_set_attributes(HANDLE file, DWORD attributes);
DWORD pier__file_change(HANDLE file, const pier__attributes *to);

#endif
