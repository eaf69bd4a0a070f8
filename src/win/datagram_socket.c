/* Opens, adopts and configures UDP sockets. */
#include "backend/sockets/udp.h"
#include "win/afd.h"
#include "win/datagram.h"
#include "win/drivers.h"
#include "win/error.h"
#include "win/socket.h"

/* MinGW-w64 10 lacks this definition. */
#ifndef SIO_UDP_NETRESET
#define SIO_UDP_NETRESET _WSAIOW(IOC_VENDOR, 15)
#endif

bool pier__udp_lacked_memory(void)
{
    return pier__is_shortage_error(GetLastError());
}

/* Wine may lack these ioctls. It then already behaves as pier wants, so the failure is ignored. */
static bool set_ioctl_flag(SOCKET socket, DWORD which, BOOL on)
{
    DWORD size;
    return WSAIoctl(socket, which, &on, sizeof on, NULL, 0, &size, NULL, NULL) == 0 ||
           (!pier__udp_lacked_memory() && pier__is_wine());
}

/* Only a socket that is connected or has error reports on should report refusals. By default,
 * Windows also fails a receive on an unconnected socket if an earlier send was refused. */
static bool report_refusals(SOCKET socket, bool on)
{
    return set_ioctl_flag(socket, SIO_UDP_CONNRESET, on);
}

static bool is_connected(SOCKET socket)
{
    return pier__socket_control(socket, &(pier__control){.kind = PIER__GET_PEER});
}

static void watch_for_refusals(pier__datagram_socket *self)
{
    if (pier__is_wine() && self->refusals == PIER__NO_WATCH)
        self->refusals = PIER__NEVER_REFUSED;
}

static DWORD prepare(pier__datagram_socket *self, SOCKET socket, int family, bool connected)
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

static DWORD open_udp(pier__datagram_socket *self, int family, bool shared)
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
    if (self->family == AF_INET || (!has_ipv4 && pier__udp_lacked_memory()))
        return has_ipv4;
    return pier__socket_set(self->socket, IPPROTO_IPV6, IPV6_PKTINFO, 1);
}

static bool load_local_address(pier__datagram_socket *self)
{
    pier__control call = {.kind = PIER__GET_LOCAL};
    bool known = pier__socket_control(self->object.socket, &call);
    self->local = call.addr;
    return known;
}

/* Refusals are enabled before connecting, because the connect could not be undone if enabling them
 * failed afterwards. */
static DWORD set_peer(pier__datagram_socket *self, const pier_addr *peer)
{
    SOCKET socket = self->object.socket;
    if (!report_refusals(socket, true))
        return GetLastError();
    /* A system that refuses to disconnect can still replace the peer. */
    bool may_connect = pier__wine_cannot_disconnect() || pier__udp_forget_peer(socket) ||
                       !pier__udp_lacked_memory();
    DWORD error = pier__error_unless(may_connect && pier__udp_set_peer(socket, peer));
    if (error)
        report_refusals(socket, self->reports_errors || is_connected(socket));
    else
        watch_for_refusals(self);
    return error;
}

static DWORD clear_peer(pier__datagram_socket *self)
{
    SOCKET socket = self->object.socket;
    if (pier__wine_cannot_disconnect() && !self->has_fixed_port && is_connected(socket))
        return WSAEOPNOTSUPP;
    if (!report_refusals(socket, self->reports_errors) || !pier__udp_forget_peer(socket))
        return GetLastError();
    self->refusals = PIER__NO_WATCH;
    return 0;
}

/* IP_MTU_DISCOVER is newer than IP_DONTFRAGMENT, which cannot probe. */
static bool set_fragmentation(SOCKET socket, const pier__control *call)
{
    static const pier__socket_option discover[] = {{IPPROTO_IP, IP_MTU_DISCOVER},
                                                   {IPPROTO_IPV6, IPV6_MTU_DISCOVER}};
    static const pier__socket_option forbid[] = {{IPPROTO_IP, IP_DONTFRAGMENT},
                                                 {IPPROTO_IPV6, IPV6_DONTFRAG}};
    static const int modes[] = {[PIER_MAY_FRAGMENT] = IP_PMTUDISC_DONT,
                                [PIER_DONT_FRAGMENT] = IP_PMTUDISC_DO,
                                [PIER_PROBE_MTU] = IP_PMTUDISC_PROBE};
    if (pier__udp_set_for_family(socket, call->addr.family, discover, modes[call->value]))
        return true;
    return !pier__udp_lacked_memory() && call->value != PIER_PROBE_MTU &&
           pier__udp_set_for_family(socket, call->addr.family, forbid, call->value);
}

/* Without IP_RECVERR, which older systems lack, the two ioctls still report a closed port and an
 * exceeded hop limit. */
static bool report_errors(pier__datagram_socket *self, const pier__control *call)
{
    static const pier__socket_option forms[] = {{IPPROTO_IP, IP_RECVERR},
                                                {IPPROTO_IPV6, IPV6_RECVERR}};
    SOCKET socket = self->object.socket;
    bool is_known = pier__udp_set_for_family(socket, call->addr.family, forms, call->value);
    if ((!is_known && pier__udp_lacked_memory()) ||
        !report_refusals(socket, call->value || is_connected(socket)) ||
        !set_ioctl_flag(socket, SIO_UDP_NETRESET, call->value))
        return false;
    self->reports_errors = call->value;
    self->has_error_queue = is_known && call->value;
    return true;
}

static bool set_option(pier__datagram_socket *self, const pier__control *call)
{
    if (call->option == PIER_UDP_REPORT_ERRORS)
        return report_errors(self, call);
    if (call->option == PIER_UDP_FRAGMENTATION)
        return set_fragmentation(self->object.socket, call);
    return pier__udp_set_option(self->object.socket, call);
}

DWORD pier__datagram_configure(pier__object *socket, pier__control *call)
{
    pier__datagram_socket *self = (pier__datagram_socket *)socket;
    switch (call->kind) {
    case PIER__OPEN_UDP:
        return open_udp(self, pier__family_of(&call->addr), call->shares_port);
    case PIER__REUSE_PORT:
        return WSAEOPNOTSUPP;
    case PIER__BIND:
        self->has_fixed_port = call->addr.port != 0;
        return pier__error_unless(enable_pktinfo(socket) &&
                                  pier__socket_control(socket->socket, call) &&
                                  load_local_address(self));
    case PIER__SET_PEER:
        return set_peer(self, &call->addr);
    case PIER__CLEAR_PEER:
        return clear_peer(self);
    case PIER__SET_UDP_OPTION:
        return pier__error_unless(set_option(self, call));
    default:
        return pier__error_unless(pier__socket_control(socket->socket, call));
    }
}

DWORD pier__datagram_adopt(pier__object *socket, SOCKET native)
{
    pier__datagram_socket *self = (pier__datagram_socket *)socket;
    socket->socket = native;
    if (!load_local_address(self))
        return GetLastError();
    DWORD error = prepare(self, native, pier__family_of(&self->local), is_connected(native));
    return error ? error : pier__error_unless(enable_pktinfo(socket));
}
