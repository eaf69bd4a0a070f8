/* The state of a datagram socket. Its resource's queue has the receives. */
#ifndef PIER_CORE_UDP_H
#define PIER_CORE_UDP_H

#include "core/bundles.h"
#include "core/request.h"
#include "core/resource.h"
#include "core/splay.h"

struct pier_udp {
    pier__resource resource;
    pier__queue sends;
    pier__wide_request receiving, sending;
    pier__deferred catch_up; /* is deferred while its count is not 0 */
    size_t catch_up_count;   /* of datagrams */
    uint16_t family;
    uint16_t port;  /* its own, once a connect has needed it */
    pier_addr peer; /* all zero unless it is connected */
    pier__splay memberships;
    pier__bundles bundles;
    bool may_get_bundles;
    /* A failure that came after the datagrams of a batch, kept for the next receive. */
    pier_status failure;
    int32_t os_error;
};

/* As pier__resource_new(). */
pier_status pier__udp_new(pier_loop *loop, pier_udp **udp);

static inline pier_status pier__udp_control(pier_udp *udp, pier__control *call)
{
    return pier__control_run(udp->resource.handle.loop, &udp->resource.wide.endpoint, call);
}

/* For a socket that has been closed, which left them. */
void pier__udp_forget_groups(pier_udp *udp);

/* For an adopted socket. */
pier_status pier__udp_learn_addresses(pier_udp *udp);

/* Makes a peer's address one that the socket takes. False if it cannot reach that family. */
bool pier__udp_aim(const pier_udp *udp, pier_addr *peer);

#endif
