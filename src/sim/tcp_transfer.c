/* Simulated TCP: data transfer, flow control and retransmission.
 *
 * Each end has at most one delivery in flight. A delivery carries all the bytes that were waiting
 * when it started. The bytes stay in the sender's buffer until they arrive. */
#include "base/memory.h"
#include "sim/network.h"
#include "sim/socket.h"

#include <stdlib.h>
#include <string.h>

#define SEND_TIMEOUT (900 * PIER_SECOND)
#define MIN_BACKOFF (200 * PIER_MILLISECOND)
#define MAX_BACKOFF (60 * PIER_SECOND)

enum { MIN_BUFFER = 2048 }; /* Linux also rounds a smaller buffer size up */

static bool reserve(pier__sim_buffer *buffer, size_t more)
{
    if (buffer->start + buffer->size + more <= buffer->capacity)
        return true;
    size_t capacity = 2 * buffer->size + more;
    uint8_t *memory = malloc(capacity);
    if (!memory)
        return false;
    if (buffer->size > 0)
        memcpy(memory, buffer->memory + buffer->start, buffer->size);
    free(buffer->memory);
    *buffer = (pier__sim_buffer){memory, 0, buffer->size, capacity};
    return true;
}

/* The caller has reserved the space. */
static void append(pier__sim_buffer *buffer, const void *data, size_t size)
{
    memcpy(buffer->memory + buffer->start + buffer->size, data, size);
    buffer->size += size;
}

static void consume(pier__sim_buffer *buffer, size_t size)
{
    buffer->start += size;
    buffer->size -= size;
    if (buffer->size == 0) {
        free(buffer->memory);
        *buffer = (pier__sim_buffer){0};
    }
}

static size_t free_space(const pier__sim_socket *socket, const pier__sim_buffer *buffer)
{
    size_t size = (size_t)pier__sim_option(
        socket, buffer == &socket->incoming ? PIER_TCP_RECEIVE_BUFFER : PIER_TCP_SEND_BUFFER);
    size = size > MIN_BUFFER ? size : MIN_BUFFER;
    return size > buffer->size ? size - buffer->size : 0;
}

void pier__sim_tcp_fail(pier__sim_socket *socket, pier_status status)
{
    pier__sim_socket_log(socket, "fails", 0, NULL, status);
    if (!socket->is_owned) {
        pier__sim_socket_free(socket);
        return;
    }
    socket->failure = status;
    socket->lost += socket->outgoing.size;
    consume(&socket->outgoing, socket->outgoing.size);
    pier__sim_unpair(socket);
    pier__sim_socket_try_requests(socket);
}

void pier__sim_tcp_retry(pier__sim_socket *socket, pier_time timeout)
{
    if (socket->retry_time >= timeout) {
        pier__sim_tcp_fail(socket, PIER_NO_RESPONSE);
        return;
    }
    pier_time backoff = socket->retry_time + MIN_BACKOFF;
    backoff = backoff < MAX_BACKOFF ? backoff : MAX_BACKOFF;
    backoff = backoff < timeout - socket->retry_time ? backoff : timeout - socket->retry_time;
    socket->retry_time += backoff;
    pier__sim_socket_log(socket, "gets no answer", 0, NULL, PIER_OK);
    pier__event_set(socket->host->sim, &socket->transmit, backoff);
}

/* Moves up to `most` bytes to the peer, as far as its receive buffer has space. Returns false if
 * memory runs out. */
static bool deliver(pier__sim_socket *from, size_t most)
{
    pier__sim_socket *to = from->peer;
    size_t size = to->is_owned ? pier__min_size(most, free_space(to, &to->incoming)) : 0;
    if (size == 0 || !reserve(&to->incoming, size))
        return size == 0;
    append(&to->incoming, from->outgoing.memory + from->outgoing.start, size);
    consume(&from->outgoing, size);
    return true;
}

static void reset_both(pier__sim_socket *socket)
{
    pier__sim_socket *peer = socket->peer;
    pier__sim_tcp_fail(socket, PIER_RESET);
    if (peer)
        pier__sim_tcp_fail(peer, PIER_RESET);
}

/* Resets the connection because the peer is closed or gone. The data that the peer sent before it
 * closed arrives ahead of the reset. */
static void reject_delivery(pier__sim_socket *socket)
{
    if (socket->peer)
        deliver(socket->peer, socket->peer->outgoing.size);
    reset_both(socket);
}

static void finish_delivery(pier__sim_socket *socket)
{
    pier__sim_socket *peer = socket->peer;
    socket->retry_time = 0;
    if (socket->send_state == PIER__SIM_FIN_PENDING && socket->outgoing.size == 0) {
        socket->send_state = PIER__SIM_FIN_DELIVERED;
        if (peer)
            peer->has_received_fin = true;
    }
    if (peer)
        pier__sim_socket_try_requests(peer);
    if (!socket->is_owned && socket->send_state == PIER__SIM_FIN_DELIVERED) {
        pier__sim_socket_free(socket);
        return;
    }
    pier__sim_socket_try_requests(socket);
    pier__sim_tcp_transmit(socket);
}

static void on_transmit(pier__event *transmit)
{
    pier__sim_socket *socket = PIER__CONTAINER_OF(transmit, pier__sim_socket, transmit);
    const pier__sim_socket *peer = socket->peer;
    bool is_partitioned = pier__sim_is_partitioned(socket->host, socket->remote_host);
    bool has_bytes = socket->outgoing.size > 0;
    if (socket->send_state == PIER__SIM_RST_PENDING) { /* an RST is never retransmitted */
        if (peer && !is_partitioned) {
            deliver(socket, socket->outgoing.size);
            pier__sim_tcp_fail(socket->peer, PIER_RESET);
        }
        pier__sim_socket_free(socket);
    } else if (!is_partitioned &&
               (peer ? has_bytes && !peer->is_owned : has_bytes || !socket->has_received_fin)) {
        reject_delivery(socket);
    } else if (!is_partitioned && pier__sim_inject(socket->host->sim, PIER_SIM_RESETS)) {
        reset_both(socket);
    } else if (!is_partitioned && (!peer || deliver(socket, socket->in_flight))) {
        finish_delivery(socket);
    } else {
        pier__sim_tcp_retry(socket, SEND_TIMEOUT);
    }
}

static bool can_transmit(const pier__sim_socket *socket)
{
    const pier__sim_socket *peer = socket->peer;
    if (socket->send_state == PIER__SIM_RST_PENDING)
        return true;
    if (socket->outgoing.size == 0)
        return socket->send_state == PIER__SIM_FIN_PENDING;
    return !peer || !peer->is_owned || free_space(peer, &peer->incoming) > 0;
}

void pier__sim_tcp_transmit(pier__sim_socket *socket)
{
    if (socket->role != PIER__SIM_CONNECTED || socket->failure ||
        pier__event_is_set(&socket->transmit) || !can_transmit(socket))
        return;
    socket->in_flight = socket->outgoing.size;
    socket->transmit.fire = on_transmit;
    pier__event_set(socket->host->sim, &socket->transmit,
                    pier__sim_latency(socket->host, socket->remote_host));
}

pier_status pier__sim_try_read(pier__sim_socket *socket, pier__request *request)
{
    pier__sim_buffer *incoming = &socket->incoming;
    if (incoming->size == 0) {
        pier_status status = socket->has_received_fin ? PIER_END : socket->failure;
        if (status == PIER_OK)
            return PIER__AGAIN;
        pier__sim_socket_log(socket, "reads", 0, NULL, status);
        return status;
    }
    size_t size =
        pier__sim_short_count(socket->host->sim, pier__min_size(incoming->size, request->size));
    const uint8_t *data = incoming->memory + incoming->start;
    if (request->kind == PIER__READ)
        memcpy(request->data, data, size);
    else if (!(request->data = pier__buf_copy(socket->input.loop->base.buffers, data, size)))
        return PIER_NO_MEMORY;
    request->bytes = (uint32_t)size;
    consume(incoming, size);
    pier__sim_socket_log(socket, "reads", size, NULL, PIER_OK);
    if (socket->peer)
        pier__sim_tcp_transmit(socket->peer);
    return PIER_OK;
}

pier_status pier__sim_try_send(pier__sim_socket *socket, pier__request *request)
{
    size_t room = free_space(socket, &socket->outgoing);
    if (socket->failure || room == 0)
        return socket->failure ? socket->failure : PIER__AGAIN;
    const pier_bytes *piece = request->source;
    size_t size = 0;
    for (size_t i = 0; i < request->size; i++)
        size += piece[i].size;
    size = pier__sim_short_count(socket->host->sim, pier__min_size(size, room));
    if (!reserve(&socket->outgoing, size))
        return PIER_NO_MEMORY;
    for (size_t left = size, part; left > 0; left -= part, piece++) {
        part = pier__min_size(piece->size, left);
        append(&socket->outgoing, piece->data, part);
    }
    request->bytes = (uint32_t)size;
    pier__sim_socket_log(socket, "sends", size, NULL, PIER_OK);
    pier__sim_tcp_transmit(socket);
    return PIER_OK;
}

pier_status pier__sim_try_shutdown(pier__sim_socket *socket)
{
    pier__sim_socket_log(socket, "shuts down", 0, NULL, socket->failure);
    if (socket->send_state == PIER__SIM_SEND_OPEN && socket->failure == PIER_OK)
        socket->send_state = PIER__SIM_FIN_PENDING;
    pier__sim_tcp_transmit(socket);
    return socket->failure;
}
