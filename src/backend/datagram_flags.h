/* What pier keeps in the `flags` of a pier_datagram, which cannot have further fields.
 *
 * - A received datagram has its traffic class in bits 8 to 15. A back end stores the class whenever
 *   the OS provides it, and the portable code removes it unless the application has asked for it.
 * - An error report has PIER__DATAGRAM_REPORT, its status with the sign reversed in bits 8 to 15,
 *   and the MTU in bits 16 to 31.
 * - In a datagram to send, the portable code replaces the application's flags. They are 0, or
 *   PIER__DATAGRAM_MARKED with the flags that follow it and the traffic class in bits 8 to 15. */
#ifndef PIER_BACKEND_DATAGRAM_FLAGS_H
#define PIER_BACKEND_DATAGRAM_FLAGS_H

#include <pier/udp.h>

enum {
    PIER__DATAGRAM_MARKED = 1 << 4,
    PIER__DATAGRAM_OVER_IPV4 = 1 << 5,      /* the peer has an IPv4 address */
    PIER__DATAGRAM_ON_IPV6_SOCKET = 1 << 6, /* the socket is IPv6, whatever the peer is */
    PIER__DATAGRAM_REPORT = 1 << 7,
};

static inline uint32_t pier__flags_for_class(uint8_t traffic_class)
{
    return (uint32_t)traffic_class << 8;
}

static inline uint8_t pier__class_in_flags(uint32_t flags)
{
    return (uint8_t)(flags >> 8);
}

/* `mtu` counts only if `status` is PIER_TOO_LARGE. */
static inline uint32_t pier__flags_for_report(pier_status status, uint32_t mtu)
{
    uint32_t kept_mtu = mtu < UINT16_MAX ? mtu : UINT16_MAX;
    return PIER__DATAGRAM_REPORT | (uint32_t)-status << 8 |
           (status == PIER_TOO_LARGE ? kept_mtu << 16 : 0);
}

static inline pier_status pier__status_in_report(uint32_t flags)
{
    return (pier_status)(-(int)(uint8_t)(flags >> 8));
}

static inline uint32_t pier__mtu_in_report(uint32_t flags)
{
    return flags >> 16;
}

#endif
