/* Runs a PostgreSQL connection on a pier loop. It works with libpq 14 and later. */
#ifndef LIBPQ_ADAPTER_H
#define LIBPQ_ADAPTER_H

#include <libpq-fe.h>
#include <pier.h>

typedef struct libpq_adapter libpq_adapter;
struct libpq_adapter {
    /* Set by the program. Only `on_notify` may be NULL. */
    pier_loop *loop;
    void (*on_connect)(libpq_adapter *self);
    /* Receives what PQgetResult() returns: the results of a query, and then NULL. The program must
     * free each result with PQclear(). */
    void (*on_result)(libpq_adapter *self, PGresult *result);
    void (*on_notify)(libpq_adapter *self, const PGnotify *notification);
    /* Runs once and last, and may free the adapter. `message` is libpq's latest error message.
     * `status` is one of these:
     * - PIER_OK: the program called libpq_adapter_close().
     * - PIER_REFUSED: no connection could be made.
     * - PIER_RESET: the connection was lost.
     * - PIER_UNSUPPORTED: a query began to COPY from or to the client.
     * - PIER_CLOSED if the loop is being freed, or another failure of pier. */
    void (*on_end)(libpq_adapter *self, pier_status status, const char *message);

    /* Private. */
    PGconn *connection;
    pier_poller *poller;
    pier_op wait;
    bool is_connected, is_closing, was_used, is_in_query;
};

/* Takes over the result of PQconnectStart() or PQconnectStartParams(). After PIER_OK, the adapter
 * must stay at its address until `on_end` runs, and keeps the loop running until then. After an
 * error, the caller still owns the connection. */
pier_status libpq_adapter_open(libpq_adapter *self, PGconn *connection);

/* Returns the connection for a call of libpq, as in `PQsendQuery(libpq_adapter_use(db), ...)`. Do
 * not keep the connection: libpq does not announce what it has queued or read, so this function
 * arranges to look for it. */
PGconn *libpq_adapter_use(libpq_adapter *self);

/* Asks the server to cancel the query that it is running. The request blocks, so it is a job on the
 * thread pool. `cb` gets PIER_OK if the server received the request, or else PIER_REFUSED. Send no
 * further query before `cb` runs, or the server may cancel that query. */
pier_op libpq_adapter_cancel(libpq_adapter *self, pier_cb *cb, void *user);

/* Ends the connection without waiting for results. Of the callbacks, only `on_end` still runs. */
void libpq_adapter_close(libpq_adapter *self);

#endif
