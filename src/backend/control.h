/* The controls: the synchronous calls on a socket, which a back end's `control` performs. */
#ifndef PIER_BACKEND_CONTROL_H
#define PIER_BACKEND_CONTROL_H

#include <pier/tcp.h>
#include <pier/udp.h>

/* TCP keep-alive. After a connection has been idle for its keep-alive time, the OS sends this many
 * probes, at this interval in seconds, before it fails the connection. Before Windows 10 version
 * 1703 the number of probes cannot be set, and is fixed at the value used here. */
enum { PIER__KEEP_ALIVE_PROBES = 10, PIER__KEEP_ALIVE_INTERVAL = 1 };

/* A control is a synchronous call on a socket. It never blocks, and runs on the loop's thread. Each
 * comment names the fields of pier__control that the kind uses. */
typedef enum pier__control_kind {
    /* Opens a TCP socket for the family of `addr`. If `connects` is set, `addr` is the peer. */
    PIER__OPEN_TCP,
    PIER__OPEN_UDP,            /* opens a UDP socket for the family of `addr`, with `shares_port` */
    PIER__OPEN_READINESS_WAIT, /* prepares a large endpoint for PIER__WAIT_READY on `native` */
    PIER__SET_IPV6_ONLY,       /* sets IPV6_V6ONLY to `is_ipv6_only` */
    PIER__PREPARE_LISTEN, /* lets the port be bound again after a restart, but not while in use */
    PIER__REUSE_PORT,     /* shares the port with load balancing, or fails with PIER_UNSUPPORTED */
    PIER__BIND,           /* binds to `addr` */
    PIER__LISTEN,         /* binds to `addr`, and listens with `backlog` */
    PIER__SHARE_LISTENER, /* opens the endpoint as another loop's reference to `listener` */
    PIER__SET_PEER,       /* connects a UDP socket to `addr`, and keeps its `local_port` */
    PIER__CLEAR_PEER,     /* disconnects a UDP socket, and keeps its `local_port` */
    PIER__SET_OPTION,     /* sets the pier_tcp_option `option` to `value` */
    PIER__GET_OPTION,     /* reads the pier_tcp_option `option` into `value` */
    PIER__RESET_OPTIONS,  /* clears the options that delay output or change what a close does */
    /* Sets the pier_udp_option `option` to `value`. `addr` has the socket's family. */
    PIER__SET_UDP_OPTION,
    /* Reads the pier_udp_option `option`, which is at most PIER_UDP_RECEIVE_BUFFER, into `value`.
     * `addr` has the socket's family. */
    PIER__GET_UDP_OPTION,
    PIER__JOIN_GROUP,     /* joins the multicast group `addr` on `via`, for `source` */
    PIER__LEAVE_GROUP,    /* undoes PIER__JOIN_GROUP, with the same fields */
    PIER__MULTICAST_VIA,  /* sends multicast through `via`; `addr` has the socket's family */
    PIER__GET_LOCAL,      /* reads the socket's address into `addr` */
    PIER__GET_PEER,       /* reads the peer's address into `addr` */
    PIER__GET_UNSENT,     /* sets `unsent`, or fails if the OS does not report that number */
    PIER__TAKE_FAILURE,   /* fails with a connection error that no request has reported yet */
    PIER__RESET_ON_CLOSE, /* makes the close reset the connection */
    /* Unregisters an endpoint from the back end, and leaves its native handle open. The endpoint
     * has no request in flight. */
    PIER__DETACH,
    /* Like PIER__DETACH, for a stream, and sets `input` and `input_status`. The endpoint may then
     * move in memory and to any loop on its machine, or may go on being used where it is. The only
     * failure is PIER_NO_MEMORY. */
    PIER__LET_GO,
    /* Closes a socket or a pipe synchronously. The endpoint has no request in flight.
     *
     * An endpoint for readiness waits leaves its socket open, and may be discarded again. It may
     * still have a request in flight that has been cancelled. */
    PIER__DISCARD,
} pier__control_kind;

/* The arguments and results of one control. */
typedef struct pier__control {
    pier__control_kind kind;
    uint32_t option;
    int32_t value; /* the value of `option` */
    pier_addr addr;
    bool connects, shares_port, is_ipv6_only;
    uint16_t local_port;
    int32_t backlog;
    const pier_interface *via; /* NULL for the default interface */
    const pier_addr *source;   /* NULL for any source */
    struct pier__endpoint *listener;
    pier_native native;
    /* Results: the bytes that the back end has read and no request has received, or NULL, and the
     * status that a read would get after those bytes if the OS will not report it again. */
    pier_buf *input;
    pier_status input_status;
    int32_t unsent;   /* a result: the bytes that the peer has not acknowledged */
    int32_t os_error; /* a result: the OS's error code, after a failure */
} pier__control;

#endif
