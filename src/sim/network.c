/* The simulated network: addresses, latency, MTUs, partitions, interfaces, and the resolver for the
 * names of the simulated hosts. */
#include "sim/network.h"

#include "base/addr.h"
#include "base/opts.h"
#include "sim/loop.h"

#include <stdlib.h>
#include <string.h>

#define LOOPBACK_LATENCY (20 * PIER_MICROSECOND)
#define NETWORK_LATENCY (250 * PIER_MICROSECOND)

enum { MIN_MTU = 1280, DEFAULT_MTU = 1500, LOOPBACK_MTU = 65536 };

static const char localhost[] = "localhost";

#define LOOPBACK_NAME "lo"
#define NETWORK_NAME "net"

static pier_addr loopback(uint16_t family)
{
    return family == PIER_IPV4 ? (pier_addr){family, .ip = {127, 0, 0, 1}}
                               : (pier_addr){family, .ip = {[15] = 1}};
}

static pier_addr address_of(const pier_sim_host *host, uint16_t family)
{
    uint8_t high = (uint8_t)(host->number >> 8);
    uint8_t low = (uint8_t)host->number;
    return family == PIER_IPV4 ? (pier_addr){family, .ip = {10, 0, high, low}}
                               : (pier_addr){family, .ip = {0xfd, [14] = high, low}};
}

pier_sim_host *pier__sim_host_at(pier_sim_host *from, const pier_addr *addr)
{
    if (pier__addr_is_loopback(addr))
        return from;
    const uint8_t *last_two = addr->ip + (addr->family == PIER_IPV4 ? 2 : 14);
    size_t number = (size_t)last_two[0] << 8 | last_two[1];
    if (number == 0 || number > from->sim->host_count)
        return NULL;
    pier_sim_host *host = from->sim->hosts[number - 1];
    pier_addr its = address_of(host, addr->family);
    return memcmp(addr->ip, its.ip, sizeof its.ip) == 0 ? host : NULL;
}

pier_addr pier__sim_source_for(const pier_sim_host *from, const pier_addr *to)
{
    return pier__addr_is_loopback(to) ? loopback(to->family) : address_of(from, to->family);
}

pier_time pier__sim_latency(const pier_sim_host *from, const pier_sim_host *to)
{
    if (from == to && !pier__sim_fault_is_on(from->sim, PIER_SIM_DELAYS))
        return 0;
    return pier__sim_delay(from->sim, from == to ? LOOPBACK_LATENCY : NETWORK_LATENCY);
}

uint32_t pier__sim_mtu(const pier_sim_host *host, const pier_sim_host *other)
{
    if (host == other)
        return LOOPBACK_MTU;
    return host->mtu ? host->mtu : DEFAULT_MTU;
}

pier_status pier_sim_set_mtu(pier_sim_host *host, uint32_t mtu)
{
    if (!host || mtu < MIN_MTU || mtu > UINT16_MAX)
        return PIER_INVALID;
    pier__sim_log(host, (pier__sim_log_entry){"host", .verb = "sets its MTU to", mtu});
    host->mtu = mtu;
    return PIER_OK;
}

static bool has_partition_bit(const pier_sim_host *host, const pier_sim_host *other)
{
    return host->partitions[(other->number - 1) / 8] >> (other->number - 1) % 8 & 1;
}

static void set_partition_bit(pier_sim_host *host, const pier_sim_host *other, bool is_partitioned)
{
    if (has_partition_bit(host, other) != is_partitioned)
        host->partitions[(other->number - 1) / 8] ^= (uint8_t)(1U << (other->number - 1) % 8);
}

bool pier__sim_is_partitioned(const pier_sim_host *one, const pier_sim_host *other)
{
    return one != other && (has_partition_bit(one, other) || has_partition_bit(other, one));
}

void pier__sim_set_partitioned(pier_sim_host *host, pier_sim_host *other, bool is_partitioned)
{
    const pier_sim *sim = host->sim;
    if (other)
        set_partition_bit(host, other, is_partitioned);
    else
        memset(host->partitions, is_partitioned ? UINT8_MAX : 0, sizeof host->partitions);
    if (!is_partitioned && other)
        set_partition_bit(other, host, false);
    for (size_t i = 0; !is_partitioned && !other && i < sim->host_count; i++)
        set_partition_bit(sim->hosts[i], host, false);
}

/* Copies a name without its trailing dot. The dot makes no difference, because there is no search
 * domain. */
static void copy_undotted(char copy[PIER_NAME_SIZE], const char *name)
{
    size_t length = strlen(name);
    length -= length > 0 && name[length - 1] == '.';
    memcpy(copy, name, length);
    copy[length] = '\0';
}

static int by_name(const void *name, const pier__link *node)
{
    return pier__compare_ignoring_case(
        name, PIER__CONST_CONTAINER_OF(node, pier_sim_host, by_name)->name);
}

static pier_sim_host *host_named(pier_sim *sim, const char *name)
{
    pier__link *found = pier__splay_find(&sim->hosts_by_name, by_name, name);
    return found ? PIER__CONTAINER_OF(found, pier_sim_host, by_name) : NULL;
}

void pier__sim_register_host_name(pier_sim_host *host)
{
    pier__splay_add(&host->sim->hosts_by_name, by_name, host->name, &host->by_name);
}

pier_status pier__sim_set_host_name(pier_sim_host *host, const char *name)
{
    char ascii[PIER_NAME_SIZE];
    pier_status status = pier_host_to_ascii(name, ascii);
    if (status != PIER_OK)
        return status;
    copy_undotted(host->name, ascii);
    return pier__equal_ignoring_case(host->name, localhost) || host_named(host->sim, host->name)
               ? PIER_EXISTS
               : PIER_OK;
}

static pier_status resolve(void *context, const char *name, uint32_t family,
                           pier_addr addrs[PIER_MAX_ADDRS], size_t *count)
{
    (void)family; /* the portable code filters by family */
    const pier_sim_host *querying_host = pier__sim_host_of(context);
    char plain[PIER_NAME_SIZE];
    copy_undotted(plain, name);
    const pier_sim_host *host = host_named(querying_host->sim, plain);
    bool is_local = pier__equal_ignoring_case(plain, localhost);
    pier_status status = is_local || host ? PIER_OK : PIER_UNKNOWN_HOST;
    if (!is_local && pier__sim_inject(querying_host->sim, PIER_SIM_LOSS))
        status = PIER_LOOKUP_FAILED;
    pier__sim_log(querying_host,
                  (pier__sim_log_entry){"resolver", 0, "looks up", .text = name, status});
    if (status != PIER_OK)
        return status;
    addrs[0] = is_local ? loopback(PIER_IPV6) : address_of(host, PIER_IPV6);
    addrs[1] = is_local ? loopback(PIER_IPV4) : address_of(host, PIER_IPV4);
    *count = 2;
    return PIER_OK;
}

static pier_status reverse(void *context, const pier_addr *addr, char name[PIER_NAME_SIZE])
{
    const pier_sim_host *host = pier__sim_host_at(pier__sim_host_of(context), addr);
    if (!host)
        return PIER_UNKNOWN_HOST;
    const char *found = pier__addr_is_loopback(addr) ? localhost : host->name;
    memcpy(name, found, strlen(found) + 1);
    return PIER_OK;
}

static pier_status list_interfaces(pier__caller *caller, pier_interface **all, size_t *count)
{
    const pier_sim_host *host = pier__sim_host_of(caller->backend);
    enum { UP = PIER_INTERFACE_UP, LOOPBACK = UP | PIER_INTERFACE_LOOPBACK };
    const pier_interface listed[] = {
        {LOOPBACK_NAME, loopback(PIER_IPV4), 8, PIER__SIM_LOOPBACK_INDEX, LOOPBACK},
        {LOOPBACK_NAME, loopback(PIER_IPV6), 128, PIER__SIM_LOOPBACK_INDEX, LOOPBACK},
        {NETWORK_NAME, address_of(host, PIER_IPV4), 16, PIER__SIM_NETWORK_INDEX, UP},
        {NETWORK_NAME, address_of(host, PIER_IPV6), 64, PIER__SIM_NETWORK_INDEX, UP},
    };
    *all = malloc(sizeof listed);
    if (!*all)
        return PIER_NO_MEMORY;
    memcpy(*all, listed, sizeof listed);
    *count = sizeof listed / sizeof *listed;
    return PIER_OK;
}

static pier_status find_interface(const char *name, uint32_t *index)
{
    bool is_loopback = strcmp(name, LOOPBACK_NAME) == 0;
    *index = is_loopback ? PIER__SIM_LOOPBACK_INDEX : PIER__SIM_NETWORK_INDEX;
    return is_loopback || strcmp(name, NETWORK_NAME) == 0 ? PIER_OK : PIER_BAD_ADDRESS;
}

const pier__name_calls pier__sim_name_calls = {{resolve, reverse}, list_interfaces, find_interface};
