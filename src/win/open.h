/* Opening a file for its contents. It blocks, and returns 0 or an error. */
#ifndef PIER_WIN_OPEN_H
#define PIER_WIN_OPEN_H

#include "win/object.h"

DWORD pier__file_open(pier__open_args *arguments, pier__object *file);

#endif
