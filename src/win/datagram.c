/* The driver for UDP sockets. It makes non-blocking calls, and waits for readiness with an AFD
 * poll. It does not use overlapped receives, because they hold a buffer while they wait, and
 * cancelling them can lose a datagram. */
#include "backend/sockets/udp.h"
#include "win/afd.h"
#include "win/drivers.h"
#include "win/error.h"
#include "win/socket.h"
#include "win/wine.h"

#include <string.h>

/* MinGW-w64 10 lacks this definition. */
#ifndef SIO_UDP_NETRESET
#define SIO_UDP_NETRESET _WSAIOW(IOC_VENDOR, 15)
#endif

enum { DATAGRAMS_PER_ATTEMPT = 64 };

typedef struct datagram_socket {
    pier__object object;
    SOCKET base;
    LPFN_WSARECVMSG receive;
    pier_addr local; /* the address that the socket is bound to */
    pier__refusal_watch refusals;
} datagram_socket;
static_assert(sizeof(datagram_socket) <= sizeof(pier__large_endpoint), "it fits an endpoint");

/* An IP_PKTINFO or IPV6_PKTINFO control message. Its data and its end have the same alignment as
 * its header. */
typedef struct pktinfo_cmsg {
    WSACMSGHDR header;
    union {
        IN_PKTINFO v4;
        IN6_PKTINFO v6;
    };
} pktinfo_cmsg;

/* A dual-stack socket can receive both kinds of control message with one datagram. An adopted
 * socket can also receive any other kinds that its creator enabled. */
enum { MAX_CMSGS = 8 };

static size_t cmsg_space(const WSACMSGHDR *header)
{
    const size_t alignment = _Alignof(WSACMSGHDR);
    return (header->cmsg_len + alignment - 1) / alignment * alignment;
}

/* Wine may lack these ioctls. It then already behaves as pier wants, so the failure is ignored. */
static bool set_ioctl_flag(SOCKET socket, DWORD which, BOOL on)
{
    DWORD size;
    return WSAIoctl(socket, which, &on, sizeof on, NULL, 0, &size, NULL, NULL) == 0 ||
           (!pier__is_shortage_error(GetLastError()) && pier__is_wine());
}

/* Only a connected socket should report refusals. By default, Windows also fails a receive on an
 * unconnected socket if an earlier send was refused. */
static bool report_refusals(SOCKET socket, bool connected)
{
    return set_ioctl_flag(socket, SIO_UDP_CONNRESET, connected);
}

static bool is_connected(SOCKET socket)
{
    return pier__socket_control(socket, &(pier__control){.kind = PIER__GET_PEER});
}

static void watch_for_refusals(datagram_socket *self)
{
    if (pier__is_wine() && self->refusals == PIER__NO_WATCH)
        self->refusals = PIER__NEVER_REFUSED;
}

static DWORD prepare(datagram_socket *self, SOCKET socket, int family, bool connected)
{
    self->base = pier__afd_base(socket);
    if (self->base == INVALID_SOCKET ||
        !pier__socket_load_extension(socket, (GUID)WSAID_WSARECVMSG, &self->receive) ||
        !pier__socket_set_nonblocking(socket) || !report_refusals(socket, connected) ||
        !set_ioctl_flag(socket, SIO_UDP_NETRESET, FALSE))
        return GetLastError();
    if (connected)
        watch_for_refusals(self);
    self->object =
        (pier__object){.socket = socket, .family = (uint16_t)family, .role = PIER__AS_DATAGRAMS};
    return 0;
}

static DWORD open_udp(datagram_socket *self, int family, bool shared)
{
    SOCKET socket = WSASocketW(family, SOCK_DGRAM, IPPROTO_UDP, NULL, 0,
                               WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
    if (socket == INVALID_SOCKET)
        return GetLastError();
    DWORD error =
        pier__socket_set(socket, SOL_SOCKET, shared ? SO_REUSEADDR : SO_EXCLUSIVEADDRUSE, 1)
            ? prepare(self, socket, family, false)
            : GetLastError();
    if (error)
        closesocket(socket);
    return error;
}

/* An IPv6 socket needs the IPv4 option too, but rejects that option if the socket is IPv6-only. */
static bool enable_pktinfo(const pier__object *self)
{
    bool has_ipv4 = pier__socket_set(self->socket, IPPROTO_IP, IP_PKTINFO, 1);
    if (self->family == AF_INET || (!has_ipv4 && pier__is_shortage_error(GetLastError())))
        return has_ipv4;
    return pier__socket_set(self->socket, IPPROTO_IPV6, IPV6_PKTINFO, 1);
}

static bool load_local_address(datagram_socket *self)
{
    pier__control call = {.kind = PIER__GET_LOCAL};
    bool known = pier__socket_control(self->object.socket, &call);
    self->local = call.addr;
    return known;
}

/* Refusals are enabled before connecting, because the connect could not be undone if enabling them
 * failed afterwards. */
static DWORD set_peer(datagram_socket *self, pier__control *call)
{
    SOCKET socket = self->object.socket;
    if (!report_refusals(socket, true))
        return GetLastError();
    DWORD error =
        pier__error_unless(pier__wine_cannot_disconnect() ? pier__udp_set_peer(socket, &call->addr)
                                                          : pier__socket_control(socket, call));
    if (error)
        report_refusals(socket, is_connected(socket));
    else
        watch_for_refusals(self);
    return error;
}

DWORD pier__datagram_configure(pier__object *socket, pier__control *call)
{
    datagram_socket *self = (datagram_socket *)socket;
    if (call->kind == PIER__OPEN_UDP)
        return open_udp(self, pier__family_of(&call->addr), call->shares_port);
    if (call->kind == PIER__SET_PEER)
        return set_peer(self, call);
    if (call->kind == PIER__BIND)
        return pier__error_unless(enable_pktinfo(socket) &&
                                  pier__socket_control(socket->socket, call) &&
                                  load_local_address(self));
    return pier__error_unless(pier__socket_control(socket->socket, call));
}

DWORD pier__datagram_adopt(pier__object *socket, SOCKET native)
{
    datagram_socket *self = (datagram_socket *)socket;
    socket->socket = native;
    if (!load_local_address(self))
        return GetLastError();
    DWORD error = prepare(self, native, pier__family_of(&self->local), is_connected(native));
    return error ? error : pier__error_unless(enable_pktinfo(socket));
}

static void read_pktinfo(const pktinfo_cmsg *cmsg, pier_datagram *datagram)
{
    const WSACMSGHDR *header = &cmsg->header;
    pier_addr local = {.port = datagram->local.port};
    if (header->cmsg_level == IPPROTO_IP && header->cmsg_type == IP_PKTINFO) {
        local.family = PIER_IPV4;
        memcpy(local.ip, &cmsg->v4.ipi_addr, sizeof cmsg->v4.ipi_addr);
        datagram->interface_index = cmsg->v4.ipi_ifindex;
    } else if (header->cmsg_level == IPPROTO_IPV6 && header->cmsg_type == IPV6_PKTINFO) {
        local.family = PIER_IPV6;
        memcpy(local.ip, &cmsg->v6.ipi6_addr, sizeof cmsg->v6.ipi6_addr);
        datagram->interface_index = cmsg->v6.ipi6_ifindex;
    }
    if (local.family)
        datagram->local = local;
}

static void read_control(WSABUF control, pier_datagram *datagram)
{
    for (size_t at = 0; at + sizeof(WSACMSGHDR) <= control.len;) {
        const pktinfo_cmsg *next = (const void *)(control.buf + at);
        if (next->header.cmsg_len < sizeof next->header || next->header.cmsg_len > control.len - at)
            return;
        read_pktinfo(next, datagram);
        at += cmsg_space(&next->header);
    }
}

static DWORD receive_one(const datagram_socket *self, pier_space into, pier_datagram *datagram)
{
    static char nothing;
    pier__sockaddr peer = {.v6 = {0}};
    pktinfo_cmsg control[MAX_CMSGS] = {0};
    WSABUF buffer = {(ULONG)into.size, into.size ? into.data : &nothing};
    WSAMSG message = {&peer.any, sizeof peer, &buffer, 1, {sizeof control, (char *)control}, 0};
    DWORD size = 0;
    DWORD error =
        pier__error_unless(self->receive(self->object.socket, &message, &size, NULL, NULL) == 0);
    if (error && error != WSAEMSGSIZE)
        return error;

    bool truncated = error && (message.dwFlags & (MSG_TRUNC | MSG_CTRUNC)) != MSG_CTRUNC;
    *datagram = (pier_datagram){into.data, truncated ? into.size : size, pier__addr_from(&peer),
                                self->local, .flags = truncated ? PIER_DATAGRAM_TRUNCATED : 0};
    read_control(message.Control, datagram);
    return 0;
}

static DWORD receive_pooled(const datagram_socket *self, pier__buffers *buffers,
                            pier_datagram *datagram)
{
    pier_space area = {pier__buffers_receive_area(buffers, PIER__BUF_MAX), PIER__BUF_MAX};
    DWORD error = area.data ? receive_one(self, area, datagram) : ERROR_NOT_ENOUGH_MEMORY;
    if (error)
        return error;
    datagram->buf = pier__buffers_claim(buffers, datagram->size);
    datagram->data = pier_buf_data(datagram->buf);
    return 0;
}

/* Returns whether `addr` is set and is not the wildcard address. A dual-stack socket rejects the
 * wildcard as a source address. */
static bool is_specific(const pier_addr *addr)
{
    static const uint8_t wildcard[sizeof addr->ip];
    return addr->family && memcmp(addr->ip, wildcard, addr->family == PIER_IPV4 ? 4 : 16) != 0;
}

static WSABUF write_pktinfo(const pier_addr *source, pktinfo_cmsg *cmsg)
{
    WSACMSGHDR *header = &cmsg->header;
    if (source->family == PIER_IPV4) {
        *header = (WSACMSGHDR){sizeof *header + sizeof cmsg->v4, IPPROTO_IP, IP_PKTINFO};
        memcpy(&cmsg->v4.ipi_addr, source->ip, sizeof cmsg->v4.ipi_addr);
    } else {
        *header = (WSACMSGHDR){sizeof *header + sizeof cmsg->v6, IPPROTO_IPV6, IPV6_PKTINFO};
        memcpy(&cmsg->v6.ipi6_addr, source->ip, sizeof cmsg->v6.ipi6_addr);
        cmsg->v6.ipi6_ifindex = source->scope;
    }
    return (WSABUF){(ULONG)cmsg_space(header), (char *)cmsg};
}

static DWORD send_one(const datagram_socket *self, const pier_datagram *datagram)
{
    if (datagram->size > UINT16_MAX)
        return WSAEMSGSIZE;
    pier__sockaddr peer;
    pktinfo_cmsg control = {0};
    WSABUF buffer = {(ULONG)datagram->size,
                     (char *)(uintptr_t)(datagram->size ? datagram->data : "")};
    WSAMSG message = {.lpBuffers = &buffer, .dwBufferCount = 1};
    if (datagram->peer.family) {
        message.name = &peer.any;
        message.namelen = pier__sockaddr_from(&datagram->peer, &peer);
    }
    if (is_specific(&datagram->local))
        message.Control = write_pktinfo(&datagram->local, &control);
    DWORD size;
    return pier__error_unless(WSASendMsg(self->object.socket, &message, 0, &size, NULL, NULL) == 0);
}

static DWORD transfer_one(pier__port *port, const datagram_socket *self,
                          const pier__large_request *call, pier_datagram *datagram)
{
    if (call->request.kind == PIER__SEND_TO)
        return send_one(self, datagram);
    if (call->request.kind == PIER__READ_FROM)
        return receive_one(self, call->into, datagram);
    return receive_pooled(self, port->buffers, datagram);
}

/* Transfers datagrams without blocking. Returns true if the request has a result, or false if it
 * must wait. */
static bool attempt(pier__port *port, datagram_socket *self, pier__large_request *call)
{
    pier__request *request = &call->request;
    pier_datagram *datagrams = request->data;
    DWORD error = 0;
    while (!error && call->count < request->size && call->count < DATAGRAMS_PER_ATTEMPT) {
        error = transfer_one(port, self, call, &datagrams[call->count]);
        if (!error)
            request->bytes += (uint32_t)datagrams[call->count++].size;
    }
    if (error == WSAEWOULDBLOCK && call->count == 0) {
        if (!pier__refusal_watch_check(&self->refusals, self->object.socket))
            return false;
        error = WSAECONNREFUSED;
    }
    pier__set_result(request, error == WSAEWOULDBLOCK ? 0 : error);
    if (error == WSAECONNRESET) /* on UDP, this means that nothing listens on the port */
        request->status = PIER_REFUSED;
    if (error == ERROR_NOT_ENOUGH_MEMORY) /* the buffer pool failed, not the OS */
        request->os_error = 0;
    return true;
}

static void submit(pier__port *port, pier__object *socket, pier__request *request)
{
    datagram_socket *self = (datagram_socket *)socket;
    if (attempt(port, self, (pier__large_request *)request)) {
        pier__port_finish(port, socket, request);
        return;
    }
    uint32_t events = request->kind == PIER__SEND_TO ? PIER_WRITABLE : PIER_READABLE;
    pier__afd_wait(
        port, socket, request,
        (pier__afd_interest){self->base, events, pier__refusal_watch_timeout(self->refusals)});
}

/* If the request has waited for readiness, this attempts the transfer again. */
static void finalise(pier__port *port, pier__object *socket, pier__request *request)
{
    datagram_socket *self = (datagram_socket *)socket;
    const pier__request_state *state = pier__state_of(request);
    if (!state->wanted)
        return;
    /* On Windows, the next call on the socket reports a refusal. On Wine, the wait consumes the
     * error, so it must be reported here. */
    if ((state->ready & PIER_BROKEN) && self->refusals != PIER__NO_WATCH) {
        pier__refusal_watch_check(&self->refusals, socket->socket);
        pier__set_result(request, WSAECONNREFUSED);
        return;
    }
    bool is_ready = request->status == PIER_OK;
    bool may_have_input = request->status == PIER_CANCELLED && state->wanted == PIER_READABLE;
    if ((is_ready || may_have_input) && !attempt(port, self, (pier__large_request *)request) &&
        is_ready)
        pier__request_set_status(request, PIER__AGAIN, 0);
}

const pier__driver pier__datagram_driver = {submit, pier__afd_cancel, finalise};
