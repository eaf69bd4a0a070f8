/* Addresses. */
#ifndef PIER_BASE_ADDR_H
#define PIER_BASE_ADDR_H

#include <pier/addr.h>

#include <string.h>

/* Room for the longest bare IP address and its terminator. */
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

/* Appends an address to an array unless it is there already. Returns the new count. */
size_t pier__addrs_add(pier_addr *addrs, size_t count, const pier_addr *addr);

/* As a peer, "any address" means this machine. POSIX systems take it so; Windows needs telling. */
void pier__addr_wildcard_to_loopback(pier_addr *peer);

/* Turns an IPv4 address into the IPv4-mapped IPv6 one. */
void pier__addr_map(pier_addr *addr);

/* Turns an IPv4-mapped IPv6 address into the IPv4 one. */
void pier__addr_unmap(pier_addr *addr);

/* inet_pton and inet_ntop for the address's family. They are in src/sockets. */
bool pier__ip_parse(const char *text, pier_addr *addr);
bool pier__ip_format(const pier_addr *addr, char text[PIER__IP_TEXT_SIZE]);

/* Gives the index of the interface that has `name`. PIER_BAD_ADDRESS if there is none, or a
 * shortage. It does not block. Any thread. */
typedef pier_status pier__interface_finder(const char *name, uint32_t *index);

/* The one for this machine. Each platform's interfaces.c defines it. */
pier__interface_finder pier__find_interface;

/* As pier_addr_parse(), among the interfaces that `find` knows. A loop has its own finder, so that
 * a simulation does not depend on the machine that it runs on. */
pier_status pier__addr_parse(pier__interface_finder *find, const char *host, uint16_t port,
                             pier_addr *addr);

/* Reads text that is all digits, as a port or a scope is. */
bool pier__parse_decimal(const char *text, uint32_t most, uint32_t *number);

#endif
