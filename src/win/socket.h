/* Creates, configures and closes stream sockets and listening sockets. The functions that return a
 * DWORD return 0 or a Windows error code. */
#ifndef PIER_WIN_SOCKET_H
#define PIER_WIN_SOCKET_H

#include "win/port.h"

DWORD pier__socket_open(pier__port *port, pier__object *self, int family);

/* Performs PIER__OPEN_TCP, and the other control calls on a stream socket. */
DWORD pier__socket_configure(pier__port *port, pier__object *self, pier__control *call);

DWORD pier__socket_adopt(pier__object *socket, SOCKET native);

/* Returns the Winsock extension functions for a TCP socket. If they cannot be loaded, returns NULL
 * and sets the thread's last error. */
const pier__tcp_provider *pier__socket_provider(pier__port *port, const pier__object *self);

/* These two functions prepare a socket for use after AcceptEx or ConnectEx, respectively, has
 * connected it. */
DWORD pier__socket_accepted(const pier__object *listener, SOCKET accepted);
DWORD pier__socket_connected(SOCKET socket);

/* Filters out handles that cannot be sockets before Winsock sees them. Winsock sends a query to any
 * handle that it does not know. On a synchronous pipe, that query waits behind every call in
 * progress, in any process. A layered provider's socket has the type FILE_TYPE_UNKNOWN. */
bool pier__may_be_socket(HANDLE handle);

/* The remaining functions work on any socket. On failure, they return false and set the thread's
 * last error. */
bool pier__socket_describe(SOCKET socket, WSAPROTOCOL_INFOW *provider);
bool pier__socket_load_extension(SOCKET socket, GUID id, void *function);
bool pier__socket_set_nonblocking(SOCKET socket);
bool pier__socket_close(SOCKET socket);

#endif
