/* The part of Berkeley sockets that POSIX and Winsock spell alike. Each platform's native.h brings
 * the headers and names the socket type. */
#ifndef PIER_BACKEND_SOCKETS_SOCKETS_H
#define PIER_BACKEND_SOCKETS_SOCKETS_H

#include "native.h"

#include "backend/backend.h"

typedef union pier__sockaddr {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} pier__sockaddr;

static inline int pier__family_of(const pier_addr *addr)
{
    return addr->family == PIER_IPV6 ? AF_INET6 : AF_INET;
}

/* Returns the size of the native address. */
socklen_t pier__sockaddr_from(const pier_addr *addr, pier__sockaddr *native);

/* Reads no more than the family's own size. All zero for a family other than IPv4 and IPv6. */
pier_addr pier__addr_from(const pier__sockaddr *native);

/* These return false with the OS's error still set. */
bool pier__socket_set(pier__socket socket, int level, int name, int value);
bool pier__socket_get(pier__socket socket, int level, int name, int32_t *value);
bool pier__socket_bind(pier__socket socket, const pier_addr *addr);
bool pier__socket_get_address(pier__socket socket,
                              pier__control *call); /* PIER__GET_LOCAL or _PEER */

/* Every control but opening, detaching, discarding and PIER__GET_UNSENT. Setting keep-alive only
 * turns it on or off. */
bool pier__socket_control(pier__socket socket, pier__control *call);

#endif
