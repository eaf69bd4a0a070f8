/** @file
 * UDP over IPv4 and IPv6.
 *
 * Every operation in this header sets the `udp` field of its result. Receives complete in the order
 * in which they were started, and so do sends.
 *
 * A socket stays usable after any failure. If a socket is connected and nothing listens on its
 * peer's port, one later send or receive fails with PIER_REFUSED. */
#ifndef PIER_UDP_H
#define PIER_UDP_H

#include <pier/name.h>

PIER_BEGIN_DECLS

/** The flags of pier_udp_opts. */
enum {
    /** Shares the port with other sockets that also set this flag. It is meant for multicast. */
    PIER_UDP_SHARED = 1 << 0,
    /** A socket that is bound to "::" handles only IPv6. By default, such a socket is dual-stack
     * and also handles IPv4. */
    PIER_UDP_IPV6_ONLY = 1 << 1,
};

/** Options for pier_udp_open(). See PIER_OPTS for the rules of option structs. */
typedef struct pier_udp_opts {
    uint32_t size;  /**< Must be sizeof(pier_udp_opts). */
    uint32_t flags; /**< Any combination of PIER_UDP_SHARED and PIER_UDP_IPV6_ONLY. */
} pier_udp_opts;

/** The flags of pier_datagram. */
enum {
    /** The datagram was larger than the memory it was read into, and the remaining bytes are
     * lost. */
    PIER_DATAGRAM_TRUNCATED = 1 << 0,
};

/** A datagram that was received or is to be sent.
 *
 * To reply to a received datagram, pass the struct to pier_udp_send_batch() with its addresses
 * unchanged. The reply is sent from the address that the original datagram was sent to. If that
 * address is a multicast group or a broadcast address, the OS chooses the source address. */
typedef struct pier_datagram {
    const void *data; /**< The payload. It may be NULL if `size` is 0. */
    size_t size;      /**< The size of the payload, in bytes. An empty datagram is valid. */
    /** The sender of a received datagram, or the destination of a datagram to send. For sending,
     * all zeros means the connected peer. */
    pier_addr peer;
    /** The destination of a received datagram, or the source address of a datagram to send. For
     * sending, all zeros lets the OS choose. */
    pier_addr local;
    /** The buffer that holds `data`, if pier_udp_recv() received the datagram. To keep the buffer
     * after the callback, call pier_buf_retain(). */
    pier_buf *buf;
    uint32_t flags;           /**< The PIER_DATAGRAM_ flags of a received datagram. */
    uint32_t interface_index; /**< The index of the interface that a datagram arrived on. */
    uint64_t reserved;        /**< Must be zero. */
} pier_datagram;

/** The maximum number of datagrams that one operation sends or receives. */
#define PIER_MAX_DATAGRAMS 1024

/** Opens a UDP socket and binds it to a local address and port.
 *
 * @param host  A numeric address, in a form that pier_addr_parse() accepts.
 * @param port  The port, or 0 for any free port.
 * @param opts  The options, or NULL for the defaults.
 * @param udp  Receives the socket, or NULL on failure. The caller must close the socket with
 *     pier_udp_close().
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `loop`, `host` or `udp` is NULL, or `opts->size` is not valid.
 * - PIER_UNSUPPORTED: `opts` sets an unknown flag or field, or the OS does not support the address
 *   family.
 * - PIER_BAD_ADDRESS: `host` is not a numeric address, or its zone names no interface.
 * - PIER_ADDRESS_IN_USE: another socket is using the address and port, and the two sockets do not
 *   both set PIER_UDP_SHARED.
 * - PIER_ADDRESS_UNAVAILABLE: `host` is not an address of this machine.
 * - PIER_DENIED: the process is not permitted to use the port.
 * - PIER_NO_MEMORY, PIER_NO_DESCRIPTORS: there is not enough memory, or no free file descriptor.
 * - PIER_CLOSED: the loop is being freed.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child.
 * - PIER_OS_ERROR: the OS failed for another reason. pier_loop_os_error() returns the OS's code. */
PIER_API pier_status pier_udp_open(pier_loop *loop, const char *host, uint16_t port,
                                   const pier_udp_opts *opts, pier_udp **udp);

/** Connects a UDP socket to one peer.
 *
 * A connected socket sends only to its peer, and receives only from its peer. Datagrams from other
 * senders that have already arrived may still be received.
 *
 * Calling this function again changes the peer. If the call fails, the socket keeps its old peer.
 * If the OS also fails to restore the old peer, the socket has no peer.
 *
 * @param peer  The peer's address, whose port must not be 0. The address is copied.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `udp` or `peer` is NULL.
 * - PIER_INVALID: `peer` is not a valid address, has port 0, or is an IPv6 address while the socket
 *   is IPv4.
 * - PIER_BUSY: a send is pending. The peer cannot change until all sends have completed.
 * - PIER_UNREACHABLE: there is no route to the peer.
 * - PIER_DENIED: the OS forbids the peer's address, as Linux does for a broadcast address while
 *   PIER_UDP_BROADCAST is off.
 * - PIER_CLOSED: the socket is closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child.
 * - Another status, such as PIER_NO_MEMORY or PIER_OS_ERROR: the OS call failed.
 *   pier_loop_os_error() returns the OS's code. */
PIER_API pier_status pier_udp_connect(pier_udp *udp, const pier_addr *peer);

/** Sends one datagram.
 *
 * @param data  The payload. It is borrowed: the memory must stay valid until the callback runs. It
 *     may be NULL if `size` is 0.
 * @param peer  The destination, which is copied, or NULL for the connected peer. A connected socket
 *     can send only to its peer.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `count` is 1 if the datagram was sent, and otherwise 0. `bytes` is the number of bytes sent.
 * @par Errors
 * - PIER_INVALID (returned): `data` is NULL and `size` is not 0.
 * - PIER_INVALID (returned): `peer` is not a valid address, has port 0, or is an IPv6 address while
 *   the socket is IPv4.
 * - PIER_INVALID (returned): `peer` is NULL and the socket is not connected, or the socket is
 *   connected to a different peer.
 * - PIER_TOO_LARGE: the datagram is larger than the OS can send.
 * - PIER_UNREACHABLE: there is no route to the peer.
 * - PIER_DENIED: the destination is a broadcast address and PIER_UDP_BROADCAST is off, or a
 *   firewall forbids the datagram.
 * - PIER_UNSUPPORTED: the loop runs on the simulator, and the destination is a multicast or
 *   broadcast address.
 * - PIER_REFUSED: the socket is connected, and an earlier datagram found nothing listening on the
 *   peer's port.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_udp_send(pier_udp *udp, const void *data, size_t size, const pier_addr *peer,
                               pier_cb *cb, void *user);

/** Sends several datagrams in order, each to its own destination.
 *
 * The operation stops at the first datagram that fails. If any datagram is not valid, the call is
 * refused and no datagram is sent.
 *
 * @param datagrams  The array is copied. The payloads are borrowed: their memory must stay valid
 *     until the callback runs. The array may be NULL if `count` is 0.
 * @param count  The number of datagrams, at most PIER_MAX_DATAGRAMS.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * `count` is the number of datagrams that were sent, and `bytes` is their total size. Both are also
 * set after a failure.
 * @par Errors
 * - PIER_INVALID (returned): `datagrams` is NULL and `count` is not 0.
 * - PIER_INVALID (returned): the `reserved` field of a datagram is not zero, or its `local` is set
 *   and has a different family from its peer.
 * - PIER_INVALID (returned): pier_udp_send() would refuse the `data` or the `peer` of a datagram.
 * - PIER_LIMIT (returned): `count` is above PIER_MAX_DATAGRAMS.
 * - PIER_ADDRESS_UNAVAILABLE: the `local` address of a datagram is not an address of this machine.
 * - Any error of pier_udp_send().
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_udp_send_batch(pier_udp *udp, const pier_datagram *datagrams, size_t count,
                                     pier_cb *cb, void *user);

/** Receives one datagram into the caller's memory.
 *
 * If the datagram is larger than `size` bytes, the remaining bytes are lost. The operation still
 * succeeds, and the datagram has the flag PIER_DATAGRAM_TRUNCATED.
 *
 * @param into  Receives the payload. It is borrowed: the memory must stay valid until the callback
 *     runs. It may be NULL if `size` is 0.
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * On success, `datagrams` points to the datagram and `count` is 1. `data` is `into`, and `bytes` is
 * the number of bytes stored there.
 * @par Errors
 * - PIER_INVALID (returned): `into` is NULL and `size` is not 0.
 * - PIER_REFUSED: the socket is connected, and an earlier datagram found nothing listening on the
 *   peer's port.
 * - PIER_UNREACHABLE: the socket is connected, and the OS has reported that the peer is
 *   unreachable.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_udp_read(pier_udp *udp, void *into, size_t size, pier_cb *cb, void *user);

/** Receives between 1 and `max_count` whole datagrams into pooled buffers.
 *
 * The operation holds no buffer while it waits for datagrams to arrive.
 *
 * @param max_count  The maximum number of datagrams, from 1 to PIER_MAX_DATAGRAMS.
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * On success, `datagrams` is an array of `count` datagrams, and `bytes` is their total size. To
 * keep a payload after the callback, call pier_buf_retain() on the `buf` of its datagram.
 * @par Errors
 * - PIER_INVALID (returned): `max_count` is 0.
 * - PIER_LIMIT (returned): `max_count` is above PIER_MAX_DATAGRAMS.
 * - PIER_REFUSED: the socket is connected, and an earlier datagram found nothing listening on the
 *   peer's port.
 * - PIER_UNREACHABLE: the socket is connected, and the OS has reported that the peer is
 *   unreachable.
 * - PIER_NO_MEMORY: a buffer could not be allocated.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_udp_recv(pier_udp *udp, size_t max_count, pier_cb *cb, void *user);

/** Closes a UDP socket.
 *
 * The rules of pier_close() apply: pending operations complete first, then the socket is freed, and
 * then `cb` runs. The port is free when `cb` runs.
 *
 * @return PIER_OK if the close has started, or a negative status. `cb` runs only after PIER_OK.
 * @par Errors
 * - PIER_INVALID: `udp` is NULL.
 * - PIER_CLOSED: the socket is already closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_udp_close(pier_udp *udp, pier_cb *cb, void *user);

/** Gets the address and port that a UDP socket is bound to.
 *
 * @param addr  Receives the address. If the socket was opened with port 0, the port is the one that
 *     the OS chose.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `udp` or `addr` is NULL.
 * - PIER_CLOSED: the socket is closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child.
 * - Another status, such as PIER_NO_MEMORY or PIER_OS_ERROR: the OS call failed.
 *   pier_loop_os_error() returns the OS's code. */
PIER_API pier_status pier_udp_local_addr(pier_udp *udp, pier_addr *addr);

/** Gets the address and port of the peer that a UDP socket is connected to.
 *
 * @param addr  Receives the address.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `udp` or `addr` is NULL, or the socket is not connected.
 * - PIER_CLOSED: the socket is closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child. */
PIER_API pier_status pier_udp_peer_addr(pier_udp *udp, pier_addr *addr);

/** The options that can be read and changed on an open UDP socket.
 *
 * These values are not flags. If pier_udp_opts.flags contains one of them, pier_udp_open() returns
 * PIER_UNSUPPORTED. */
typedef enum pier_udp_option {
    /** The value 1 allows sending to broadcast addresses, and 0 forbids it. The default is 0. */
    PIER_UDP_BROADCAST = 0x10001,
    /** The hop limit of unicast datagrams, from 1 to 255. */
    PIER_UDP_TTL = 0x10002,
    /** The hop limit of multicast datagrams, from 0 to 255. With 0, datagrams do not leave this
     * machine. The default is 1. */
    PIER_UDP_MULTICAST_TTL = 0x10003,
    /** Whether this machine receives the multicast datagrams that it sends: 1 or 0. The default
     * is 1. POSIX uses the value on the sending socket, and Windows uses the value on the receiving
     * socket, so set the option on both sockets. */
    PIER_UDP_MULTICAST_LOOP = 0x10004,
    /** The size of the OS's send buffer in bytes, from 1 to INT32_MAX. Linux reports twice the
     * value that was set. */
    PIER_UDP_SEND_BUFFER = 0x10005,
    /** The size of the OS's receive buffer in bytes, from 1 to INT32_MAX. Linux reports twice the
     * value that was set. */
    PIER_UDP_RECEIVE_BUFFER = 0x10006,
} pier_udp_option;

/** Sets an option of a UDP socket.
 *
 * @param value  The new value. pier_udp_option gives the unit and the range for each option.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `udp` is NULL, or `value` is outside the range of the option.
 * - PIER_UNSUPPORTED: `option` is not a pier_udp_option.
 * - PIER_CLOSED: the socket is closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child.
 * - Another status, such as PIER_NO_MEMORY or PIER_OS_ERROR: the OS call failed.
 *   pier_loop_os_error() returns the OS's code. */
PIER_API pier_status pier_udp_set(pier_udp *udp, pier_udp_option option, uint32_t value);

/** Gets the current value of an option of a UDP socket from the OS.
 *
 * @param value  Receives the value. pier_udp_option gives the unit for each option.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `udp` or `value` is NULL.
 * - PIER_UNSUPPORTED: `option` is not a pier_udp_option.
 * - PIER_CLOSED: the socket is closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child.
 * - Another status, such as PIER_NO_MEMORY or PIER_OS_ERROR: the OS call failed.
 *   pier_loop_os_error() returns the OS's code. */
PIER_API pier_status pier_udp_get(pier_udp *udp, pier_udp_option option, uint32_t *value);

/** Joins a multicast group.
 *
 * To receive the group's datagrams, the socket should be bound to "0.0.0.0" or "::". On each
 * interface, a socket joins a group either once for all sources, or once for each specific source.
 * The two kinds of membership cannot be mixed.
 *
 * @param group  A multicast address of the socket's family. Its port is ignored.
 * @param via  The interface to join on, from pier_interfaces(). For an IPv4 socket, it must be an
 *     entry with an IPv4 address. If `via` is NULL, the zone of `group` selects the interface. If
 *     `group` has no zone either, the OS chooses.
 * @param source  The sender to receive from, or NULL for all senders. The address must be of the
 *     socket's family. Its port is ignored.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `udp` or `group` is NULL, or `group` is not a multicast address, or `source` is a
 *   multicast address.
 * - PIER_INVALID: `group`, `via` or `source` has the wrong address family.
 * - PIER_ADDRESS_IN_USE: the socket already has this membership, or has the other kind of
 *   membership of this group on this interface.
 * - PIER_ADDRESS_UNAVAILABLE: the interface does not exist, or the OS found no interface to use.
 * - PIER_UNSUPPORTED: the loop runs on the simulator.
 * - PIER_NO_MEMORY: there is not enough memory, or the socket has reached the OS's limit on
 *   memberships.
 * - PIER_CLOSED: the socket is closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child.
 * - Another status, such as PIER_OS_ERROR: the OS call failed. pier_loop_os_error() returns the
 *   OS's code. */
PIER_API pier_status pier_udp_join(pier_udp *udp, const pier_addr *group, const pier_interface *via,
                                   const pier_addr *source);

/** Leaves a multicast group.
 *
 * The arguments must be the same as those of the pier_udp_join() that is to be undone. pier forgets
 * the membership even if the OS call fails, which can happen after the interface has been removed.
 *
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `udp` or `group` is NULL, or `group` is not a multicast address, or `source` is a
 *   multicast address.
 * - PIER_INVALID: `group`, `via` or `source` has the wrong address family.
 * - PIER_ADDRESS_UNAVAILABLE: the socket has no such membership.
 * - PIER_CLOSED: the socket is closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child.
 * - Another status, such as PIER_NO_MEMORY or PIER_OS_ERROR: the OS call failed.
 *   pier_loop_os_error() returns the OS's code. */
PIER_API pier_status pier_udp_leave(pier_udp *udp, const pier_addr *group,
                                    const pier_interface *via, const pier_addr *source);

/** Selects the interface through which a socket sends multicast datagrams.
 *
 * @param via  An interface from pier_interfaces(), or NULL to let the OS choose. For an IPv4
 *     socket, it must be an entry with an IPv4 address.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `udp` is NULL, or the socket is IPv4 and the address of `via` is not.
 * - PIER_ADDRESS_UNAVAILABLE: the interface does not exist.
 * - PIER_UNSUPPORTED: the loop runs on the simulator.
 * - PIER_CLOSED: the socket is closing.
 * - PIER_FORKED: the loop was created before a fork(), and this process is the child.
 * - Another status, such as PIER_NO_MEMORY or PIER_OS_ERROR: the OS call failed.
 *   pier_loop_os_error() returns the OS's code. */
PIER_API pier_status pier_udp_multicast_via(pier_udp *udp, const pier_interface *via);

PIER_END_DECLS

#endif
