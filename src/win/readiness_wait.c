/* PIER__WAIT_READY, by the socket's AFD poll. */
#include "win/readiness_wait.h"

#include "win/afd.h"
#include "win/error.h"

DWORD pier__poll_open(pier__object *polled, pier_native native)
{
    polled->role = PIER__AS_POLLED;
    polled->socket = pier__afd_base((SOCKET)native);
    DWORD error = pier__error_unless(polled->socket != INVALID_SOCKET);
    return !error || pier__ran_short(error) ? error : WSAENOTSOCK;
}

static void submit(pier__port *port, pier__object *polled, pier__request *request)
{
    uint32_t events = ((pier__large_request *)request)->events;
    pier__afd_wait(port, polled, request, (pier__afd_interest){polled->socket, events});
}

/* The events that hold now, as an AFD poll would give them. */
static uint32_t look(SOCKET socket)
{
    WSAPOLLFD entry = {socket, POLLRDNORM | POLLWRNORM};
    if (WSAPoll(&entry, 1, 0) <= 0)
        return 0;
    return (entry.revents & (POLLRDNORM | POLLHUP) ? PIER_READABLE : 0U) |
           (entry.revents & POLLWRNORM ? PIER_WRITABLE : 0U) |
           (entry.revents & POLLERR ? PIER_BROKEN : 0U);
}

/* Readiness that has come beats the cancel, also if its packet has not been taken. It is looked
 * for now, because the socket may be closed before the request is concluded. */
static void cancel(pier__port *port, pier__object *polled, pier__request *request)
{
    pier__ticket *ticket = pier__ticket_of(request);
    if (!ticket->is_waiting)
        return;
    pier__afd_cancel(port, polled, request);
    ticket->came = (uint8_t)(look(polled->socket) & (ticket->wanted | PIER_BROKEN));
    if (ticket->came)
        pier__fail(request, 0);
}

static void conclude(pier__port *port, pier__object *polled, pier__request *request)
{
    (void)port, (void)polled;
    ((pier__large_request *)request)->events = pier__ticket_of(request)->came;
}

const pier__driver pier__poll_driver = {submit, cancel, conclude};
