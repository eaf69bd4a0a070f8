/* The state of a listener, for TCP or for local sockets. */
#ifndef PIER_NET_LISTENER_H
#define PIER_NET_LISTENER_H

#include "loop/queued_handle.h"

struct pier_listener {
    pier__queued_handle base;
    pier__tcp_request call; /* the request of the first accept in the queue */
    pier_time paused_until;
    pier__timer pause;      /* set while the first accept waits for `paused_until` */
    pier_stream *unclaimed; /* a connection that arrived for an overdue accept, or NULL */
    /* If so, a connection may have arrived before pier set the socket's options. */
    bool is_adopted_tcp;
};

/* Allocates a listener that is not open yet. See pier__queued_handle_new(). */
pier_status pier__listener_new(pier_loop *loop, pier__handle_kind kind, pier_listener **listener);

static inline pier__handle_kind pier__kind_accepted_by(pier__handle_kind listener)
{
    return listener == PIER__KIND_TCP_LISTENER ? PIER__KIND_TCP : PIER__KIND_LOCAL;
}

#endif
