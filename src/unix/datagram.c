/* Sending and receiving datagrams without blocking. */
#include "unix/datagram.h"

#include "sockets/sockets.h"
#include "unix/ancillary.h"
#include "unix/error.h"

typedef struct udp_socket {
    pier__descriptor descriptor;
    pier_addr bound; /* once it has been asked for */
} udp_socket;
PIER__FITS_WIDE_ENDPOINT(udp_socket);

/* Room for the packet information, and for what the owner of the socket may have asked for. */
typedef struct envelope {
    _Alignas(struct cmsghdr) char room[256];
} envelope;

static bool read_attached(struct msghdr *message, int level, int type, void *into, size_t size)
{
    struct cmsghdr *header = pier__attached(message, level, type);
    if (!header || header->cmsg_len < CMSG_LEN(size))
        return false;
    memcpy(into, CMSG_DATA(header), size);
    return true;
}

#ifdef IP_PKTINFO

enum { IPV4_DESTINATION = IP_PKTINFO };

static void read_ipv4_destination(struct msghdr *message, pier_datagram *datagram)
{
    struct in_pktinfo info;
    if (!read_attached(message, IPPROTO_IP, IP_PKTINFO, &info, sizeof info))
        return;
    memcpy(datagram->local.ip, &info.ipi_addr, sizeof info.ipi_addr);
    datagram->interface_index = (uint32_t)info.ipi_ifindex;
}

static void attach_ipv4_source(struct msghdr *message, const pier_addr *source)
{
    struct in_pktinfo info = {0};
    memcpy(&info.ipi_spec_dst, source->ip, sizeof info.ipi_spec_dst);
    pier__attach(message, IPPROTO_IP, IP_PKTINFO, &info, sizeof info);
}

#else /* the BSDs, which name no interface this way */

enum { IPV4_DESTINATION = IP_RECVDSTADDR };

static void read_ipv4_destination(struct msghdr *message, pier_datagram *datagram)
{
    read_attached(message, IPPROTO_IP, IP_RECVDSTADDR, datagram->local.ip, sizeof(struct in_addr));
}

static void attach_ipv4_source(struct msghdr *message, const pier_addr *source)
{
    pier__attach(message, IPPROTO_IP, IP_SENDSRCADDR, source->ip, sizeof(struct in_addr));
}

#endif

static void read_ipv6_destination(struct msghdr *message, pier_datagram *datagram)
{
    struct in6_pktinfo info;
    if (!read_attached(message, IPPROTO_IPV6, IPV6_PKTINFO, &info, sizeof info))
        return;
    memcpy(datagram->local.ip, &info.ipi6_addr, sizeof info.ipi6_addr);
    datagram->local.scope = IN6_IS_ADDR_LINKLOCAL(&info.ipi6_addr) ? info.ipi6_ifindex : 0;
    datagram->interface_index = info.ipi6_ifindex;
}

static void attach_source(struct msghdr *message, const pier_addr *source)
{
    if (source->family == PIER_IPV4) {
        attach_ipv4_source(message, source);
        return;
    }
    struct in6_pktinfo info = {.ipi6_ifindex = source->scope};
    memcpy(&info.ipi6_addr, source->ip, sizeof info.ipi6_addr);
    pier__attach(message, IPPROTO_IPV6, IPV6_PKTINFO, &info, sizeof info);
}

void pier__datagram_prepare(int fd, int family)
{
    if (family == AF_INET6)
        pier__socket_set(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1);
    else
        pier__socket_set(fd, IPPROTO_IP, IPV4_DESTINATION, 1);
        /* Linux alone would deliver the groups that any other socket has joined. */
#ifdef IP_MULTICAST_ALL
    pier__socket_set(fd, IPPROTO_IP, IP_MULTICAST_ALL, 0);
#endif
#ifdef IPV6_MULTICAST_ALL
    if (family == AF_INET6)
        pier__socket_set(fd, IPPROTO_IPV6, IPV6_MULTICAST_ALL, 0);
#endif
}

static const pier_addr *bound_address(udp_socket *self)
{
    pier__control call = {.kind = PIER__GET_LOCAL};
    if (!self->bound.family && pier__socket_control(self->descriptor.fd, &call))
        self->bound = call.addr;
    return &self->bound;
}

/* False, with errno set, on failure. */
static bool receive_one(udp_socket *self, struct iovec into, pier_datagram *datagram)
{
    pier__sockaddr peer = {.v6 = {0}};
    envelope control;
    struct msghdr message = {
        .msg_name = &peer,
        .msg_namelen = sizeof peer,
        .msg_iov = &into,
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control,
    };
    ssize_t got;
    do
        got = recvmsg(self->descriptor.fd, &message, 0);
    while (got < 0 && errno == EINTR);
    self->descriptor.drained = got < 0 && errno == EAGAIN;
    if (got < 0)
        return false;

    *datagram = (pier_datagram){
        .data = into.iov_base,
        .size = (size_t)got,
        .peer = pier__addr_from(&peer),
        .local = *bound_address(self),
        .flags = message.msg_flags & MSG_TRUNC ? PIER_DATAGRAM_TRUNCATED : 0,
    };
    if (datagram->local.family == PIER_IPV6)
        read_ipv6_destination(&message, datagram);
    else
        read_ipv4_destination(&message, datagram);
    return true;
}

static bool receive_pooled(udp_socket *self, pier__buffers *buffers, pier_datagram *datagram)
{
    struct iovec landing = {pier__buffers_landing(buffers, PIER__BUF_MAX), PIER__BUF_MAX};
    errno = ENOMEM;
    if (!landing.iov_base || !receive_one(self, landing, datagram))
        return false;
    datagram->buf = pier__buffers_claim(buffers, (uint32_t)datagram->size);
    datagram->data = pier_buf_data(datagram->buf);
    return true;
}

/* What has been done is handed back before anything waits. */
static bool conclude(pier__wide_request *request)
{
    if (request->count > 0 && errno == EAGAIN)
        return true;
    return pier__fail_unless_waiting(&request->request);
}

bool pier__datagram_try_receive(pier__descriptor *descriptor, pier__wide_request *request,
                                pier__buffers *buffers)
{
    udp_socket *self = (udp_socket *)descriptor;
    pier_datagram *datagrams = request->request.data;
    bool pooled = request->request.kind == PIER__RECEIVE_FROM;
    struct iovec into = {request->into.data, request->into.size};

    for (request->count = 0; request->count < (pooled ? request->request.size : 1);
         request->count++) {
        pier_datagram *datagram = &datagrams[request->count];
        if (!(pooled ? receive_pooled(self, buffers, datagram) : receive_one(self, into, datagram)))
            return (request->count > 0 && errno == ENOMEM) || conclude(request);
        request->request.bytes += (uint32_t)datagram->size;
    }
    return true;
}

static bool send_one(int fd, const pier_datagram *datagram)
{
    pier_bytes piece = {datagram->data, datagram->size};
    struct msghdr message = {.msg_iov = (struct iovec *)&piece, .msg_iovlen = 1};
    pier__sockaddr peer;
    envelope control;
    if (datagram->peer.family) {
        message.msg_name = &peer;
        message.msg_namelen = pier__sockaddr_from(&datagram->peer, &peer);
    }
    if (datagram->local.family) {
        message.msg_control = &control;
        attach_source(&message, &datagram->local);
    }
    ssize_t sent;
    do
        sent = sendmsg(fd, &message, 0);
    while (sent < 0 && errno == EINTR);
    /* Linux has these two for a source that is not this machine's. */
    if (sent < 0 && datagram->local.family && (errno == EINVAL || errno == ENETUNREACH))
        errno = EADDRNOTAVAIL;
    return sent >= 0;
}

bool pier__datagram_try_send(pier__descriptor *descriptor, pier__wide_request *request)
{
    const pier_datagram *datagrams = request->request.source;
    for (request->count = 0; request->count < request->request.size; request->count++) {
        if (!send_one(descriptor->fd, &datagrams[request->count]))
            return conclude(request);
        request->request.bytes += (uint32_t)datagrams[request->count].size;
    }
    return true;
}
