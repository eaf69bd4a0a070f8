/* Stream sockets and their listeners: making, setting and closing them. Those that return a DWORD
 * return 0 or an error. */
#ifndef PIER_WIN_SOCKET_H
#define PIER_WIN_SOCKET_H

#include "win/port.h"

DWORD pier__socket_open(pier__port *port, pier__object *self, int family);

/* PIER__OPEN_TCP, and the controls of the socket that it opens. */
DWORD pier__socket_configure(pier__port *port, pier__object *self, pier__control *call);

DWORD pier__socket_adopt(pier__object *socket, SOCKET native);

/* The extension functions for a TCP socket. NULL, with the error set, if they cannot be had. */
const pier__tcp_provider *pier__socket_provider(pier__port *port, const pier__object *self);

/* These ready a socket for use once AcceptEx, or ConnectEx, has connected it. */
DWORD pier__socket_accepted(const pier__object *listener, SOCKET accepted);
DWORD pier__socket_connected(SOCKET socket);

/* These serve any socket, and return false with the error set. */
bool pier__socket_describe(SOCKET socket, WSAPROTOCOL_INFOW *provider);
bool pier__socket_load_extension(SOCKET socket, GUID id, void *function);
bool pier__socket_set_nonblocking(SOCKET socket);
bool pier__socket_close(SOCKET socket);

#endif
