/* Listeners, of either sort. */
#ifndef PIER_NET_LISTENER_H
#define PIER_NET_LISTENER_H

#include "loop/queued_handle.h"

struct pier_listener {
    pier__queued_handle base;
    pier__tcp_request call; /* the first accept's */
    pier_time paused_until;
    pier__timer pause;      /* is set while the first accept waits for `paused_until` */
    pier_stream *unclaimed; /* a connection that came for an overdue accept, or NULL */
    bool is_adopted_tcp;    /* so a connection may have been made before pier set its options */
};

/* As pier__resource_new(). */
pier_status pier__listener_new(pier_loop *loop, pier__handle_kind kind, pier_listener **listener);

/* Opens a socket that listens. `opts` have been read. */
pier_status pier__listen_tcp(pier_loop *loop, pier__endpoint *socket, const pier_addr *addr,
                             const pier_tcp_opts *opts);

#endif
