/* Building and parsing the control messages of a datagram. */
#include "win/datagram_cmsg.h"

#include "backend/datagram_flags.h"

#include <string.h>

/* Windows's IN_RECVERR, which MinGW-w64 10 lacks. */
typedef struct icmp_error {
    int protocol;
    ULONG mtu;
    uint8_t type, code;
} icmp_error;

/* The types and codes of RFC 792 and RFC 4443. */
enum { V4_UNREACHABLE = 3, V4_PORT = 3, V4_FRAGMENTATION_NEEDED = 4 };
enum { V6_UNREACHABLE = 1, V6_PORT = 4, V6_TOO_BIG = 2 };

/* The data of a message, and the next message, have the same alignment as a header. */
static size_t aligned(size_t length)
{
    const size_t alignment = _Alignof(WSACMSGHDR);
    return (length + alignment - 1) / alignment * alignment;
}

static void append(WSABUF *control, int level, int type, const void *data, size_t size)
{
    const WSACMSGHDR header = {sizeof header + size, level, type};
    char *at = memset(control->buf + control->len, 0, aligned(header.cmsg_len));
    memcpy(at, &header, sizeof header);
    memcpy(at + sizeof header, data, size);
    control->len += (ULONG)aligned(header.cmsg_len);
}

/* Returns whether `addr` is set and is not the wildcard address. A dual-stack socket rejects the
 * wildcard as a source address. */
static bool is_specific(const pier_addr *addr)
{
    static const uint8_t wildcard[sizeof addr->ip];
    return addr->family && memcmp(addr->ip, wildcard, addr->family == PIER_IPV4 ? 4 : 16) != 0;
}

static void append_source(WSABUF *control, const pier_addr *source)
{
    if (source->family == PIER_IPV4) {
        IN_PKTINFO info = {0};
        memcpy(&info.ipi_addr, source->ip, sizeof info.ipi_addr);
        append(control, IPPROTO_IP, IP_PKTINFO, &info, sizeof info);
    } else {
        IN6_PKTINFO info = {.ipi6_ifindex = source->scope};
        memcpy(&info.ipi6_addr, source->ip, sizeof info.ipi6_addr);
        append(control, IPPROTO_IPV6, IPV6_PKTINFO, &info, sizeof info);
    }
}

/* Only the ECN message is documented for sending, so it is used whenever the DSCP is 0. */
static void append_class(WSABUF *control, uint32_t flags, pier__marking marking)
{
    bool is_ipv4 = flags & PIER__DATAGRAM_OVER_IPV4;
    int level = is_ipv4 ? IPPROTO_IP : IPPROTO_IPV6;
    int whole = pier__class_in_flags(flags);
    int ecn = whole & PIER_ECN_MASK;
    if (marking == PIER__MARK_WHOLE_CLASS && whole != ecn)
        append(control, level, is_ipv4 ? IP_TOS : IPV6_TCLASS, &whole, sizeof whole);
    else if (marking != PIER__MARK_NOTHING && ecn)
        append(control, level, IP_ECN, &ecn, sizeof ecn); /* IPV6_ECN has the same value */
}

WSABUF pier__cmsg_build(const pier_datagram *datagram, pier__marking marking,
                        pier__cmsg_space *space)
{
    WSABUF control = {0, space->bytes};
    if (is_specific(&datagram->local))
        append_source(&control, &datagram->local);
    append_class(&control, datagram->flags, marking);
    return control.len ? control : (WSABUF){0};
}

/* Copies the first `size` bytes of the first message with this level and type. Returns false if
 * there is no such message, or if the message is shorter. */
static bool find(WSABUF control, int level, int type, void *into, size_t size)
{
    WSACMSGHDR header;
    for (size_t at = 0; at + sizeof header <= control.len; at += aligned(header.cmsg_len)) {
        memcpy(&header, control.buf + at, sizeof header);
        if (header.cmsg_len < sizeof header || header.cmsg_len > control.len - at)
            return false;
        if (header.cmsg_level == level && header.cmsg_type == type &&
            header.cmsg_len >= sizeof header + size) {
            memcpy(into, control.buf + at + sizeof header, size);
            return true;
        }
    }
    return false;
}

static void read_destination(WSABUF control, pier_datagram *datagram)
{
    IN_PKTINFO v4;
    IN6_PKTINFO v6;
    if (find(control, IPPROTO_IP, IP_PKTINFO, &v4, sizeof v4)) {
        datagram->local = (pier_addr){PIER_IPV4, datagram->local.port};
        memcpy(datagram->local.ip, &v4.ipi_addr, sizeof v4.ipi_addr);
        datagram->interface_index = v4.ipi_ifindex;
    } else if (find(control, IPPROTO_IPV6, IPV6_PKTINFO, &v6, sizeof v6)) {
        datagram->local = (pier_addr){PIER_IPV6, datagram->local.port};
        memcpy(datagram->local.ip, &v6.ipi6_addr, sizeof v6.ipi6_addr);
        datagram->interface_index = v6.ipi6_ifindex;
    }
}

static pier_status status_of(const icmp_error *error)
{
    bool is_ipv4 = error->protocol == IPPROTO_ICMP;
    bool is_unreachable = error->type == (is_ipv4 ? V4_UNREACHABLE : V6_UNREACHABLE);
    if (is_unreachable && error->code == (is_ipv4 ? V4_PORT : V6_PORT))
        return PIER_REFUSED;
    bool is_too_large = is_ipv4 ? is_unreachable && error->code == V4_FRAGMENTATION_NEEDED
                                : error->type == V6_TOO_BIG;
    return is_too_large ? PIER_TOO_LARGE : PIER_UNREACHABLE;
}

void pier__cmsg_parse(WSABUF control, bool reports_errors, pier_datagram *datagram)
{
    icmp_error error;
    uint8_t traffic_class; /* the lowest byte of an int */
    read_destination(control, datagram);
    if (reports_errors && (find(control, IPPROTO_IP, IP_RECVERR, &error, sizeof error) ||
                           find(control, IPPROTO_IPV6, IPV6_RECVERR, &error, sizeof error)))
        datagram->flags |= pier__flags_for_report(status_of(&error), error.mtu);
    else if (find(control, IPPROTO_IP, IP_TOS, &traffic_class, 1) ||
             find(control, IPPROTO_IPV6, IPV6_TCLASS, &traffic_class, 1))
        datagram->flags |= pier__flags_for_class(traffic_class);
}
