/* A server's work on one loop: accepting, handing connections on, and seeing them off.
 *
 * The limit is checked after an accept, not before: a place that was reserved for a listener which
 * nobody calls would be lost to the others. So each listener may hold one connection back. */
#include "server/server.h"

#include "base/memory.h"
#include "net/listener.h"
#include "stream/stream.h"

#define PAUSE_WITHOUT_MEMORY (50 * PIER_MILLISECOND)
#define PAUSE_FOR_RECALLS (5 * PIER_MILLISECOND)

enum { CONNECTIONS_PER_TURN = 64 };

/* How many connections a loop may have beyond the others' before that counts as an imbalance. */
enum { LEAD = 2 };

/* It is allocated on one thread and freed on another, so it is not from a loop's pool. */
typedef struct pier__connection {
    pier__fitting fitting;
    pier__link link;
    pier__station *station;
    pier__endpoint socket; /* until it has a stream */
} connection;

static connection *connection_of(pier__link *link)
{
    return link ? PIER__OWNER(link, connection, link) : NULL;
}

static void free_connection(const pier__station *station, connection *gone)
{
    pier__release(&station->loop->allocator, gone, sizeof *gone);
}

static void discard_socket(const pier__station *station, pier__endpoint *socket)
{
    pier__control_run(station->loop, socket, &(pier__control){.kind = PIER__DISCARD});
}

static void turn_away(const pier__station *station, connection *unserved)
{
    pier__control_run(station->loop, &unserved->socket,
                      &(pier__control){.kind = PIER__RESET_ON_CLOSE});
    discard_socket(station, &unserved->socket);
}

static void nudge_self(pier__station *self)
{
    pier__mutex_lock(&self->server->lock);
    pier__station_nudge(self);
    pier__mutex_unlock(&self->server->lock);
}

static void note_failure(pier__station *self, pier_status status, int32_t os_error)
{
    pier_server *server = self->server;
    pier__mutex_lock(&server->lock);
    server->stats.failures++;
    server->stats.last_failure = status;
    server->stats.os_error = os_error;
    pier__mutex_unlock(&server->lock);
}

static void try_later(pier__station *self, pier_status failure)
{
    note_failure(self, failure, 0);
    pier__ticker_set(self->loop, &self->retry, pier__from_now(self->loop, PAUSE_WITHOUT_MEMORY));
}

/* Under the lock. Among equals they take turns. */
static pier__station *least_loaded(pier_server *server)
{
    size_t workers = server->station_count - 1;
    size_t best = (server->last_chosen + 1) % workers;
    for (size_t i = 2; i <= workers; i++) {
        size_t next = (server->last_chosen + i) % workers;
        best = server->stations[1 + next].load < server->stations[1 + best].load ? next : best;
    }
    server->last_chosen = best;
    return &server->stations[1 + best];
}

/* Under the lock. The OS favours the same idle loop again and again, so one that accepts for itself
 * hands connections on once it is well ahead of another. */
static pier__station *choose_station(pier__station *origin)
{
    pier_server *server = origin->server;
    if (!server->group || (!server->spreads && origin->load <= LEAD))
        return origin;
    pier__station *least = least_loaded(server);
    bool keeps = !server->spreads && origin->load <= least->load + least->load / 4 + LEAD;
    return keeps ? origin : least;
}

/* Under the lock. Gives a connection that `origin` accepted to the station that is to serve it. */
static pier__station *admit(pier__station *origin, connection *accepted)
{
    pier_server *server = origin->server;
    accepted->station = choose_station(origin);
    accepted->station->load++;
    pier__list_push(&accepted->station->arrivals, &accepted->link);
    server->stats.connections++;
    server->stats.accepted++;
    return accepted->station;
}

static void end_connection(connection *gone)
{
    pier__station *self = gone->station;
    pier_server *server = self->server;
    free_connection(self, gone);

    pier__mutex_lock(&server->lock);
    server->stats.connections--;
    self->load--;
    if (server->phase != PIER__SERVING && self->load == 0)
        pier__station_nudge(self);
    if (server->phase == PIER__SERVING && !pier__list_empty(&server->holders)) {
        pier__station *holder =
            PIER__OWNER(pier__list_pop(&server->holders), pier__station, holding);
        pier__station_nudge(admit(holder, holder->held));
        holder->held = NULL;
        pier__station_nudge(holder);
    }
    pier__mutex_unlock(&server->lock);
}

static void on_stream_freed(pier__fitting *fitting)
{
    connection *gone = PIER__OWNER(fitting, connection, fitting);
    pier__list_remove(&gone->station->connections, &gone->link);
    end_connection(gone);
}

static pier_stream *make_stream(pier__station *self, connection *arrived)
{
    pier_stream *stream = pier__stream_new(self->loop, PIER__TCP);
    if (!stream)
        return NULL;
    stream->endpoint = arrived->socket;
    arrived->fitting = (pier__fitting){.free = on_stream_freed, .is_owners = true};
    return pier__stream_settle(stream, pier__fitting_add(&arrived->fitting, stream));
}

static void serve_landed(pier__station *self)
{
    for (size_t count = 0; !pier__list_empty(&self->landed); count++) {
        if (count == CONNECTIONS_PER_TURN) {
            nudge_self(self);
            return;
        }
        pier_stream *stream = make_stream(self, connection_of(self->landed.first));
        if (!stream) {
            try_later(self, PIER_NO_MEMORY);
            return;
        }
        pier__list_push(&self->connections, pier__list_pop(&self->landed));
        self->loop->completed++;
        self->server->handler(self->server->user, stream);
    }
}

static void cut_off_all(pier__station *self)
{
    for (connection *each; (each = connection_of(pier__list_pop(&self->landed)));) {
        turn_away(self, each);
        end_connection(each);
    }
    pier__list all = pier__list_take(&self->connections);
    for (connection *each; (each = connection_of(pier__list_pop(&all)));) {
        if (pier__stream_sever(each->fitting.stream)) {
            pier__fitting_remove(&each->fitting);
            end_connection(each);
        } else {
            pier__list_push(&self->connections, &each->link);
        }
    }
    if (!pier__list_empty(&self->connections))
        pier__ticker_set(self->loop, &self->retry, pier__from_now(self->loop, PAUSE_FOR_RECALLS));
}

static const pier__op_type notice_type = {pier__op_end_at_once, pier__stream_describe,
                                          pier__fitted_op_release, .only_looks = true};

static void notify(const pier_stream *stream)
{
    for (pier__fitting *each = NULL; (each = pier__fitting_next(stream, each));) {
        if (each->op && each->op->type == &notice_type && each->op->state == PIER__OP_PENDING)
            pier__op_complete(stream->handle.loop, each->op, PIER_OK, 0);
    }
}

static void give_notice(pier__station *self)
{
    const pier__list *all = &self->connections;
    for (pier__link *link = all->first; link; link = pier__list_next(all, link)) {
        for (const pier_stream *stream = connection_of(link)->fitting.stream; stream;
             stream = pier__stream_above(stream))
            notify(stream);
    }
}

pier_op pier_wait_for_shutdown(pier_stream *stream, pier_cb *cb, void *user)
{
    if (!stream)
        return PIER_INVALID;
    if (stream->handle.closing)
        return PIER_CLOSED;
    const pier_stream *bottom = pier__stream_bottom(stream);
    pier__fitting *found = pier__fitting_next(bottom, NULL); /* a server's is the first */
    if (!found || found->free != on_stream_freed)
        return bottom->read_end == PIER_CLOSED ? PIER_CLOSED : PIER_INVALID;
    pier__op *op;
    pier_status status = pier__fitted_op_new(stream, &notice_type, sizeof *found, cb, user, &op);
    if (status != PIER_OK)
        return status;
    if (PIER__OWNER(found, connection, fitting)->station->heeded != PIER__SERVING)
        pier__op_complete(stream->handle.loop, op, PIER_OK, 0);
    return op->id;
}

static void tend(pier__station *self);

static void place(pier__station *self, connection *accepted)
{
    pier_server *server = self->server;
    pier__mutex_lock(&server->lock);
    if (server->phase == PIER__SERVING && server->stats.connections < server->limit) {
        pier__station *chosen = admit(self, accepted);
        if (chosen != self)
            pier__station_nudge(chosen);
    } else {
        self->held = accepted;
        pier__list_push(&server->holders, &self->holding);
    }
    pier__mutex_unlock(&server->lock);
}

static void on_accepted(void *user, const pier_result *result)
{
    pier__station *self = user;
    connection *accepted = self->next;
    self->next = NULL;
    if (result->status == PIER_OK) {
        accepted->socket = pier__stream_depart(result->stream);
        place(self, accepted);
    } else {
        free_connection(self, accepted);
        if (result->status != PIER_CLOSED)
            note_failure(self, result->status, result->os_error); /* the listener pauses itself */
    }
    tend(self);
}

static pier_status accept_next(pier__station *self)
{
    if (self->door == PIER__DOOR_BOUND) {
        pier_status status = pier__listener_new(self->loop, PIER__TCP_LISTENER, &self->listener);
        if (status != PIER_OK)
            return status;
        self->listener->resource.wide.endpoint = self->socket;
        pier__resource_settle(&self->listener->resource, PIER_OK);
        self->door = PIER__DOOR_OPEN;
    }
    if (self->door != PIER__DOOR_OPEN || self->next)
        return PIER_OK;
    self->next = pier__allocate(&self->loop->allocator, sizeof *self->next);
    pier_op accept = self->next ? pier_accept(self->listener, on_accepted, self) : PIER_NO_MEMORY;
    if (pier__op_hide(self->loop, accept) > 0)
        return PIER_OK;
    free_connection(self, self->next);
    self->next = NULL;
    return (pier_status)accept;
}

static void on_door_closed(void *user, const pier_result *result)
{
    (void)result;
    pier__station *self = user;
    self->door = PIER__NO_DOOR;
    nudge_self(self);
}

void pier__station_shut_door(pier__station *station)
{
    if (station->door == PIER__DOOR_BOUND) {
        discard_socket(station, &station->socket);
        station->door = PIER__NO_DOOR;
    } else if (station->door == PIER__DOOR_OPEN) {
        pier_listener_close(station->listener, on_door_closed, station);
        station->door = PIER__DOOR_CLOSING;
    }
}

static void tend(pier__station *self)
{
    pier_server *server = self->server;
    pier__mutex_lock(&server->lock);
    pier__phase phase = server->phase;
    connection *held = self->held;
    if (held && phase != PIER__SERVING) {
        self->held = NULL;
        pier__list_remove(&server->holders, &self->holding);
    }
    for (pier__link *link; (link = pier__list_pop(&self->arrivals));)
        pier__list_push(&self->landed, link);
    pier__mutex_unlock(&server->lock);

    if (phase == PIER__SERVING) {
        pier_status status = held ? PIER_OK : accept_next(self);
        if (status != PIER_OK)
            try_later(self, status);
    } else {
        pier__station_shut_door(self);
        if (held) {
            turn_away(self, held);
            free_connection(self, held);
        }
    }
    if (phase == PIER__DRAINING && self->heeded == PIER__SERVING)
        give_notice(self);
    self->heeded = phase;
    if (phase == PIER__CUT_OFF)
        cut_off_all(self);
    else
        serve_landed(self);
}

/* A station leaves only from here, so nothing on its thread is still using it. */
static void on_nudge(pier__request *request)
{
    pier__station *self = PIER__OWNER(request, pier__station, nudge.request);
    pier_server *server = self->server;
    bool is_first = self == &server->stations[0];
    pier__mutex_lock(&server->lock);
    self->nudged = false;
    pier__mutex_unlock(&server->lock);

    tend(self);

    pier__mutex_lock(&server->lock);
    bool leaves = self->heeded != PIER__SERVING && self->door == PIER__NO_DOOR && self->load == 0 &&
                  !self->nudged && (!is_first || server->awaited == 0);
    self->has_left = leaves;
    if (leaves)
        pier__ticker_set(self->loop, &self->retry, PIER_FOREVER);
    if (leaves && !is_first) {
        server->awaited--;
        pier__station_nudge(&server->stations[0]);
    }
    pier__mutex_unlock(&server->lock);
    if (leaves && is_first)
        pier__handle_finish(&server->handle);
}

void pier__station_nudge(pier__station *station)
{
    if (station->nudged || station->has_left)
        return;
    station->nudged = true;
    pier__task_send(station->loop, &station->nudge, on_nudge);
}

static void on_retry(pier__ticker *retry)
{
    nudge_self(PIER__OWNER(retry, pier__station, retry));
}

void pier__station_init(pier__station *station, pier_server *server, pier_loop *loop)
{
    *station = (pier__station){server, loop, .retry = pier__ticker_for(on_retry)};
}
