/* The local address of a datagram (IP_PKTINFO): reading the destination of a received datagram, and
 * setting the source of a datagram to send. */
#include "unix/datagram.h"

#include "unix/ancillary.h"

#include <errno.h>

#ifdef IP_PKTINFO

enum { IPV4_DESTINATION = IP_PKTINFO };

static void read_ipv4_destination(struct msghdr *message, pier_datagram *datagram)
{
    struct in_pktinfo info;
    if (!pier__cmsg_read(message, IPPROTO_IP, IP_PKTINFO, &info, sizeof info))
        return;
    memcpy(datagram->local.ip, &info.ipi_addr, sizeof info.ipi_addr);
    datagram->interface_index = (uint32_t)info.ipi_ifindex;
}

static void set_ipv4_source(struct msghdr *message, const pier_addr *source)
{
    struct in_pktinfo info = {0};
    memcpy(&info.ipi_spec_dst, source->ip, sizeof info.ipi_spec_dst);
    pier__cmsg_add(message, IPPROTO_IP, IP_PKTINFO, &info, sizeof info);
}

#else /* the BSDs, whose option does not report the interface */

enum { IPV4_DESTINATION = IP_RECVDSTADDR };

static void read_ipv4_destination(struct msghdr *message, pier_datagram *datagram)
{
    pier__cmsg_read(message, IPPROTO_IP, IP_RECVDSTADDR, datagram->local.ip,
                    sizeof(struct in_addr));
}

static void set_ipv4_source(struct msghdr *message, const pier_addr *source)
{
    pier__cmsg_add(message, IPPROTO_IP, IP_SENDSRCADDR, source->ip, sizeof(struct in_addr));
}

#endif

static void read_ipv6_destination(struct msghdr *message, pier_datagram *datagram)
{
    struct in6_pktinfo info;
    if (!pier__cmsg_read(message, IPPROTO_IPV6, IPV6_PKTINFO, &info, sizeof info))
        return;
    memcpy(datagram->local.ip, &info.ipi6_addr, sizeof info.ipi6_addr);
    datagram->interface_index = info.ipi6_ifindex;
}

void pier__datagram_set_source(struct msghdr *message, const pier_addr *source)
{
    if (source->family == PIER_IPV4) {
        set_ipv4_source(message, source);
        return;
    }
    struct in6_pktinfo info = {.ipi6_ifindex = source->scope};
    memcpy(&info.ipi6_addr, source->ip, sizeof info.ipi6_addr);
    pier__cmsg_add(message, IPPROTO_IPV6, IPV6_PKTINFO, &info, sizeof info);
}

/* Sets a socket option, and fails only for lack of memory. A system may lack the option, and the
 * socket works without it. */
static bool set_if_known(int fd, int level, int name, int value)
{
    return pier__socket_set(fd, level, name, value) || (errno != ENOMEM && errno != ENOBUFS);
}

bool pier__datagram_prepare(int fd, int family)
{
    bool is_ready = family == AF_INET6 ? set_if_known(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1)
                                       : set_if_known(fd, IPPROTO_IP, IPV4_DESTINATION, 1);
    /* By default, Linux also delivers the multicast groups that other sockets have joined. No other
     * system does. */
#ifdef IP_MULTICAST_ALL
    is_ready = is_ready && set_if_known(fd, IPPROTO_IP, IP_MULTICAST_ALL, 0);
#endif
#ifdef IPV6_MULTICAST_ALL
    if (family == AF_INET6)
        is_ready = is_ready && set_if_known(fd, IPPROTO_IPV6, IPV6_MULTICAST_ALL, 0);
#endif
    return is_ready;
}

void pier__datagram_read_destination(const pier__udp_socket *socket, struct msghdr *message,
                                     pier_datagram *datagram)
{
    datagram->local = socket->bound;
    if (datagram->local.family == PIER_IPV6)
        read_ipv6_destination(message, datagram);
    else
        read_ipv4_destination(message, datagram);
}
