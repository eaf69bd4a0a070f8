/* The driver for UDP sockets. It makes non-blocking calls, and waits for readiness with an AFD
 * poll. It does not use overlapped receives, because they hold a buffer while they wait, and
 * cancelling them can lose a datagram. */
#include "win/datagram.h"

#include "backend/datagram_flags.h"
#include "backend/sockets/sockets.h"
#include "win/afd.h"
#include "win/drivers.h"
#include "win/error.h"

/* MinGW-w64 10 lacks this definition. */
#ifndef MSG_ERRQUEUE
#define MSG_ERRQUEUE 0x1000
#endif

enum { DATAGRAMS_PER_ATTEMPT = 64 };

/* Returns the status to report if `error` stands for an ICMP error, and otherwise PIER_OK. */
static pier_status icmp_status(DWORD error)
{
    if (error == WSAECONNRESET || pier__status_of(error) == PIER_REFUSED)
        return PIER_REFUSED;
    return error == WSAENETRESET || pier__status_of(error) == PIER_UNREACHABLE ? PIER_UNREACHABLE
                                                                               : PIER_OK;
}

/* A receive that fails because of an ICMP error still stores the address that caused the error. */
static DWORD receive_message(const pier__datagram_socket *self, DWORD flags, pier_space into,
                             pier_datagram *datagram)
{
    static char nothing;
    pier__sockaddr peer = {.v6 = {0}};
    pier__cmsg_space control = {{0}};
    WSABUF buffer = {(ULONG)into.size, into.size ? into.data : &nothing};
    WSAMSG message = {&peer.any, sizeof peer, &buffer, 1, {sizeof control, control.bytes}, flags};
    DWORD size = 0;
    DWORD error =
        pier__error_unless(self->receive(self->object.socket, &message, &size, NULL, NULL) == 0);
    pier_status report = error && self->reports_errors ? icmp_status(error) : PIER_OK;
    if (error && error != WSAEMSGSIZE && report == PIER_OK)
        return error;

    bool truncated =
        error == WSAEMSGSIZE && (message.dwFlags & (MSG_TRUNC | MSG_CTRUNC)) != MSG_CTRUNC;
    *datagram = (pier_datagram){into.data, truncated ? into.size : size, pier__addr_from(&peer),
                                self->local, .flags = truncated ? PIER_DATAGRAM_TRUNCATED : 0};
    pier__cmsg_parse(message.Control, self->reports_errors, datagram);
    if (report != PIER_OK && !(datagram->flags & PIER__DATAGRAM_REPORT))
        *datagram = (pier_datagram){into.data, 0, datagram->peer,
                                    .flags = pier__flags_for_report(report, 0)};
    return 0;
}

/* Windows does not document whether an ordinary receive returns the errors of IP_RECVERR. So an
 * empty socket is also asked with MSG_ERRQUEUE, and a refusal of that flag is ignored. */
static DWORD receive_one(const pier__datagram_socket *self, pier_space into,
                         pier_datagram *datagram)
{
    DWORD error = receive_message(self, 0, into, datagram);
    if (error == WSAEWOULDBLOCK && self->has_error_queue &&
        receive_message(self, MSG_ERRQUEUE, into, datagram) == 0)
        return 0;
    return error;
}

static DWORD receive_pooled(const pier__datagram_socket *self, pier__buffers *buffers,
                            pier_datagram *datagram)
{
    pier_space area = {pier__buffers_receive_area(buffers, PIER__BUF_MAX), PIER__BUF_MAX};
    DWORD error = area.data ? receive_one(self, area, datagram) : ERROR_NOT_ENOUGH_MEMORY;
    if (error)
        return error;
    datagram->buf = pier__buffers_claim(buffers, datagram->size);
    datagram->data = pier_buf_data(datagram->buf);
    return 0;
}

static DWORD send_message(const pier__datagram_socket *self, const pier_datagram *datagram,
                          pier__marking marking)
{
    pier__sockaddr peer;
    pier__cmsg_space control;
    WSABUF buffer = {(ULONG)datagram->size,
                     (char *)(uintptr_t)(datagram->size ? datagram->data : "")};
    WSAMSG message = {.lpBuffers = &buffer,
                      .dwBufferCount = 1,
                      .Control = pier__cmsg_build(datagram, marking, &control)};
    if (datagram->peer.family) {
        message.name = &peer.any;
        message.namelen = pier__sockaddr_from(&datagram->peer, &peer);
    }
    DWORD size;
    return pier__error_unless(WSASendMsg(self->object.socket, &message, 0, &size, NULL, NULL) == 0);
}

/* A send fails with one of these two errors only because of an earlier datagram. */
static DWORD send_despite_icmp(const pier__datagram_socket *self, const pier_datagram *datagram,
                               pier__marking marking)
{
    DWORD error;
    int tries = 0;
    do
        error = send_message(self, datagram, marking);
    while ((error == WSAECONNRESET || error == WSAENETRESET) && self->reports_errors &&
           ++tries < DATAGRAMS_PER_ATTEMPT);
    return error;
}

/* If this system refuses a part of the traffic class, the datagram is sent without that part, as if
 * a router had cleared it. */
static DWORD send_one(pier__datagram_socket *self, const pier_datagram *datagram)
{
    if (datagram->size > UINT16_MAX)
        return WSAEMSGSIZE;
    if ((pier__class_in_flags(datagram->flags) & PIER_ECN_MASK) == PIER_ECN_CE)
        return WSAEOPNOTSUPP;
    pier__marking marking = self->marking;
    DWORD error = send_despite_icmp(self, datagram, marking);
    while (error == WSAEINVAL && datagram->flags && marking != PIER__MARK_NOTHING)
        error = send_despite_icmp(self, datagram, ++marking);
    if (!error)
        self->marking = marking;
    return error;
}

static DWORD transfer_one(pier__port *port, pier__datagram_socket *self,
                          const pier__large_request *call, pier_datagram *datagram)
{
    if (call->request.kind == PIER__SEND_TO)
        return send_one(self, datagram);
    if (call->request.kind == PIER__READ_FROM)
        return receive_one(self, call->into, datagram);
    return receive_pooled(self, port->buffers, datagram);
}

/* Sets the result for a refusal that Wine has consumed, and that no socket call will report. */
static void deliver_refusal(pier__port *port, const pier__datagram_socket *self,
                            pier__large_request *call)
{
    pier__request *request = &call->request;
    if (!self->reports_errors) {
        pier__set_result(request, WSAECONNREFUSED);
        return;
    }
    pier__request_set_status(request, PIER_OK, 0);
    if (request->kind == PIER__SEND_TO)
        return; /* nothing was sent, so the portable code submits the send again */
    pier_datagram *report = request->data;
    *report = (pier_datagram){call->into.data, .flags = pier__flags_for_report(PIER_REFUSED, 0)};
    if (request->kind == PIER__RECEIVE_FROM) {
        report->buf = pier__buf_copy(port->buffers, "", 0);
        report->data = pier_buf_data(report->buf);
    }
    call->count = report->buf || request->kind == PIER__READ_FROM;
    request->status = call->count ? PIER_OK : PIER_NO_MEMORY;
}

/* Transfers datagrams without blocking. Returns true if the request has a result, or false if it
 * must wait. */
static bool attempt(pier__port *port, pier__datagram_socket *self, pier__large_request *call)
{
    pier__request *request = &call->request;
    pier_datagram *datagrams = request->data;
    DWORD error = 0;
    while (!error && call->count < request->size && call->count < DATAGRAMS_PER_ATTEMPT) {
        error = transfer_one(port, self, call, &datagrams[call->count]);
        if (!error)
            request->bytes += (uint32_t)datagrams[call->count++].size;
    }
    if (error == WSAEWOULDBLOCK && call->count == 0) {
        bool is_refused = pier__refusal_watch_check(&self->refusals, self->object.socket);
        if (is_refused)
            deliver_refusal(port, self, call);
        return is_refused;
    }
    pier__set_result(request, error == WSAEWOULDBLOCK ? 0 : error);
    if (error == WSAECONNRESET) /* on UDP, this means that nothing listens on the port */
        request->status = PIER_REFUSED;
    if (error == ERROR_NOT_ENOUGH_MEMORY) /* the buffer pool failed, not the OS */
        request->os_error = 0;
    return true;
}

static void submit(pier__port *port, pier__object *socket, pier__request *request)
{
    pier__datagram_socket *self = (pier__datagram_socket *)socket;
    if (attempt(port, self, (pier__large_request *)request)) {
        pier__port_finish(port, socket, request);
        return;
    }
    uint32_t events = request->kind == PIER__SEND_TO ? PIER_WRITABLE : PIER_READABLE;
    pier__afd_wait(
        port, socket, request,
        (pier__afd_interest){self->base, events, pier__refusal_watch_timeout(self->refusals)});
}

/* If the request has waited for readiness, this attempts the transfer again. */
static void finalise(pier__port *port, pier__object *socket, pier__request *request)
{
    pier__datagram_socket *self = (pier__datagram_socket *)socket;
    const pier__request_state *state = pier__state_of(request);
    if (!state->wanted)
        return;
    /* On Windows, the next call on the socket reports a refusal. On Wine, the wait consumes the
     * error, so it must be reported here. */
    if ((state->ready & PIER_BROKEN) && self->refusals != PIER__NO_WATCH) {
        pier__refusal_watch_check(&self->refusals, socket->socket);
        deliver_refusal(port, self, (pier__large_request *)request);
        return;
    }
    bool is_ready = request->status == PIER_OK;
    bool may_have_input = request->status == PIER_CANCELLED && state->wanted == PIER_READABLE;
    if ((is_ready || may_have_input) && !attempt(port, self, (pier__large_request *)request) &&
        is_ready)
        pier__request_set_status(request, PIER__AGAIN, 0);
}

const pier__driver pier__datagram_driver = {submit, pier__afd_cancel, finalise};
