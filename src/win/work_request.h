/* Requests that need a thread: on files, on blocking streams, and the core's own work. */
#ifndef PIER_WIN_WORK_REQUEST_H
#define PIER_WIN_WORK_REQUEST_H

#include "win/port.h"

/* The core's own work has no object. */
extern const pier__driver pier__work_driver;

/* The seam's `perform`. */
void pier__perform_work(pier__backend *backend, pier__work_request *work);

#endif
