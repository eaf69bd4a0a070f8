/* The driver for readiness waits (PIER__WAIT_READY), which uses the socket's AFD poll. */
#include "win/afd.h"
#include "win/drivers.h"
#include "win/error.h"

typedef struct foreign_socket {
    pier__object object;
    bool has_waited;
} foreign_socket;
static_assert(sizeof(foreign_socket) <= sizeof(pier__large_endpoint), "it fits a large endpoint");

DWORD pier__readiness_wait_open(pier__object *object, pier_native native)
{
    object->role = PIER__AS_READINESS_WAIT;
    object->socket = pier__afd_base((SOCKET)native);
    DWORD error = pier__error_unless(object->socket != INVALID_SOCKET);
    return !error || pier__is_shortage_error(error) ? error : WSAENOTSOCK;
}

static void submit(pier__port *port, pier__object *object, pier__request *request)
{
    uint32_t events = ((pier__large_request *)request)->events;
    foreign_socket *self = (foreign_socket *)object;
    pier__afd_wait(
        port, object, request,
        (pier__afd_interest){object->socket, events, .may_be_new_socket = !self->has_waited});
    self->has_waited = true;
}

/* Returns the socket's current events, as an AFD poll would report them. */
static uint32_t current_events(SOCKET socket)
{
    WSAPOLLFD entry = {socket, POLLRDNORM | POLLWRNORM | POLLRDBAND};
    if (WSAPoll(&entry, 1, 0) <= 0)
        return 0;
    return (entry.revents & (POLLRDNORM | POLLHUP) ? PIER_READABLE : 0U) |
           (entry.revents & POLLWRNORM ? PIER_WRITABLE : 0U) |
           (entry.revents & POLLHUP ? PIER_HANG_UP : 0U) |
           (entry.revents & POLLRDBAND ? PIER_PRIORITY : 0U) |
           (entry.revents & POLLERR ? PIER_BROKEN : 0U);
}

/* If the socket is already ready, the request succeeds despite the cancellation, even if the poll's
 * packet has not been dequeued. The check happens here because the socket may be closed before the
 * request is finalised. */
static void cancel(pier__port *port, pier__object *object, pier__request *request)
{
    pier__request_state *state = pier__state_of(request);
    if (!state->is_waiting)
        return;
    pier__afd_cancel(port, object, request);
    if (request->is_input_unwanted)
        return;
    state->ready = (uint8_t)(current_events(object->socket) & (state->wanted | PIER_BROKEN));
    if (state->ready)
        pier__set_result(request, 0);
}

static void finalise(pier__port *port, pier__object *object, pier__request *request)
{
    (void)port, (void)object;
    ((pier__large_request *)request)->events = pier__state_of(request)->ready;
}

const pier__driver pier__readiness_wait_driver = {submit, cancel, finalise};
