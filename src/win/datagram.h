/* UDP sockets, which have large endpoints. The functions return 0 or a Windows error code. */
#ifndef PIER_WIN_DATAGRAM_H
#define PIER_WIN_DATAGRAM_H

#include "win/port.h"

extern const pier__driver pier__datagram_driver;

/* Performs PIER__OPEN_UDP, and the other control calls on a UDP socket. */
DWORD pier__datagram_configure(pier__object *socket, pier__control *call);

DWORD pier__datagram_adopt(pier__object *socket, SOCKET native);

#endif
