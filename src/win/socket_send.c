/* Sending on stream sockets. No send is ever left pending in the kernel: if Windows cancels one, it
 * does not say how much has left, and may reset the connection. So a send is a non-blocking call,
 * and what waits while the socket is full is an AFD poll, which is safe to cancel. */
#include "base/memory.h"
#include "win/afd.h"
#include "win/error.h"
#include "win/socket_io.h"
#include "win/wine.h"

/* While a socket has any room, Windows copies all that it is given into memory that cannot be paged
 * out. So this bounds what a peer that does not read can tie up, beyond the send buffer. */
enum { MAX_SEND = 256 * 1024 };

/* Returns 0, WSAEWOULDBLOCK or another error. */
static DWORD try_send(pier__port *port, const pier__object *self, pier__request *request)
{
    const pier_space *pieces = request->data;
    WSABUF buffers[PIER__MAX_REQUEST_PIECES];
    DWORD count = 0;
    for (size_t room = MAX_SEND; count < request->size && room > 0; room -= buffers[count++].len)
        buffers[count] =
            (WSABUF){(ULONG)pier__min_size(pieces[count].size, room), pieces[count].data};
    DWORD sent = 0;
    DWORD error;
    if (pier__wine_overstates_sends()) {
        HANDLE event = pier__port_event(port);
        error =
            event ? pier__wine_send(self->socket, buffers, count, event, &sent) : GetLastError();
        request->bytes = sent;
    } else {
        error = pier__error_unless(!WSASend(self->socket, buffers, count, &sent, 0, NULL, NULL));
        request->bytes = error ? 0 : sent;
    }
    return error;
}

static void submit(pier__port *port, pier__object *socket, pier__request *request)
{
    DWORD error = try_send(port, socket, request);
    if (error == WSAEWOULDBLOCK) {
        SOCKET base = pier__afd_base(socket->socket);
        if (base != INVALID_SOCKET) {
            pier__afd_wait(port, socket, request, (pier__afd_interest){base, PIER_WRITABLE});
            return;
        }
        error = GetLastError();
    }
    pier__fail(request, error);
    pier__port_finish(port, socket, request);
}

/* After a wait. If the socket is still full, the request comes back empty and is made again. */
static void finalise(pier__port *port, pier__object *socket, pier__request *request)
{
    const pier__request_state *state = pier__state_of(request);
    if (!state->wanted || request->status != PIER_OK)
        return;
    DWORD error = try_send(port, socket, request);
    if (error == WSAEWOULDBLOCK) /* a broken socket will never have room */
        error = state->ready & PIER_BROKEN ? WSAECONNRESET : 0;
    pier__fail(request, error);
}

const pier__driver pier__socket_send_driver = {submit, pier__afd_cancel, finalise};
