/** @file
 * Servers: a TCP port whose connections go to a handler, on one loop or on those of a group. */
#ifndef PIER_SERVER_H
#define PIER_SERVER_H

#include <pier/group.h>
#include <pier/tcp.h>

PIER_BEGIN_DECLS

/** A port that is being served. */
typedef struct pier_server pier_server;

/** Takes over a new connection, which it closes in the end. It runs as a callback does, on the
 * loop that the connection stays on; so with a group, on several threads at once. */
typedef void pier_handler(void *user, pier_stream *stream);

/** Flags of pier_server_opts. */
enum {
    /** Each loop of the group accepts from the listening socket, and keeps the connection unless it
     * has clearly more of them than another loop. PIER_UNSUPPORTED except on Linux. Default: the
     * server's loop accepts, and gives each connection to the loop that has the fewest. */
    PIER_SERVE_EVERY_LOOP = 1 << 0,
};

/** Options for pier_serve(). See PIER_OPTS. */
typedef struct pier_server_opts {
    uint32_t size;  /**< sizeof(pier_server_opts). */
    uint32_t flags; /**< PIER_SERVE_EVERY_LOOP. */
    /** While this many connections are open, others wait to be accepted. Default: no limit. */
    uint64_t limit;
    pier_group *group;        /**< One whose home is the loop. Default: the loop serves alone. */
    const pier_tcp_opts *tcp; /**< As for pier_listen(). */
} pier_server_opts;

/** Listens as pier_listen() does, and calls `handler` for each connection. After a failure to
 * accept it pauses and tries again. The server is a handle of `loop`, which it keeps busy until the
 * caller closes it or its group. On failure `*server` is NULL. */
PIER_API pier_status pier_serve(pier_loop *loop, const char *host, uint16_t port,
                                const pier_server_opts *opts, pier_handler *handler, void *user,
                                pier_server **server);

/** The address that a server is bound to, with the port that it was given. This and the next: any
 * thread, until the callback of what closes the server or its group. */
PIER_API pier_status pier_server_addr(const pier_server *server, pier_addr *addr);

/** A server's counters. Later releases append fields. */
typedef struct pier_server_stats {
    uint64_t size;            /**< Set it to sizeof(pier_server_stats). */
    uint64_t connections;     /**< Open now. */
    uint64_t accepted;        /**< Connections so far. */
    uint64_t failures;        /**< Attempts to accept that failed so far. */
    pier_status last_failure; /**< The latest one's status, or PIER_OK. */
    int32_t os_error;         /**< And the OS's code. */
} pier_server_stats;

/** Fills `*stats`, whose `size` the caller has set. */
PIER_API pier_status pier_server_get_stats(pier_server *server, pier_server_stats *stats);

/** Stops accepting, and cuts off the connections: each is reset, so that no peer takes a part
 * for the whole, and its operations end with PIER_CLOSED. So do later reads, and later writes with
 * PIER_ABORTED. The streams are still their handler's to close. When `cb` runs, the port is free
 * and the handler will not run again. Otherwise as pier_close(). */
PIER_API pier_status pier_server_close(pier_server *server, pier_cb *cb, void *user);

/** Stops accepting, and closes the server once its connections have closed. A layer's handshake
 * that is still waiting after 100 ms ends with PIER_CLOSED. Give the shutdown a deadline: that, or
 * a cancel, cuts off the rest as pier_server_close() does, and is then its status. If it is
 * refused, the server is as it was. */
PIER_API pier_op pier_server_shutdown(pier_server *server, pier_cb *cb, void *user);

/** Completes when the server that accepted `stream` is shutting down, so that a connection can
 * take its leave. Fills `stream`. PIER_INVALID: it is no server's. */
PIER_API pier_op pier_wait_for_shutdown(pier_stream *stream, pier_cb *cb, void *user);

PIER_END_DECLS

#endif
