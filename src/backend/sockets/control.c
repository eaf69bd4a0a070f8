/* The socket controls (pier__control) that POSIX and Winsock implement in the same way. */
#include "backend/sockets/sockets.h"
#include "backend/sockets/udp.h"

enum { FIRST_OPTION = PIER_TCP_NO_DELAY };

static const struct {
    int level, name;
} options[] = {
    [PIER_TCP_NO_DELAY - FIRST_OPTION] = {IPPROTO_TCP, TCP_NODELAY},
    [PIER_TCP_KEEP_ALIVE - FIRST_OPTION] = {SOL_SOCKET, SO_KEEPALIVE},
    [PIER_TCP_SEND_BUFFER - FIRST_OPTION] = {SOL_SOCKET, SO_SNDBUF},
    [PIER_TCP_RECEIVE_BUFFER - FIRST_OPTION] = {SOL_SOCKET, SO_RCVBUF},
};

static bool set_or_get_option(pier__socket socket, pier__control *call)
{
    int level = options[call->option - FIRST_OPTION].level;
    int name = options[call->option - FIRST_OPTION].name;
    return call->kind == PIER__SET_OPTION ? pier__socket_set(socket, level, name, call->value)
                                          : pier__socket_get(socket, level, name, &call->value);
}

static bool set_linger(pier__socket socket, bool resets_on_close)
{
    const struct linger linger = {.l_onoff = resets_on_close, .l_linger = 0};
    return !setsockopt(socket, SOL_SOCKET, SO_LINGER, (const void *)&linger, sizeof linger);
}

bool pier__socket_control(pier__socket socket, pier__control *call)
{
    switch (call->kind) {
    case PIER__SET_IPV6_ONLY:
        return pier__socket_set(socket, IPPROTO_IPV6, IPV6_V6ONLY, call->is_ipv6_only);
    case PIER__BIND:
        return pier__socket_bind(socket, &call->addr);
    case PIER__PREPARE_LISTEN:
        return pier__socket_set(socket, SOL_SOCKET, PIER__SO_LISTEN_REUSE, 1);
    case PIER__LISTEN:
        return pier__socket_bind(socket, &call->addr) && listen(socket, call->backlog) == 0;
    case PIER__SET_OPTION:
    case PIER__GET_OPTION:
        return set_or_get_option(socket, call);
    case PIER__SET_UDP_OPTION:
        return pier__udp_set_option(socket, call);
    case PIER__GET_UDP_OPTION:
        return pier__udp_get_option(socket, call);
    case PIER__JOIN_GROUP:
    case PIER__LEAVE_GROUP:
        return pier__udp_set_membership(socket, call);
    case PIER__MULTICAST_VIA:
        return pier__udp_set_multicast_via(socket, call);
    case PIER__RESET_OPTIONS:
    case PIER__RESET_ON_CLOSE:
        return set_linger(socket, call->kind == PIER__RESET_ON_CLOSE);
    default:
        return pier__socket_get_address(socket, call);
    }
}
