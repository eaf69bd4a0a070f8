/** @file
 * IP addresses as plain values. */
#ifndef PIER_ADDR_H
#define PIER_ADDR_H

#include <pier/status.h>

PIER_BEGIN_DECLS

/** Address families. */
enum {
    PIER_IPV4 = 4, /**< IPv4. An IPv4 peer of a dual-stack listener also has this family. */
    PIER_IPV6 = 6, /**< IPv6. */
};

/** An IP address and a port. Unused bytes are zero, so memcmp() can compare two addresses. */
typedef struct pier_addr {
    uint16_t family; /**< PIER_IPV4 or PIER_IPV6. */
    uint16_t port;   /**< The port, in host byte order. */
    uint32_t scope;  /**< The interface index of a link-local IPv6 address, and otherwise 0. */
    uint8_t ip[16];  /**< The address, in network byte order. IPv4 uses the first four bytes. */
} pier_addr;

/** The size in bytes of an array that can hold any formatted address and its terminating zero. */
#define PIER_ADDR_TEXT_SIZE 72

/** Parses a numeric IP address, such as "127.0.0.1", "::1" or "[::1]".
 *
 * An IPv4-mapped IPv6 address is converted to the IPv4 address.
 *
 * An IPv6 address may have a zone, which sets the `scope` field. The zone is either the index of an
 * interface, as in "fe80::1%2", or the name of an interface, as in "fe80::1%eth0". The form that
 * URLs use, "[fe80::1%25eth0]", is also accepted.
 *
 * Any thread may call this function.
 *
 * @param port  The port to store in `*addr`, in host byte order.
 * @param addr  Receives the address.
 * @return PIER_OK, or a negative status.
 * @par Errors
 * - PIER_INVALID: `host` or `addr` is NULL.
 * - PIER_BAD_ADDRESS: `host` is not a numeric address, or its zone names no interface of this
 *   machine.
 * - PIER_NO_DESCRIPTORS, PIER_NO_MEMORY: the OS lacked the resources to look up the interface that
 *   the zone names. */
PIER_API pier_status pier_addr_parse(const char *host, uint16_t port, pier_addr *addr);

/** Formats an address and its port as text, such as "127.0.0.1:80" or "[::1]:80".
 *
 * A `scope` other than 0 is written as a numeric zone. Any thread may call this function.
 *
 * @param text  Receives the text. If `addr` is NULL or is not a valid address, the text is the
 *     empty string.
 * @return The `text` argument. If `text` is NULL, nothing is written. */
PIER_API char *pier_addr_format(const pier_addr *addr, char text[PIER_ADDR_TEXT_SIZE]);

PIER_END_DECLS

#endif
