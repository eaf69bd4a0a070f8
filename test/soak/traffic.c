/* A fixed number of slots. Each slot connects, sends data both ways, closes, and connects again. A
 * client's first bytes name its slot, so that the server's end can be checked too. */
#include "traffic.h"

#include "fixture.h"

enum {
    PERIOD = 1000003, /* the period of the byte pattern */
    MAX_WRITE = 300000,
    MAX_READ = 512,
    HELLO_SIZE = 8,
};

typedef enum phase {
    VACANT,
    CONNECTING, /* until the server has read the hello */
    LIVE,
    ENDING_CLEANLY, /* every byte must still arrive */
    BROKEN,         /* by a reset, a close or a cancelled write: what arrives must be a prefix */
} phase;

typedef struct side {
    struct slot *slot;
    struct side *peer;
    pier_stream *stream; /* NULL once it is closing */
    pier_op read, write; /* the latest */
    bool may_be_cancelled, may_be_late;
    uint32_t start; /* where its bytes begin in the period */
    uint64_t sent, received;
    size_t writes;
    uint8_t inbox[MAX_READ];
} side;

typedef struct slot {
    phase phase;
    unsigned unclosed; /* the sides that are still open */
    uint64_t serial;
    pier_time moved;
    side client, server;
} slot;

tally so_far;

static struct {
    slot *slots;
    size_t count, next_free_slot;
    size_t unidentified; /* accepted connections that have not named their slot */
    /* Cancelled connects, each of which may leave a connection that never names its slot. */
    size_t abandoned;
    pier_listener *listeners[LISTENERS];
    pier_addr addrs[LISTENERS];
    pier_op accepts[LISTENERS];
    pier_time tick, now;
    uint64_t dice;
    uint8_t *bytes; /* a period, and enough of the next for any transfer */
} traffic;

static uint32_t random_int(uint32_t limit)
{
    return random_below(&traffic.dice, limit);
}

static const uint8_t *bytes_of(const side *writer, uint64_t offset)
{
    return traffic.bytes + (writer->start + offset) % PERIOD;
}

static bool is_interruption(pier_status status)
{
    return status == PIER_CANCELLED || status == PIER_TIMED_OUT;
}

static void enter(slot *self, phase next)
{
    so_far.live += next == LIVE;
    so_far.live -= self->phase == LIVE;
    so_far.connecting += next == CONNECTING;
    so_far.connecting -= self->phase == CONNECTING;
    self->phase = next;
    self->moved = traffic.now;
}

static void on_closed(void *user, const pier_result *result)
{
    side *self = user;
    slot *owner = self->slot;
    assert_int_equal(self->read, 0);
    assert_int_equal(self->writes, 0);
    if (owner->phase != BROKEN)
        assert_status(result->status, PIER_OK);
    if (--owner->unclosed == 0)
        enter(owner, VACANT);
}

static void close_side(side *self, pier_status (*close)(pier_stream *, pier_cb *, void *))
{
    if (self->stream)
        assert_status(close(self->stream, on_closed, self), PIER_OK);
    self->stream = NULL;
}

static void flush_side(side *self)
{
    assert_true(pier_flush_close(self->stream, on_closed, self) > 0);
    self->stream = NULL;
}

static pier_cb on_read;

static void start_read(side *self)
{
    /* A stream's first frame read allocates memory that the stream keeps. So a stream that reads
     * frames at all begins with a frame read. */
    bool has_frames = self->start % 4 == 0, is_first = has_frames && self->received == 0;
    uint32_t kind = is_first ? 2 : random_int(8);
    uint32_t size = is_first ? 1 : 1 + random_int(MAX_READ);
    const pier_framing *framing = PIER_FRAMING(PIER_FRAME_FIXED, .length = size);
    /* An exact read or a frame read would wait for ever if it asked for more than was written. */
    bool is_coming = size == 1 || self->received + size <= self->peer->sent;
    if (kind == 0)
        self->read = pier_read(self->stream, self->inbox, size, on_read, self);
    else if (kind == 1 && is_coming)
        self->read = pier_read_exactly(self->stream, self->inbox, size, on_read, self);
    else if (kind == 2 && is_coming && has_frames)
        self->read = pier_read_frame(self->stream, framing, on_read, self);
    else
        self->read = pier_recv(self->stream, on_read, self);
    assert_true(self->read > 0);
    self->may_be_cancelled = self->may_be_late = false;
}

static void check_bytes(side *self, const pier_result *result)
{
    if (result->bytes == 0)
        return;
    assert_true(self->received + result->bytes <= self->peer->sent);
    if (memcmp(result->data, bytes_of(self->peer, self->received), (size_t)result->bytes) != 0)
        fail_msg("wrong bytes after %lu", (unsigned long)self->received);
    self->received += result->bytes;
    self->slot->moved = traffic.now;
    so_far.bytes += result->bytes;
}

static void on_ended(side *self, pier_status status)
{
    if (self->slot->phase == BROKEN) {
        if (status != PIER_END && status != PIER_TRUNCATED)
            assert_status(status, PIER_RESET);
        so_far.resets += status == PIER_RESET;
        close_side(self, pier_close);
        return;
    }
    assert_status(status, PIER_END);
    assert_int_equal(self->slot->phase, ENDING_CLEANLY);
    assert_int_equal(self->received, self->peer->sent);
    so_far.clean_ends++;
    flush_side(self);
}

static void on_read(void *user, const pier_result *result)
{
    side *self = user;
    assert_int_equal(result->op, self->read);
    self->read = 0;
    check_bytes(self, result);
    if (is_interruption(result->status)) {
        assert_true(result->status == PIER_CANCELLED ? self->may_be_cancelled : self->may_be_late);
        so_far.interruptions++;
    }
    if (!self->stream)
        return;
    if (result->status == PIER_OK || is_interruption(result->status))
        start_read(self);
    else
        on_ended(self, result->status);
}

static void on_written(void *user, const pier_result *result)
{
    side *self = user;
    assert_true(self->writes-- > 0);
    if (self->slot->phase != BROKEN)
        assert_status(result->status, PIER_OK);
    so_far.interruptions += is_interruption(result->status);
    if (result->status != PIER_OK)
        close_side(self, pier_close);
}

static void count_write(side *self, pier_op write)
{
    assert_true(write > 0);
    self->write = write;
    self->writes++;
}

/* Mostly small, and now and then more than the OS takes at once. */
static void start_write(side *self)
{
    size_t size = 1 + random_int(random_int(200) == 0 ? MAX_WRITE : 16u << random_int(9));
    const uint8_t *bytes = bytes_of(self, self->sent);
    const pier_bytes halves[] = {{bytes, size / 2}, {bytes + size / 2, size - size / 2}};
    uint32_t kind = random_int(4);
    if (kind == 0)
        count_write(self, pier_write_copy(self->stream, bytes, size, on_written, self));
    else if (kind == 1)
        count_write(self, pier_writev(self->stream, halves, 2, on_written, self));
    else
        count_write(self, pier_write(self->stream, bytes, size, on_written, self));
    if (self->sent == self->peer->received && self->received == self->peer->sent)
        self->slot->moved = traffic.now;
    self->sent += size;
}

static void on_hello(void *user, const pier_result *result)
{
    uint64_t serial = pier_load_uint(user, HELLO_SIZE, PIER_BIG_ENDIAN);
    counting_allocator.release(NULL, user, HELLO_SIZE);
    traffic.unidentified--;
    if (result->status != PIER_OK) {
        /* The connect was cancelled too late to stop this connection. */
        assert_true(result->bytes == 0 && traffic.abandoned-- > 0);
        pier_close(result->stream, NULL, NULL);
        return;
    }
    slot *self = &traffic.slots[serial % traffic.count];
    assert_int_equal(serial, self->serial);
    assert_int_equal(self->phase, CONNECTING);
    self->server.stream = result->stream;
    enter(self, LIVE);
    so_far.connections++;
    start_read(&self->server);
}

static pier_cb on_accept;

static void start_accept(pier_listener **listener)
{
    pier_op *latest = &traffic.accepts[listener - traffic.listeners];
    *latest = pier_accept(*listener, on_accept, listener);
    assert_true(*latest > 0);
}

static void on_accept(void *user, const pier_result *result)
{
    pier_listener **listener = user;
    if (!*listener) {
        pier_close(result->stream, NULL, NULL);
        return;
    }
    start_accept(listener);
    if (result->status == PIER_CANCELLED) {
        so_far.interruptions++;
        return;
    }
    assert_status(result->status, PIER_OK);
    void *hello = counting_allocator.allocate(NULL, HELLO_SIZE);
    memset(hello, 0, HELLO_SIZE);
    traffic.unidentified++;
    assert_true(pier_read_exactly(result->stream, hello, HELLO_SIZE, on_hello, hello) > 0);
}

static void on_connected(void *user, const pier_result *result)
{
    slot *self = user;
    if (result->status == PIER_CANCELLED && self->client.may_be_cancelled) {
        so_far.interruptions++;
        enter(self, VACANT);
        return;
    }
    assert_status(result->status, PIER_OK);
    traffic.abandoned -= self->client.may_be_cancelled;
    side *client = &self->client;
    client->stream = result->stream;
    uint8_t hello[HELLO_SIZE];
    pier_store_uint(hello, self->serial, HELLO_SIZE, PIER_BIG_ENDIAN);
    count_write(client, pier_write_copy(client->stream, hello, HELLO_SIZE, on_written, client));
    start_read(client);
}

static void start_connect(slot *self)
{
    self->serial += traffic.count;
    self->unclosed = 2;
    self->client = (side){self, &self->server, .start = random_int(PERIOD)};
    self->server = (side){self, &self->client, .start = random_int(PERIOD)};
    enter(self, CONNECTING);
    pier_op connect =
        pier_connect_addr(loop, &traffic.addrs[random_int(LISTENERS)], NULL, on_connected, self);
    assert_true(connect > 0);
    if (random_int(16) == 0) {
        self->client.may_be_cancelled = true;
        traffic.abandoned++;
        pier_cancel(loop, connect);
    }
}

static void fill_free_slots(unsigned most)
{
    for (size_t looked = 0; looked < traffic.count && most > 0; looked++) {
        slot *each = &traffic.slots[traffic.next_free_slot++ % traffic.count];
        if (each->phase == VACANT) {
            start_connect(each);
            most--;
        }
    }
}

static void interrupt_read(side *self)
{
    if (random_int(2) == 0) {
        self->may_be_cancelled = true;
        pier_cancel(loop, self->read);
    } else {
        self->may_be_late = true;
        pier_deadline(loop, self->read,
                      (traffic.now / traffic.tick + random_int(8)) * traffic.tick);
    }
    /* Start a write for the cancel to race with. */
    if (random_int(2) == 0)
        start_write(self->peer);
}

static void end_cleanly(side *self)
{
    enter(self->slot, ENDING_CLEANLY);
    if (random_int(2) == 0)
        flush_side(self);
    else
        count_write(self, pier_shutdown(self->stream, on_written, self));
}

static void end_somehow(side *self)
{
    start_write(self);
    if (random_int(2) == 0)
        start_write(self->peer);
    uint32_t how = random_int(8);
    if (how < 3) {
        end_cleanly(self);
        return;
    }
    enter(self->slot, BROKEN);
    if (how < 6) {
        close_side(self, pier_reset);
    } else if (how == 6) {
        close_side(self, pier_close);
    } else {
        /* If the write wins, the shutdown ends the connection. */
        pier_cancel(loop, self->write);
        count_write(self, pier_shutdown(self->stream, on_written, self));
    }
}

static void do_at_random(void (*action)(side *), unsigned times)
{
    while (times-- > 0) {
        slot *each = &traffic.slots[random_int((uint32_t)traffic.count)];
        if (each->phase == LIVE)
            action(random_int(2) ? &each->client : &each->server);
    }
}

void tick_traffic(const pace *each_tick)
{
    traffic.now = pier_now(loop);
    fill_free_slots(each_tick->connects);
    pier_cancel(loop, traffic.accepts[random_int(LISTENERS)]);
    do_at_random(start_write, each_tick->writes);
    do_at_random(interrupt_read, each_tick->interruptions);
    do_at_random(end_somehow, each_tick->endings);
}

void assert_nothing_is_stuck(void)
{
    for (const slot *each = traffic.slots; each < traffic.slots + traffic.count; each++) {
        bool is_at_rest = each->phase == VACANT ||
                          (each->phase == LIVE && each->client.received == each->server.sent &&
                           each->server.received == each->client.sent);
        if (!is_at_rest && traffic.now - each->moved > TEST_TIMEOUT)
            fail_msg("a connection is stuck in phase %d, with %ld and %ld bytes to come",
                     (int)each->phase, (long)(each->server.sent - each->client.received),
                     (long)(each->client.sent - each->server.received));
    }
}

bool wind_down_traffic(unsigned most)
{
    traffic.now = pier_now(loop);
    bool is_over = traffic.unidentified == 0;
    for (slot *each = traffic.slots; each < traffic.slots + traffic.count; each++) {
        is_over &= each->phase == VACANT;
        if (each->phase == LIVE && most > 0) {
            end_cleanly(&each->client);
            most--;
        }
    }
    return is_over;
}

void open_traffic(size_t connections, pier_time tick, uint64_t seed)
{
    traffic.count = connections;
    traffic.tick = tick;
    traffic.dice = seed;
    traffic.slots = scratch(connections * sizeof(slot));
    for (size_t i = 0; i < connections; i++)
        traffic.slots[i].serial = i;
    traffic.bytes = scratch(PERIOD + MAX_WRITE);
    for (size_t i = 0; i < PERIOD + MAX_WRITE; i++)
        traffic.bytes[i] = i < PERIOD ? (uint8_t)random_int(256) : traffic.bytes[i - PERIOD];

    for (size_t i = 0; i < LISTENERS; i++) {
        assert_status(pier_listen(loop, "127.0.0.1", 0, NULL, &traffic.listeners[i]), PIER_OK);
        assert_status(pier_listener_addr(traffic.listeners[i], &traffic.addrs[i]), PIER_OK);
        for (size_t k = 0; k < ACCEPTS_EACH; k++)
            start_accept(&traffic.listeners[i]);
    }
}

void close_traffic(void)
{
    for (size_t i = 0; i < LISTENERS; i++) {
        pier_listener_close(traffic.listeners[i], NULL, NULL);
        traffic.listeners[i] = NULL;
    }
}
