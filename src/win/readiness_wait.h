/* Readiness waits on sockets that belong to other code. */
#ifndef PIER_WIN_READINESS_WAIT_H
#define PIER_WIN_READINESS_WAIT_H

#include "win/port.h"

/* Performs PIER__OPEN_READINESS_WAIT. Returns 0 or a Windows error code. */
DWORD pier__readiness_wait_open(pier__object *object, pier_native native);

extern const pier__driver pier__readiness_wait_driver;

#endif
