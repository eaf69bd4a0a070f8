/* A UDP socket's peer, options and multicast groups, for POSIX and Winsock. */
#include "backend/sockets/udp.h"

#include <string.h>

typedef struct option {
    int level, name;
} option;

enum { FIRST_OPTION = PIER_UDP_BROADCAST };

/* Each row has the socket option for IPv4, and then the socket option for IPv6. */
static const option options[][2] = {
    [PIER_UDP_BROADCAST - FIRST_OPTION] = {{SOL_SOCKET, SO_BROADCAST}, {SOL_SOCKET, SO_BROADCAST}},
    [PIER_UDP_TTL - FIRST_OPTION] = {{IPPROTO_IP, IP_TTL}, {IPPROTO_IPV6, IPV6_UNICAST_HOPS}},
    [PIER_UDP_MULTICAST_TTL -
        FIRST_OPTION] = {{IPPROTO_IP, IP_MULTICAST_TTL}, {IPPROTO_IPV6, IPV6_MULTICAST_HOPS}},
    [PIER_UDP_MULTICAST_LOOP -
        FIRST_OPTION] = {{IPPROTO_IP, IP_MULTICAST_LOOP}, {IPPROTO_IPV6, IPV6_MULTICAST_LOOP}},
    [PIER_UDP_SEND_BUFFER - FIRST_OPTION] = {{SOL_SOCKET, SO_SNDBUF}, {SOL_SOCKET, SO_SNDBUF}},
    [PIER_UDP_RECEIVE_BUFFER - FIRST_OPTION] = {{SOL_SOCKET, SO_RCVBUF}, {SOL_SOCKET, SO_RCVBUF}},
};

static option option_for(uint32_t which, uint16_t family)
{
    return options[which - FIRST_OPTION][family == PIER_IPV6];
}

bool pier__udp_set_option(pier__socket socket, const pier__control *call)
{
    option own = option_for(call->option, call->addr.family);
    if (own.level == IPPROTO_IPV6) {
        /* The IPv4 traffic of a dual-stack socket has separate options. Not every system accepts
         * them on an IPv6 socket, so a failure is ignored. */
        option mapped = option_for(call->option, PIER_IPV4);
        pier__socket_set(socket, mapped.level, mapped.name, call->value);
    }
    return pier__socket_set(socket, own.level, own.name, call->value);
}

bool pier__udp_get_option(pier__socket socket, pier__control *call)
{
    option own = option_for(call->option, call->addr.family);
    return pier__socket_get(socket, own.level, own.name, &call->value);
}

/* Linux keeps the source address that it chose for the previous peer, and the next peer may be
 * unreachable from that address. Disconnecting clears the source address, but also releases a port
 * that the OS chose. So this function binds to `own_port` again. If that bind fails, the next call
 * repeats it. Other systems do not need the disconnect, and may refuse it. */
bool pier__udp_forget_peer(pier__socket socket, uint16_t own_port)
{
    pier__sockaddr native = {.v6 = {.sin6_family = AF_UNSPEC}};
    if (pier__socket_get_address(socket, &(pier__control){.kind = PIER__GET_PEER}) &&
        connect(socket, &native.any, sizeof native) != 0)
        return true;
    pier__control local = {.kind = PIER__GET_LOCAL};
    if (!pier__socket_get_address(socket, &local))
        return false;
    if (local.addr.port)
        return true;
    local.addr.port = own_port;
    return pier__socket_bind(socket, &local.addr);
}

bool pier__udp_set_peer(pier__socket socket, const pier_addr *peer)
{
    pier__sockaddr native;
    socklen_t size = pier__sockaddr_from(peer, &native);
    return connect(socket, &native.any, size) == 0;
}

static bool set(pier__socket socket, int level, int name, const void *value, socklen_t size)
{
    return setsockopt(socket, level, name, value, size) == 0;
}

/* Returns the wildcard address if `addr` is NULL. */
static struct in_addr ipv4_of(const pier_addr *addr)
{
    struct in_addr native = {0};
    if (addr)
        memcpy(&native, addr->ip, sizeof native);
    return native;
}

static struct in_addr address_of(const pier_interface *via)
{
    return ipv4_of(via ? &via->addr : NULL);
}

static uint32_t index_of(const pier_interface *via)
{
    return via ? via->index : 0;
}

static bool set_ipv4_membership(pier__socket socket, const pier__control *call, bool joins)
{
    if (!call->source) {
        struct ip_mreq any = {.imr_multiaddr = ipv4_of(&call->addr),
                              .imr_interface = address_of(call->via)};
        return set(socket, IPPROTO_IP, joins ? IP_ADD_MEMBERSHIP : IP_DROP_MEMBERSHIP, &any,
                   sizeof any);
    }
    struct ip_mreq_source one = {.imr_multiaddr = ipv4_of(&call->addr),
                                 .imr_interface = address_of(call->via),
                                 .imr_sourceaddr = ipv4_of(call->source)};
    return set(socket, IPPROTO_IP, joins ? IP_ADD_SOURCE_MEMBERSHIP : IP_DROP_SOURCE_MEMBERSHIP,
               &one, sizeof one);
}

static void store(void *storage, const pier_addr *addr)
{
    pier__sockaddr native;
    socklen_t size = pier__sockaddr_from(addr, &native);
    memcpy(storage, &native, (size_t)size);
}

static bool set_ipv6_membership(pier__socket socket, const pier__control *call, bool joins)
{
    if (!call->source) {
        struct ipv6_mreq any = {.ipv6mr_interface = index_of(call->via)};
        memcpy(&any.ipv6mr_multiaddr, call->addr.ip, sizeof any.ipv6mr_multiaddr);
        return set(socket, IPPROTO_IPV6, joins ? IPV6_JOIN_GROUP : IPV6_LEAVE_GROUP, &any,
                   sizeof any);
    }
    struct group_source_req one = {.gsr_interface = index_of(call->via)};
    store(&one.gsr_group, &call->addr);
    store(&one.gsr_source, call->source);
    return set(socket, IPPROTO_IPV6, joins ? MCAST_JOIN_SOURCE_GROUP : MCAST_LEAVE_SOURCE_GROUP,
               &one, sizeof one);
}

bool pier__udp_set_membership(pier__socket socket, const pier__control *call)
{
    bool joins = call->kind == PIER__JOIN_GROUP;
    return call->addr.family == PIER_IPV6 ? set_ipv6_membership(socket, call, joins)
                                          : set_ipv4_membership(socket, call, joins);
}

bool pier__udp_set_multicast_via(pier__socket socket, const pier__control *call)
{
    /* The IPv4 option also governs the IPv4 traffic of a dual-stack socket. Not every system
     * accepts it on an IPv6 socket, so there a failure is ignored. */
    bool done = false;
    if (!call->via || call->via->addr.family == PIER_IPV4) {
        struct in_addr address = address_of(call->via);
        done = set(socket, IPPROTO_IP, IP_MULTICAST_IF, &address, sizeof address);
    }
    if (call->addr.family == PIER_IPV4)
        return done;
    return pier__socket_set(socket, IPPROTO_IPV6, IPV6_MULTICAST_IF, (int)index_of(call->via));
}
