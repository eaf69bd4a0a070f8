/* Simulated TCP: connect, accept, close and keep-alive. */
#include "sim/network.h"
#include "sim/socket.h"

#include <string.h>

#define CONNECT_TIMEOUT (120 * PIER_SECOND)

static void establish(pier__sim_socket *client, pier__sim_socket *server,
                      pier__sim_socket *listener)
{
    memcpy(server->options, listener->options, sizeof server->options);
    server->local = client->remote;
    server->remote = client->local;
    server->remote_host = client->host;
    server->peer = client;
    client->peer = server;
    client->role = PIER__SIM_CONNECTED;
    client->retry_time = 0;
    pier__list_push(&listener->queue, &server->queue_link);
    listener->backlog_space--;
    pier__sim_socket_log(client, "connects to", 0, &client->remote, PIER_OK);
    pier__sim_socket_try_requests(client);
    pier__sim_socket_try_requests(listener);
}

/* A connection attempt reaches the remote simulated host. If the listen backlog is full, the
 * attempt gets no response, as on Linux. */
static void on_syn(pier__event *transmit)
{
    pier__sim_socket *client = PIER__CONTAINER_OF(transmit, pier__sim_socket, transmit);
    pier_sim_host *remote_host = client->remote_host;
    bool is_partitioned = pier__sim_is_partitioned(client->host, remote_host);
    pier__sim_socket *listener =
        pier__sim_find_socket(remote_host, PIER__SIM_LISTENING, &client->local, &client->remote);
    pier__sim_socket *server = !is_partitioned && listener && listener->backlog_space > 0
                                   ? pier__sim_socket_new(remote_host, PIER__SIM_CONNECTED)
                                   : NULL;
    if (server)
        establish(client, server, listener);
    else if (!is_partitioned && !listener)
        pier__sim_tcp_fail(client, PIER_REFUSED);
    else
        pier__sim_tcp_retry(client, CONNECT_TIMEOUT);
}

static pier_status begin_connect(pier__sim_socket *socket, const pier_addr *peer)
{
    pier_addr source;
    pier_status status = pier__sim_route(socket, peer, &source, &socket->remote_host);
    if (status != PIER_OK)
        return status;
    source.port = source.port ? source.port : pier__sim_ephemeral_port(socket->host);
    if (!source.port)
        return PIER_ADDRESS_UNAVAILABLE;
    socket->local = source;
    socket->remote = *peer;
    socket->role = PIER__SIM_CONNECTING;
    socket->transmit.fire = on_syn;
    pier__event_set(socket->host->sim, &socket->transmit,
                    pier__sim_latency(socket->host, socket->remote_host));
    return PIER__AGAIN;
}

pier_status pier__sim_try_connect(pier__sim_socket *socket, const pier__request *request)
{
    if (socket->role == PIER__SIM_UNCONNECTED)
        return begin_connect(socket, &((const pier__tcp_request *)request)->peer);
    if (socket->role == PIER__SIM_CONNECTED)
        return PIER_OK;
    return socket->failure ? socket->failure : PIER__AGAIN;
}

static pier__sim_socket *dequeue_connection(pier__sim_socket *listener)
{
    listener->backlog_space++;
    return PIER__CONTAINER_OF(pier__list_pop(&listener->queue), pier__sim_socket, queue_link);
}

pier_status pier__sim_try_accept(pier__sim_socket *listener, const pier__request *request)
{
    if (pier__list_empty(&listener->queue))
        return PIER__AGAIN;
    if (listener->host->descriptors_left == 0)
        return PIER_NO_DESCRIPTORS;
    listener->host->descriptors_left--;
    pier__sim_socket *accepted = dequeue_connection(listener);
    *pier__sim_socket_in(((const pier__tcp_request *)request)->accepted) = accepted;
    pier__sim_socket_log(accepted, "is accepted from", 0, &accepted->remote, PIER_OK);
    return PIER_OK;
}

static void orphan(pier__sim_socket *socket, bool resets)
{
    socket->is_owned = false;
    if (!socket->peer || (socket->send_state == PIER__SIM_FIN_DELIVERED && !resets)) {
        pier__sim_socket_free(socket);
        return;
    }
    socket->send_state = resets ? PIER__SIM_RST_PENDING : PIER__SIM_FIN_PENDING;
    pier__sim_tcp_transmit(socket);
    pier__sim_tcp_transmit(socket->peer); /* the peer may be waiting for buffer space */
}

void pier__sim_tcp_close(pier__sim_socket *socket)
{
    while (!pier__list_empty(&socket->queue))
        orphan(dequeue_connection(socket), true);
    orphan(socket, socket->resets_on_close || socket->incoming.size > 0);
}

static bool is_unreachable(const pier__sim_socket *socket)
{
    return pier__sim_is_partitioned(socket->host, socket->remote_host);
}

static void on_probe(pier__event *probe)
{
    pier__sim_socket *socket = PIER__CONTAINER_OF(probe, pier__sim_socket, probe);
    if (socket->unanswered_probes == PIER__KEEP_ALIVE_PROBES) {
        pier__sim_tcp_fail(socket, PIER_NO_RESPONSE);
    } else if (is_unreachable(socket)) {
        socket->unanswered_probes++;
        pier__event_set(socket->host->sim, probe, PIER__KEEP_ALIVE_INTERVAL * PIER_SECOND);
    } else if (!socket->peer) {
        pier__sim_tcp_fail(socket, PIER_RESET);
    }
}

/* A probe is scheduled only if it can fail, so that an idle simulation runs out of events. */
void pier__sim_tcp_update_keep_alive(pier__sim_socket *socket)
{
    if (socket->role != PIER__SIM_CONNECTED || socket->failure)
        return;
    pier_time idle = pier__sim_option(socket, PIER_TCP_KEEP_ALIVE) * PIER_SECOND;
    bool is_lost = is_unreachable(socket) || (!socket->peer && !socket->has_received_fin);
    socket->probe.fire = on_probe;
    if (idle && is_lost && pier__event_is_set(&socket->probe))
        return;
    socket->unanswered_probes = 0;
    pier__event_set(socket->host->sim, &socket->probe, idle && is_lost ? idle : PIER_FOREVER);
}
