/* The control messages of WSASendMsg and WSARecvMsg: a datagram's local address, its traffic class,
 * and ICMP errors. */
#ifndef PIER_WIN_DATAGRAM_CMSG_H
#define PIER_WIN_DATAGRAM_CMSG_H

#include "native.h"

#include <pier/udp.h>

/* Room for the control messages of one datagram. A dual-stack socket can receive the messages of
 * both families with one datagram, and an adopted socket any others that its creator enabled. */
typedef struct pier__cmsg_space {
    _Alignas(WSACMSGHDR) char bytes[384];
} pier__cmsg_space;

/* How much of a traffic class to send. Older versions of Windows refuse the earlier values. */
typedef enum pier__marking {
    PIER__MARK_WHOLE_CLASS,
    PIER__MARK_ECN_ONLY,
    PIER__MARK_NOTHING,
} pier__marking;

/* Returns the control messages for a datagram to send, which are stored in `space`. */
WSABUF pier__cmsg_build(const pier_datagram *datagram, pier__marking marking,
                        pier__cmsg_space *space);

/* Sets the `local`, `interface_index` and `flags` of a received datagram from its messages. If
 * `reports_errors` is set, a message about an ICMP error makes the datagram a report. */
void pier__cmsg_parse(WSABUF control, bool reports_errors, pier_datagram *datagram);

#endif
