/* Waiting for the readiness of a socket that is other code's. */
#ifndef PIER_WIN_READINESS_WAIT_H
#define PIER_WIN_READINESS_WAIT_H

#include "win/port.h"

/* PIER__OPEN_READINESS_WAIT. Returns 0 or an error. */
DWORD pier__readiness_wait_open(pier__object *object, pier_native native);

extern const pier__driver pier__readiness_wait_driver;

#endif
