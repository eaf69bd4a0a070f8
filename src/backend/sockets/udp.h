/* The socket controls that apply only to UDP sockets. */
#ifndef PIER_BACKEND_SOCKETS_UDP_H
#define PIER_BACKEND_SOCKETS_UDP_H

#include "backend/sockets/sockets.h"

/* On failure, these functions return false and leave the OS's error code in errno or
 * WSAGetLastError(). */
bool pier__udp_forget_peer(pier__socket socket, uint16_t own_port);
bool pier__udp_set_peer(pier__socket socket, const pier_addr *peer);
bool pier__udp_set_option(pier__socket socket, const pier__control *call);
bool pier__udp_get_option(pier__socket socket, pier__control *call);
bool pier__udp_set_membership(pier__socket socket, const pier__control *call);
bool pier__udp_set_multicast_via(pier__socket socket, const pier__control *call);

#endif
