/* Conversion of socket addresses, and thin wrappers of socket calls, for POSIX and Winsock. */
#include "backend/sockets/sockets.h"

#include "base/addr.h"

#include <string.h>

bool pier__ip_parse(const char *text, pier_addr *addr)
{
    return inet_pton(pier__family_of(addr), text, addr->ip) == 1;
}

bool pier__ip_format(const pier_addr *addr, char text[PIER__IP_TEXT_SIZE])
{
    return inet_ntop(pier__family_of(addr), addr->ip, text, PIER__IP_TEXT_SIZE) != NULL;
}

socklen_t pier__sockaddr_from(const pier_addr *addr, pier__sockaddr *native)
{
    memset(native, 0, sizeof *native);
    if (addr->family == PIER_IPV4) {
        native->v4.sin_family = AF_INET;
        native->v4.sin_port = htons(addr->port);
        memcpy(&native->v4.sin_addr, addr->ip, sizeof native->v4.sin_addr);
        return sizeof native->v4;
    }
#ifdef SIN6_LEN /* the BSDs check this field if the address is part of a socket option */
    native->v6.sin6_len = sizeof native->v6;
#endif
    native->v6.sin6_family = AF_INET6;
    native->v6.sin6_port = htons(addr->port);
    native->v6.sin6_scope_id = addr->scope;
    memcpy(&native->v6.sin6_addr, addr->ip, sizeof native->v6.sin6_addr);
    return sizeof native->v6;
}

pier_addr pier__addr_from(const pier__sockaddr *native)
{
    pier_addr addr = {0};
    if (native->any.sa_family == AF_INET) {
        addr.family = PIER_IPV4;
        addr.port = ntohs(native->v4.sin_port);
        memcpy(addr.ip, &native->v4.sin_addr, sizeof native->v4.sin_addr);
    } else if (native->any.sa_family == AF_INET6) {
        addr.family = PIER_IPV6;
        addr.port = ntohs(native->v6.sin6_port);
        addr.scope = native->v6.sin6_scope_id;
        memcpy(addr.ip, &native->v6.sin6_addr, sizeof native->v6.sin6_addr);
    }
    return addr;
}

bool pier__socket_set(pier__socket socket, int level, int name, int value)
{
    return setsockopt(socket, level, name, (const void *)&value, sizeof value) == 0;
}

bool pier__socket_get(pier__socket socket, int level, int name, int32_t *value)
{
    socklen_t size = sizeof *value;
    *value = 0; /* for some options, Windows writes only one byte */
    return getsockopt(socket, level, name, (void *)value, &size) == 0;
}

bool pier__socket_bind(pier__socket socket, const pier_addr *addr)
{
    pier__sockaddr native;
    socklen_t size = pier__sockaddr_from(addr, &native);
    return bind(socket, &native.any, size) == 0;
}

bool pier__socket_get_address(pier__socket socket, pier__control *call)
{
    pier__sockaddr native = {.v6 = {0}};
    socklen_t size = sizeof native;
    if ((call->kind == PIER__GET_PEER ? getpeername(socket, &native.any, &size)
                                      : getsockname(socket, &native.any, &size)) != 0)
        return false;
    call->addr = pier__addr_from(&native);
    return true;
}
