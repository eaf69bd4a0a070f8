/* The bytes of a TCP connection. Each side has one delivery on its way at a time, of all that it
 * had to send when that left. Bytes stay with the sender until they arrive. */
#include "base/memory.h"
#include "sim/names.h"
#include "sim/socket.h"

#include <stdlib.h>
#include <string.h>

#define SEND_PATIENCE (900 * PIER_SECOND)
#define SHORTEST_PAUSE (200 * PIER_MILLISECOND)
#define LONGEST_PAUSE (60 * PIER_SECOND)

enum { LEAST_BUFFER = 2048 }; /* Linux, too, rounds a smaller one up */

static bool make_room(pier__sim_bytes *bytes, size_t more)
{
    if (bytes->start + bytes->size + more <= bytes->capacity)
        return true;
    size_t capacity = 2 * bytes->size + more;
    uint8_t *memory = malloc(capacity);
    if (!memory)
        return false;
    if (bytes->size > 0)
        memcpy(memory, bytes->memory + bytes->start, bytes->size);
    free(bytes->memory);
    *bytes = (pier__sim_bytes){memory, 0, bytes->size, capacity};
    return true;
}

/* There is room. */
static void append(pier__sim_bytes *bytes, const void *data, size_t size)
{
    memcpy(bytes->memory + bytes->start + bytes->size, data, size);
    bytes->size += size;
}

static void consume(pier__sim_bytes *bytes, size_t size)
{
    bytes->start += size;
    bytes->size -= size;
    if (bytes->size == 0) {
        free(bytes->memory);
        *bytes = (pier__sim_bytes){0};
    }
}

static size_t room_in(const pier__sim_socket *socket, const pier__sim_bytes *bytes)
{
    size_t size = (size_t)pier__sim_tcp_option(
        socket, bytes == &socket->incoming ? PIER_TCP_RECEIVE_BUFFER : PIER_TCP_SEND_BUFFER);
    size = size > LEAST_BUFFER ? size : LEAST_BUFFER;
    return size > bytes->size ? size - bytes->size : 0;
}

void pier__sim_flow_fail(pier__sim_socket *socket, pier_status status)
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
    pier__sim_socket_serve(socket);
}

void pier__sim_flow_retry(pier__sim_socket *socket, pier_time patience)
{
    if (socket->stuck_for >= patience) {
        pier__sim_flow_fail(socket, PIER_NO_RESPONSE);
        return;
    }
    pier_time pause = socket->stuck_for + SHORTEST_PAUSE;
    pause = pause < LONGEST_PAUSE ? pause : LONGEST_PAUSE;
    pause = pause < patience - socket->stuck_for ? pause : patience - socket->stuck_for;
    socket->stuck_for += pause;
    pier__sim_socket_log(socket, "gets no answer", 0, NULL, PIER_OK);
    pier__event_set(socket->host->sim, &socket->transmit, pause);
}

/* Moves what fits. False without memory. */
static bool deliver(pier__sim_socket *from, size_t most)
{
    pier__sim_socket *to = from->peer;
    size_t size = to->is_owned ? pier__min_size(most, room_in(to, &to->incoming)) : 0;
    if (size == 0 || !make_room(&to->incoming, size))
        return size == 0;
    append(&to->incoming, from->outgoing.memory + from->outgoing.start, size);
    consume(&from->outgoing, size);
    return true;
}

static void reset_both(pier__sim_socket *socket)
{
    pier__sim_socket *peer = socket->peer;
    pier__sim_flow_fail(socket, PIER_RESET);
    if (peer)
        pier__sim_flow_fail(peer, PIER_RESET);
}

/* Nobody is there to take it. What the peer sent before it closed is ahead of the reset. */
static void bounce(pier__sim_socket *socket)
{
    if (socket->peer)
        deliver(socket->peer, socket->peer->outgoing.size);
    reset_both(socket);
}

static void arrive(pier__sim_socket *socket)
{
    pier__sim_socket *peer = socket->peer;
    socket->stuck_for = 0;
    if (socket->ending == PIER__SIM_ENDING && socket->outgoing.size == 0) {
        socket->ending = PIER__SIM_ENDED;
        if (peer)
            peer->peer_has_ended = true;
    }
    if (peer)
        pier__sim_socket_serve(peer);
    if (!socket->is_owned && socket->ending == PIER__SIM_ENDED) {
        pier__sim_socket_free(socket);
        return;
    }
    pier__sim_socket_serve(socket);
    pier__sim_flow_kick(socket);
}

static void on_transmit(pier__event *transmit)
{
    pier__sim_socket *socket = PIER__CONTAINER_OF(transmit, pier__sim_socket, transmit);
    const pier__sim_socket *peer = socket->peer;
    bool is_cut = pier__sim_is_cut(socket->host, socket->far_host);
    bool has_bytes = socket->outgoing.size > 0;
    if (socket->ending == PIER__SIM_RESETTING) { /* which is said only once */
        if (peer && !is_cut) {
            deliver(socket, socket->outgoing.size);
            pier__sim_flow_fail(socket->peer, PIER_RESET);
        }
        pier__sim_socket_free(socket);
    } else if (!is_cut &&
               (peer ? has_bytes && !peer->is_owned : has_bytes || !socket->peer_has_ended)) {
        bounce(socket);
    } else if (!is_cut && pier__sim_strikes(socket->host->sim, PIER_SIM_RESETS)) {
        reset_both(socket);
    } else if (!is_cut && (!peer || deliver(socket, socket->in_flight))) {
        arrive(socket);
    } else {
        pier__sim_flow_retry(socket, SEND_PATIENCE);
    }
}

static bool has_news(const pier__sim_socket *socket)
{
    const pier__sim_socket *peer = socket->peer;
    if (socket->ending == PIER__SIM_RESETTING)
        return true;
    if (socket->outgoing.size == 0)
        return socket->ending == PIER__SIM_ENDING;
    return !peer || !peer->is_owned || room_in(peer, &peer->incoming) > 0;
}

void pier__sim_flow_kick(pier__sim_socket *socket)
{
    if (socket->role != PIER__SIM_CONNECTED || socket->failure ||
        pier__event_is_set(&socket->transmit) || !has_news(socket))
        return;
    socket->in_flight = socket->outgoing.size;
    socket->transmit.fire = on_transmit;
    pier__event_set(socket->host->sim, &socket->transmit,
                    pier__sim_latency(socket->host, socket->far_host));
}

pier_status pier__sim_try_read(pier__sim_socket *socket, pier__request *request)
{
    pier__sim_bytes *incoming = &socket->incoming;
    if (incoming->size == 0) {
        pier_status status = socket->peer_has_ended ? PIER_END : socket->failure;
        if (status == PIER_OK)
            return PIER__AGAIN;
        pier__sim_socket_log(socket, "reads", 0, NULL, status);
        return status;
    }
    size_t size =
        pier__sim_portion(socket->host->sim, pier__min_size(incoming->size, request->size));
    const uint8_t *data = incoming->memory + incoming->start;
    if (request->kind == PIER__READ)
        memcpy(request->data, data, size);
    else if (!(request->data = pier__buf_copy(socket->input.loop->base.buffers, data, size)))
        return PIER_NO_MEMORY;
    request->bytes = (uint32_t)size;
    consume(incoming, size);
    pier__sim_socket_log(socket, "reads", size, NULL, PIER_OK);
    if (socket->peer)
        pier__sim_flow_kick(socket->peer);
    return PIER_OK;
}

pier_status pier__sim_try_send(pier__sim_socket *socket, pier__request *request)
{
    size_t room = room_in(socket, &socket->outgoing);
    if (socket->failure || room == 0)
        return socket->failure ? socket->failure : PIER__AGAIN;
    const pier_bytes *piece = request->source;
    size_t size = 0;
    for (size_t i = 0; i < request->size; i++)
        size += piece[i].size;
    size = pier__sim_portion(socket->host->sim, pier__min_size(size, room));
    if (!make_room(&socket->outgoing, size))
        return PIER_NO_MEMORY;
    for (size_t left = size, part; left > 0; left -= part, piece++) {
        part = pier__min_size(piece->size, left);
        append(&socket->outgoing, piece->data, part);
    }
    request->bytes = (uint32_t)size;
    pier__sim_socket_log(socket, "sends", size, NULL, PIER_OK);
    pier__sim_flow_kick(socket);
    return PIER_OK;
}

pier_status pier__sim_try_shutdown(pier__sim_socket *socket)
{
    pier__sim_socket_log(socket, "shuts down", 0, NULL, socket->failure);
    if (socket->ending == PIER__SIM_OPEN && socket->failure == PIER_OK)
        socket->ending = PIER__SIM_ENDING;
    pier__sim_flow_kick(socket);
    return socket->failure;
}
