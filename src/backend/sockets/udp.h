/* The socket controls that apply only to UDP sockets. */
#ifndef PIER_BACKEND_SOCKETS_UDP_H
#define PIER_BACKEND_SOCKETS_UDP_H

#include "backend/sockets/sockets.h"

typedef struct pier__socket_option {
    int level, name;
} pier__socket_option;

/* Returns whether the socket call that has just failed lacked memory. Each platform defines this
 * function. */
bool pier__udp_lacked_memory(void);

/* On failure, these functions return false and leave the OS's error code in errno or
 * WSAGetLastError(). */

/* Sets an option that has one form for IPv4, which is first in `forms`, and one for IPv6. */
bool pier__udp_set_for_family(pier__socket socket, uint16_t family,
                              const pier__socket_option forms[2], int value);
/* Disconnects the socket, if it is connected. The OS may then lose the socket's own address. */
bool pier__udp_forget_peer(pier__socket socket);
bool pier__udp_set_peer(pier__socket socket, const pier_addr *peer);
bool pier__udp_set_option(pier__socket socket, const pier__control *call);
bool pier__udp_get_option(pier__socket socket, pier__control *call);
bool pier__udp_set_membership(pier__socket socket, const pier__control *call);
bool pier__udp_set_multicast_via(pier__socket socket, const pier__control *call);

#endif
