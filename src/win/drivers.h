/* The drivers to which the IOCP back end dispatches requests, grouped by source file. port.h
 * describes the interface of a driver. The functions that return a DWORD return 0 or a Windows
 * error code. */
#ifndef PIER_WIN_DRIVERS_H
#define PIER_WIN_DRIVERS_H

#include "win/port.h"

/* socket_send.c serves PIER__SEND on a stream socket. */
extern const pier__driver pier__socket_send_driver;

/* socket_io.c serves all other requests on stream sockets and listening sockets. */
extern const pier__driver pier__socket_driver;

/* datagram.c serves UDP sockets, which have large endpoints. */
extern const pier__driver pier__datagram_driver;

/* Performs PIER__OPEN_UDP, and the other control calls on a UDP socket. */
DWORD pier__datagram_configure(pier__object *socket, pier__control *call);

DWORD pier__datagram_adopt(pier__object *socket, SOCKET native);

/* readiness_wait.c serves readiness waits on sockets that belong to other code. */
extern const pier__driver pier__readiness_wait_driver;

/* Performs PIER__OPEN_READINESS_WAIT. */
DWORD pier__readiness_wait_open(pier__object *object, pier_native native);

/* pipe_io.c serves streams on named pipes. */
extern const pier__driver pier__pipe_driver;

/* local.c serves listeners on named pipes. */
extern const pier__driver pier__pipe_listener_driver;

/* work_request.c serves the requests that need a pool thread: requests on files and on blocking
 * streams, and PIER__WORK. For PIER__WORK, the driver's `object` argument is NULL. */
extern const pier__driver pier__work_driver;

/* Implements `perform` in pier__backend_type. */
void pier__perform_work(pier__backend *backend, pier__work_request *work);

#endif
