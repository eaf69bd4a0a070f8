/** @file
 * TCP over IPv4 and IPv6: listening, connecting, addresses and options. What needs a TCP stream or
 * listener gives PIER_INVALID for any other kind. */
#ifndef PIER_TCP_H
#define PIER_TCP_H

#include <pier/addr.h>
#include <pier/op.h>

PIER_BEGIN_DECLS

/** Flags of pier_tcp_opts. */
enum {
    PIER_TCP_DELAY = 1 << 0,     /**< Leave Nagle's algorithm on. Default: TCP_NODELAY. */
    PIER_TCP_IPV6_ONLY = 1 << 1, /**< Listening on "::", take no IPv4. Default: dual stack. */
};

/** The longest keep-alive time, in seconds. */
#define PIER_MAX_KEEP_ALIVE 32767

/** Options for pier_listen(), whose connections inherit them, and pier_connect(). See PIER_OPTS.
 * Counts and sizes go up to INT32_MAX, and the OS may round or cap them. */
typedef struct pier_tcp_opts {
    uint32_t size;  /**< sizeof(pier_tcp_opts). */
    uint32_t flags; /**< PIER_TCP_DELAY, PIER_TCP_IPV6_ONLY. */
    /** The silence before the OS probes the peer. It sends 10 probes, one second apart. If none is
     * answered, the connection fails with PIER_NO_RESPONSE. It does not probe while written data is
     * unacknowledged: its own limit on retransmissions applies then. Default: it never probes. */
    uint32_t keep_alive_seconds;
    uint32_t send_buffer;    /**< The OS's buffer, in bytes. Default: the OS tunes it. */
    uint32_t receive_buffer; /**< Likewise. */
    uint32_t backlog;        /**< Listen: connections that may wait. Default: the OS's most. */
    uint32_t family;   /**< Connect: use only PIER_IPV4 or PIER_IPV6 addresses. Default: both. */
    uint32_t reserved; /**< Zero. */
    pier_time lead;    /**< Connect: an address's lead over the next. Default: 250 ms. */
    const pier_addr *source; /**< Connect: the local address (port 0: any). It is copied. */
} pier_tcp_opts;

/** Listens on a numeric `host` and `port` (0: any free one). The caller closes the listener, which
 * frees the port; Windows may keep it until the accepted connections have closed too. On failure
 * `*listener` is NULL: PIER_BAD_ADDRESS, PIER_ADDRESS_IN_USE, PIER_ADDRESS_UNAVAILABLE,
 * PIER_DENIED, or a status of a start function. */
PIER_API pier_status pier_listen(pier_loop *loop, const char *host, uint16_t port,
                                 const pier_tcp_opts *opts, pier_listener **listener);

/** Accepts one connection. Fills `listener`, and on success `stream`, which the caller closes.
 * Several may be pending, and are served in order. A failure leaves the listener usable, and the
 * next attempt waits 50 ms, so that accepting again at once never spins. */
PIER_API pier_op pier_accept(pier_listener *listener, pier_cb *cb, void *user);

/** Closes a listener, by the rules of pier_close(). Its port is free when `cb` runs. */
PIER_API pier_status pier_listener_close(pier_listener *listener, pier_cb *cb, void *user);

/** The address that a listener is bound to, with the port that it was given. */
PIER_API pier_status pier_listener_addr(pier_listener *listener, pier_addr *addr);

/** Connects to `host`, a name or a numeric address, and `port` (not 0). A name's addresses race, as
 * in RFC 8305: the families take turns, each attempt begins when the last has failed or had its
 * lead, and the first to connect wins. One deadline covers it all.
 *
 * On success fills `stream`, which the caller closes. PIER_REFUSED, PIER_UNREACHABLE,
 * PIER_NO_RESPONSE, and the statuses of pier_resolve(); with a source address, also those of
 * pier_listen(). */
PIER_API pier_op pier_connect(pier_loop *loop, const char *host, uint16_t port,
                              const pier_tcp_opts *opts, pier_cb *cb, void *user);

/** As pier_connect(), to one address. */
PIER_API pier_op pier_connect_addr(pier_loop *loop, const pier_addr *addr,
                                   const pier_tcp_opts *opts, pier_cb *cb, void *user);

/** The address of this end of a connection. */
PIER_API pier_status pier_tcp_local_addr(pier_stream *stream, pier_addr *addr);

/** The address of the other end. PIER_RESET: the connection is gone, and the OS has forgotten. */
PIER_API pier_status pier_tcp_peer_addr(pier_stream *stream, pier_addr *addr);

/** What can be changed on a live connection. These are no flags, and are refused as such. */
typedef enum pier_tcp_option {
    PIER_TCP_NO_DELAY = 0x10001,       /**< 1 or 0. */
    PIER_TCP_KEEP_ALIVE = 0x10002,     /**< Set: seconds, or 0 for off. Get: 1 or 0. */
    PIER_TCP_SEND_BUFFER = 0x10003,    /**< Bytes, above 0. Linux reports twice what was set. */
    PIER_TCP_RECEIVE_BUFFER = 0x10004, /**< Likewise. */
} pier_tcp_option;

/** Sets an option, within the limits of pier_tcp_opts. */
PIER_API pier_status pier_tcp_set(pier_stream *stream, pier_tcp_option option, uint32_t value);

/** Asks the OS for an option's value. */
PIER_API pier_status pier_tcp_get(pier_stream *stream, pier_tcp_option option, uint32_t *value);

PIER_END_DECLS

#endif
