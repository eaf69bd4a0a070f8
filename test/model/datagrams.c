/* UDP. Each datagram begins with its number. So few are in flight that the OS drops none. */
#include "model.h"

enum {
    MAX_SOCKETS = 3,
    MAX_MESSAGES = 1024,
    MAX_BATCH = 6,
    MAX_UNREAD = 24,
    MAX_RECEIVES = 4,
    NUMBER_SIZE = 2,
    MAX_SIZE = 1400,
};

typedef struct udp_socket {
    handle handle;
    pier_udp *udp;
    pier_addr addr;
} udp_socket;

typedef enum send_state { QUEUED, SENT, UNSENT } send_state;

typedef struct message {
    const udp_socket *from, *to;
    size_t size;
    send_state send_state;
    bool has_arrived;
} message;

static message messages[MAX_MESSAGES];
static size_t message_count;

static void compose(size_t number, uint8_t *into)
{
    fill_from(number, into, messages[number].size);
    pier_store_uint(into, number, NUMBER_SIZE, PIER_BIG_ENDIAN);
}

static size_t count_unread(const udp_socket *self)
{
    size_t count = 0;
    for (size_t i = 0; i < message_count; i++)
        count +=
            messages[i].to == self && messages[i].send_state != UNSENT && !messages[i].has_arrived;
    return count;
}

static void check_arrival(const udp_socket *self, const pier_datagram *datagram, size_t room)
{
    REQUIRE(datagram->size >= NUMBER_SIZE, "a datagram keeps its size");
    size_t number = (size_t)pier_load_uint(datagram->data, NUMBER_SIZE, PIER_BIG_ENDIAN);
    REQUIRE(number < message_count && messages[number].to == self, "what arrives was sent there");
    message *sent = &messages[number];
    uint8_t expected[MAX_SIZE];
    compose(number, expected);
    REQUIRE(datagram->size == (sent->size < room ? sent->size : room), "a datagram keeps its size");
    REQUIRE(datagram->flags == (sent->size > room ? PIER_DATAGRAM_TRUNCATED : 0),
            "a datagram that was cut says so");
    REQUIRE(memcmp(datagram->data, expected, datagram->size) == 0, "a datagram arrives intact");
    REQUIRE(memcmp(&datagram->peer, &sent->from->addr, sizeof(pier_addr)) == 0,
            "a datagram names its sender");
    REQUIRE(!sent->has_arrived || (model.faults & PIER_SIM_DUPLICATES), "a datagram arrives once");
    sent->has_arrived = true;
}

/* A receive's `offset` is the maximum number of datagrams that it asked for. */
static void check_receive(operation *op, const pier_result *result)
{
    const udp_socket *self = (const udp_socket *)op->on;
    REQUIRE(result->udp == self->udp, "a result names its socket");
    REQUIRE((result->count > 0) == (result->status == PIER_OK) && result->count <= op->offset,
            "a receive has datagrams or a failure");
    REQUIRE(result->count == 0 || !is_overtaking(op, INPUT), "receives are served in order");
    for (size_t i = 0; i < result->count; i++)
        check_arrival(self, &result->datagrams[i], op->memory ? op->size : MAX_SIZE);
}

/* A send's `subject` is its first message, and its `offset` is the number of messages. */
static void check_send(operation *op, const pier_result *result)
{
    message *first = op->subject;
    REQUIRE(result->status == PIER_OK ? result->count == op->offset : result->count < op->offset,
            "a send succeeds if all its datagrams left");
    REQUIRE(result->count == 0 || !is_overtaking(op, OUTPUT), "sends are served in order");
    for (size_t i = 0; i < op->offset; i++)
        first[i].send_state = i < result->count ? SENT : UNSENT;
}

static const operation_type receive_type = {"datagram receive", check_receive, .op_queue = INPUT};
static const operation_type send_type = {"datagram send", check_send, .op_queue = OUTPUT,
                                         .self_completing = true};

static void open_one(void)
{
    pier_udp *udp;
    if (!has_room_for(UDP_SOCKET, MAX_SOCKETS) ||
        !created("open UDP", pier_udp_open(model.loop, "127.0.0.1", 0, NULL, &udp)))
        return;
    udp_socket *self = new_handle(UDP_SOCKET, sizeof *self, udp);
    self->udp = udp;
    REQUIRE(pier_udp_local_addr(udp, &self->addr) == PIER_OK, "a socket has an address");
}

static void send_some(void)
{
    udp_socket *self = pick_handle(UDP_SOCKET);
    const udp_socket *to = pick_handle(UDP_SOCKET);
    size_t count = random_size(MAX_BATCH);
    if (!self || !to || to->handle.state != OPEN || message_count + count > MAX_MESSAGES ||
        count_unread(to) + count > MAX_UNREAD)
        return;
    operation *op = new_operation(&send_type, &self->handle);
    op->subject = &messages[message_count];
    op->offset = count;
    attach_buffer(op, count * MAX_SIZE);

    pier_datagram batch[MAX_BATCH];
    for (size_t i = 0, size = 0; i < count; i++) {
        /* Consecutive datagrams of one size can be sent as a GSO packet. */
        if (i == 0 || one_in(4))
            size = NUMBER_SIZE - 1 + random_size(MAX_SIZE - NUMBER_SIZE);
        messages[message_count + i] = (message){self, to, size};
        compose(message_count + i, op->memory + i * MAX_SIZE);
        batch[i] = (pier_datagram){op->memory + i * MAX_SIZE, size, to->addr};
    }
    pier_op id = count == 1
                     ? pier_udp_send(self->udp, op->memory, batch[0].size, &to->addr, on_result, op)
                     : pier_udp_send_batch(self->udp, batch, count, on_result, op);
    if (started(op, id, PIER_OK))
        message_count += count;
}

static void start_receive_on(udp_socket *self)
{
    operation *op = new_operation(&receive_type, &self->handle);
    if (one_in(2)) {
        op->offset = random_size(2 * MAX_BATCH);
        started(op, pier_udp_recv(self->udp, (size_t)op->offset, on_result, op), PIER_OK);
    } else {
        op->offset = 1;
        attach_buffer(op, NUMBER_SIZE - 1 + random_size(4 * MAX_SIZE));
        started(op, pier_udp_read(self->udp, op->memory, op->size, on_result, op), PIER_OK);
    }
}

static void receive_some(void)
{
    udp_socket *self = pick_handle(UDP_SOCKET);
    if (self && self->handle.pending < MAX_RECEIVES)
        start_receive_on(self);
}

/* On a real machine another program may get the port next, so every send to it is cancelled
 * first. */
static void close_socket(udp_socket *self)
{
    for (size_t i = 0; i < model.pending_count && !model.is_simulated; i++) {
        operation *op = model.pending[i];
        if (op->type == &send_type && op->on != &self->handle &&
            ((const message *)op->subject)->to == self)
            cancel(op);
    }
    operation *op = new_close(&self->handle);
    close_started(op, pier_udp_close(self->udp, on_result, op));
}

static void close_one(void)
{
    udp_socket *self = pick_handle(UDP_SOCKET);
    if (self)
        close_socket(self);
}

/* Waits for every datagram that was sent, so a cancel that dropped a datagram shows as a hang. */
static void wind_down(handle *each)
{
    if (each->kind != UDP_SOCKET)
        return;
    if (count_unread((udp_socket *)each) == 0 || (model.faults & PIER_SIM_LOSS))
        close_socket((udp_socket *)each);
    else if (!first_pending(each, INPUT))
        start_receive_on((udp_socket *)each);
}

static void final_check(void)
{
    size_t count = message_count;
    message_count = 0;
    for (size_t i = 0; i < count; i++)
        REQUIRE(!messages[i].has_arrived || messages[i].send_state == SENT,
                "sends count every datagram that left");
}

static void close_udp(handle *each)
{
    if (each->kind == UDP_SOCKET)
        close_socket((udp_socket *)each);
}

static const action actions[] = {
    {open_one, 3}, {send_some, 10}, {receive_some, 12}, {close_one, 1}};
const topic udp_topic = {actions, COUNT_OF(actions), wind_down, final_check, close_udp};
