/* The state of a datagram socket. Its resource's queue has the receives. */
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
    pier__turn_hook catch_up; /* on the loop's `behind` list while the socket `is_behind` */
    bool is_behind;
    uint16_t family;
    uint16_t port;  /* its own, once a connect has needed it */
    pier_addr peer; /* all zero unless it is connected */
    pier__splay memberships;
    pier__gro_queue gro_queue;
    bool may_get_gro_packets;
    /* A failure that came after the datagrams of a batch, kept for the next receive. */
    pier_status failure;
    int32_t os_error;
};

/* As pier__resource_new(). */
pier_status pier__udp_new(pier_loop *loop, pier_udp **udp);

static inline pier_status pier__udp_control(pier_udp *udp, pier__control *call)
{
    return pier__control_run(udp->base.handle.loop, &udp->base.large.endpoint, call);
}

/* For a socket that has been closed, which left them. */
void pier__udp_free_memberships(pier_udp *udp);

/* For an adopted socket. */
pier_status pier__udp_query_addresses(pier_udp *udp);

/* Makes a peer's address one that the socket takes. False if it cannot reach that family. */
bool pier__udp_normalise_peer(const pier_udp *udp, pier_addr *peer);

#endif
