/* The drivers for stream sockets and listening sockets. */
#ifndef PIER_WIN_SOCKET_IO_H
#define PIER_WIN_SOCKET_IO_H

#include "win/port.h"

/* Serves PIER__SEND. */
extern const pier__driver pier__socket_send_driver;

/* Serves all other requests. */
extern const pier__driver pier__socket_driver;

#endif
