/* The driver for sends on stream sockets. It never leaves a send pending in the kernel. If Windows
 * cancels a pending send, it does not report how many bytes were sent, and it may reset the
 * connection. So each send is a non-blocking call. While the send buffer is full, the request waits
 * on an AFD poll, which is safe to cancel. */
#include "base/memory.h"
#include "win/afd.h"
#include "win/drivers.h"
#include "win/error.h"
#include "win/wine.h"

/* The maximum number of bytes in one send. If the send buffer has any room, Windows copies the
 * whole send into non-paged memory. This limit bounds how much of that memory, beyond the send
 * buffer, a peer can tie up by not reading. */
enum { MAX_SEND = 256 * 1024 };

/* Returns 0, WSAEWOULDBLOCK or another error code. */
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
    pier__set_result(request, error);
    pier__port_finish(port, socket, request);
}

/* If the request has waited for room, this tries the send again. If the send buffer is still full,
 * the request completes with 0 bytes, and the portable code submits it again. */
static void finalise(pier__port *port, pier__object *socket, pier__request *request)
{
    const pier__request_state *state = pier__state_of(request);
    if (!state->wanted || request->status != PIER_OK)
        return;
    DWORD error = try_send(port, socket, request);
    if (error == WSAEWOULDBLOCK) /* a broken socket will never have room */
        error = state->ready & PIER_BROKEN ? WSAECONNRESET : 0;
    pier__set_result(request, error);
}

const pier__driver pier__socket_send_driver = {submit, pier__afd_cancel, finalise};
