/* A server worker, which is the part of a server that runs on one loop. It accepts connections,
 * balances them across the workers, passes them to the handler, and ends them at shutdown.
 *
 * The connection limit is checked after an accept, not before. If a listener reserved a place
 * before it accepted, and no client connected to that listener, the other listeners could not use
 * the place. So each listener may hold back one accepted connection that is over the limit. */
#include "server/server.h"

#include "base/memory.h"
#include "loop/timer.h"
#include "net/listener.h"
#include "stream/lifecycle.h"
#include "stream/shutdown_notice.h"
#include "stream/stack.h"

#define NO_MEMORY_RETRY_DELAY (50 * PIER_MILLISECOND)
#define FORCE_CLOSE_RETRY_DELAY (5 * PIER_MILLISECOND)

enum { CONNECTIONS_PER_TURN = 64 };

/* The number of connections that a worker may have beyond those of another worker, before the
 * difference counts as an imbalance. */
enum { LOAD_TOLERANCE = 2 };

/* One accepted connection. It may be allocated on one thread and freed on another, so it is not in
 * a loop's pooled memory. */
typedef struct pier__connection {
    pier__server_attachment served;
    pier__link link;
    pier__worker *worker;
    pier__endpoint socket; /* valid until the connection has a stream */
} connection;

static connection *connection_of(pier__link *link)
{
    return link ? PIER__CONTAINER_OF(link, connection, link) : NULL;
}

static void free_connection(const pier__worker *worker, connection *conn)
{
    pier__deallocate(&worker->loop->allocator, conn, sizeof *conn);
}

/* Resets a connection that will not be served. */
static void reject(const pier__worker *worker, connection *rejected)
{
    pier__control_do(worker->loop, &rejected->socket, PIER__RESET_ON_CLOSE);
    pier__control_do(worker->loop, &rejected->socket, PIER__DISCARD);
}

static void notify_self(pier__worker *self)
{
    pier__mutex_lock(&self->server->lock);
    pier__worker_notify(self);
    pier__mutex_unlock(&self->server->lock);
}

static void record_failure(pier__worker *self, pier_status status, int32_t os_error)
{
    pier_server *server = self->server;
    pier__mutex_lock(&server->lock);
    server->stats.failures++;
    server->stats.last_failure = status;
    server->stats.os_error = os_error;
    pier__mutex_unlock(&server->lock);
}

static void retry_later(pier__worker *self, pier_status failure)
{
    record_failure(self, failure, 0);
    pier__timer_start(self->loop, &self->retry, NO_MEMORY_RETRY_DELAY);
}

/* Returns the group's worker that has the fewest connections. Ties are broken round-robin. The
 * caller holds the lock. */
static pier__worker *least_loaded(pier_server *server)
{
    size_t count = server->worker_count - 1;
    size_t best = (server->last_chosen + 1) % count;
    for (size_t i = 2; i <= count; i++) {
        size_t next = (server->last_chosen + i) % count;
        best = server->workers[1 + next].load < server->workers[1 + best].load ? next : best;
    }
    server->last_chosen = best;
    return &server->workers[1 + best];
}

/* Returns the worker that is to serve a connection that `acceptor` accepted. The caller holds the
 * lock.
 *
 * If every loop accepts, the OS tends to choose the same idle loop every time. So a worker that
 * accepts for itself passes connections on once it has clearly more than another worker. */
static pier__worker *choose_worker(pier__worker *acceptor)
{
    pier_server *server = acceptor->server;
    bool is_in_group = acceptor != &server->workers[0];
    if (!server->group || (is_in_group && acceptor->load <= LOAD_TOLERANCE))
        return acceptor;
    pier__worker *least = least_loaded(server);
    bool keeps = is_in_group && acceptor->load <= least->load + least->load / 4 + LOAD_TOLERANCE;
    return keeps ? acceptor : least;
}

/* Assigns a connection that `acceptor` accepted to a worker, and returns that worker. The caller
 * holds the lock. */
static pier__worker *admit(pier__worker *acceptor, connection *accepted)
{
    pier_server *server = acceptor->server;
    accepted->worker = choose_worker(acceptor);
    accepted->worker->load++;
    pier__list_push(&accepted->worker->assigned, &accepted->link);
    server->stats.connections++;
    server->stats.accepted++;
    return accepted->worker;
}

/* Frees a connection. If a worker holds a connection that was over the limit, that connection is
 * admitted in its place. */
static void end_connection(connection *conn)
{
    pier__worker *self = conn->worker;
    pier_server *server = self->server;
    free_connection(self, conn);

    pier__mutex_lock(&server->lock);
    server->stats.connections--;
    self->load--;
    if (server->phase != PIER__SERVING && self->load == 0)
        pier__worker_notify(self);
    if (server->phase == PIER__SERVING && !pier__list_empty(&server->holders)) {
        pier__worker *holder =
            PIER__CONTAINER_OF(pier__list_pop(&server->holders), pier__worker, holder_link);
        pier__worker_notify(admit(holder, holder->held));
        holder->held = NULL;
        pier__worker_notify(holder);
    }
    pier__mutex_unlock(&server->lock);
}

static void on_stream_freed(pier__attachment *attachment)
{
    connection *conn = PIER__CONTAINER_OF(attachment, connection, served.attachment);
    pier__list_remove(&conn->worker->connections, &conn->link);
    end_connection(conn);
}

static pier_stream *create_stream(pier__worker *self, connection *conn)
{
    pier_stream *stream =
        pier__stream_new(self->loop, pier__kind_accepted_by(self->server->listener_kind));
    if (!stream)
        return NULL;
    stream->endpoint = conn->socket;
    conn->served = (pier__server_attachment){{.free = on_stream_freed, .is_owner_state = true},
                                             &self->is_stopping};
    return pier__handle_open_or_free(stream,
                                     pier__attachment_add(&conn->served.attachment, stream));
}

static void serve_pending(pier__worker *self)
{
    for (size_t count = 0; !pier__list_empty(&self->pending); count++) {
        if (count == CONNECTIONS_PER_TURN) {
            notify_self(self);
            return;
        }
        pier_stream *stream = create_stream(self, connection_of(self->pending.first));
        if (!stream) {
            retry_later(self, PIER_NO_MEMORY);
            return;
        }
        pier__list_push(&self->connections, pier__list_pop(&self->pending));
        self->loop->completed++;
        if (self->loop->timing)
            self->loop->timing->serve(self->server, stream);
        else
            self->server->handler(self->server->user, stream);
    }
}

/* Resets all the worker's connections. If the OS still has a request of a stream, the retry timer
 * repeats the attempt for that stream. */
static void force_close_all(pier__worker *self)
{
    for (connection *each; (each = connection_of(pier__list_pop(&self->pending)));) {
        reject(self, each);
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
        pier__timer_start(self->loop, &self->retry, FORCE_CLOSE_RETRY_DELAY);
}

static void announce_shutdown(pier__worker *self)
{
    const pier__list *all = &self->connections;
    for (pier__link *link = all->first; link; link = pier__list_next(all, link))
        pier__shutdown_notify(connection_of(link)->served.attachment.stream);
}

static void update(pier__worker *self);

static void admit_or_hold(pier__worker *self, connection *accepted)
{
    pier_server *server = self->server;
    pier__mutex_lock(&server->lock);
    if (server->phase == PIER__SERVING && server->stats.connections < server->limit) {
        pier__worker *chosen = admit(self, accepted);
        if (chosen != self)
            pier__worker_notify(chosen);
    } else {
        self->held = accepted;
        pier__list_push(&server->holders, &self->holder_link);
    }
    pier__mutex_unlock(&server->lock);
}

static void on_accepted(void *user, const pier_result *result)
{
    pier__worker *self = user;
    connection *accepted = self->accepting;
    self->accepting = NULL;
    if (result->status == PIER_OK) {
        accepted->socket = pier__stream_take_socket(result->stream);
        admit_or_hold(self, accepted);
    } else {
        free_connection(self, accepted);
        if (result->status != PIER_CLOSED)
            /* The listener pauses by itself after a failure, so no retry delay is needed here. */
            record_failure(self, result->status, result->os_error);
    }
    update(self);
}

static pier_status accept_next(pier__worker *self)
{
    const pier_server *server = self->server;
    if (self->listen_state == PIER__LISTEN_BOUND) {
        pier_status status = pier__listener_new(self->loop, server->listener_kind, &self->listener);
        if (status != PIER_OK)
            return status;
        self->listener->is_adopted_tcp = server->is_adopted_tcp;
        self->listener->base.large.endpoint = self->socket;
        self->listener->base.handle.is_inner = true;
        pier__handle_open_or_free(self->listener, PIER_OK);
        self->listen_state = PIER__LISTEN_OPEN;
    }
    if (self->listen_state != PIER__LISTEN_OPEN || self->accepting)
        return PIER_OK;
    if (server->shares_listener && self == &server->workers[0] && !self->listener->unclaimed)
        return PIER_OK;
    self->accepting = pier__allocate(&self->loop->allocator, sizeof *self->accepting);
    pier_op accept =
        self->accepting ? pier_accept(self->listener, on_accepted, self) : PIER_NO_MEMORY;
    if (pier__op_make_inner(self->loop, accept) > 0)
        return PIER_OK;
    free_connection(self, self->accepting);
    self->accepting = NULL;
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
        pier__control_do(worker->loop, &worker->socket, PIER__DISCARD);
        worker->listen_state = PIER__NOT_LISTENING;
    } else if (worker->listen_state == PIER__LISTEN_OPEN) {
        pier_listener_close(worker->listener, on_listener_closed, worker);
        worker->listen_state = PIER__LISTEN_CLOSING;
    }
}

static void update(pier__worker *self)
{
    pier_server *server = self->server;
    pier__mutex_lock(&server->lock);
    pier__server_phase phase = server->phase;
    connection *held = self->held;
    if (held && phase != PIER__SERVING) {
        self->held = NULL;
        pier__list_remove(&server->holders, &self->holder_link);
    }
    for (pier__link *link; (link = pier__list_pop(&self->assigned));)
        pier__list_push(&self->pending, link);
    pier__mutex_unlock(&server->lock);

    if (phase == PIER__SERVING) {
        pier_status status = held ? PIER_OK : accept_next(self);
        if (status != PIER_OK)
            retry_later(self, status);
    } else {
        pier__worker_stop_listening(self);
        if (held) {
            reject(self, held);
            free_connection(self, held);
        }
    }
    if (phase == PIER__DRAINING && !self->is_stopping)
        announce_shutdown(self);
    self->is_stopping = phase != PIER__SERVING;
    if (phase == PIER__FORCE_CLOSING)
        force_close_all(self);
    else
        serve_pending(self);
}

/* Handles a notification. A worker finishes only in this function, so no other code on its thread
 * can still be using the worker. */
static void on_notify(pier__request *request)
{
    pier__worker *self = PIER__CONTAINER_OF(request, pier__worker, notify);
    pier_server *server = self->server;
    bool is_first = self == &server->workers[0];
    pier__mutex_lock(&server->lock);
    self->notified = false;
    pier__mutex_unlock(&server->lock);

    update(self);

    pier__mutex_lock(&server->lock);
    bool is_finished = self->is_stopping && self->listen_state == PIER__NOT_LISTENING &&
                       self->load == 0 && !self->notified &&
                       (!is_first || server->close_waits == 0);
    self->has_finished = is_finished;
    if (is_finished)
        pier__timer_stop(self->loop, &self->retry);
    if (is_finished && !is_first) {
        server->close_waits--;
        pier__worker_notify(&server->workers[0]);
    }
    pier__mutex_unlock(&server->lock);
    if (is_finished && is_first)
        pier__handle_finish_close(&server->handle);
}

void pier__worker_notify(pier__worker *worker)
{
    if (worker->notified || worker->has_finished)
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
