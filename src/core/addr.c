/* Addresses as text: what surrounds the bare IP address. */
#include "core/addr.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Of an IPv4-mapped address. */
static const uint8_t prefix[12] = {[10] = 0xff, [11] = 0xff};

size_t pier__addrs_add(pier_addr *addrs, size_t count, const pier_addr *addr)
{
    for (size_t i = 0; i < count; i++) {
        if (memcmp(&addrs[i], addr, sizeof *addr) == 0)
            return count;
    }
    addrs[count] = *addr;
    return count + 1;
}

void pier__addr_aim_wildcard(pier_addr *peer)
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
    memcpy(mapped.ip, prefix, sizeof prefix);
    memcpy(mapped.ip + sizeof prefix, addr->ip, sizeof addr->ip - sizeof prefix);
    *addr = mapped;
}

void pier__addr_unmap(pier_addr *addr)
{
    if (addr->family != PIER_IPV6 || memcmp(addr->ip, prefix, sizeof prefix) != 0)
        return;
    pier_addr plain = {.family = PIER_IPV4, .port = addr->port};
    memcpy(plain.ip, addr->ip + sizeof prefix, sizeof addr->ip - sizeof prefix);
    *addr = plain;
}

bool pier__parse_decimal(const char *text, uint32_t most, uint32_t *number)
{
    unsigned long long value = strtoull(text, NULL, 10);
    *number = (uint32_t)value;
    return *text && !text[strspn(text, "0123456789")] && value <= most;
}

static bool parse_ipv6(char *text, pier_addr *addr)
{
    char *last = text + strlen(text) - 1;
    if (*text == '[' && *last == ']') {
        *last = '\0';
        text++;
    }
    char *percent = strchr(text, '%');
    if (percent)
        *percent = '\0';
    return (!percent || pier__parse_decimal(percent + 1, UINT32_MAX, &addr->scope)) &&
           pier__ip_parse(text, addr);
}

pier_status pier_addr_parse(const char *host, uint16_t port, pier_addr *addr)
{
    if (!host || !addr)
        return PIER_INVALID;
    *addr = (pier_addr){0};
    char text[PIER_ADDR_TEXT_SIZE];
    const char *end = memchr(host, '\0', sizeof text);
    if (!end)
        return PIER_BAD_ADDRESS;
    memcpy(text, host, (size_t)(end - host) + 1);

    pier_addr parsed = {.family = strchr(text, ':') ? PIER_IPV6 : PIER_IPV4, .port = port};
    if (!(parsed.family == PIER_IPV6 ? parse_ipv6(text, &parsed) : pier__ip_parse(text, &parsed)))
        return PIER_BAD_ADDRESS;
    pier__addr_unmap(&parsed);
    *addr = parsed;
    return PIER_OK;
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
