/* Work requests, which need a pool thread: requests on files and on blocking streams, and
 * PIER__WORK. */
#ifndef PIER_WIN_WORK_REQUEST_H
#define PIER_WIN_WORK_REQUEST_H

#include "win/port.h"

/* For PIER__WORK, the driver's `object` argument is NULL. */
extern const pier__driver pier__work_driver;

/* Implements `perform` in pier__backend_type. */
void pier__perform_work(pier__backend *backend, pier__work_request *work);

#endif
