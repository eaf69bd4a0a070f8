/* Simulated UDP. Each datagram has its own latency, so PIER_SIM_DELAYS reorders datagrams. */
#include "backend/datagram_flags.h"
#include "base/addr.h"
#include "base/memory.h"
#include "sim/network.h"
#include "sim/socket.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_OVER_IPV4 = 65507,
    MAX_OVER_IPV6 = 65527,
    OVERHEAD = 256, /* the bytes of receive buffer that a datagram uses besides its data */
    IPV4_HEADERS = 28,
    IPV6_HEADERS = 48,
    MAX_QUOTED = 520, /* the bytes of a datagram that an ICMP error brings back */
};

#define PATH_MTU_LIFETIME (600 * PIER_SECOND)

typedef struct packet {
    pier__link link; /* in the simulation's `datagrams`, and then in a socket's `queue` */
    pier__event arrival;
    pier_sim_host *sender, *receiver;
    pier_addr from, to;
    uint32_t flags; /* as in a received pier_datagram */
    bool may_fragment;
    size_t size;
    uint8_t data[];
} packet;

void pier__sim_udp_drop(pier__list *packets)
{
    for (pier__link *link; (link = pier__list_pop(packets));) {
        packet *dropped = PIER__CONTAINER_OF(link, packet, link);
        pier__event_set(dropped->sender->sim, &dropped->arrival, PIER_FOREVER);
        free(dropped);
    }
}

/* Gives a packet to a socket, or returns false if the socket has no room for it. */
static bool deliver(pier__sim_socket *socket, packet *self)
{
    if (socket->queued_bytes >= (size_t)pier__sim_option(socket, PIER_UDP_RECEIVE_BUFFER))
        return false;
    pier__list_push(&socket->queue, &self->link);
    socket->queued_bytes += OVERHEAD + self->size;
    pier__sim_socket_try_requests(socket);
    return true;
}

/* Sends an ICMP error to the sender of a packet. Returns whether the packet has become a report in
 * the sender's queue. Without reports, only a connected socket learns of the error. */
static bool reject(packet *self, pier_status status, uint32_t mtu)
{
    pier__sim_socket *sender =
        pier__sim_find_socket(self->sender, PIER__SIM_DATAGRAMS, &self->to, &self->from);
    if (!sender)
        return false;
    if (status == PIER_TOO_LARGE) {
        sender->path.to = self->receiver;
        sender->path.mtu = mtu;
        sender->path.expiry = self->sender->sim->now + PATH_MTU_LIFETIME;
    }
    if (pier__sim_option(sender, PIER_UDP_REPORT_ERRORS)) {
        self->from = self->to;
        self->flags = pier__flags_for_report(status, mtu);
        self->size = pier__min_size(self->size, MAX_QUOTED);
        return deliver(sender, self);
    }
    if (sender->remote.family) {
        sender->failure = status;
        pier__sim_socket_try_requests(sender);
    }
    return false;
}

static bool fits(const packet *self, uint32_t mtu)
{
    return self->may_fragment ||
           self->size + (self->to.family == PIER_IPV4 ? IPV4_HEADERS : IPV6_HEADERS) <= mtu;
}

static void on_arrival(pier__event *arrival)
{
    packet *self = PIER__CONTAINER_OF(arrival, packet, arrival);
    pier_sim *sim = self->sender->sim;
    pier__list_remove(&sim->datagrams, &self->link);
    bool is_lost = pier__sim_is_partitioned(self->sender, self->receiver) ||
                   pier__sim_inject(sim, PIER_SIM_LOSS);
    pier__sim_socket *socket =
        pier__sim_find_socket(self->receiver, PIER__SIM_DATAGRAMS, &self->from, &self->to);
    uint32_t mtu = pier__sim_mtu(self->receiver, self->sender);
    pier_status error = socket ? PIER_OK : PIER_REFUSED;
    error = fits(self, mtu) ? error : PIER_TOO_LARGE;
    if (!is_lost && error == PIER_OK && deliver(socket, self))
        return;
    pier__sim_log(self->sender,
                  (pier__sim_log_entry){"network", 0, "loses", self->size, &self->to});
    if (is_lost || error == PIER_OK || !reject(self, error, mtu))
        free(self);
}

static pier_status transmit(const packet *head, const void *data)
{
    packet *made = malloc(sizeof *made + head->size);
    if (!made)
        return PIER_NO_MEMORY;
    *made = *head;
    if (head->size > 0)
        memcpy(made->data, data, head->size);
    made->arrival = pier__event_for(on_arrival);
    pier_sim *sim = made->sender->sim;
    pier__list_push(&sim->datagrams, &made->link);
    pier__event_set(sim, &made->arrival, pier__sim_latency(made->sender, made->receiver));
    return PIER_OK;
}

static bool can_send(const pier__sim_socket *socket, const packet *head)
{
    bool obeys_path = pier__sim_option(socket, PIER_UDP_FRAGMENTATION) == PIER_DONT_FRAGMENT &&
                      socket->path.to == head->receiver &&
                      socket->host->sim->now < socket->path.expiry;
    return head->size <= (head->to.family == PIER_IPV4 ? MAX_OVER_IPV4 : MAX_OVER_IPV6) &&
           fits(head, pier__sim_mtu(head->sender, head->receiver)) &&
           (!obeys_path || fits(head, socket->path.mtu));
}

static pier_status send_one(pier__sim_socket *socket, const pier_datagram *datagram)
{
    packet head = {.sender = socket->host,
                   .flags = pier__flags_for_class(pier__class_in_flags(datagram->flags)),
                   .may_fragment =
                       pier__sim_option(socket, PIER_UDP_FRAGMENTATION) == PIER_MAY_FRAGMENT,
                   .size = datagram->size};
    head.to = datagram->peer.family ? datagram->peer : socket->remote;
    pier__addr_unmap(&head.to);
    pier_status status = pier__sim_route(socket, &head.to, &head.from, &head.receiver);
    if (status == PIER_OK && datagram->local.family) {
        memcpy(head.from.ip, datagram->local.ip, sizeof head.from.ip);
        if (pier__sim_host_at(socket->host, &head.from) != socket->host)
            status = PIER_ADDRESS_UNAVAILABLE;
    }
    if (status == PIER_OK && !can_send(socket, &head))
        status = PIER_TOO_LARGE;
    if (status == PIER_OK)
        status = transmit(&head, datagram->data);
    pier__sim_socket_log(socket, "sends", head.size, &head.to, status);
    if (status == PIER_OK && pier__sim_inject(socket->host->sim, PIER_SIM_DUPLICATES)) {
        pier__sim_log(socket->host,
                      (pier__sim_log_entry){"network", 0, "doubles", head.size, &head.to});
        transmit(&head, datagram->data);
    }
    return status;
}

static pier_status take_failure(pier__sim_socket *socket)
{
    pier_status failure = socket->failure;
    socket->failure = PIER_OK;
    return failure;
}

pier_status pier__sim_try_send_to(pier__sim_socket *socket, pier__large_request *request)
{
    const pier_datagram *next = request->request.source;
    size_t count = pier__sim_short_count(socket->host->sim, request->request.size);
    pier_status status = take_failure(socket);
    while (status == PIER_OK && request->count < count) {
        status = send_one(socket, next);
        if (status == PIER_OK) {
            request->request.bytes += (uint32_t)next++->size;
            request->count++;
        }
    }
    return status;
}

/* Returns false if memory runs out. */
static bool receive_one(pier__sim_socket *socket, const pier__large_request *request,
                        pier_datagram *into)
{
    packet *first = PIER__CONTAINER_OF(socket->queue.first, packet, link);
    *into = (pier_datagram){request->into.data, first->size, first->from, first->to,
                            .flags = first->flags};
    into->interface_index =
        pier__addr_is_loopback(&first->to) ? PIER__SIM_LOOPBACK_INDEX : PIER__SIM_NETWORK_INDEX;
    if (request->request.kind == PIER__RECEIVE_FROM) {
        into->buf = pier__buf_copy(socket->input.loop->base.buffers, first->data, first->size);
        if (!into->buf)
            return false;
        into->data = pier_buf_data(into->buf);
    } else {
        into->size = pier__min_size(first->size, request->into.size);
        into->flags |= into->size < first->size ? PIER_DATAGRAM_TRUNCATED : 0;
        if (into->size > 0)
            memcpy(request->into.data, first->data, into->size);
    }
    pier__sim_socket_log(socket, "receives", first->size, &first->from, PIER_OK);
    socket->queued_bytes -= OVERHEAD + first->size;
    pier__list_remove(&socket->queue, &first->link);
    free(first);
    return true;
}

pier_status pier__sim_try_receive_from(pier__sim_socket *socket, pier__large_request *request)
{
    if (socket->failure || pier__list_empty(&socket->queue))
        return socket->failure ? take_failure(socket) : PIER__AGAIN;
    pier_datagram *next = request->request.data;
    size_t count = pier__sim_short_count(socket->host->sim, request->request.size);
    while (request->count < count && !pier__list_empty(&socket->queue) &&
           receive_one(socket, request, next)) {
        request->request.bytes += (uint32_t)next++->size;
        request->count++;
    }
    return request->count > 0 ? PIER_OK : PIER_NO_MEMORY;
}
