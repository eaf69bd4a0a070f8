/* Checks whether a batch file preserves the carets (^) in its arguments. */
#ifndef PIER_WIN_BATCH_FILE_H
#define PIER_WIN_BATCH_FILE_H

#include "native.h"

#include "backend/system.h"

/* Reads the batch file at `path`, so the call blocks. Returns PIER_OK if a caret in a quoted
 * argument stays unchanged everywhere that the file uses an argument. Returns PIER_UNSAFE_ARGUMENT
 * if a caret might change. */
pier_status pier__batch_check_carets(pier__caller *caller, const WCHAR *path);

#endif
