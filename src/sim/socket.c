/* What simulated TCP and UDP sockets share: their lifetime, their options, and their pending
 * requests. */
#include "sim/socket.h"

#include <stdlib.h>
#include <string.h>

#define TYPICAL_CANCEL_DELAY (100 * PIER_MICROSECOND)

enum { TCP_BUFFER = 1024 * 1024, UDP_BUFFER = 208 * 1024, MAX_BACKLOG = 4096 };

void pier__sim_socket_log(const pier__sim_socket *socket, const char *verb, size_t bytes,
                          const pier_addr *addr, pier_status status)
{
    pier__sim_log(socket->host,
                  (pier__sim_log_entry){socket->role == PIER__SIM_DATAGRAMS ? "udp" : "tcp",
                                        socket->number, verb, bytes, addr, .status = status});
}

static void complete(pier__sim_slot *slot, pier_status status)
{
    pier__event_set(slot->socket->host->sim, &slot->cancel, PIER_FOREVER);
    pier__request_set_status(slot->request, status, pier__sim_os_error_for(status));
    pier__sim_complete(slot->loop, slot->request);
    slot->request = NULL;
}

static void on_cancel(pier__event *cancel)
{
    pier__sim_slot *slot = PIER__CONTAINER_OF(cancel, pier__sim_slot, cancel);
    pier__sim_socket_log(slot->socket, slot == &slot->socket->input ? "input" : "output", 0, NULL,
                         PIER_CANCELLED);
    if (slot->request->kind == PIER__CONNECT)
        pier__event_set(slot->socket->host->sim, &slot->socket->transmit, PIER_FOREVER);
    complete(slot, PIER_CANCELLED);
}

pier__sim_socket *pier__sim_socket_new(pier_sim_host *host, pier__sim_role role)
{
    static const int32_t tcp_defaults[PIER__SIM_OPTIONS] = {0, 0, TCP_BUFFER, TCP_BUFFER};
    static const int32_t udp_defaults[PIER__SIM_OPTIONS] = {0, 64, 1, 1, UDP_BUFFER, UDP_BUFFER};
    pier__sim_socket *made = malloc(sizeof *made);
    if (!made)
        return NULL;
    pier__sim_slot slot = {.socket = made, .cancel = pier__event_for(on_cancel)};
    *made = (pier__sim_socket){.list = &host->connected,
                               .host = host,
                               .number = ++host->sim->last_number,
                               .role = role,
                               .is_owned = true,
                               .input = slot,
                               .output = slot,
                               .transmit = pier__event_for(NULL),
                               .probe = pier__event_for(NULL)};
    memcpy(made->options, role == PIER__SIM_DATAGRAMS ? udp_defaults : tcp_defaults,
           sizeof made->options);
    pier__list_push(made->list, &made->link);
    return made;
}

void pier__sim_unpair(pier__sim_socket *socket)
{
    pier__event_set(socket->host->sim, &socket->transmit, PIER_FOREVER);
    pier__event_set(socket->host->sim, &socket->probe, PIER_FOREVER);
    pier__sim_socket *peer = socket->peer;
    socket->peer = NULL;
    if (peer) {
        peer->peer = NULL;
        pier__sim_tcp_transmit(peer);
        pier__sim_tcp_update_keep_alive(peer);
    }
}

static void disconnect(pier__sim_socket *socket)
{
    pier__sim_unbind(socket);
    if (socket->list)
        pier__list_remove(socket->list, &socket->link);
    socket->list = NULL;
    pier__sim_unpair(socket);
}

void pier__sim_socket_free(pier__sim_socket *socket)
{
    disconnect(socket);
    if (socket->role == PIER__SIM_DATAGRAMS)
        pier__sim_udp_drop(&socket->queue);
    free(socket->incoming.memory);
    free(socket->outgoing.memory);
    free(socket);
}

/* A socket that has an owner stays allocated, in a failed state, until its loop closes it. */
static void drop_sockets(pier__list *sockets)
{
    for (pier__link *link; (link = pier__list_pop(sockets));) {
        pier__sim_socket *socket = PIER__CONTAINER_OF(link, pier__sim_socket, link);
        socket->list = NULL;
        disconnect(socket);
        socket->failure = PIER_CLOSED;
        if (!socket->is_owned)
            pier__sim_socket_free(socket);
    }
}

void pier__sim_drop_sockets(pier_sim_host *host)
{
    host->ports = (pier__splay){0};
    drop_sockets(&host->bound);
    drop_sockets(&host->connected);
}

static void close_socket(pier__endpoint *endpoint)
{
    pier__sim_socket *socket = *pier__sim_socket_in(endpoint);
    *pier__sim_socket_in(endpoint) = NULL;
    if (!socket)
        return;
    socket->host->descriptors_left++;
    pier__sim_socket_log(socket, "closes", 0, NULL, PIER_OK);
    if (socket->role == PIER__SIM_DATAGRAMS)
        pier__sim_socket_free(socket);
    else
        pier__sim_tcp_close(socket);
}

static pier_status try_request(pier__sim_socket *socket, pier__request *request)
{
    if (!socket->list)
        return PIER_CLOSED;
    switch (request->kind) {
    case PIER__ACCEPT:
        return pier__sim_try_accept(socket, request);
    case PIER__CONNECT:
        return pier__sim_try_connect(socket, request);
    case PIER__READ:
    case PIER__RECEIVE:
        return pier__sim_try_read(socket, request);
    case PIER__SEND:
        return pier__sim_try_send(socket, request);
    case PIER__SHUTDOWN:
        return pier__sim_try_shutdown(socket);
    case PIER__READ_FROM:
    case PIER__RECEIVE_FROM:
        return pier__sim_try_receive_from(socket, (pier__large_request *)request);
    case PIER__SEND_TO:
        return pier__sim_try_send_to(socket, (pier__large_request *)request);
    default:
        return PIER_UNSUPPORTED;
    }
}

static void try_slot(pier__sim_slot *slot)
{
    pier_status status = slot->request ? try_request(slot->socket, slot->request) : PIER__AGAIN;
    if (status != PIER__AGAIN)
        complete(slot, status);
}

void pier__sim_socket_try_requests(pier__sim_socket *socket)
{
    try_slot(&socket->input);
    try_slot(&socket->output);
}

static pier__sim_slot *slot_for(pier__sim_socket *socket, const pier__request *request)
{
    bool is_input = request->kind == PIER__ACCEPT || request->kind == PIER__READ ||
                    request->kind == PIER__RECEIVE || request->kind == PIER__READ_FROM ||
                    request->kind == PIER__RECEIVE_FROM;
    return is_input ? &socket->input : &socket->output;
}

void pier__sim_socket_submit(pier__sim_loop *loop, pier__endpoint *endpoint, pier__request *request)
{
    if (request->kind == PIER__CLOSE) {
        close_socket(endpoint);
        pier__sim_complete(loop, request);
        return;
    }
    pier__sim_slot *slot = slot_for(*pier__sim_socket_in(endpoint), request);
    slot->request = request;
    slot->loop = loop;
    try_slot(slot);
}

bool pier__sim_socket_is_pending(pier__endpoint *endpoint, const pier__request *request)
{
    pier__sim_socket *socket = *pier__sim_socket_in(endpoint);
    return socket && slot_for(socket, request)->request == request;
}

void pier__sim_socket_cancel(pier__endpoint *endpoint, const pier__request *request)
{
    if (!pier__sim_socket_is_pending(endpoint, request))
        return;
    pier__sim_socket *socket = *pier__sim_socket_in(endpoint);
    pier__sim_slot *slot = slot_for(socket, request);
    if (pier__event_is_set(&slot->cancel))
        return;
    pier_sim *sim = socket->host->sim;
    bool is_late = pier__sim_inject_half(sim, PIER_SIM_LATE_CANCELS);
    pier__event_set(sim, &slot->cancel, is_late ? pier__sim_delay(sim, TYPICAL_CANCEL_DELAY) : 0);
}

static pier_status open_socket(pier_sim_host *host, pier__endpoint *endpoint,
                               const pier__control *call)
{
    if (host->descriptors_left == 0)
        return PIER_NO_DESCRIPTORS;
    bool is_udp = call->kind == PIER__OPEN_UDP;
    pier__sim_socket *made =
        pier__sim_socket_new(host, is_udp ? PIER__SIM_DATAGRAMS : PIER__SIM_UNCONNECTED);
    if (!made)
        return PIER_NO_MEMORY;
    made->local.family = call->addr.family;
    made->is_shared = is_udp && call->shares_port;
    host->descriptors_left--;
    *pier__sim_socket_in(endpoint) = made;
    return PIER_OK;
}

static pier_status listen_on(pier__sim_socket *socket, const pier__control *call)
{
    pier_status status = pier__sim_bind(socket, &call->addr);
    if (status == PIER_OK) {
        socket->role = PIER__SIM_LISTENING;
        socket->backlog_space =
            1 + (size_t)(call->backlog < MAX_BACKLOG ? call->backlog : MAX_BACKLOG);
    }
    return status;
}

/* A connected datagram socket reports the local address that its peer sees. */
static pier_addr local_of(const pier__sim_socket *socket)
{
    pier_addr local = socket->local;
    pier_sim_host *remote_host;
    if (socket->role == PIER__SIM_DATAGRAMS && socket->remote.family)
        pier__sim_route(socket, &socket->remote, &local, &remote_host);
    return local;
}

static pier_status configure(pier__sim_socket *socket, pier__control *call)
{
    switch (call->kind) {
    case PIER__SET_IPV6_ONLY:
        socket->is_ipv6_only = call->is_ipv6_only;
        return PIER_OK;
    case PIER__PREPARE_LISTEN:
        return PIER_OK;
    case PIER__REUSE_PORT:
        socket->reuses_port = true;
        return PIER_OK;
    case PIER__BIND:
        return pier__sim_bind(socket, &call->addr);
    case PIER__LISTEN:
        return listen_on(socket, call);
    case PIER__SET_PEER:
        return pier__sim_set_peer(socket, call->addr);
    case PIER__CLEAR_PEER:
        pier__sim_clear_peer(socket);
        return PIER_OK;
    case PIER__SET_OPTION:
    case PIER__SET_UDP_OPTION:
        socket->options[call->option - PIER_TCP_NO_DELAY] = call->value;
        pier__sim_tcp_transmit(socket->peer ? socket->peer : socket); /* a buffer may have grown */
        pier__sim_tcp_update_keep_alive(socket);
        return PIER_OK;
    case PIER__GET_OPTION:
    case PIER__GET_UDP_OPTION:
        call->value = pier__sim_option(socket, call->option);
        return PIER_OK;
    case PIER__GET_LOCAL:
        call->addr = local_of(socket);
        return PIER_OK;
    case PIER__GET_PEER:
        call->addr = socket->remote;
        return socket->failure || !socket->remote.family ? PIER_RESET : PIER_OK;
    case PIER__GET_UNSENT:
        call->unsent = (int32_t)(socket->outgoing.size + socket->lost) +
                       (socket->send_state == PIER__SIM_FIN_PENDING);
        return PIER_OK;
    case PIER__TAKE_FAILURE:
        return socket->failure;
    case PIER__RESET_ON_CLOSE:
        socket->resets_on_close = true;
        return PIER_OK;
    default:
        return PIER_UNSUPPORTED;
    }
}

pier_status pier__sim_socket_control(pier__sim_loop *loop, pier__endpoint *endpoint,
                                     pier__control *call)
{
    if (call->kind == PIER__DISCARD)
        close_socket(endpoint);
    if (call->kind == PIER__DISCARD || call->kind == PIER__DETACH || call->kind == PIER__LET_GO)
        return PIER_OK;
    if (loop->has_crashed)
        return PIER_CLOSED;
    if (call->kind == PIER__OPEN_TCP || call->kind == PIER__OPEN_UDP)
        return open_socket(loop->host, endpoint, call);
    return call->kind == PIER__OPEN_READINESS_WAIT
               ? PIER_UNSUPPORTED
               : configure(*pier__sim_socket_in(endpoint), call);
}
