/* A UDP socket's peer, options and multicast groups, for POSIX and Winsock. */
#include "backend/sockets/udp.h"

#include <string.h>

enum { FIRST_OPTION = PIER_UDP_BROADCAST };

/* Each row has the socket option for IPv4, and then the socket option for IPv6. */
static const pier__socket_option options[][2] = {
    [PIER_UDP_BROADCAST - FIRST_OPTION] = {{SOL_SOCKET, SO_BROADCAST}, {SOL_SOCKET, SO_BROADCAST}},
    [PIER_UDP_TTL - FIRST_OPTION] = {{IPPROTO_IP, IP_TTL}, {IPPROTO_IPV6, IPV6_UNICAST_HOPS}},
    [PIER_UDP_MULTICAST_TTL -
        FIRST_OPTION] = {{IPPROTO_IP, IP_MULTICAST_TTL}, {IPPROTO_IPV6, IPV6_MULTICAST_HOPS}},
    [PIER_UDP_MULTICAST_LOOP -
        FIRST_OPTION] = {{IPPROTO_IP, IP_MULTICAST_LOOP}, {IPPROTO_IPV6, IPV6_MULTICAST_LOOP}},
    [PIER_UDP_SEND_BUFFER - FIRST_OPTION] = {{SOL_SOCKET, SO_SNDBUF}, {SOL_SOCKET, SO_SNDBUF}},
    [PIER_UDP_RECEIVE_BUFFER - FIRST_OPTION] = {{SOL_SOCKET, SO_RCVBUF}, {SOL_SOCKET, SO_RCVBUF}},
    [PIER_UDP_REPORT_TRAFFIC_CLASS -
        FIRST_OPTION] = {{IPPROTO_IP, IP_RECVTOS}, {IPPROTO_IPV6, IPV6_RECVTCLASS}},
};

bool pier__udp_set_for_family(pier__socket socket, uint16_t family,
                              const pier__socket_option forms[2], int value)
{
    /* The IPv4 traffic of a dual-stack socket has separate options. Not every system accepts them
     * on an IPv6 socket, so only a lack of memory is a failure. */
    pier__socket_option own = forms[family == PIER_IPV6];
    if (own.level == IPPROTO_IPV6 &&
        !pier__socket_set(socket, forms[0].level, forms[0].name, value) &&
        pier__udp_lacked_memory())
        return false;
    return pier__socket_set(socket, own.level, own.name, value);
}

bool pier__udp_set_option(pier__socket socket, const pier__control *call)
{
    return pier__udp_set_for_family(socket, call->addr.family, options[call->option - FIRST_OPTION],
                                    call->value);
}

bool pier__udp_get_option(pier__socket socket, pier__control *call)
{
    pier__socket_option own = options[call->option - FIRST_OPTION][call->addr.family == PIER_IPV6];
    return pier__socket_get(socket, own.level, own.name, &call->value);
}

static bool has_peer(pier__socket socket)
{
    return pier__socket_get_address(socket, &(pier__control){.kind = PIER__GET_PEER});
}

/* The BSDs disconnect the socket and then report that the address is not valid. So after a failure,
 * the socket itself must show whether it still has its peer. */
bool pier__udp_forget_peer(pier__socket socket)
{
    const pier__sockaddr none = {.v6 = {.sin6_family = AF_UNSPEC}};
    if (has_peer(socket)) {
        if (connect(socket, &none.any, sizeof none) == 0)
            return true;
        if (pier__udp_lacked_memory() || has_peer(socket))
            return false;
    }
    return !pier__udp_lacked_memory();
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
