/* Simulated sockets. One outlives its descriptor while it has something left to send. */
#ifndef PIER_SIM_SOCKET_H
#define PIER_SIM_SOCKET_H

#include "sim/loop.h"

typedef struct pier__sim_socket pier__sim_socket;

/* Where a request for input, or for output, waits. */
typedef struct pier__sim_side {
    pier__request *request; /* or NULL */
    pier__sim_loop *loop;
    pier__sim_socket *socket;
    pier__event cancel;
} pier__sim_side;

typedef struct pier__sim_bytes {
    uint8_t *memory; /* NULL while it is empty */
    size_t start, size, capacity;
} pier__sim_bytes;

typedef enum pier__sim_role {
    PIER__SIM_UNCONNECTED,
    PIER__SIM_LISTENING,
    PIER__SIM_CONNECTING,
    PIER__SIM_CONNECTED,
    PIER__SIM_DATAGRAMS,
} pier__sim_role;

/* How a stream's sending side ends. */
typedef enum pier__sim_ending {
    PIER__SIM_OPEN,
    PIER__SIM_ENDING,
    PIER__SIM_ENDED,
    PIER__SIM_RESETTING,
} pier__sim_ending;

enum { PIER__SIM_OPTIONS = 6 };

struct pier__sim_socket {
    pier__link link;
    pier__list *list;   /* one of its host's; NULL after a crash */
    pier__link by_port; /* while that list is of the bound ones */
    pier_sim_host *host;
    uint32_t number;
    pier__sim_role role;
    bool is_owned; /* by a descriptor, or by a listener that is to hand it out */
    bool is_shared, is_ipv6_only, resets_on_close;
    int32_t options[PIER__SIM_OPTIONS]; /* TCP's or UDP's, from the first */
    uint16_t family;
    pier_addr local, remote; /* never mapped */
    pier_status failure;     /* for good on TCP, and for the next request on UDP */
    pier__sim_side input, output;

    pier__list arrivals; /* connections to be accepted, or datagrams to be received */
    size_t room;         /* for connections */
    size_t queued_bytes; /* of datagrams */

    /* A connection. */
    pier__link queued;
    pier_sim_host *far_host;
    pier__sim_socket *peer; /* NULL once that is gone */
    pier__sim_bytes incoming, outgoing;
    size_t in_flight; /* of the outgoing bytes */
    size_t lost;      /* those that were outgoing when it failed */
    pier__sim_ending ending;
    bool peer_has_ended;
    pier__event transmit, probe;
    uint8_t unanswered_probes;
    pier_time stuck_for; /* since the first try that got no answer */
};

static inline pier__sim_socket **pier__sim_socket_in(pier__endpoint *endpoint)
{
    return (pier__sim_socket **)endpoint->opaque;
}

static inline int32_t pier__sim_tcp_option(const pier__sim_socket *socket, pier_tcp_option option)
{
    return socket->options[option - PIER_TCP_NO_DELAY];
}

/* socket.c */

/* These are the back end's. */
pier_status pier__sim_socket_control(pier__sim_loop *loop, pier__endpoint *endpoint,
                                     pier__control *call);
void pier__sim_socket_submit(pier__sim_loop *loop, pier__endpoint *endpoint,
                             pier__request *request);
void pier__sim_socket_cancel(pier__endpoint *endpoint, const pier__request *request);

/* Whether a request that was submitted still waits for its answer. */
bool pier__sim_socket_holds(pier__endpoint *endpoint, const pier__request *request);

/* NULL without memory. */
pier__sim_socket *pier__sim_socket_new(pier_sim_host *host, uint16_t family, pier__sim_role role);
void pier__sim_socket_free(pier__sim_socket *socket);

/* Has it send nothing more. Its peer is not told. */
void pier__sim_unpair(pier__sim_socket *socket);

/* Answers those of its requests that now can be. */
void pier__sim_socket_serve(pier__sim_socket *socket);

void pier__sim_socket_log(const pier__sim_socket *socket, const char *verb, size_t bytes,
                          const pier_addr *addr, pier_status status);

void pier__sim_sockets_vanish(pier_sim_host *host);

/* ports.c */

pier_status pier__sim_bind(pier__sim_socket *socket, const pier_addr *addr);

/* Frees its port, if it has bound one. The caller takes it out of its list. */
void pier__sim_unbind(pier__sim_socket *socket);

/* For a datagram socket. */
void pier__sim_set_peer(pier__sim_socket *socket, const pier_addr *peer);

/* Finds the host at `to`, and the address that it would see, with the socket's port. */
pier_status pier__sim_route(const pier__sim_socket *socket, const pier_addr *to, pier_addr *from,
                            pier_sim_host **far_host);

/* 0 if none is free. */
uint16_t pier__sim_free_port(pier_sim_host *host);

/* The socket in that role which takes what comes from `from` to `to`, or NULL. */
pier__sim_socket *pier__sim_find_socket(pier_sim_host *host, pier__sim_role role,
                                        const pier_addr *from, const pier_addr *to);

/* pier__sim_tcp_suspect() for both ends of all its connections. */
void pier__sim_tcp_suspect_all(const pier_sim_host *host);

/* Each `try` below does a request and returns its status, or PIER__AGAIN if it must wait. */

/* tcp.c */

pier_status pier__sim_try_connect(pier__sim_socket *socket, const pier__request *request);
pier_status pier__sim_try_accept(pier__sim_socket *listener, const pier__request *request);

/* Takes it from its owner. It may be freed at once. */
void pier__sim_tcp_close(pier__sim_socket *socket);

/* Has keep-alive, if it is on, find out whether the peer is still there. */
void pier__sim_tcp_suspect(pier__sim_socket *socket);

/* flow.c */

pier_status pier__sim_try_read(pier__sim_socket *socket, pier__request *request);
pier_status pier__sim_try_send(pier__sim_socket *socket, pier__request *request);
pier_status pier__sim_try_shutdown(pier__sim_socket *socket);

/* Starts what it has to send on its way, unless something is on its way already. */
void pier__sim_flow_kick(pier__sim_socket *socket);

/* Ends a connection on this side. It may be freed. */
void pier__sim_flow_fail(pier__sim_socket *socket, pier_status status);

/* After a try that got no answer: sets `transmit` for the next, or fails the socket once it has
 * been stuck for `patience`. */
void pier__sim_flow_retry(pier__sim_socket *socket, pier_time patience);

/* udp.c */

pier_status pier__sim_try_receive_from(pier__sim_socket *socket, pier__large_request *request);
pier_status pier__sim_try_send_to(pier__sim_socket *socket, pier__large_request *request);
void pier__sim_udp_drop(pier__sim_socket *socket);
void pier__sim_udp_drop_all(pier_sim *sim);

#endif
