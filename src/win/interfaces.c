/* Lists and finds this machine's network interfaces, with the IP Helper API. */
#include "backend/sockets/names.h"
#include "backend/sockets/sockets.h"
#include "win/error.h"
#include "win/utf16.h"

#include <iphlpapi.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* Microsoft recommends this initial buffer size, which seldom needs a second call. */
enum { FIRST_SIZE = 15 * 1024, MAX_TRIES = 8 };

/* The caller frees `*adapters`, which is NULL if there are no adapters. */
static DWORD get_adapters(IP_ADAPTER_ADDRESSES **adapters)
{
    const ULONG flags = GAA_FLAG_SKIP_ANYCAST | GAA_FLAG_SKIP_MULTICAST | GAA_FLAG_SKIP_DNS_SERVER;
    ULONG size = FIRST_SIZE;
    DWORD error = ERROR_BUFFER_OVERFLOW;
    /* The list can grow between one call and the next. */
    for (int i = 0; i < MAX_TRIES && error == ERROR_BUFFER_OVERFLOW; i++) {
        *adapters = malloc(size);
        if (!*adapters)
            return ERROR_NOT_ENOUGH_MEMORY;
        error = GetAdaptersAddresses(AF_UNSPEC, flags, NULL, *adapters, &size);
        if (!error)
            return 0;
        free(*adapters);
        *adapters = NULL;
    }
    return error == ERROR_NO_DATA ? 0 : error;
}

/* If the name does not fit, it is truncated at a character boundary. */
static void copy_name(char name[PIER_NAME_SIZE], const WCHAR *wide)
{
    char whole[PIER__NARROW_SIZE(PIER_NAME_SIZE)];
    size_t size = pier__narrow_into(whole, wide, wcsnlen(wide, PIER_NAME_SIZE));
    while (size >= PIER_NAME_SIZE || (whole[size] & 0xC0) == 0x80)
        size--;
    memcpy(name, whole, size);
}

static uint32_t flags_of(const IP_ADAPTER_ADDRESSES *adapter)
{
    return (adapter->OperStatus == IfOperStatusUp ? PIER_INTERFACE_UP : 0U) |
           (adapter->IfType == IF_TYPE_SOFTWARE_LOOPBACK ? PIER_INTERFACE_LOOPBACK : 0U) |
           (adapter->Flags & IP_ADAPTER_NO_MULTICAST ? 0U : PIER_INTERFACE_MULTICAST);
}

/* `into` must already be zeroed. */
static void describe(pier_interface *into, const IP_ADAPTER_ADDRESSES *adapter,
                     const IP_ADAPTER_UNICAST_ADDRESS *address)
{
    copy_name(into->name, adapter->FriendlyName ? adapter->FriendlyName : L"");
    into->addr = pier__addr_from((const void *)address->Address.lpSockaddr);
    bool is_ipv6 = into->addr.family == PIER_IPV6;
    uint32_t bits = is_ipv6 ? 128 : 32;
    /* A prefix length of 255 means that the length is unknown. */
    into->prefix = address->OnLinkPrefixLength < bits ? address->OnLinkPrefixLength : bits;
    /* Wine sets only IfIndex. */
    into->index = is_ipv6 && adapter->Ipv6IfIndex ? adapter->Ipv6IfIndex : adapter->IfIndex;
    into->flags = flags_of(adapter);
    if (adapter->PhysicalAddressLength == sizeof into->hardware)
        memcpy(into->hardware, adapter->PhysicalAddress, sizeof into->hardware);
}

/* Returns the number of addresses. If `all` is not NULL, this also describes each address there. */
static size_t walk(const IP_ADAPTER_ADDRESSES *adapter, pier_interface *all)
{
    size_t count = 0;
    for (; adapter; adapter = adapter->Next) {
        const IP_ADAPTER_UNICAST_ADDRESS *address = adapter->FirstUnicastAddress;
        for (; address; address = address->Next, count++) {
            if (all)
                describe(&all[count], adapter, address);
        }
    }
    return count;
}

static pier_status list_interfaces(pier__caller *caller, pier_interface **all, size_t *count)
{
    IP_ADAPTER_ADDRESSES *adapters;
    DWORD error = get_adapters(&adapters);
    if (error)
        return pier__call_result(caller, error);
    *all = calloc(walk(adapters, NULL) + 1, sizeof **all);
    if (*all)
        *count = walk(adapters, *all);
    free(adapters);
    return *all ? PIER_OK : PIER_NO_MEMORY;
}

/* An interface has two names, and this function accepts either. The alias, such as "Wi-Fi", is the
 * name that users see and that pier lists. The other name, such as "wireless_32768", is the name
 * that if_nametoindex() accepts. */
pier_status pier__find_interface(const char *name, uint32_t *index)
{
    WCHAR wide[PIER_NAME_SIZE];
    size_t length;
    if (pier__widen_into(wide, PIER_NAME_SIZE, name, strlen(name), &length))
        return PIER_BAD_ADDRESS;
    NET_LUID luid;
    DWORD error = ConvertInterfaceAliasToLuid(wide, &luid);
    if (error && !pier__is_shortage_error(error))
        error = ConvertInterfaceNameToLuidW(wide, &luid);
    NET_IFINDEX found = 0;
    if (!error)
        error = ConvertInterfaceLuidToIndex(&luid, &found);
    if (pier__is_shortage_error(error))
        return pier__status_of(error);
    *index = found;
    return error || !found ? PIER_BAD_ADDRESS : PIER_OK;
}

const pier__name_calls pier__names = {
    {pier__system_resolve, pier__system_reverse, NULL},
    list_interfaces,
    pier__find_interface,
    pier__system_canonical,
};
