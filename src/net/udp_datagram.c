/* The fields of a pier_datagram: its addresses, its traffic class, and error reports. The flags are
 * described in backend/datagram_flags.h. */
#include "backend/datagram_flags.h"
#include "base/addr.h"
#include "net/udp.h"

#include <string.h>

/* A mark is this value in `reserved`, plus the traffic class. It is not in `flags`, because a
 * program may send a datagram whose flags it has not set. */
#define MARK (UINT64_C(0x6d61726b) << 32)

void pier_datagram_mark(pier_datagram *datagram, uint8_t traffic_class)
{
    if (datagram)
        datagram->reserved = MARK + traffic_class;
}

static bool is_marked(const pier_datagram *datagram)
{
    return datagram->reserved - MARK <= UINT8_MAX;
}

static bool is_report(const pier_datagram *datagram)
{
    return datagram->flags & PIER__DATAGRAM_REPORT;
}

uint8_t pier_datagram_traffic_class(const pier_datagram *datagram)
{
    return datagram && !is_report(datagram) ? pier__class_in_flags(datagram->flags) : 0;
}

pier_status pier_datagram_error(const pier_datagram *datagram)
{
    if (!datagram)
        return PIER_INVALID;
    return is_report(datagram) ? pier__status_in_report(datagram->flags) : PIER_OK;
}

uint32_t pier_datagram_mtu(const pier_datagram *datagram)
{
    return datagram && is_report(datagram) ? pier__mtu_in_report(datagram->flags) : 0;
}

static bool is_link_local(const pier_addr *addr)
{
    return addr->family == PIER_IPV6 && addr->ip[0] == 0xfe && (addr->ip[1] & 0xc0) == 0x80;
}

void pier__udp_finish_received(const pier_udp *udp, pier_datagram *datagram)
{
    pier__addr_unmap(&datagram->peer);
    if (is_report(datagram)) {
        datagram->peer = datagram->peer.family ? datagram->peer : udp->peer;
        datagram->local = (pier_addr){0};
        datagram->interface_index = 0;
        return;
    }
    pier__addr_unmap(&datagram->local);
    if (is_link_local(&datagram->local))
        datagram->local.scope = datagram->interface_index;
    if (!udp->reports_class)
        datagram->flags &= PIER_DATAGRAM_TRUNCATED;
}

bool pier__udp_normalise_peer(const pier_udp *udp, pier_addr *peer)
{
    if (!pier__addr_is_valid(peer) || peer->port == 0)
        return false;
    pier__addr_unmap(peer);
    pier__addr_wildcard_to_loopback(peer);
    if (udp->family == PIER_IPV6)
        pier__addr_map(peer);
    return peer->family == udp->family;
}

static uint32_t flags_to_send(const pier_udp *udp, const pier_datagram *datagram,
                              const pier_addr *peer)
{
    if (!is_marked(datagram))
        return 0;
    return PIER__DATAGRAM_MARKED | pier__flags_for_class((uint8_t)datagram->reserved) |
           (peer->family == PIER_IPV4 ? PIER__DATAGRAM_OVER_IPV4 : 0) |
           (udp->family == PIER_IPV6 ? PIER__DATAGRAM_ON_IPV6_SOCKET : 0);
}

/* A report is refused, because a reply to it would cause the next report, without end. */
static bool is_sendable(const pier_udp *udp, const pier_datagram *datagram)
{
    return (datagram->data || !datagram->size) && (!datagram->reserved || is_marked(datagram)) &&
           !(udp->reports_errors && is_report(datagram)) &&
           pier__is_family_or_any(datagram->local.family);
}

/* If the socket is connected, this clears the datagram's `peer`. */
bool pier__udp_prepare_to_send(const pier_udp *udp, pier_datagram *datagram)
{
    pier_addr peer = datagram->peer.family ? datagram->peer : udp->peer;
    if (!is_sendable(udp, datagram) || !pier__udp_normalise_peer(udp, &peer))
        return false;
    datagram->peer = udp->peer.family ? (pier_addr){0} : peer;
    pier__addr_unmap(&peer);
    pier__addr_unmap(&datagram->local);
    if (pier__addr_is_multicast(&datagram->local))
        datagram->local = (pier_addr){0};
    datagram->flags = flags_to_send(udp, datagram, &peer);
    return (!udp->peer.family || memcmp(&peer, &udp->peer, sizeof peer) == 0) &&
           (!datagram->local.family || datagram->local.family == peer.family);
}
