/* What a batch file does with its arguments. */
#ifndef PIER_WIN_BATCH_FILE_H
#define PIER_WIN_BATCH_FILE_H

#include "native.h"

#include "backend/system.h"

/* Reads the batch file at `path`, and blocks. PIER_OK if a caret in a quoted argument stays as it
 * is wherever the file uses an argument. PIER_UNSAFE_ARGUMENT if it might not. */
pier_status pier__batch_check_carets(pier__caller *caller, const WCHAR *path);

#endif
