/* Opening a file for reading or writing. */
#ifndef PIER_WIN_OPEN_H
#define PIER_WIN_OPEN_H

#include "win/object.h"

/* Performs PIER__FILE_OPEN. The call blocks, and returns 0 or a Windows error code. */
DWORD pier__file_open(pier__open_args *arguments, pier__object *file);

#endif
