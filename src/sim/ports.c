/* Binding, ephemeral ports and routing: which simulated socket has which address. */
#include "base/addr.h"
#include "sim/network.h"
#include "sim/socket.h"

#include <string.h>

enum { FIRST_EPHEMERAL_PORT = 32768 };

/* Iterates over the sockets of a simulated host: first the `bound` list, and then `connected`. */
static pier__sim_socket *next_socket(const pier_sim_host *host, const pier__sim_socket *after)
{
    const pier__list *list = after ? after->list : &host->bound;
    pier__link *link = after ? pier__list_next(list, &after->link) : list->first;
    if (!link && list == &host->bound)
        link = host->connected.first;
    return link ? PIER__CONTAINER_OF(link, pier__sim_socket, link) : NULL;
}

static bool is_wildcard(const pier_addr *addr)
{
    return memcmp(addr->ip, (pier_addr){0}.ip, sizeof addr->ip) == 0;
}

/* The `ports` tree sorts the sockets of one port by this kind. */
typedef enum kind { STREAM, DATAGRAMS, SHARED_DATAGRAMS } kind;

/* A search key that selects a group of adjacent sockets in the `ports` tree. */
typedef struct binding {
    uint16_t port;
    kind kind;
    /* The peer of datagram sockets, which is all zeros if they have none. NULL matches any peer. */
    const pier_addr *peer;
} binding;

static const pier_addr no_peer;

static binding binding_of(const pier__sim_socket *socket)
{
    if (socket->role != PIER__SIM_DATAGRAMS)
        return (binding){socket->local.port, STREAM, &no_peer};
    return (binding){socket->local.port, socket->is_shared ? SHARED_DATAGRAMS : DATAGRAMS,
                     &socket->remote};
}

static int compare_bindings(binding one, binding other)
{
    if (one.port != other.port || one.kind != other.kind)
        return one.port != other.port ? one.port - other.port : (int)one.kind - (int)other.kind;
    return one.peer ? memcmp(one.peer, other.peer, sizeof *one.peer) : 0;
}

/* Sorts a group's key before all the sockets of that group. */
static int by_binding(const void *group, const pier__link *node)
{
    binding its = binding_of(PIER__CONST_CONTAINER_OF(node, pier__sim_socket, by_port));
    return compare_bindings(*(const binding *)group, its) <= 0 ? -1 : 1;
}

/* The order of the `ports` tree. The first socket of a group is the one that receives a datagram:
 * the oldest socket if the group has a peer, and otherwise the newest. */
static int by_precedence(const void *key, const pier__link *node)
{
    const pier__sim_socket *one = key;
    const pier__sim_socket *other = PIER__CONST_CONTAINER_OF(node, pier__sim_socket, by_port);
    int order = compare_bindings(binding_of(one), binding_of(other));
    int age = pier__compare_numbers(one->number, other->number);
    return order ? order : binding_of(one).peer->family ? age : -age;
}

/* Returns the socket of a group that follows `after`, or the first socket if `after` is NULL.
 * Returns NULL if there is none. */
static pier__sim_socket *next_bound(pier_sim_host *host, binding group,
                                    const pier__sim_socket *after)
{
    pier__link *node = after ? pier__splay_after(&host->ports, by_precedence, after)
                             : pier__splay_seek(&host->ports, by_binding, &group);
    pier__sim_socket *found = node ? PIER__CONTAINER_OF(node, pier__sim_socket, by_port) : NULL;
    return found && compare_bindings(group, binding_of(found)) == 0 ? found : NULL;
}

static bool is_bound(pier_sim_host *host, uint16_t port)
{
    pier__link *node = pier__splay_seek(&host->ports, by_binding, &(binding){port, STREAM});
    return node && PIER__CONTAINER_OF(node, pier__sim_socket, by_port)->local.port == port;
}

void pier__sim_unbind(pier__sim_socket *socket)
{
    if (socket->list == &socket->host->bound)
        pier__splay_remove(&socket->host->ports, by_precedence, socket);
}

static void change_peer(pier__sim_socket *socket, pier_addr peer)
{
    pier__sim_unbind(socket);
    socket->remote = peer;
    if (socket->list == &socket->host->bound)
        pier__splay_add(&socket->host->ports, by_precedence, socket, &socket->by_port);
}

void pier__sim_clear_peer(pier__sim_socket *socket)
{
    change_peer(socket, no_peer);
    socket->failure = PIER_OK;
}

pier_status pier__sim_set_peer(pier__sim_socket *socket, pier_addr peer)
{
    pier_addr source;
    pier_sim_host *remote_host;
    pier__addr_unmap(&peer);
    pier_status status = pier__sim_route(socket, &peer, &source, &remote_host);
    if (status == PIER_OK)
        change_peer(socket, peer);
    return status;
}

static void collect_taken_ports(pier_sim_host *host)
{
    memset(host->taken_ports, 0, sizeof host->taken_ports);
    for (const pier__sim_socket *each = NULL; (each = next_socket(host, each));) {
        uint32_t index = each->local.port - (uint32_t)FIRST_EPHEMERAL_PORT;
        if (index < PIER__SIM_EPHEMERAL_PORTS)
            host->taken_ports[index / 8] |= (uint8_t)(1U << index % 8);
    }
}

/* Ports are assigned in rotation, so it is enough to collect the ports in use once in each round. A
 * port that is released during a round is found in the next round. */
uint16_t pier__sim_ephemeral_port(pier_sim_host *host)
{
    for (size_t left = 2 * (size_t)PIER__SIM_EPHEMERAL_PORTS - host->next_port; left > 0; left--) {
        uint32_t index = host->next_port;
        host->next_port = (index + 1) % PIER__SIM_EPHEMERAL_PORTS;
        if (index == 0)
            collect_taken_ports(host);
        uint16_t port = (uint16_t)(FIRST_EPHEMERAL_PORT + index);
        if (!(host->taken_ports[index / 8] >> index % 8 & 1) && !is_bound(host, port))
            return port;
    }
    return 0;
}

/* Returns whether a packet that is sent to `addr` matches the socket's local address. */
static bool matches_address(const pier__sim_socket *socket, const pier_addr *addr)
{
    const pier_addr *own = &socket->local;
    if (own->port != addr->port)
        return false;
    if (is_wildcard(own))
        return own->family == addr->family || (own->family == PIER_IPV6 && !socket->is_ipv6_only);
    return own->family == addr->family && memcmp(own->ip, addr->ip, sizeof own->ip) == 0;
}

static bool conflicts_with(const pier__sim_socket *socket, kind others)
{
    binding group = {socket->local.port, others};
    for (const pier__sim_socket *each = NULL; (each = next_bound(socket->host, group, each));) {
        bool overlaps =
            matches_address(each, &socket->local) || matches_address(socket, &each->local);
        if (overlaps && !(each->reuses_port && socket->reuses_port))
            return true;
    }
    return false;
}

static bool conflicts(const pier__sim_socket *socket)
{
    if (socket->role != PIER__SIM_DATAGRAMS)
        return conflicts_with(socket, STREAM);
    return conflicts_with(socket, DATAGRAMS) ||
           (!socket->is_shared && conflicts_with(socket, SHARED_DATAGRAMS));
}

static pier_status take_address(pier__sim_socket *socket)
{
    pier_sim_host *host = socket->host;
    if (pier__addr_is_multicast(&socket->local))
        return PIER_UNSUPPORTED;
    if (!is_wildcard(&socket->local) && pier__sim_host_at(host, &socket->local) != host)
        return PIER_ADDRESS_UNAVAILABLE;
    if (!socket->local.port)
        socket->local.port = pier__sim_ephemeral_port(host);
    if (!socket->local.port)
        return PIER_ADDRESS_UNAVAILABLE;
    if (conflicts(socket))
        return PIER_ADDRESS_IN_USE;
    pier__splay_add(&host->ports, by_precedence, socket, &socket->by_port);
    pier__list_remove(socket->list, &socket->link);
    socket->list = &host->bound;
    pier__list_push(socket->list, &socket->link);
    return PIER_OK;
}

pier_status pier__sim_bind(pier__sim_socket *socket, const pier_addr *addr)
{
    socket->local = *addr;
    pier_status status = take_address(socket);
    pier__sim_socket_log(socket, "binds", 0, &socket->local, status);
    return status;
}

/* Returns whether `addr` is 255.255.255.255, or the broadcast address of a simulated interface. */
static bool is_broadcast(const pier_addr *addr)
{
    return addr->family == PIER_IPV4 && (memcmp(addr->ip + 1, "\xff\xff\xff", 3) == 0 ||
                                         memcmp(addr->ip, (uint8_t[]){10, 0, 255, 255}, 4) == 0);
}

pier_status pier__sim_route(const pier__sim_socket *socket, const pier_addr *to, pier_addr *from,
                            pier_sim_host **remote_host)
{
    if (pier__addr_is_multicast(to) || is_broadcast(to))
        return socket->role == PIER__SIM_DATAGRAMS ? PIER_UNSUPPORTED : PIER_UNREACHABLE;
    *remote_host = pier__sim_host_at(socket->host, to);
    *from = is_wildcard(&socket->local) ? pier__sim_source_for(socket->host, to) : socket->local;
    from->port = socket->local.port;
    bool leaves_loopback = pier__addr_is_loopback(from) && *remote_host != socket->host;
    bool has_family =
        from->family == to->family && !(to->family == PIER_IPV4 && socket->is_ipv6_only);
    return *remote_host && has_family && !leaves_loopback ? PIER_OK : PIER_UNREACHABLE;
}

/* Ranks a socket for a sender. The same sender always prefers the same socket of a port. */
static uint64_t affinity(const pier__sim_socket *socket, const pier_addr *from)
{
    uint64_t hash = (uint64_t)socket->number << 16 | from->port;
    for (size_t i = 0; i < sizeof from->ip; i++)
        hash = (hash ^ hash >> 29 ^ from->ip[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return hash;
}

/* Among sockets that reuse a port, one that is bound to the address itself takes precedence. */
static bool is_preferred(const pier__sim_socket *one, const pier__sim_socket *other,
                         const pier_addr *from)
{
    if (is_wildcard(&one->local) != is_wildcard(&other->local))
        return is_wildcard(&other->local);
    return affinity(one, from) > affinity(other, from);
}

static pier__sim_socket *find_in(pier_sim_host *host, binding group, pier__sim_role role,
                                 const pier_addr *from, const pier_addr *to)
{
    pier__sim_socket *found = NULL;
    for (pier__sim_socket *each = NULL;
         (!found || found->reuses_port) && (each = next_bound(host, group, each));) {
        if (each->role == role && matches_address(each, to) &&
            (!found || is_preferred(each, found, from)))
            found = each;
    }
    return found;
}

pier__sim_socket *pier__sim_find_socket(pier_sim_host *host, pier__sim_role role,
                                        const pier_addr *from, const pier_addr *to)
{
    if (role != PIER__SIM_DATAGRAMS)
        return find_in(host, (binding){to->port, STREAM}, role, from, to);
    const binding groups[] = {
        {to->port, DATAGRAMS, from},
        {to->port, SHARED_DATAGRAMS, from},
        {to->port, DATAGRAMS, &no_peer},
        {to->port, SHARED_DATAGRAMS, &no_peer},
    };
    pier__sim_socket *found = NULL;
    for (size_t i = 0; !found && i < sizeof groups / sizeof *groups; i++)
        found = find_in(host, groups[i], role, from, to);
    return found;
}

void pier__sim_update_all_keep_alives(const pier_sim_host *host)
{
    for (pier__sim_socket *each = NULL; (each = next_socket(host, each));) {
        pier__sim_tcp_update_keep_alive(each);
        if (each->peer)
            pier__sim_tcp_update_keep_alive(each->peer);
    }
}
