/* Simulated TCP and UDP sockets. A socket outlives its file descriptor while it still has something
 * to send. */
#ifndef PIER_SIM_SOCKET_H
#define PIER_SIM_SOCKET_H

#include "sim/loop.h"

#include <assert.h>

typedef struct pier__sim_socket pier__sim_socket;

/* Holds a socket's pending input request or its pending output request. */
typedef struct pier__sim_slot {
    pier__request *request; /* NULL if none is pending */
    pier__sim_loop *loop;
    pier__sim_socket *socket;
    pier__event cancel;
} pier__sim_slot;

typedef struct pier__sim_buffer {
    uint8_t *memory; /* NULL while the buffer is empty */
    size_t start, size, capacity;
} pier__sim_buffer;

typedef enum pier__sim_role {
    PIER__SIM_UNCONNECTED,
    PIER__SIM_LISTENING,
    PIER__SIM_CONNECTING,
    PIER__SIM_CONNECTED,
    PIER__SIM_DATAGRAMS,
} pier__sim_role;

/* The state of the sending side of a TCP connection. */
typedef enum pier__sim_send_state {
    PIER__SIM_SEND_OPEN,
    PIER__SIM_FIN_PENDING,
    PIER__SIM_FIN_DELIVERED,
    PIER__SIM_RST_PENDING,
} pier__sim_send_state;

enum { PIER__SIM_OPTIONS = PIER_UDP_REPORT_ERRORS - PIER_UDP_BROADCAST + 1 };

struct pier__sim_socket {
    pier__link link;
    pier__list *list;   /* the simulated host's `bound` or `connected`; NULL after a crash */
    pier__link by_port; /* in `ports`, while `list` is `bound` */
    pier_sim_host *host;
    uint32_t number;
    pier__sim_role role;
    bool is_owned; /* by a file descriptor, or by a listener's accept queue */
    bool is_shared, reuses_port, is_ipv6_only, resets_on_close;
    int32_t options[PIER__SIM_OPTIONS]; /* TCP or UDP options, counted from the first */
    pier_addr local, remote;            /* never IPv4-mapped */
    pier_status failure; /* TCP: permanent. UDP: reported once, to the next request */
    pier__sim_slot input, output;

    pier__list queue;     /* connections to accept, or datagrams to receive */
    size_t backlog_space; /* how many more connections `queue` can hold */
    size_t queued_bytes;  /* the size of the datagrams in `queue` */

    /* The latest path MTU that an ICMP error has told a datagram socket. */
    struct {
        const pier_sim_host *to; /* NULL if there is none */
        uint32_t mtu;
        pier_time expiry;
    } path;

    /* These fields are for a TCP connection. */
    pier__link queue_link;
    pier_sim_host *remote_host;
    pier__sim_socket *peer; /* NULL after the other end has failed or been freed */
    pier__sim_buffer incoming, outgoing;
    size_t in_flight; /* how many outgoing bytes the current delivery carries */
    size_t lost;      /* the bytes that were in `outgoing` when the connection failed */
    pier__sim_send_state send_state;
    bool has_received_fin;
    pier__event transmit, probe;
    uint8_t unanswered_probes;
    pier_time retry_time; /* the time since the first attempt that got no response */
};

static inline pier__sim_socket **pier__sim_socket_in(pier__endpoint *endpoint)
{
    return (pier__sim_socket **)endpoint->opaque;
}

static_assert((int)PIER_TCP_NO_DELAY == (int)PIER_UDP_BROADCAST,
              "TCP and UDP options begin at the same number");

/* Returns the value of a pier_tcp_option or a pier_udp_option. */
static inline int32_t pier__sim_option(const pier__sim_socket *socket, uint32_t option)
{
    return socket->options[option - PIER_TCP_NO_DELAY];
}

/* socket.c */

/* These implement the back end's `control`, `submit` and `cancel` for sockets. */
pier_status pier__sim_socket_control(pier__sim_loop *loop, pier__endpoint *endpoint,
                                     pier__control *call);
void pier__sim_socket_submit(pier__sim_loop *loop, pier__endpoint *endpoint,
                             pier__request *request);
void pier__sim_socket_cancel(pier__endpoint *endpoint, const pier__request *request);

/* Returns whether a submitted request has no result yet. */
bool pier__sim_socket_is_pending(pier__endpoint *endpoint, const pier__request *request);

/* Returns NULL if memory runs out. */
pier__sim_socket *pier__sim_socket_new(pier_sim_host *host, pier__sim_role role);
void pier__sim_socket_free(pier__sim_socket *socket);

/* Stops the socket's transmissions and keep-alive probes, and unlinks it from its peer. No FIN or
 * RST is sent to the peer. */
void pier__sim_unpair(pier__sim_socket *socket);

/* Tries the socket's pending requests again, and completes each one that no longer has to wait. */
void pier__sim_socket_try_requests(pier__sim_socket *socket);

void pier__sim_socket_log(const pier__sim_socket *socket, const char *verb, size_t bytes,
                          const pier_addr *addr, pier_status status);

/* Removes all the sockets of a simulated host from the network, as a power failure would. */
void pier__sim_drop_sockets(pier_sim_host *host);

/* ports.c */

pier_status pier__sim_bind(pier__sim_socket *socket, const pier_addr *addr);

/* Releases the socket's port, if it is bound. The caller removes the socket from its list. */
void pier__sim_unbind(pier__sim_socket *socket);

/* Sets the peer of a datagram socket. The errors are those of pier__sim_route(). */
pier_status pier__sim_set_peer(pier__sim_socket *socket, pier_addr peer);

/* Removes the peer of a datagram socket, and any failure that is about that peer. */
void pier__sim_clear_peer(pier__sim_socket *socket);

/* Finds the simulated host at `to`. `from` receives the source address that this simulated host
 * would see, with the socket's port. */
pier_status pier__sim_route(const pier__sim_socket *socket, const pier_addr *to, pier_addr *from,
                            pier_sim_host **remote_host);

/* Returns a free ephemeral port, or 0 if there is none. */
uint16_t pier__sim_ephemeral_port(pier_sim_host *host);

/* Returns the socket with the given role that receives a packet from `from` to `to`, or NULL if
 * there is none. */
pier__sim_socket *pier__sim_find_socket(pier_sim_host *host, pier__sim_role role,
                                        const pier_addr *from, const pier_addr *to);

/* Calls pier__sim_tcp_update_keep_alive() for both ends of each connection of `host`. */
void pier__sim_update_all_keep_alives(const pier_sim_host *host);

/* Each pier__sim_try_ function below attempts a request. It returns the request's status, or
 * PIER__AGAIN if the request must wait. */

/* tcp.c */

pier_status pier__sim_try_connect(pier__sim_socket *socket, const pier__request *request);
pier_status pier__sim_try_accept(pier__sim_socket *listener, const pier__request *request);

/* Ends the owner's use of a TCP socket. The socket may be freed at once. */
void pier__sim_tcp_close(pier__sim_socket *socket);

/* If keep-alive is on and the peer is unreachable or gone, schedules a keep-alive probe. Otherwise,
 * cancels any probe. */
void pier__sim_tcp_update_keep_alive(pier__sim_socket *socket);

/* tcp_transfer.c */

pier_status pier__sim_try_read(pier__sim_socket *socket, pier__request *request);
pier_status pier__sim_try_send(pier__sim_socket *socket, pier__request *request);
pier_status pier__sim_try_shutdown(pier__sim_socket *socket);

/* Starts a delivery of what the socket has to send, unless a delivery is already in flight. */
void pier__sim_tcp_transmit(pier__sim_socket *socket);

/* Fails this end of a connection with `status`. If the socket has no owner, it is freed. */
void pier__sim_tcp_fail(pier__sim_socket *socket, pier_status status);

/* Schedules a retransmission, with exponential backoff, after an attempt that got no response. If
 * the attempts have already lasted for `timeout`, fails the socket with PIER_NO_RESPONSE. */
void pier__sim_tcp_retry(pier__sim_socket *socket, pier_time timeout);

/* udp.c */

pier_status pier__sim_try_receive_from(pier__sim_socket *socket, pier__large_request *request);
pier_status pier__sim_try_send_to(pier__sim_socket *socket, pier__large_request *request);
/* Frees all the datagrams in a socket's `queue`, or in the simulation's `datagrams`. */
void pier__sim_udp_drop(pier__list *packets);

#endif
