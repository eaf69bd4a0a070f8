/* Opening and connecting a UDP socket, and its addresses and options. */
#include "net/udp.h"

#include "base/addr.h"
#include "base/opts.h"
#include "net/tcp.h"

/* An error queue that no receive empties would fill the receive buffer. A system that lacks the
 * option has no such queue. */
pier_status pier__udp_reclaim(pier_udp *udp)
{
    udp->may_get_gro_packets = true;
    pier_status status = pier__udp_control(
        udp, &(pier__control){PIER__SET_UDP_OPTION, PIER_UDP_REPORT_ERRORS, .addr = {udp->family}});
    return pier__is_shortage(status) ? status : PIER_OK;
}

static pier_status bind_socket(pier_udp *udp, const pier_addr *addr, const pier_udp_opts *opts)
{
    pier_status status = PIER_OK;
    if (addr->family == PIER_IPV6)
        status = pier__udp_control(
            udp, &(pier__control){PIER__SET_IPV6_ONLY,
                                  .is_ipv6_only = opts->flags & PIER_UDP_IPV6_ONLY});
    if (status == PIER_OK && (opts->flags & PIER_UDP_REUSE_PORT))
        status = pier__udp_control(udp, &(pier__control){.kind = PIER__REUSE_PORT});
    if (status == PIER_OK)
        status = pier__socket_run_hook(udp->base.handle.loop, &udp->base.large.endpoint, addr,
                                       opts->configure, opts->context);
    if (status == PIER_OK && opts->configure)
        status = pier__udp_reclaim(udp);
    if (status == PIER_OK)
        status = pier__udp_control(udp, &(pier__control){PIER__BIND, .addr = *addr});
    return status;
}

static pier_status open_socket(pier_udp *udp, const pier_addr *addr, const pier_udp_opts *opts)
{
    pier_status status = pier__udp_control(
        udp, &(pier__control){PIER__OPEN_UDP, .shares_port = opts->flags & PIER_UDP_SHARED,
                              .addr = *addr});
    if (status != PIER_OK)
        return status;
    udp->family = addr->family;
    status = bind_socket(udp, addr, opts);
    if (status != PIER_OK)
        pier__queued_handle_discard(&udp->base);
    return status;
}

pier_status pier_udp_open(pier_loop *loop, const char *host, uint16_t port,
                          const pier_udp_opts *opts, pier_udp **udp)
{
    if (udp)
        *udp = NULL;
    pier_udp_opts chosen;
    pier_addr addr;
    pier_status status = loop && udp ? pier__opts_read(&chosen, sizeof chosen, opts) : PIER_INVALID;
    if (status == PIER_OK)
        status = pier__check_flags(chosen.flags,
                                   PIER_UDP_SHARED | PIER_UDP_IPV6_ONLY | PIER_UDP_REUSE_PORT);
    if (status == PIER_OK)
        status = pier__addr_parse(loop->system->names->find_interface, host, port, &addr);
    if (status == PIER_OK)
        status = pier__udp_new(loop, udp);
    if (status != PIER_OK)
        return status;
    status = open_socket(*udp, &addr, &chosen);
    *udp = pier__handle_open_or_free(*udp, status);
    return status;
}

static pier_status query_local_address(pier_udp *udp)
{
    pier__control local = {.kind = PIER__GET_LOCAL};
    pier_status status = pier__udp_control(udp, &local);
    if (status == PIER_OK) {
        udp->family = local.addr.family;
        udp->port = local.addr.port;
    }
    return status;
}

pier_status pier__udp_query_addresses(pier_udp *udp)
{
    pier__control peer = {.kind = PIER__GET_PEER};
    pier_status status = pier__udp_control(udp, &peer);
    if (status == PIER_OK)
        udp->peer = peer.addr;
    pier__addr_unmap(&udp->peer);
    return pier__is_shortage(status) ? status : query_local_address(udp);
}

pier_status pier_udp_close(pier_udp *udp, pier_cb *cb, void *user)
{
    return pier__handle_close(udp, cb, user);
}

/* Connects to the previous peer again after a change has failed. The OS disconnects from the old
 * peer before it validates the new peer. */
static void restore_peer(pier_udp *udp)
{
    pier_loop *loop = udp->base.handle.loop;
    int32_t os_error = loop->os_error;
    pier__control call = {PIER__SET_PEER, .local_port = udp->port, .addr = udp->peer};
    if (pier__udp_normalise_peer(udp, &call.addr) && pier__udp_control(udp, &call) != PIER_OK)
        udp->peer = (pier_addr){0};
    loop->os_error = os_error;
}

/* Performs PIER__SET_PEER, or PIER__CLEAR_PEER with an `addr` that is all zero. An unsupported
 * disconnect has changed nothing, and connecting again would lose the address that it protects. */
static pier_status change_peer(pier_udp *udp, pier__control *call)
{
    if (pier__op_queue_first(&udp->sends))
        return PIER_BUSY;
    pier_status status = udp->port ? PIER_OK : query_local_address(udp);
    if (status != PIER_OK)
        return status;
    call->local_port = udp->port;
    status = pier__udp_control(udp, call);
    if (status == PIER_OK) {
        udp->peer = call->addr;
        pier__addr_unmap(&udp->peer);
    } else if (call->kind == PIER__SET_PEER || status != PIER_UNSUPPORTED) {
        restore_peer(udp);
    }
    return status;
}

pier_status pier_udp_connect(pier_udp *udp, const pier_addr *peer)
{
    pier_status status = pier__queued_handle_check(udp, peer != NULL);
    if (status != PIER_OK)
        return status;
    pier__control call = {PIER__SET_PEER, .addr = *peer};
    return pier__udp_normalise_peer(udp, &call.addr) ? change_peer(udp, &call) : PIER_INVALID;
}

/* A socket without a peer still gets the control, because a failed call may have left it without
 * its port. */
pier_status pier_udp_disconnect(pier_udp *udp)
{
    pier_status status = pier__queued_handle_check(udp, true);
    if (status == PIER_OK)
        status = change_peer(udp, &(pier__control){.kind = PIER__CLEAR_PEER});
    if (status == PIER_OK)
        udp->failure = PIER_OK; /* it was about the old peer */
    return status;
}

pier_status pier_udp_local_addr(pier_udp *udp, pier_addr *addr)
{
    pier_status status = pier__queued_handle_check(udp, addr != NULL);
    if (status != PIER_OK)
        return status;
    return pier__socket_address(udp->base.handle.loop, &udp->base.large.endpoint, PIER__GET_LOCAL,
                                addr);
}

pier_status pier_udp_peer_addr(pier_udp *udp, pier_addr *addr)
{
    pier_status status = pier__queued_handle_check(udp, addr && udp && udp->peer.family);
    if (status == PIER_OK)
        *addr = udp->peer;
    return status;
}

static pier_status check_value(pier_udp_option option, uint32_t value)
{
    switch (option) {
    case PIER_UDP_BROADCAST:
    case PIER_UDP_MULTICAST_LOOP:
    case PIER_UDP_REPORT_TRAFFIC_CLASS:
    case PIER_UDP_REPORT_ERRORS:
        return value <= 1 ? PIER_OK : PIER_INVALID;
    case PIER_UDP_FRAGMENTATION:
        return value <= PIER_PROBE_MTU ? PIER_OK : PIER_INVALID;
    case PIER_UDP_TTL:
        return value >= 1 && value <= UINT8_MAX ? PIER_OK : PIER_INVALID;
    case PIER_UDP_MULTICAST_TTL:
        return value <= UINT8_MAX ? PIER_OK : PIER_INVALID;
    case PIER_UDP_SEND_BUFFER:
    case PIER_UDP_RECEIVE_BUFFER:
        return value >= 1 && value <= INT32_MAX ? PIER_OK : PIER_INVALID;
    }
    return PIER_UNSUPPORTED;
}

/* Returns where pier keeps the value of an option, or NULL if the value is read from the OS. These
 * options each stand for several of the OS's options, which differ between systems. */
static uint8_t *kept_value(pier_udp *udp, pier_udp_option option)
{
    switch (option) {
    case PIER_UDP_FRAGMENTATION:
        return &udp->fragmentation;
    case PIER_UDP_REPORT_TRAFFIC_CLASS:
        return &udp->reports_class;
    case PIER_UDP_REPORT_ERRORS:
        return &udp->reports_errors;
    default:
        return NULL;
    }
}

pier_status pier_udp_set(pier_udp *udp, pier_udp_option option, uint32_t value)
{
    pier_status status = pier__queued_handle_check(udp, true);
    if (status == PIER_OK)
        status = check_value(option, value);
    if (status != PIER_OK)
        return status;
    status = pier__udp_control(
        udp, &(pier__control){PIER__SET_UDP_OPTION, option, (int32_t)value, {udp->family}});
    uint8_t *kept = kept_value(udp, option);
    if (status == PIER_OK && kept)
        *kept = (uint8_t)value;
    return status;
}

pier_status pier_udp_get(pier_udp *udp, pier_udp_option option, uint32_t *value)
{
    pier_status status = pier__queued_handle_check(udp, value != NULL);
    if (status == PIER_OK)
        status = check_value(option, 1);
    if (status != PIER_OK)
        return status;
    const uint8_t *kept = kept_value(udp, option);
    if (kept) {
        *value = *kept;
        return PIER_OK;
    }
    pier__control call = {PIER__GET_UDP_OPTION, option, .addr = {udp->family}};
    status = pier__udp_control(udp, &call);
    bool is_boolean = check_value(option, 2) != PIER_OK;
    *value = is_boolean ? call.value != 0 : (uint32_t)call.value;
    return status;
}
