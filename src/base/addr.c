/* Parsing and formatting IP addresses, with their brackets, zones and ports, and converting
 * IPv4-mapped addresses. */
#include "base/addr.h"

#include <pier/name.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* The first 12 bytes of an IPv4-mapped IPv6 address. */
static const uint8_t mapped_prefix[12] = {[10] = 0xff, [11] = 0xff};

size_t pier__addrs_add(pier_addr *addrs, size_t count, const pier_addr *addr)
{
    for (size_t i = 0; i < count; i++) {
        if (memcmp(&addrs[i], addr, sizeof *addr) == 0)
            return count;
    }
    addrs[count] = *addr;
    return count + 1;
}

void pier__addr_wildcard_to_loopback(pier_addr *peer)
{
    static const uint8_t any[sizeof peer->ip];
    if (memcmp(peer->ip, any, sizeof any) == 0)
        pier_addr_parse(peer->family == PIER_IPV4 ? "127.0.0.1" : "::1", peer->port, peer);
}

void pier__addr_map(pier_addr *addr)
{
    if (addr->family != PIER_IPV4)
        return;
    pier_addr mapped = {.family = PIER_IPV6, .port = addr->port};
    memcpy(mapped.ip, mapped_prefix, sizeof mapped_prefix);
    memcpy(mapped.ip + sizeof mapped_prefix, addr->ip, sizeof addr->ip - sizeof mapped_prefix);
    *addr = mapped;
}

void pier__addr_unmap(pier_addr *addr)
{
    if (addr->family != PIER_IPV6 || memcmp(addr->ip, mapped_prefix, sizeof mapped_prefix) != 0)
        return;
    pier_addr plain = {.family = PIER_IPV4, .port = addr->port};
    memcpy(plain.ip, addr->ip + sizeof mapped_prefix, sizeof addr->ip - sizeof mapped_prefix);
    *addr = plain;
}

bool pier__parse_decimal(const char *text, uint32_t most, uint32_t *number)
{
    unsigned long long value = strtoull(text, NULL, 10);
    *number = (uint32_t)value;
    return *text && !text[strspn(text, "0123456789")] && value <= most;
}

/* Decodes a URL's percent-escapes, such as "%20", in place. Returns false if an escape is malformed
 * or encodes a zero byte. */
static bool unescape(char *text)
{
    for (; (text = strchr(text, '%')); text++) {
        if (strspn(text + 1, "0123456789abcdefABCDEF") < 2)
            return false;
        *text = (char)strtoul((char[]){text[1], text[2], '\0'}, NULL, 16);
        if (!*text)
            return false;
        memmove(text + 1, text + 3, strlen(text + 3) + 1);
    }
    return true;
}

/* A name that contains a colon is rejected. Linux ignores everything from the colon on, so it would
 * silently drop the port of "eth0:80". */
static pier_status find_named(pier__interface_finder *find, const char *name, uint32_t *index)
{
    bool is_name = *name && strlen(name) < PIER_NAME_SIZE && !strchr(name, ':');
    return is_name ? find(name, index) : PIER_BAD_ADDRESS;
}

/* In a URL, the percent sign before a zone is written as "%25". But a zone's number or name can
 * itself begin with "25", so the literal zone is tried first. */
static pier_status parse_zone(pier__interface_finder *find, char *zone, uint32_t *scope)
{
    if (pier__parse_decimal(zone, UINT32_MAX, scope))
        return PIER_OK;
    pier_status status = find_named(find, zone, scope);
    if (status == PIER_BAD_ADDRESS && strncmp(zone, "25", 2) == 0 && unescape(zone + 2))
        return find_named(find, zone + 2, scope);
    return status;
}

static pier_status parse_ipv6(pier__interface_finder *find, char *text, pier_addr *addr)
{
    char *zone = strchr(text, '%');
    if (*text == '[') {
        /* The zone is either inside the brackets, or after them, which is how ss(8) prints it. */
        char *bracket = zone && zone[-1] == ']' ? zone - 1 : text + strlen(text) - 1;
        if (*bracket != ']')
            return PIER_BAD_ADDRESS;
        *bracket = '\0';
        text++;
    }
    if (zone)
        *zone++ = '\0';
    if (!pier__ip_parse(text, addr))
        return PIER_BAD_ADDRESS;
    return zone ? parse_zone(find, zone, &addr->scope) : PIER_OK;
}

pier_status pier__addr_parse(pier__interface_finder *find, const char *host, uint16_t port,
                             pier_addr *addr)
{
    if (!host || !addr)
        return PIER_INVALID;
    *addr = (pier_addr){0};
    char text[PIER_HOST_SIZE];
    const char *end = memchr(host, '\0', sizeof text);
    if (!end)
        return PIER_BAD_ADDRESS;
    memcpy(text, host, (size_t)(end - host) + 1);

    pier_addr parsed = {.family = strchr(text, ':') ? PIER_IPV6 : PIER_IPV4, .port = port};
    if (parsed.family == PIER_IPV4 && !pier__ip_parse(text, &parsed))
        return PIER_BAD_ADDRESS;
    pier_status status = parsed.family == PIER_IPV6 ? parse_ipv6(find, text, &parsed) : PIER_OK;
    if (status != PIER_OK)
        return status;
    pier__addr_unmap(&parsed);
    *addr = parsed;
    return PIER_OK;
}

pier_status pier_addr_parse(const char *host, uint16_t port, pier_addr *addr)
{
    return pier__addr_parse(pier__find_interface, host, port, addr);
}

char *pier_addr_format(const pier_addr *addr, char text[PIER_ADDR_TEXT_SIZE])
{
    char ip[PIER__IP_TEXT_SIZE];
    if (!text)
        return NULL;
    if (!pier__addr_is_valid(addr) || !pier__ip_format(addr, ip))
        *text = '\0';
    else if (addr->family == PIER_IPV4)
        snprintf(text, PIER_ADDR_TEXT_SIZE, "%s:%d", ip, addr->port);
    else if (addr->scope)
        snprintf(text, PIER_ADDR_TEXT_SIZE, "[%s%%%" PRIu32 "]:%d", ip, addr->scope, addr->port);
    else
        snprintf(text, PIER_ADDR_TEXT_SIZE, "[%s]:%d", ip, addr->port);
    return text;
}
