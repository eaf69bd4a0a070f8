/* libpq does its own I/O. One operation is always pending: a wait for the socket, or a timer if
 * there is work to do at once. Its callback moves the connection on, or ends it. Cancelling the
 * operation runs that callback early. */
#include "libpq_adapter.h"

#include <stdlib.h>

static pier_cb on_ready;

/* While it connects, libpq may replace its socket by another that has the same number. */
static pier_op wait_for(libpq_adapter *self, uint32_t events)
{
    if (!self->is_connected) {
        pier_poller_close(self->poller, NULL, NULL);
        pier_native socket = (pier_native)PQsocket(self->connection);
        pier_status status = pier_poller_open(self->loop, socket, &self->poller);
        if (status != PIER_OK)
            return status;
    }
    pier_poller_set(self->poller, events);
    return pier_poller_wait(self->poller, on_ready, self);
}

/* Passes on the results and notifications that libpq has already read. */
static pier_status deliver(libpq_adapter *self)
{
    while (!self->is_closing && !PQisBusy(self->connection)) {
        PGresult *result = PQgetResult(self->connection);
        ExecStatusType kind = PQresultStatus(result);
        if (!result && !self->is_in_query)
            break;
        if (kind == PGRES_COPY_IN || kind == PGRES_COPY_OUT || kind == PGRES_COPY_BOTH) {
            PQclear(result);
            return PIER_UNSUPPORTED;
        }
        self->is_in_query = result && kind != PGRES_PIPELINE_SYNC;
        self->on_result(self, result);
    }
    for (PGnotify *each; !self->is_closing && (each = PQnotifies(self->connection));) {
        if (self->on_notify)
            self->on_notify(self, each);
        PQfreemem(each);
    }
    return PIER_OK;
}

/* This function and the next return the new pending operation, or the status that ends the
 * connection. A flush can read and a read can flush, so the results are delivered after both. */
static pier_op exchange(libpq_adapter *self)
{
    self->was_used = false;
    int unsent = PQconsumeInput(self->connection) ? PQflush(self->connection) : -1;
    pier_status status = deliver(self);
    if (status != PIER_OK || self->is_closing)
        return status;
    if (unsent < 0 || PQstatus(self->connection) == CONNECTION_BAD)
        return PIER_RESET;
    if (self->was_used)
        return pier_timer(self->loop, 0, on_ready, self);
    return wait_for(self, PIER_READABLE | (unsent ? PIER_WRITABLE : 0U));
}

static pier_op go_on_connecting(libpq_adapter *self, uint32_t events)
{
    if (PQstatus(self->connection) == CONNECTION_BAD)
        return PIER_REFUSED;
    PostgresPollingStatusType next =
        events ? PQconnectPoll(self->connection) : PGRES_POLLING_WRITING;
    if (next == PGRES_POLLING_READING || next == PGRES_POLLING_WRITING)
        return wait_for(self, next == PGRES_POLLING_READING ? PIER_READABLE : PIER_WRITABLE);
    if (next != PGRES_POLLING_OK || PQsetnonblocking(self->connection, 1) != 0)
        return PIER_REFUSED;
    self->is_connected = true;
    self->on_connect(self);
    return exchange(self);
}

static void on_ready(void *user, const pier_result *result)
{
    libpq_adapter *self = user;
    PGconn *connection = self->connection;
    self->wait = result->status == PIER_CANCELLED ? PIER_OK : result->status;
    if (self->wait == PIER_OK && !self->is_closing)
        self->wait = self->is_connected ? exchange(self) : go_on_connecting(self, result->events);
    if (self->wait > 0)
        return;
    pier_poller_close(self->poller, NULL, NULL);
    self->on_end(self, (pier_status)self->wait, PQerrorMessage(connection));
    PQfinish(connection);
}

pier_status libpq_adapter_open(libpq_adapter *self, PGconn *connection)
{
    *self = (libpq_adapter){self->loop,      self->on_connect, self->on_result,
                            self->on_notify, self->on_end,     connection};
    self->wait = connection ? pier_timer(self->loop, 0, on_ready, self) : PIER_NO_MEMORY;
    return self->wait < 0 ? (pier_status)self->wait : PIER_OK;
}

PGconn *libpq_adapter_use(libpq_adapter *self)
{
    self->was_used = true;
    if (self->is_connected || self->is_closing)
        pier_cancel(self->loop, self->wait);
    return self->connection;
}

void libpq_adapter_close(libpq_adapter *self)
{
    self->is_closing = true;
    libpq_adapter_use(self);
}

typedef struct cancel_request {
    PGcancel *cancel;
    pier_cb *cb;
    void *user;
} cancel_request;

static pier_status send_cancel(void *user, const pier_job *job)
{
    (void)job;
    char message[256];
    cancel_request *request = user;
    return PQcancel(request->cancel, message, sizeof message) ? PIER_OK : PIER_REFUSED;
}

static void on_cancel_sent(void *user, const pier_result *result)
{
    cancel_request *request = user;
    if (result && request->cb)
        request->cb(request->user, result);
    PQfreeCancel(request->cancel);
    free(request);
}

pier_op libpq_adapter_cancel(libpq_adapter *self, pier_cb *cb, void *user)
{
    if (!self->is_connected)
        return PIER_INVALID;
    cancel_request *request = malloc(sizeof *request);
    if (!request)
        return PIER_NO_MEMORY;
    *request = (cancel_request){PQgetCancel(self->connection), cb, user};
    pier_op job = pier_job_start(self->loop, send_cancel, on_cancel_sent, request);
    if (job < 0)
        on_cancel_sent(request, NULL);
    return job;
}
