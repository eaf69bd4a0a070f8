/* Readiness of sockets, from the kernel's socket driver, AFD. Winsock's select() is built on the
 * same request, but only this way can it complete through a port. The socket is only named in the
 * request and never joins the port for it, so it can be other code's. */
#ifndef PIER_WIN_AFD_H
#define PIER_WIN_AFD_H

#include "win/port.h"

#include <pier/native.h>

void pier__afd_init(pier__port *port);

/* Whether a packet is still to come. A poll that nobody waits for has been cancelled, but its
 * memory is the kernel's until then. */
static inline bool pier__afd_is_busy(const pier__port *port)
{
    return port->polls.count > 0;
}

/* Only once it is not busy. */
void pier__afd_destroy(pier__port *port);

/* The kernel's socket beneath any layered providers; or INVALID_SOCKET, with the error set. */
SOCKET pier__afd_base(SOCKET socket);

typedef struct pier__afd_interest {
    SOCKET base;
    uint32_t events;     /* PIER_READABLE, PIER_WRITABLE or both */
    uint16_t timeout_ms; /* 0 for none, as always on Windows itself */
} pier__afd_interest;

/* Finishes `request` once the socket is ready or broken. Its ticket's `ready` then has those
 * events, or none after a time-out. Any number of requests may wait on one socket. If pier has no
 * memory or handle for a poll, the request fails. But a PIER__SEND times out soon instead, because
 * its failure would end its stream's writes. */
void pier__afd_wait(pier__port *port, pier__object *object, pier__request *request,
                    pier__afd_interest interest);

/* A driver's `cancel` for such waits. It finishes the request at once. */
void pier__afd_cancel(pier__port *port, pier__object *object, pier__request *request);

/* For when `port->starved` is not empty: times those sends out, if they have paused long enough.
 * Returns the instant at which to call it again. */
pier_time pier__afd_retry_sends(pier__port *port, pier_time now);

/* Takes a packet with PIER__KEY_AFD. */
void pier__afd_receive(pier__port *port, const OVERLAPPED_ENTRY *packet);

#endif
