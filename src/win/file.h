/* Requests on files. */
#ifndef PIER_WIN_FILE_H
#define PIER_WIN_FILE_H

#include "backend/system.h"
#include "win/object.h"

/* Performs PIER__FILE_OPEN, and is implemented in open.c. The call blocks, and returns 0 or a
 * Windows error code. */
DWORD pier__file_open(pier__open_args *arguments, pier__object *file);

/* Starts an overlapped read into the request's first piece. Returns 0, ERROR_IO_PENDING or another
 * Windows error code. */
DWORD pier__file_begin_read(const pier__object *file, pier__request *request);

/* Implements `perform` of the back-end interface for file requests. The call blocks. */
void pier__file_perform(pier__work_request *work);

#endif
