/* Socket readiness from AFD, the kernel's socket driver. Winsock's select() uses the same AFD
 * request, but the request can complete through a completion port only when it is made directly.
 * The request only names the socket, and does not associate it with the port. So the socket may
 * belong to other code. */
#ifndef PIER_WIN_AFD_H
#define PIER_WIN_AFD_H

#include "win/port.h"

#include <pier/poller.h>

void pier__afd_init(pier__port *port);

/* Returns whether a poll's packet is still due. A poll without waiters has been cancelled, but the
 * kernel uses its memory until its packet arrives. */
static inline bool pier__afd_is_busy(const pier__port *port)
{
    return port->polls.count > 0;
}

/* Closes the AFD handles. pier__afd_is_busy() must be false. */
void pier__afd_destroy(pier__port *port);

/* Returns the kernel's socket beneath any layered service providers (LSPs). On failure, returns
 * INVALID_SOCKET and sets the thread's last error. */
SOCKET pier__afd_base(SOCKET socket);

typedef struct pier__afd_interest {
    SOCKET base;
    uint32_t events;     /* the events of pier_poll(); not 0 */
    uint16_t timeout_ms; /* 0 for none; only Wine needs a timeout */
    /* A poll in flight may be for an earlier socket that had the same handle value. Such a poll
     * does not end by itself while the earlier socket has a duplicate. */
    bool may_be_new_socket;
} pier__afd_interest;

/* Finishes `request` when the socket is ready or broken. The `ready` field of the request's state
 * then has the events, or is 0 after a timeout. Any number of requests may wait on one socket.
 *
 * If pier lacks the memory or the Windows handle for a poll, the request fails. The exception is a
 * PIER__SEND, because its failure would end the write side of its stream. Such a send times out
 * after a short delay instead, and is then retried. */
void pier__afd_wait(pier__port *port, pier__object *object, pier__request *request,
                    pier__afd_interest interest);

/* A driver's `cancel` function for requests that were passed to pier__afd_wait(). It finishes the
 * request immediately. */
void pier__afd_cancel(pier__port *port, pier__object *object, pier__request *request);

/* Times out the sends in `port->send_retries`, if they have waited long enough. That list must not
 * be empty. Returns the time at which to call this again. */
pier_time pier__afd_retry_sends(pier__port *port, pier_time now);

/* Handles a packet whose key is PIER__KEY_AFD. */
void pier__afd_receive(pier__port *port, const OVERLAPPED_ENTRY *packet);

#endif
