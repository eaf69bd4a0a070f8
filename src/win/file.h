/* Windows file calls. */
#ifndef PIER_WIN_FILE_H
#define PIER_WIN_FILE_H

#include "backend/system.h"
#include "win/object.h"

/* Begins an overlapped read into the first piece. Returns 0, ERROR_IO_PENDING or an error. */
DWORD pier__file_begin_read(const pier__object *file, pier__request *request);

/* Makes a zeroed endpoint of a file's handle, which may be synchronous. A failure leaves it open.
 */
pier_status pier__file_adopt(pier__caller *caller, pier__endpoint *endpoint, HANDLE handle);

/* The seam's `perform`. */
void pier__file_perform(pier__work_request *work);

#endif
