/* The state of a UDP socket. datagram_socket.c opens and configures the socket, and datagram.c
 * sends and receives on it. */
#ifndef PIER_WIN_DATAGRAM_H
#define PIER_WIN_DATAGRAM_H

#include "win/datagram_cmsg.h"
#include "win/wine.h"

typedef struct pier__datagram_socket {
    pier__object object;
    SOCKET base;
    LPFN_WSARECVMSG receive;
    pier_addr local; /* the address that the socket is bound to */
    pier__refusal_watch refusals;
    pier__marking marking; /* the most that this system is known to accept */
    bool has_fixed_port;   /* the application chose the port, and not the OS */
    bool reports_errors;
    bool has_error_queue; /* IP_RECVERR is on */
} pier__datagram_socket;
static_assert(sizeof(pier__datagram_socket) <= sizeof(pier__large_endpoint), "it fits an endpoint");

#endif
