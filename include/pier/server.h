/** @file
 * Servers. A server accepts the connections of a TCP or local listener, and passes each to a
 * handler, which runs on the server's own loop or on the loops of a group. */
#ifndef PIER_SERVER_H
#define PIER_SERVER_H

#include <pier/group.h>
#include <pier/tcp.h>

PIER_BEGIN_DECLS

/** A server, which accepts the connections of one listener. */
typedef struct pier_server pier_server;

/** The function that a server calls for each new connection.
 *
 * The handler is called from the event loop, as a callback is. It runs on the loop that the stream
 * belongs to, and the stream stays on that loop. If the server uses a group, the handler can
 * therefore run on several threads at the same time.
 *
 * @param user  The `user` argument of pier_serve().
 * @param stream  The new connection. The application owns the stream and must eventually close
 *     it. */
typedef void pier_handler(void *user, pier_stream *stream);

/** The flags of pier_server_opts. */
enum {
    /** Every loop of the group accepts connections from the listening socket. A loop keeps each
     * connection that it accepts, unless it has clearly more connections than another loop.
     *
     * By default, the server's own loop accepts, and passes each connection to the loop of the
     * group that has the fewest connections.
     *
     * Only Linux supports this flag. On other platforms, pier_serve() returns PIER_UNSUPPORTED. If
     * the server has no group, the flag is ignored. */
    PIER_SERVE_EVERY_LOOP = 1 << 0,
};

/** Options for pier_serve() and pier_serve_listener(). See PIER_OPTS for the rules of option
 * structs. */
typedef struct pier_server_opts {
    uint32_t size;  /**< Must be sizeof(pier_server_opts). */
    uint32_t flags; /**< PIER_SERVE_EVERY_LOOP, or 0. */
    /** The maximum number of open connections. While the server is at the limit, new connections
     * wait. By default, there is no limit. */
    uint64_t limit;
    /** The group whose loops serve the connections. Its home loop must be the loop that is passed
     * to pier_serve(). By default, that loop serves all the connections itself. */
    pier_group *group;
    /** For pier_serve(): the TCP options, as for pier_listen(), or NULL for the defaults. */
    const pier_tcp_opts *tcp;
} pier_server_opts;

/** Starts a TCP server that calls `handler` for each connection.
 *
 * The server listens as pier_listen() does. If an accept fails, the server pauses for 50 ms and
 * tries again. pier_server_get_stats() reports these failures.
 *
 * The server is a handle of `loop`. It keeps pier_loop_run() from returning until the caller closes
 * the server or its group.
 *
 * @param host  A numeric address, in a form that pier_addr_parse() accepts.
 * @param port  The port, or 0 for any free port.
 * @param opts  The options, or NULL for the defaults.
 * @param server  Receives the server, or NULL on failure. It is set before any handler runs.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop`, `host`, `handler` or `server` is NULL, or `opts->size` is not valid.
 * - PIER_INVALID: `loop` is not the home loop of the group, or a TCP option is not valid.
 * - PIER_UNSUPPORTED: the options set an unknown flag or field, or the OS does not support the
 *   address family.
 * - PIER_UNSUPPORTED: the server has a group and PIER_SERVE_EVERY_LOOP, and the platform or back
 *   end does not support that flag.
 * - PIER_LIMIT: a TCP option is above its maximum, or the loop has PIER_MAX_OPS pending operations.
 * - PIER_BAD_ADDRESS: `host` is not a numeric address, or its zone names no interface.
 * - PIER_ADDRESS_IN_USE: another socket is using the address and port.
 * - PIER_ADDRESS_UNAVAILABLE: `host` is not an address of this machine.
 * - PIER_DENIED: the process is not permitted to use the port.
 * - PIER_NO_MEMORY, PIER_NO_DESCRIPTORS: there is not enough memory, or no free file descriptor.
 * - PIER_CLOSED: the group is closing, or the loop is being freed.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child.
 * - PIER_OS_ERROR: the OS failed for another reason. pier_loop_os_error() returns the OS's code. */
PIER_API pier_status pier_serve(pier_loop *loop, const char *host, uint16_t port,
                                const pier_server_opts *opts, pier_handler *handler, void *user,
                                pier_server **server);

/** Starts a server on a listener that exists already, and calls `handler` for each connection.
 *
 * The listener may be from pier_listen(), pier_local_listen() or pier_adopt_listener(), and so also
 * from socket activation. The server belongs to the listener's loop, and works as pier_serve()
 * describes. A local connection cannot be reset, so where a server would reset one, its peer sees
 * the end of the stream.
 *
 * Available since version 1.1.
 *
 * @param listener  On success, the server owns the listener and closes it, and the caller must not
 *     use it again. On failure, the caller still owns it.
 * @param opts  The options, or NULL for the defaults.
 * @param server  Receives the server, or NULL on failure. It is set before any handler runs.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `listener`, `handler` or `server` is NULL, `opts->size` is not valid, or
 *   `opts->tcp` is not NULL.
 * - PIER_INVALID: the listener's loop is not the home loop of the group.
 * - PIER_BUSY: an accept is pending on the listener.
 * - PIER_UNSUPPORTED: the options set an unknown flag or field.
 * - PIER_UNSUPPORTED: the server has a group and PIER_SERVE_EVERY_LOOP, and the platform or back
 *   end does not support that flag.
 * - PIER_LIMIT: the loop has PIER_MAX_OPS pending operations.
 * - PIER_NO_MEMORY, PIER_NO_DESCRIPTORS: there is not enough memory, or no free file descriptor.
 * - PIER_CLOSED: the listener or the group is closing, or the loop is being freed.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_serve_listener(pier_listener *listener, const pier_server_opts *opts,
                                         pier_handler *handler, void *user, pier_server **server);

/** Gets the address and port that a TCP server is bound to.
 *
 * Any thread may call this function, until the callback of the close or shutdown of the server or
 * its group runs.
 *
 * @param addr  Receives the address. If the server was started with port 0, the port is the one
 *     that the OS chose.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `server` or `addr` is NULL, or the server's listener is not a TCP listener. */
PIER_API pier_status pier_server_addr(const pier_server *server, pier_addr *addr);

/** The counters of a server. Later releases may append fields. */
typedef struct pier_server_stats {
    uint64_t size;            /**< The caller sets this field to sizeof(pier_server_stats). */
    uint64_t connections;     /**< The number of connections that are open. */
    uint64_t accepted;        /**< The total number of connections accepted. */
    uint64_t failures;        /**< The total number of failed attempts to accept. */
    pier_status last_failure; /**< The status of the latest failure, or PIER_OK if there is none. */
    int32_t os_error;         /**< The OS's code for the latest failure, or 0 if there is none. */
} pier_server_stats;

/** Gets the counters of a server.
 *
 * Any thread may call this function, until the callback of the close or shutdown of the server or
 * its group runs.
 *
 * @param stats  Receives the counters. The caller must set its `size` field first. On success,
 *     `size` is the number of bytes that were filled.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `server` or `stats` is NULL, or the `size` field is less than 8. */
PIER_API pier_status pier_server_get_stats(pier_server *server, pier_server_stats *stats);

/** Closes a server, and resets its connections.
 *
 * The server stops accepting. Each open connection is reset, so that its peer can tell that the
 * data may be incomplete. The pending operations on those streams complete with PIER_CLOSED. Later
 * reads fail with PIER_CLOSED, and later writes fail with PIER_ABORTED. The application still owns
 * the streams and must close them.
 *
 * When `cb` runs, the port is free, and the handler will not be called again. In other respects,
 * the rules of pier_close() apply.
 *
 * @return PIER_OK if the close has started, or a negative status. `cb` runs only after PIER_OK.
 * @par Errors
 * - PIER_INVALID: `server` is NULL.
 * - PIER_CLOSED: the server is already closing or shutting down.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_server_close(pier_server *server, pier_cb *cb, void *user);

/** Shuts a server down gracefully: stops accepting, waits for the connections to close, and then
 * closes the server.
 *
 * Each pier_wait_for_shutdown() on a connection of the server completes. If a layer's handshake on
 * a connection has not finished after 100 ms, the handshake fails with PIER_CLOSED.
 *
 * Set a deadline on this operation, because a connection may never close. If the deadline passes,
 * or the operation is cancelled, the remaining connections are reset as by pier_server_close(). If
 * no connection remains at that moment, the operation still completes with PIER_OK.
 *
 * Once the operation has started, it closes the server whatever its status is. If the call is
 * refused, the server is unchanged.
 *
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Errors
 * - PIER_CLOSED (returned): the server is already closing or shutting down.
 * - PIER_TIMED_OUT, PIER_CANCELLED: the deadline passed or the operation was cancelled, so pier
 *   reset the remaining connections.
 * - PIER_CLOSED: the remaining connections were reset because the server's group was closed, or the
 *   group's shutdown ended early, or the loop was freed.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_server_shutdown(pier_server *server, pier_cb *cb, void *user);

/** Waits until the server that accepted a stream begins a graceful shutdown.
 *
 * The application can then finish its work on the connection and close the stream. If the server is
 * already shutting down, the operation completes without waiting.
 *
 * @param stream  A stream that a server passed to its handler, or a layer on such a stream.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `stream` is the stream.
 * @par Errors
 * - PIER_INVALID (returned): no server accepted the stream.
 * - PIER_CLOSED (returned): the server has already reset the connection.
 * - PIER_CLOSED: the server reset the connection without a graceful shutdown, as
 *   pier_server_close() does.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_wait_for_shutdown(pier_stream *stream, pier_cb *cb, void *user);

PIER_END_DECLS

#endif
