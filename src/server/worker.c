/* A server's work on one loop: accepting, handing connections on, and seeing them off.
 *
 * The limit is checked after an accept, not before: a place that was reserved for a listener which
 * nobody calls would be lost to the others. So each listener may hold one connection back. */
#include "server/server.h"

#include "base/memory.h"
#include "loop/timer.h"
#include "net/listener.h"
#include "stream/lifecycle.h"
#include "stream/shutdown_notice.h"
#include "stream/stack.h"

#define PAUSE_WITHOUT_MEMORY (50 * PIER_MILLISECOND)
#define PAUSE_FOR_CANCELS (5 * PIER_MILLISECOND)

enum { CONNECTIONS_PER_TURN = 64 };

/* How many connections a loop may have beyond the others' before that counts as an imbalance. */
enum { LEAD = 2 };

/* It is allocated on one thread and freed on another, so it is not from a loop's pool. */
typedef struct pier__connection {
    pier__served served;
    pier__link link;
    pier__worker *worker;
    pier__endpoint socket; /* until it has a stream */
} connection;

static connection *connection_of(pier__link *link)
{
    return link ? PIER__CONTAINER_OF(link, connection, link) : NULL;
}

static void free_connection(const pier__worker *worker, connection *gone)
{
    pier__deallocate(&worker->loop->allocator, gone, sizeof *gone);
}

static void discard_socket(const pier__worker *worker, pier__endpoint *socket)
{
    pier__control_run(worker->loop, socket, &(pier__control){.kind = PIER__DISCARD});
}

static void turn_away(const pier__worker *worker, connection *unserved)
{
    pier__control_run(worker->loop, &unserved->socket,
                      &(pier__control){.kind = PIER__RESET_ON_CLOSE});
    discard_socket(worker, &unserved->socket);
}

static void notify_self(pier__worker *self)
{
    pier__mutex_lock(&self->server->lock);
    pier__worker_notify(self);
    pier__mutex_unlock(&self->server->lock);
}

static void note_failure(pier__worker *self, pier_status status, int32_t os_error)
{
    pier_server *server = self->server;
    pier__mutex_lock(&server->lock);
    server->stats.failures++;
    server->stats.last_failure = status;
    server->stats.os_error = os_error;
    pier__mutex_unlock(&server->lock);
}

static void try_later(pier__worker *self, pier_status failure)
{
    note_failure(self, failure, 0);
    pier__timer_start(self->loop, &self->retry, PAUSE_WITHOUT_MEMORY);
}

/* Under the lock. Among equals they take turns. */
static pier__worker *least_loaded(pier_server *server)
{
    size_t workers = server->worker_count - 1;
    size_t best = (server->last_chosen + 1) % workers;
    for (size_t i = 2; i <= workers; i++) {
        size_t next = (server->last_chosen + i) % workers;
        best = server->workers[1 + next].load < server->workers[1 + best].load ? next : best;
    }
    server->last_chosen = best;
    return &server->workers[1 + best];
}

/* Under the lock. The OS favours the same idle loop again and again, so one that accepts for itself
 * hands connections on once it is well ahead of another. */
static pier__worker *choose_worker(pier__worker *origin)
{
    pier_server *server = origin->server;
    if (!server->group || (!server->spreads && origin->load <= LEAD))
        return origin;
    pier__worker *least = least_loaded(server);
    bool keeps = !server->spreads && origin->load <= least->load + least->load / 4 + LEAD;
    return keeps ? origin : least;
}

/* Under the lock. Gives a connection that `origin` accepted to the station that is to serve it. */
static pier__worker *admit(pier__worker *origin, connection *accepted)
{
    pier_server *server = origin->server;
    accepted->worker = choose_worker(origin);
    accepted->worker->load++;
    pier__list_push(&accepted->worker->arrivals, &accepted->link);
    server->stats.connections++;
    server->stats.accepted++;
    return accepted->worker;
}

static void end_connection(connection *gone)
{
    pier__worker *self = gone->worker;
    pier_server *server = self->server;
    free_connection(self, gone);

    pier__mutex_lock(&server->lock);
    server->stats.connections--;
    self->load--;
    if (server->phase != PIER__SERVING && self->load == 0)
        pier__worker_notify(self);
    if (server->phase == PIER__SERVING && !pier__list_empty(&server->holders)) {
        pier__worker *holder =
            PIER__CONTAINER_OF(pier__list_pop(&server->holders), pier__worker, holding);
        pier__worker_notify(admit(holder, holder->held));
        holder->held = NULL;
        pier__worker_notify(holder);
    }
    pier__mutex_unlock(&server->lock);
}

static void on_stream_freed(pier__attachment *attachment)
{
    connection *gone = PIER__CONTAINER_OF(attachment, connection, served.attachment);
    pier__list_remove(&gone->worker->connections, &gone->link);
    end_connection(gone);
}

static pier_stream *make_stream(pier__worker *self, connection *arrived)
{
    pier_stream *stream = pier__stream_new(self->loop, PIER__KIND_TCP);
    if (!stream)
        return NULL;
    stream->endpoint = arrived->socket;
    arrived->served =
        (pier__served){{.free = on_stream_freed, .is_owners = true}, &self->is_stopping};
    return pier__stream_open_or_free(stream,
                                     pier__attachment_add(&arrived->served.attachment, stream));
}

static void serve_landed(pier__worker *self)
{
    for (size_t count = 0; !pier__list_empty(&self->landed); count++) {
        if (count == CONNECTIONS_PER_TURN) {
            notify_self(self);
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

static void cut_off_all(pier__worker *self)
{
    for (connection *each; (each = connection_of(pier__list_pop(&self->landed)));) {
        turn_away(self, each);
        end_connection(each);
    }
    pier__list all = pier__list_take(&self->connections);
    for (connection *each; (each = connection_of(pier__list_pop(&all)));) {
        if (pier__stream_force_close(each->served.attachment.stream)) {
            pier__attachment_remove(&each->served.attachment);
            end_connection(each);
        } else {
            pier__list_push(&self->connections, &each->link);
        }
    }
    if (!pier__list_empty(&self->connections))
        pier__timer_start(self->loop, &self->retry, PAUSE_FOR_CANCELS);
}

static void give_notice(pier__worker *self)
{
    const pier__list *all = &self->connections;
    for (pier__link *link = all->first; link; link = pier__list_next(all, link))
        pier__shutdown_notice_give(connection_of(link)->served.attachment.stream);
}

static void tend(pier__worker *self);

static void place(pier__worker *self, connection *accepted)
{
    pier_server *server = self->server;
    pier__mutex_lock(&server->lock);
    if (server->phase == PIER__SERVING && server->stats.connections < server->limit) {
        pier__worker *chosen = admit(self, accepted);
        if (chosen != self)
            pier__worker_notify(chosen);
    } else {
        self->held = accepted;
        pier__list_push(&server->holders, &self->holding);
    }
    pier__mutex_unlock(&server->lock);
}

static void on_accepted(void *user, const pier_result *result)
{
    pier__worker *self = user;
    connection *accepted = self->next;
    self->next = NULL;
    if (result->status == PIER_OK) {
        accepted->socket = pier__stream_take_socket(result->stream);
        place(self, accepted);
    } else {
        free_connection(self, accepted);
        if (result->status != PIER_CLOSED)
            note_failure(self, result->status, result->os_error); /* the listener pauses itself */
    }
    tend(self);
}

static pier_status accept_next(pier__worker *self)
{
    if (self->listen_state == PIER__LISTEN_BOUND) {
        pier_status status =
            pier__listener_new(self->loop, PIER__KIND_TCP_LISTENER, &self->listener);
        if (status != PIER_OK)
            return status;
        self->listener->base.large.endpoint = self->socket;
        pier__queued_handle_open_or_free(&self->listener->base, PIER_OK);
        self->listen_state = PIER__LISTEN_OPEN;
    }
    if (self->listen_state != PIER__LISTEN_OPEN || self->next)
        return PIER_OK;
    self->next = pier__allocate(&self->loop->allocator, sizeof *self->next);
    pier_op accept = self->next ? pier_accept(self->listener, on_accepted, self) : PIER_NO_MEMORY;
    if (pier__op_make_inner(self->loop, accept) > 0)
        return PIER_OK;
    free_connection(self, self->next);
    self->next = NULL;
    return (pier_status)accept;
}

static void on_listener_closed(void *user, const pier_result *result)
{
    (void)result;
    pier__worker *self = user;
    self->listen_state = PIER__NOT_LISTENING;
    notify_self(self);
}

void pier__worker_stop_listening(pier__worker *worker)
{
    if (worker->listen_state == PIER__LISTEN_BOUND) {
        discard_socket(worker, &worker->socket);
        worker->listen_state = PIER__NOT_LISTENING;
    } else if (worker->listen_state == PIER__LISTEN_OPEN) {
        pier_listener_close(worker->listener, on_listener_closed, worker);
        worker->listen_state = PIER__LISTEN_CLOSING;
    }
}

static void tend(pier__worker *self)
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
        pier__worker_stop_listening(self);
        if (held) {
            turn_away(self, held);
            free_connection(self, held);
        }
    }
    if (phase == PIER__DRAINING && !self->is_stopping)
        give_notice(self);
    self->is_stopping = phase != PIER__SERVING;
    if (phase == PIER__CUT_OFF)
        cut_off_all(self);
    else
        serve_landed(self);
}

/* A station leaves only from here, so nothing on its thread is still using it. */
static void on_notify(pier__request *request)
{
    pier__worker *self = PIER__CONTAINER_OF(request, pier__worker, notify);
    pier_server *server = self->server;
    bool is_first = self == &server->workers[0];
    pier__mutex_lock(&server->lock);
    self->notified = false;
    pier__mutex_unlock(&server->lock);

    tend(self);

    pier__mutex_lock(&server->lock);
    bool leaves = self->is_stopping && self->listen_state == PIER__NOT_LISTENING &&
                  self->load == 0 && !self->notified && (!is_first || server->awaited == 0);
    self->has_left = leaves;
    if (leaves)
        pier__timer_stop(self->loop, &self->retry);
    if (leaves && !is_first) {
        server->awaited--;
        pier__worker_notify(&server->workers[0]);
    }
    pier__mutex_unlock(&server->lock);
    if (leaves && is_first)
        pier__handle_finish_close(&server->handle);
}

void pier__worker_notify(pier__worker *worker)
{
    if (worker->notified || worker->has_left)
        return;
    worker->notified = true;
    pier__request_send(worker->loop, &worker->notify, on_notify);
}

static void on_retry(pier__timer *retry)
{
    notify_self(PIER__CONTAINER_OF(retry, pier__worker, retry));
}

void pier__worker_init(pier__worker *worker, pier_server *server, pier_loop *loop)
{
    *worker = (pier__worker){server, loop, .retry = pier__timer_for(on_retry)};
}
