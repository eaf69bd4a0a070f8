/* The state of a UDP socket. Receive operations are in `base.queue`, and send operations are in
 * `sends`. */
#ifndef PIER_NET_UDP_H
#define PIER_NET_UDP_H

#include "base/splay.h"
#include "loop/end_of_turn.h"
#include "loop/queued_handle.h"
#include "loop/request.h"
#include "net/gro_queue.h"

struct pier_udp {
    pier__queued_handle base;
    pier__op_queue sends;
    pier__large_request receiving, sending;
    pier__turn_hook early_reap; /* on the loop's `early_reap_hooks` list while `is_behind` is set */
    bool is_behind;
    uint16_t family;
    uint16_t port;  /* the local port, or 0 until a connect or an adoption has read it */
    pier_addr peer; /* all zero unless the socket is connected */
    uint64_t queued_bytes, queued_count; /* the datagrams in `sends` that have not been sent */
    /* The values of the options that the OS is not asked for. See kept_value() in udp.c. */
    uint8_t fragmentation, reports_class, reports_errors;
    pier__splay memberships;
    pier__gro_queue gro_queue;
    bool may_get_gro_packets;
    /* A failure that followed the datagrams of a batch. The next receive reports it. */
    pier_status failure;
    int32_t os_error;
};

/* Allocates a UDP socket that is not open yet. See pier__queued_handle_new(). */
pier_status pier__udp_new(pier_loop *loop, pier_udp **udp);

static inline pier_status pier__udp_control(pier_udp *udp, pier__control *call)
{
    return pier__control_run(udp->base.handle.loop, &udp->base.large.endpoint, call);
}

/* Frees the records of the multicast memberships. The socket must have been closed, which makes the
 * OS leave the groups. */
void pier__udp_free_memberships(pier_udp *udp);

/* Reads the family, the port and the peer of an adopted socket from the OS. */
pier_status pier__udp_query_addresses(pier_udp *udp);

/* Prepares a socket on which other code may have set options: an adopted socket, or one that a hook
 * has seen. `family` must be set. */
pier_status pier__udp_reclaim(pier_udp *udp);

/* Brings a datagram that a back end has received into the form that the application sees. */
void pier__udp_finish_received(const pier_udp *udp, pier_datagram *datagram);

/* Validates a datagram to send, and brings it into the form that a back end needs. Returns false if
 * the datagram is not valid. */
bool pier__udp_prepare_to_send(const pier_udp *udp, pier_datagram *datagram);

/* Converts a peer's address to the form that the socket needs. Returns false if the address is not
 * valid, or if the socket cannot reach its family. */
bool pier__udp_normalise_peer(const pier_udp *udp, pier_addr *peer);

#endif
