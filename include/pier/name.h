/** @file
 * Host names, name look-ups, and the network interfaces of this machine.
 *
 * Look-ups run in their own lane of the thread pool. If a look-up is cancelled, its deadline passes
 * or its loop is freed, pier does not wait for the resolver. The operation completes at once, and
 * the thread finishes the call in the background. */
#ifndef PIER_NAME_H
#define PIER_NAME_H

#include <pier/addr.h>
#include <pier/op.h>

PIER_BEGIN_DECLS

/** The size in bytes of an array that can hold any ASCII host name and its terminating zero. */
#define PIER_NAME_SIZE 256

/** The size in bytes of an array that can hold any host name in UTF-8, before its conversion to
 * ASCII, and its terminating zero. */
#define PIER_HOST_SIZE 1024

/** Splits text such as "example.org:80", "127.0.0.1:80" or "[::1]:80" into the host and the port
 * that pier_connect() needs.
 *
 * Any thread may call this function.
 *
 * @param default_port  The port to use if the text has none, as in "example.org" or "::1".
 * @param host  Receives the host, spelt as it is in `text`.
 * @param port  Receives the port.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `text`, `host` or `port` is NULL.
 * - PIER_BAD_ADDRESS: the host is neither a valid host name nor a valid numeric address, or its
 *   zone names no interface of this machine.
 * - PIER_BAD_ADDRESS: the port is not a number from 0 to 65535.
 * - PIER_NO_DESCRIPTORS, PIER_NO_MEMORY: the OS lacked the resources to look up the interface that
 *   the zone names, or to load its case-mapping table.
 * - PIER_UNSUPPORTED: the OS has no case-mapping table, and the name may contain a non-ASCII
 *   capital letter. */
PIER_API pier_status pier_host_split(const char *text, uint16_t default_port,
                                     char host[PIER_HOST_SIZE], uint16_t *port);

/** Converts a host name to the ASCII form that resolvers and certificates use.
 *
 * pier_resolve() describes the conversion and the rules for a valid name. Any thread may call this
 * function.
 *
 * @param host  The host name, in UTF-8.
 * @param name  Receives the ASCII form.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `host` or `name` is NULL.
 * - PIER_BAD_ADDRESS: `host` is not a valid host name. A numeric address is not a host name.
 * - PIER_NO_DESCRIPTORS, PIER_NO_MEMORY: on POSIX, the OS's case-mapping table could not be loaded.
 *   Only a non-ASCII name needs the table.
 * - PIER_UNSUPPORTED: on POSIX, the OS has no case-mapping table, and the name may contain a
 *   non-ASCII capital letter. */
PIER_API pier_status pier_host_to_ascii(const char *host, char name[PIER_NAME_SIZE]);

/** The maximum number of addresses in the result of one look-up. */
#define PIER_MAX_ADDRS 64

/** A replacement for the system's resolver, to be set in pier_loop_opts.
 *
 * The functions run on pool threads and may block. Several calls can run at the same time. A call
 * whose operation has ended early can continue after the loop is freed, so `context` must stay
 * valid for that long too.
 *
 * Each function returns PIER_OK, PIER_UNKNOWN_HOST, PIER_LOOKUP_FAILED or PIER_NO_MEMORY. pier
 * reports any other status as PIER_LOOKUP_FAILED. If a function is NULL, pier uses the system's
 * resolver for that kind of look-up. */
typedef struct pier_resolver {
    /** Looks up the addresses of `name`, which is a valid host name in ASCII. The function stores
     * the addresses in `addrs`, with the best address first, and their number in `*count`. `family`
     * is PIER_IPV4, PIER_IPV6, or 0 for both. */
    pier_status (*resolve)(void *context, const char *name, uint32_t family,
                           pier_addr addrs[PIER_MAX_ADDRS], size_t *count);
    /** Looks up the host name of `addr`, and stores it in `name` with a terminating zero. */
    pier_status (*reverse)(void *context, const pier_addr *addr, char name[PIER_NAME_SIZE]);
    void *context; /**< The first argument of both functions. */
} pier_resolver;

/** Looks up the IP addresses of a host name.
 *
 * If `host` is a numeric address, the result is that address, and the resolver is not called.
 *
 * pier normalises a name as a web browser does. The name is converted to lower case and to
 * Unicode's composed form. Full-width characters and Latin ligatures become plain characters, and
 * non-ASCII labels are encoded in Punycode.
 *
 * A name is not valid if any of the following is true:
 * - The name, or one of its labels, is empty. A final dot is allowed.
 * - The text and its terminating zero do not fit in PIER_HOST_SIZE bytes.
 * - In ASCII form, the name has more than 253 bytes, or a label has more than 63 bytes.
 * - The text is not valid UTF-8.
 * - A label contains an ASCII character other than a letter, a digit, "-" or "_".
 * - A label contains a space, a control character, a private-use character, or a compatibility
 *   character that pier does not convert, such as a superscript.
 * - A label begins with "xn--" and also contains a non-ASCII character.
 * - The last label is a number.
 *
 * @param host  A host name in UTF-8, or a numeric address. The text is copied.
 * @param port  The port to store in each address of the result.
 * @param family  PIER_IPV4, PIER_IPV6, or 0 for both.
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * On success, `addrs` is an array of `count` addresses. `count` is between 1 and PIER_MAX_ADDRS.
 * @par Errors
 * - PIER_INVALID (returned): `host` is NULL, or `family` is not 0, PIER_IPV4 or PIER_IPV6.
 * - PIER_BAD_ADDRESS (returned): `host` is neither a valid host name nor a valid numeric address,
 *   or its zone names no interface.
 * - PIER_UNKNOWN_HOST: the name has no address in `family`, or `host` is a numeric address of the
 *   other family.
 * - PIER_LOOKUP_FAILED: the resolver got no definite answer. A later look-up may succeed.
 * - PIER_UNSUPPORTED: the OS has no case-mapping table, and the name may contain a non-ASCII
 *   capital letter.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_resolve(pier_loop *loop, const char *host, uint16_t port, uint32_t family,
                              pier_cb *cb, void *user);

/** Looks up the host name of an IP address.
 *
 * @param addr  The address, which is copied.
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * On success, `text` is the host name.
 * @par Errors
 * - PIER_INVALID (returned): `addr` is NULL or is not a valid address.
 * - PIER_UNKNOWN_HOST: the address has no name.
 * - PIER_LOOKUP_FAILED: the resolver got no definite answer. A later look-up may succeed.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_resolve_reverse(pier_loop *loop, const pier_addr *addr, pier_cb *cb,
                                      void *user);

/** Looks up the canonical name of a host: the name at the end of its search domains and aliases.
 *
 * The answer comes from the hosts file or from DNS, so do not check a certificate against it. The
 * simulator and the resolver of pier_loop_opts have no aliases. With them, the canonical name of a
 * host that has an address is the ASCII form of `host`.
 *
 * Available since version 1.1.
 *
 * @param host  A host name in UTF-8, as for pier_resolve(). The text is copied.
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * On success, `text` is a valid host name in ASCII, in lower case and without a final dot.
 * @par Errors
 * - PIER_INVALID (returned): `host` is NULL.
 * - PIER_BAD_ADDRESS (returned): `host` is not a valid host name. For a numeric address, use
 *   pier_resolve_reverse().
 * - PIER_UNKNOWN_HOST: the name has no address.
 * - PIER_LOOKUP_FAILED: the resolver got no definite answer, or its answer is not a valid host
 *   name.
 * - PIER_UNSUPPORTED: the OS has no case-mapping table, and the name may contain a non-ASCII
 *   capital letter.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_resolve_canonical(pier_loop *loop, const char *host, pier_cb *cb, void *user);

/** The flags of pier_interface. */
enum {
    PIER_INTERFACE_UP = 1 << 0,        /**< The interface can carry traffic. */
    PIER_INTERFACE_LOOPBACK = 1 << 1,  /**< The interface reaches only this machine. */
    PIER_INTERFACE_MULTICAST = 1 << 2, /**< The interface reports that it supports multicast. */
};

/** One address of one network interface. The struct is a plain value, which may be copied. */
typedef struct pier_interface {
    char name[PIER_NAME_SIZE]; /**< The name of the interface, such as "eth0" or "Wi-Fi". */
    pier_addr addr;            /**< The address. Its port is 0. */
    uint32_t prefix;           /**< The length of the network prefix of `addr`, in bits. */
    uint32_t index;            /**< The index of the interface, as used in pier_addr.scope. */
    uint32_t flags;            /**< A combination of PIER_INTERFACE_ flags. */
    uint8_t hardware[6];       /**< The MAC address, or all zeros if there is none. */
    uint8_t reserved[14];      /**< Always zero. */
} pier_interface;

/** Lists the IP addresses of this machine's network interfaces.
 *
 * @param cb  Must not be NULL.
 * @return The operation's id, or a negative status if the operation was not started.
 * @par Result
 * On success, `interfaces` is an array of `count` entries. An interface has one entry for each of
 * its addresses.
 * @par Errors
 * - PIER_DENIED, PIER_UNSUPPORTED, PIER_OS_ERROR: the OS refused or failed to list the interfaces.
 *   `os_error` has the OS's code.
 * - The [common errors](@ref op.h) of every operation. */
PIER_API pier_op pier_interfaces(pier_loop *loop, pier_cb *cb, void *user);

PIER_END_DECLS

#endif
