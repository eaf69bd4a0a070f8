/* Listing this machine's network interfaces and their addresses. */
#include "backend/sockets/names.h"
#include "backend/sockets/sockets.h"
#include "base/builtins.h"
#include "unix/error.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef AF_LINK
#include <net/if_dl.h>

static pier_bytes hardware_address(struct sockaddr *addr)
{
    struct sockaddr_dl *link = (void *)addr;
    return addr->sa_family == AF_LINK ? (pier_bytes){LLADDR(link), link->sdl_alen}
                                      : (pier_bytes){0};
}

#else
#include <netpacket/packet.h>

static pier_bytes hardware_address(struct sockaddr *addr)
{
    const struct sockaddr_ll *link = (void *)addr;
    return addr->sa_family == AF_PACKET ? (pier_bytes){link->sll_addr, link->sll_halen}
                                        : (pier_bytes){0};
}

#endif

static bool is_ip(const struct ifaddrs *entry)
{
    return entry->ifa_addr &&
           (entry->ifa_addr->sa_family == AF_INET || entry->ifa_addr->sa_family == AF_INET6);
}

/* The family is a parameter, because a netmask may not have its own `sa_family` set. */
static pier_addr addr_of(const struct sockaddr *addr, sa_family_t family)
{
    pier__sockaddr copy = {.v6 = {0}};
    memcpy(&copy, addr, family == AF_INET ? sizeof copy.v4 : sizeof copy.v6);
    copy.any.sa_family = family;
    return pier__addr_from(&copy);
}

static uint32_t prefix_of(const struct ifaddrs *entry)
{
    if (!entry->ifa_netmask)
        return 0;
    pier_addr mask = addr_of(entry->ifa_netmask, entry->ifa_addr->sa_family);
    uint32_t bits = 0;
    for (size_t i = 0; i < sizeof mask.ip; i++)
        bits += pier__count_bits(mask.ip[i]);
    return bits;
}

/* If the result is a shortage, errno holds its error code. */
pier_status pier__find_interface(const char *name, uint32_t *index)
{
    /* musl would truncate a longer name, and might then find a different interface. */
    if (strlen(name) >= IF_NAMESIZE)
        return PIER_BAD_ADDRESS;
    *index = if_nametoindex(name);
    if (*index)
        return PIER_OK;
    /* glibc reports ENOENT if it cannot open the socket that it uses for the query. */
    if (errno == ENOENT)
        errno = EMFILE;
    pier_status status = pier__status_of(errno);
    return pier__is_shortage(status) ? status : PIER_BAD_ADDRESS;
}

/* On Linux, an address may be listed under a label, such as "eth0:1" for the device "eth0". */
static bool is_on_device(const struct ifaddrs *entry, const char *device)
{
    size_t length = strcspn(entry->ifa_name, ":");
    return strlen(device) == length && memcmp(entry->ifa_name, device, length) == 0;
}

/* Returns false and sets errno after a shortage. An interface that has just disappeared gets index
 * 0. */
static bool describe(const struct ifaddrs *entry, const struct ifaddrs *all,
                     pier_interface *interface)
{
    const unsigned up = IFF_UP | IFF_RUNNING;
    snprintf(interface->name, sizeof interface->name, "%s", entry->ifa_name);
    interface->addr = addr_of(entry->ifa_addr, entry->ifa_addr->sa_family);
    interface->prefix = prefix_of(entry);
    if (pier__is_shortage(pier__find_interface(entry->ifa_name, &interface->index)))
        return false;
    interface->flags = ((entry->ifa_flags & up) == up ? PIER_INTERFACE_UP : 0U) |
                       (entry->ifa_flags & IFF_LOOPBACK ? PIER_INTERFACE_LOOPBACK : 0U) |
                       (entry->ifa_flags & IFF_MULTICAST ? PIER_INTERFACE_MULTICAST : 0U);

    for (const struct ifaddrs *link = all; link; link = link->ifa_next) {
        pier_bytes hardware = link->ifa_addr ? hardware_address(link->ifa_addr) : (pier_bytes){0};
        if (hardware.size == sizeof interface->hardware && is_on_device(entry, link->ifa_name))
            memcpy(interface->hardware, hardware.data, hardware.size);
    }
    return true;
}

static pier_status list_interfaces(pier__caller *caller, pier_interface **all, size_t *count)
{
    struct ifaddrs *first;
    if (getifaddrs(&first) != 0)
        return pier__failure(caller);
    size_t capacity = 1;
    for (const struct ifaddrs *entry = first; entry; entry = entry->ifa_next)
        capacity += is_ip(entry);

    *all = calloc(capacity, sizeof **all);
    *count = 0;
    pier_status status = *all ? PIER_OK : PIER_NO_MEMORY;
    for (const struct ifaddrs *entry = first; entry && status == PIER_OK; entry = entry->ifa_next) {
        if (is_ip(entry) && !describe(entry, first, &(*all)[(*count)++]))
            status = pier__failure(caller);
    }
    if (status != PIER_OK) {
        free(*all);
        *all = NULL;
        *count = 0;
    }
    freeifaddrs(first);
    return status;
}

const pier__name_calls pier__names = {
    .resolver = {.resolve = pier__system_resolve, .reverse = pier__system_reverse},
    .interfaces = list_interfaces,
    .find_interface = pier__find_interface,
    .canonical = pier__system_canonical,
};
