/* Internal helpers for IP addresses (pier_addr): classifying, converting and parsing them. */
#ifndef PIER_BASE_ADDR_H
#define PIER_BASE_ADDR_H

#include <pier/addr.h>

#include <string.h>

/* The size of the longest IP address as text, without a zone or a port, but with its terminator. */
enum { PIER__IP_TEXT_SIZE = 46 };

static inline bool pier__addr_is_valid(const pier_addr *addr)
{
    return addr && (addr->family == PIER_IPV4 || addr->family == PIER_IPV6);
}

static inline bool pier__addr_is_multicast(const pier_addr *addr)
{
    return addr->family == PIER_IPV4 ? addr->ip[0] >> 4 == 0xe : addr->ip[0] == 0xff;
}

static inline bool pier__addr_is_loopback(const pier_addr *addr)
{
    static const uint8_t ipv6_loopback[16] = {[15] = 1};
    return addr->family == PIER_IPV4 ? addr->ip[0] == 127
                                     : memcmp(addr->ip, ipv6_loopback, sizeof ipv6_loopback) == 0;
}

static inline bool pier__is_family_or_any(uint32_t family)
{
    return family == 0 || family == PIER_IPV4 || family == PIER_IPV6;
}

/* Appends `addr` to an array of `count` addresses, unless the array already contains it. The array
 * must have space for one more address. Returns the new count. */
size_t pier__addrs_add(pier_addr *addrs, size_t count, const pier_addr *addr);

/* Replaces a wildcard address with the loopback address. As the address of a peer, the wildcard
 * means this machine. POSIX systems apply that rule themselves, but Windows does not. */
void pier__addr_wildcard_to_loopback(pier_addr *peer);

/* Converts an IPv4 address to its IPv4-mapped IPv6 form. Any other address stays as it is. */
void pier__addr_map(pier_addr *addr);

/* Converts an IPv4-mapped IPv6 address to IPv4. Any other address stays as it is. */
void pier__addr_unmap(pier_addr *addr);

/* These functions call inet_pton() and inet_ntop() for the family of `addr`, and return true on
 * success. They are defined in backend/sockets/sockets.c. */
bool pier__ip_parse(const char *text, pier_addr *addr);
bool pier__ip_format(const pier_addr *addr, char text[PIER__IP_TEXT_SIZE]);

/* Stores the index of the network interface that is called `name`. Fails with PIER_BAD_ADDRESS if
 * there is no such interface. It can also fail for lack of memory or file descriptors. The function
 * does not block, and any thread may call it. */
typedef pier_status pier__interface_finder(const char *name, uint32_t *index);

/* The interface finder for this machine. Each platform defines it in its interfaces.c. */
pier__interface_finder pier__find_interface;

/* Like pier_addr_parse(), but looks up the interface name of an IPv6 zone with `find`. Each loop
 * has its own finder, so that a simulation does not depend on the machine that it runs on. */
pier_status pier__addr_parse(pier__interface_finder *find, const char *host, uint16_t port,
                             pier_addr *addr);

/* Parses a decimal number, such as a port or a scope id. Returns false if `text` is empty, contains
 * anything except digits, or is greater than `most`. */
bool pier__parse_decimal(const char *text, uint32_t most, uint32_t *number);

#endif
