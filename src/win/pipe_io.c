/* The driver for streams on named pipes. Windows cannot half-close a pipe. So a duplex pipe is a
 * message pipe, and an empty message marks the end of one direction. The other messages are treated
 * as plain bytes.
 *
 * Pipes never use FILE_SKIP_COMPLETION_PORT_ON_SUCCESS. Windows does not document whether it would
 * skip the packet for a partial message, which is neither a success nor an error. */
#include "base/memory.h"
#include "win/drivers.h"
#include "win/error.h"
#include "win/pipe.h"

#include <string.h>

static char nothing;

/* Returns the bytes for one write. Pipes have no vectored write, so small pieces are copied into
 * one buffer if memory is available. Sets the request's `data` to that buffer or to NULL, for
 * finalise_write() to free. */
static pier_bytes gather(pier__buffers *buffers, pier__request *request)
{
    const pier_bytes *pieces = request->source;
    size_t size = pieces[0].size;
    uint32_t count = 1;
    for (; count < request->size && size + pieces[count].size <= PIER__MAX_PIPE_WRITE; count++)
        size += pieces[count].size;
    char *copy = count > 1 ? pier__pooled_alloc(buffers, size) : NULL;
    request->data = copy;
    if (!copy)
        return (pier_bytes){pieces[0].data, pier__min_size(pieces[0].size, PIER__MAX_PIPE_WRITE)};
    for (uint32_t i = 0; i < count; copy += pieces[i++].size)
        memcpy(copy, pieces[i].data, pieces[i].size);
    return (pier_bytes){request->data, size};
}

static void start_write(pier__port *port, pier__object *pipe, pier__request *request,
                        pier_bytes bytes)
{
    DWORD error = pier__port_prepare(port, pipe, request);
    if (!error)
        error = pier__error_unless(WriteFile(pipe->handle, bytes.data, (DWORD)bytes.size, NULL,
                                             pier__overlapped_of(request)));
    pier__port_started(port, pipe, request, error);
}

/* Checks whether a zero-byte read has reached the end of the stream. Such a read consumes an empty
 * message, but it may also succeed because a non-empty message is waiting. If the check fails for
 * lack of resources, it is repeated before the next read. */
static DWORD check_for_end(pier__object *pipe)
{
    DWORD count;
    DWORD error = pier__error_unless(PeekNamedPipe(pipe->handle, NULL, 0, NULL, &count, NULL));
    pipe->may_have_ended = pier__is_shortage_error(error);
    if (pipe->may_have_ended)
        return error;
    return error || count == 0 ? ERROR_HANDLE_EOF : 0;
}

static void start_read(pier__port *port, pier__object *pipe, pier__request *request,
                       pier_space into)
{
    DWORD error = pier__port_prepare(port, pipe, request);
    if (!error && pipe->may_have_ended)
        error = check_for_end(pipe);
    if (!error)
        error = pier__error_unless(ReadFile(pipe->handle, into.data, (DWORD)into.size, NULL,
                                            pier__overlapped_of(request)));
    /* ERROR_MORE_DATA (a partial message) is only a warning, so a packet still arrives. */
    pier__port_started(port, pipe, request, error == ERROR_MORE_DATA ? 0 : error);
}

static void submit(pier__port *port, pier__object *pipe, pier__request *request)
{
    if (request->kind == PIER__READ) {
        start_read(port, pipe, request, (pier_space){request->data, request->size});
    } else if (request->kind == PIER__RECEIVE) {
        /* A zero-byte read waits for data without holding a buffer. */
        start_read(port, pipe, request, (pier_space){&nothing, 0});
    } else if (request->kind == PIER__SEND) {
        start_write(port, pipe, request, gather(port->buffers, request));
    } else if (request->kind == PIER__SHUTDOWN && pipe->has_messages) {
        start_write(port, pipe, request, (pier_bytes){&nothing, 0});
    } else {
        if (request->kind == PIER__CLOSE || (request->kind == PIER__SHUTDOWN && pipe->one_way))
            pier__pipe_close((pier__endpoint *)pipe);
        else
            request->status = PIER_UNSUPPORTED;
        pier__port_finish(port, pipe, request);
    }
}

/* Reads the data that has already arrived, without waiting and without a completion packet. */
static DWORD read_now(pier__port *port, const pier__object *pipe, pier_space into, DWORD *count)
{
    OVERLAPPED overlapped = {.hEvent = pier__port_event(port)};
    if (!overlapped.hEvent)
        return GetLastError();
    DWORD error =
        pier__error_unless(ReadFile(pipe->handle, into.data, (DWORD)into.size, NULL, &overlapped));
    if (error == ERROR_IO_PENDING)
        CancelIoEx(pipe->handle, &overlapped);
    else if (error && error != ERROR_MORE_DATA)
        return error;
    error = pier__error_unless(GetOverlappedResult(pipe->handle, &overlapped, count, TRUE));
    return error == ERROR_OPERATION_ABORTED ? 0 : error;
}

static void finalise_read(const pier__object *pipe, pier__request *request)
{
    /* The peer has closed its end, or the server has disconnected this client. */
    bool closed =
        request->os_error == ERROR_BROKEN_PIPE || request->os_error == ERROR_PIPE_NOT_CONNECTED;
    if (request->os_error == ERROR_MORE_DATA)
        pier__set_result(request, 0);
    else if (closed || (pipe->has_messages && request->status == PIER_OK && request->bytes == 0))
        pier__set_result(request, ERROR_HANDLE_EOF);
}

static void finalise_receive(pier__port *port, pier__object *pipe, pier__request *request)
{
    if (request->status == PIER_OK && pipe->has_messages)
        pier__set_result(request, check_for_end(pipe));
    else
        finalise_read(pipe, request);
    if (request->status != PIER_OK)
        return;
    void *area = pier__buffers_receive_area(port->buffers, request->size);
    if (!area) {
        request->status = PIER_NO_MEMORY;
        return;
    }
    DWORD count = 0;
    pier__set_result(request, read_now(port, pipe, (pier_space){area, request->size}, &count));
    request->bytes = count;
    finalise_read(pipe, request);
    if (count > 0)
        request->data = pier__buffers_claim(port->buffers, count);
}

static void finalise_write(const pier__object *pipe, pier__request *request)
{
    pier__pooled_free(request->data);
    if (request->status == PIER_CANCELLED && pipe->has_small_buffer)
        pier__request_set_status(request, PIER_ABORTED, 0); /* the peer may have read part of it */
}

static void finalise(pier__port *port, pier__object *pipe, pier__request *request)
{
    if (request->kind == PIER__READ)
        finalise_read(pipe, request);
    else if (request->kind == PIER__RECEIVE)
        finalise_receive(port, pipe, request);
    else if (request->kind == PIER__SEND)
        finalise_write(pipe, request);
    else if (request->kind == PIER__SHUTDOWN && request->status == PIER_RESET)
        /* As on a Unix socket, a shutdown succeeds if the peer has already closed. */
        pier__set_result(request, 0);
}

const pier__driver pier__pipe_driver = {submit, pier__port_cancel, finalise};
