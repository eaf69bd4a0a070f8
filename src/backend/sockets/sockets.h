/* The part of Berkeley sockets that is the same on POSIX and Winsock. Each platform's native.h
 * includes the system headers and defines pier__socket. */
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

/* Converts `addr` to a native socket address, and returns the size of the native address. */
socklen_t pier__sockaddr_from(const pier_addr *addr, pier__sockaddr *native);

/* Converts a native socket address. Reads only as many bytes as an address of that family has. The
 * result is all zero if the family is neither IPv4 nor IPv6. */
pier_addr pier__addr_from(const pier__sockaddr *native);

/* On failure, the following functions return false and leave the OS's error code in errno or
 * WSAGetLastError(). */
bool pier__socket_set(pier__socket socket, int level, int name, int value);
bool pier__socket_get(pier__socket socket, int level, int name, int32_t *value);
bool pier__socket_bind(pier__socket socket, const pier_addr *addr);
/* Performs PIER__GET_LOCAL or PIER__GET_PEER. */
bool pier__socket_get_address(pier__socket socket, pier__control *call);

/* Performs a control that is the same on both platforms. The caller must itself handle the controls
 * that open, share, detach or discard a socket or change its peer, and also PIER__REUSE_PORT,
 * PIER__GET_UNSENT, PIER__TAKE_FAILURE, and the options PIER_UDP_FRAGMENTATION and
 * PIER_UDP_REPORT_ERRORS. For PIER_TCP_KEEP_ALIVE, this function only turns keep-alive on or off,
 * and does not set its timing. For PIER__RESET_OPTIONS, it only clears SO_LINGER. */
bool pier__socket_control(pier__socket socket, pier__control *call);

#endif
