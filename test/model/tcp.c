/* Listeners, accepts and connects. The model matches the two ends of a connection by the client's
 * port. */
#include "streams.h"

enum { MAX_LISTENERS = 2, MAX_ACCEPTS = 3, MAX_CONNECTS = 12 };

typedef struct acceptor {
    handle handle;
    pier_listener *listener;
    pier_addr addr;
    unsigned layers, connects;
    bool has_lost_client; /* a connect has failed, which may have left a connection behind */
} acceptor;

/* Small buffers make writes wait. */
static pier_tcp_opts random_opts(void)
{
    pier_tcp_opts opts = {sizeof opts};
    if (one_in(2)) {
        opts.send_buffer = 65536;
        opts.receive_buffer = 65536;
    }
    return opts;
}

static void find_peer(end *self)
{
    for (size_t i = model.handle_count; i-- > 0;) {
        end *other = (end *)model.handles[i];
        if (model.handles[i]->kind == STREAM && !other->peer && other->listener == self->listener &&
            other->is_accepted != self->is_accepted && other->client_port == self->client_port) {
            join_ends(self, other);
            return;
        }
    }
}

static void add_connection(acceptor *at, pier_stream *stream, bool is_accepted)
{
    end *self = new_end(stream, at->layers);
    self->listener = &at->handle;
    self->is_accepted = is_accepted;
    pier_addr addr;
    pier_status status = (is_accepted ? pier_tcp_peer_addr : pier_tcp_local_addr)(stream, &addr);
    if (status != PIER_OK) {
        /* Without the port, the model cannot tell which client this is. */
        REQUIRE(is_accepted && status == PIER_RESET, "a connection has its addresses");
        close_end(self);
        return;
    }
    self->client_port = addr.port;
    find_peer(self);
    put_layers_on(self);
}

static void check_accept(operation *op, const pier_result *result)
{
    acceptor *self = (acceptor *)op->on;
    REQUIRE(result->listener == self->listener, "a result names its listener");
    REQUIRE(result->status == PIER_OK || !result->stream, "a failure brings no stream");
    if (result->status != PIER_OK)
        return;
    REQUIRE(!is_overtaking(op, INPUT), "accepts are served in order");
    add_connection(self, result->stream, true);
}

/* The server can close a connection before the client's connect has completed. */
static bool has_closed_unmatched_end(const handle *listener)
{
    for (size_t i = 0; i < model.handle_count; i++) {
        const end *each = (const end *)model.handles[i];
        if (model.handles[i]->kind == STREAM && each->listener == listener && each->is_accepted &&
            !each->peer && may_have_closed(each))
            return true;
    }
    return false;
}

static bool connect_allows(const operation *op, pier_status status)
{
    bool is_listener_closed = ((const handle *)op->subject)->state != OPEN;
    if (status == PIER_LOOKUP_FAILED)
        return model.faults & PIER_SIM_LOSS;
    if (status == PIER_RESET)
        return is_listener_closed || has_closed_unmatched_end(op->subject) ||
               (model.faults & PIER_SIM_RESETS);
    return status == PIER_REFUSED && is_listener_closed;
}

static void check_connect(operation *op, const pier_result *result)
{
    acceptor *at = op->subject;
    REQUIRE(result->status == PIER_OK || !result->stream, "a failure brings no stream");
    if (result->status == PIER_OK)
        add_connection(at, result->stream, false);
    else
        at->has_lost_client = true;
}

static const operation_type accept_type = {"accept", check_accept, .op_queue = INPUT};
static const operation_type connect_type = {"connect", check_connect, connect_allows,
                                            .self_completing = true};

static bool is_connect_to(const operation *op, const acceptor *at)
{
    return op->type == &connect_type && op->subject == at;
}

bool unknown_peer_may_have_closed(const end *self)
{
    const acceptor *at = (const acceptor *)self->listener;
    if (!self->is_accepted)
        return at->handle.state != OPEN;
    for (size_t i = 0; i < model.pending_count; i++) {
        if (is_connect_to(model.pending[i], at) && may_be_interrupted(model.pending[i]))
            return true;
    }
    return at->has_lost_client;
}

static void listen_somewhere(void)
{
    pier_listener *listener;
    pier_tcp_opts opts = random_opts();
    if (!has_room_for(LISTENER, MAX_LISTENERS) ||
        !created("listen", pier_listen(model.loop, "127.0.0.1", 0, &opts, &listener)))
        return;
    acceptor *self = new_handle(LISTENER, sizeof *self, listener);
    self->listener = listener;
    self->layers = random_layers();
    REQUIRE(pier_listener_addr(listener, &self->addr) == PIER_OK, "a listener has an address");
}

static void start_accept(acceptor *self)
{
    operation *op = new_operation(&accept_type, &self->handle);
    started(op, pier_accept(self->listener, on_result, op), PIER_OK);
}

static void accept_one(void)
{
    acceptor *self = pick_handle(LISTENER);
    if (self && self->handle.pending < MAX_ACCEPTS)
        start_accept(self);
}

static void connect_one(void)
{
    acceptor *at = pick_handle(LISTENER);
    if (!at || at->handle.state != OPEN || at->connects == MAX_CONNECTS ||
        !has_room_for(STREAM, MAX_STREAMS))
        return;
    at->connects++;
    operation *op = new_operation(&connect_type, NULL);
    op->subject = at;
    pier_tcp_opts opts = random_opts();
    opts.family = PIER_IPV4;
    const char *host = one_in(4) ? "localhost" : "127.0.0.1";
    started(op,
            one_in(2) ? pier_connect_addr(model.loop, &at->addr, &opts, on_result, op)
                      : pier_connect(model.loop, host, at->addr.port, &opts, on_result, op),
            PIER_OK);
    if (at->handle.pending == 0 && !one_in(4))
        start_accept(at);
}

/* On a real machine another program may get the port next, so every connect to it is cancelled
 * first. */
static void close_acceptor(acceptor *self)
{
    for (size_t i = 0; i < model.pending_count && !model.is_simulated; i++) {
        if (is_connect_to(model.pending[i], self))
            cancel(model.pending[i]);
    }
    operation *op = new_close(&self->handle);
    close_started(op, pier_listener_close(self->listener, on_result, op));
}

static void close_one(void)
{
    acceptor *self = pick_handle(LISTENER);
    if (self)
        close_acceptor(self);
}

/* The listener stays open while any client waits, so an accept that dropped a connection shows as a
 * hang. */
static void wind_down(handle *each)
{
    if (each->kind != LISTENER)
        return;
    bool is_awaited = false;
    for (size_t i = 0; i < model.handle_count; i++) {
        const end *client = (const end *)model.handles[i];
        is_awaited |= model.handles[i]->kind == STREAM && model.handles[i]->state != CLOSED &&
                      client->listener == each && !client->peer;
    }
    if (!is_awaited)
        close_acceptor((acceptor *)each);
    else if (each->pending == 0)
        start_accept((acceptor *)each);
}

static void close_listener(handle *each)
{
    if (each->kind == LISTENER)
        close_acceptor((acceptor *)each);
}

static const action actions[] = {
    {listen_somewhere, 8}, {accept_one, 8}, {connect_one, 14}, {close_one, 1}};
const topic tcp_topic = {actions, COUNT_OF(actions), wind_down, .close = close_listener};
