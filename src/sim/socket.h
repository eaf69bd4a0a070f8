/* Simulated sockets. One outlives its descriptor while it has something left to send. */
#ifndef PIER_SIM_SOCKET_H
#define PIER_SIM_SOCKET_H

#include "sim/loop.h"

typedef struct pier__sim_socket pier__sim_socket;

/* Where a request for input, or for output, waits. */
typedef struct pier__sim_slot {
    pier__request *request; /* or NULL */
    pier__sim_loop *loop;
    pier__sim_socket *socket;
    pier__event cancel;
} pier__sim_slot;

typedef struct pier__sim_buffer {
    uint8_t *memory; /* NULL while it is empty */
    size_t start, size, capacity;
} pier__sim_buffer;

typedef enum pier__sim_role {
    PIER__SIM_UNCONNECTED,
    PIER__SIM_LISTENING,
    PIER__SIM_CONNECTING,
    PIER__SIM_CONNECTED,
    PIER__SIM_DATAGRAMS,
} pier__sim_role;

/* How a stream's sending side ends. */
typedef enum pier__sim_send_state {
    PIER__SIM_SEND_OPEN,
    PIER__SIM_FIN_PENDING,
    PIER__SIM_FIN_DELIVERED,
    PIER__SIM_RST_PENDING,
} pier__sim_send_state;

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
    pier__sim_slot input, output;

    pier__list queue;     /* connections to be accepted, or datagrams to be received */
    size_t backlog_space; /* for connections */
    size_t queued_bytes;  /* of datagrams */

    /* A connection. */
    pier__link queue_link;
    pier_sim_host *remote_host;
    pier__sim_socket *peer; /* NULL once that is gone */
    pier__sim_buffer incoming, outgoing;
    size_t in_flight; /* of the outgoing bytes */
    size_t lost;      /* those that were outgoing when it failed */
    pier__sim_send_state send_state;
    bool has_received_fin;
    pier__event transmit, probe;
    uint8_t unanswered_probes;
    pier_time retry_time; /* since the first try that got no answer */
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
bool pier__sim_socket_is_pending(pier__endpoint *endpoint, const pier__request *request);

/* NULL without memory. */
pier__sim_socket *pier__sim_socket_new(pier_sim_host *host, uint16_t family, pier__sim_role role);
void pier__sim_socket_free(pier__sim_socket *socket);

/* Has it send nothing more. Its peer is not told. */
void pier__sim_unpair(pier__sim_socket *socket);

/* Answers those of its requests that now can be. */
void pier__sim_socket_try_requests(pier__sim_socket *socket);

void pier__sim_socket_log(const pier__sim_socket *socket, const char *verb, size_t bytes,
                          const pier_addr *addr, pier_status status);

void pier__sim_drop_sockets(pier_sim_host *host);

/* ports.c */

pier_status pier__sim_bind(pier__sim_socket *socket, const pier_addr *addr);

/* Frees its port, if it has bound one. The caller takes it out of its list. */
void pier__sim_unbind(pier__sim_socket *socket);

/* For a datagram socket. */
void pier__sim_set_peer(pier__sim_socket *socket, const pier_addr *peer);

/* Finds the host at `to`, and the address that it would see, with the socket's port. */
pier_status pier__sim_route(const pier__sim_socket *socket, const pier_addr *to, pier_addr *from,
                            pier_sim_host **remote_host);

/* 0 if none is free. */
uint16_t pier__sim_ephemeral_port(pier_sim_host *host);

/* The socket in that role which takes what comes from `from` to `to`, or NULL. */
pier__sim_socket *pier__sim_find_socket(pier_sim_host *host, pier__sim_role role,
                                        const pier_addr *from, const pier_addr *to);

/* pier__sim_tcp_update_keep_alive() for both ends of all its connections. */
void pier__sim_update_all_keep_alives(const pier_sim_host *host);

/* Each `try` below does a request and returns its status, or PIER__AGAIN if it must wait. */

/* tcp.c */

pier_status pier__sim_try_connect(pier__sim_socket *socket, const pier__request *request);
pier_status pier__sim_try_accept(pier__sim_socket *listener, const pier__request *request);

/* Takes it from its owner. It may be freed at once. */
void pier__sim_tcp_close(pier__sim_socket *socket);

/* Has keep-alive, if it is on, find out whether the peer is still there. */
void pier__sim_tcp_update_keep_alive(pier__sim_socket *socket);

/* tcp_transfer.c */

pier_status pier__sim_try_read(pier__sim_socket *socket, pier__request *request);
pier_status pier__sim_try_send(pier__sim_socket *socket, pier__request *request);
pier_status pier__sim_try_shutdown(pier__sim_socket *socket);

/* Starts what it has to send on its way, unless something is on its way already. */
void pier__sim_tcp_transmit(pier__sim_socket *socket);

/* Ends a connection on this side. It may be freed. */
void pier__sim_tcp_fail(pier__sim_socket *socket, pier_status status);

/* After a try that got no answer: sets `transmit` for the next, or fails the socket once it has
 * been stuck for `timeout`. */
void pier__sim_tcp_retry(pier__sim_socket *socket, pier_time timeout);

/* udp.c */

pier_status pier__sim_try_receive_from(pier__sim_socket *socket, pier__large_request *request);
pier_status pier__sim_try_send_to(pier__sim_socket *socket, pier__large_request *request);
void pier__sim_udp_drop(pier__sim_socket *socket);
void pier__sim_udp_drop_all(pier_sim *sim);

#endif
