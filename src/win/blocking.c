/* Blocking streams. Other processes may share their Windows handles, so pier never associates such
 * a handle with the completion port. Instead, a pool thread makes each call and waits for it. */
#include "win/blocking.h"

#include "win/console_line.h"
#include "win/error.h"
#include "win/nt.h"
#include "win/pipe.h"
#include "win/wine.h"

/* How many times to try to cancel a call that its thread has published but has not yet made. */
enum { CANCEL_ATTEMPTS = 16 };

/* The delay before retrying on a pipe that its creator put in non-blocking mode (PIPE_NOWAIT). */
enum { RETRY_MS = 10 };

typedef enum medium { DEVICE, DISK, PIPE, CONSOLE } medium;

typedef struct blocking {
    pier__object object;
    medium medium;
    pier__console console;

    /* A query on a synchronous handle waits for any call in progress on that handle, in any
     * process. So the first thread that needs the three flags below queries them, and adoption does
     * not. */
    INIT_ONCE queried;
    bool synchronous, is_socket, carries_messages;

    SRWLOCK write_priority; /* see write_bytes() */
    SRWLOCK lock;           /* guards `read` and `write`, which are NULL between calls */
    OVERLAPPED *read, *write;
} blocking;

static_assert(sizeof(blocking) <= sizeof(pier__large_endpoint), "it fits a large endpoint");

static blocking *blocking_of(pier__endpoint *endpoint)
{
    return (blocking *)endpoint;
}

pier_status pier__blocking_init(pier__caller *caller, pier__large_endpoint *stream, HANDLE handle)
{
    blocking *self = blocking_of(&stream->endpoint);
    DWORD type = GetFileType(handle);
    if (type == FILE_TYPE_UNKNOWN && GetLastError() == ERROR_INVALID_HANDLE)
        return pier__call_result(caller, ERROR_INVALID_HANDLE);
    if (type == FILE_TYPE_CHAR && pier__console_init(&self->console, handle))
        self->medium = CONSOLE;
    else
        self->medium = type == FILE_TYPE_DISK ? DISK : type == FILE_TYPE_PIPE ? PIPE : DEVICE;
    self->object.handle = handle;
    InitOnceInitialize(&self->queried);
    InitializeSRWLock(&self->write_priority);
    InitializeSRWLock(&self->lock);
    return PIER_OK;
}

static BOOL CALLBACK query_handle_once(INIT_ONCE *once, void *context, void **unused)
{
    (void)once, (void)unused;
    blocking *self = context;
    HANDLE handle = self->object.handle;
    self->synchronous = pier__nt_is_synchronous(handle, true);
    if (self->medium == PIPE) {
        /* A handle that has the type of a pipe but is not a pipe is a socket. Winsock is not asked,
         * because on Wine it recognises only its own sockets. */
        DWORD flags = 0;
        self->is_socket = !GetNamedPipeInfo(handle, &flags, NULL, NULL, NULL) &&
                          GetLastError() != ERROR_ACCESS_DENIED;
        self->carries_messages = flags & PIPE_TYPE_MESSAGE;
    }
    return TRUE;
}

static void query_handle(blocking *self)
{
    InitOnceExecuteOnce(&self->queried, query_handle_once, self, NULL);
}

bool pier__blocking_is_two_way_pipe(const pier__endpoint *endpoint)
{
    const ACCESS_MASK both = FILE_READ_DATA | FILE_WRITE_DATA;
    blocking *self = (blocking *)(uintptr_t)endpoint;
    if (self->medium != PIPE || self->object.handle == INVALID_HANDLE_VALUE ||
        (pier__nt_granted_access(self->object.handle) & both) != both)
        return false;
    query_handle(self);
    return !self->is_socket;
}

bool pier__blocking_is_local(const pier__endpoint *endpoint)
{
    return pier__blocking_is_two_way_pipe(endpoint) && !((const blocking *)endpoint)->synchronous;
}

/* While this function holds `write_priority`, no write is in progress and no read can begin. */
bool pier__blocking_has_peer_closed(const pier__endpoint *endpoint)
{
    blocking *self = (blocking *)(uintptr_t)endpoint;
    if (!TryAcquireSRWLockExclusive(&self->write_priority))
        return false;
    AcquireSRWLockShared(&self->lock);
    bool is_reading = self->read != NULL;
    ReleaseSRWLockShared(&self->lock);
    bool has_closed = !is_reading && pier__pipe_is_disconnected(self->object.handle);
    ReleaseSRWLockExclusive(&self->write_priority);
    return has_closed;
}

/* Records the call in `slot`, where another thread can find it to cancel it. */
static void publish_call(blocking *self, OVERLAPPED **slot, OVERLAPPED *call)
{
    AcquireSRWLockExclusive(&self->lock);
    *slot = call;
    ReleaseSRWLockExclusive(&self->lock);
}

/* Cancels only the call in `slot`, because the application may have its own calls on the same
 * stream. Returns false if a call is published but Windows did not find it. */
static bool cancel_call(blocking *self, OVERLAPPED *const *slot)
{
    for (int attempt = 0; attempt < CANCEL_ATTEMPTS; attempt++) {
        AcquireSRWLockExclusive(&self->lock);
        bool done = !*slot || (self->medium == CONSOLE ? SetEvent((*slot)->hEvent)
                                                       : CancelIoEx(self->object.handle, *slot));
        ReleaseSRWLockExclusive(&self->lock);
        if (done)
            return true;
        SwitchToThread();
    }
    return false;
}

static DWORD transfer(HANDLE handle, pier__request *request, OVERLAPPED *call)
{
    DWORD count = 0;
    DWORD error =
        pier__error_unless(request->kind == PIER__BLOCKING_READ
                               ? ReadFile(handle, request->data, request->size, &count, call)
                               : WriteFile(handle, request->source, request->size, &count, call));
    if (error == ERROR_IO_PENDING || (error == ERROR_MORE_DATA && call))
        error = pier__error_unless(GetOverlappedResult(handle, call, &count, TRUE));
    request->bytes = count;
    return error == ERROR_MORE_DATA ? 0 : error;
}

/* A synchronous file handle advances its own position. For an overlapped handle, this function must
 * pass the offset and then advance the position. */
static DWORD transfer_on_disk(const blocking *self, pier__request *request, OVERLAPPED *call)
{
    HANDLE file = self->object.handle;
    if (self->synchronous)
        return transfer(file, request, NULL);
    LARGE_INTEGER position;
    if (!SetFilePointerEx(file, (LARGE_INTEGER){.QuadPart = 0}, &position, FILE_CURRENT))
        return GetLastError();
    call->Offset = position.LowPart;
    call->OffsetHigh = (DWORD)position.HighPart;
    DWORD error = transfer(file, request, call);
    position.QuadPart += request->bytes;
    return error ? error : pier__error_unless(SetFilePointerEx(file, position, NULL, FILE_BEGIN));
}

static DWORD read_bytes(blocking *self, pier__request *request, OVERLAPPED *call)
{
    DWORD error = self->medium == DISK ? transfer_on_disk(self, request, call)
                                       : transfer(self->object.handle, request, call);
    if (error == ERROR_NO_DATA) {
        Sleep(RETRY_MS);
        return 0;
    }
    if (error == ERROR_BROKEN_PIPE || error == ERROR_PIPE_NOT_CONNECTED)
        return ERROR_HANDLE_EOF;
    /* An empty message is the half-close of a local stream. On a byte pipe, an empty read only
     * means that the peer wrote no bytes. */
    bool empty_is_end = self->medium != PIPE || self->is_socket || self->carries_messages;
    return !error && request->bytes == 0 && empty_is_end ? ERROR_HANDLE_EOF : error;
}

/* A synchronous handle performs one call at a time. A read that waits for the peer's reply would
 * therefore block the write that the peer must reply to. So the write cancels the read, and holds
 * `write_priority` to delay the next read. */
static DWORD write_bytes(blocking *self, pier__work_request *work, OVERLAPPED *call)
{
    pier__request *request = &work->request;
    if (self->medium == DISK)
        return transfer_on_disk(self, request, call);
    if (self->synchronous) {
        AcquireSRWLockExclusive(&self->write_priority);
        /* Wine cannot cancel a read on a Unix pipe, but such a read does not block the write. */
        while (!cancel_call(self, &self->read) && !pier__is_wine() &&
               !atomic_load(&work->cancelled))
            Sleep(1);
    }
    DWORD error = transfer(self->object.handle, request, call);
    if (self->synchronous)
        ReleaseSRWLockExclusive(&self->write_priority);
    if (!error && request->bytes == 0)
        Sleep(RETRY_MS);
    return error;
}

static DWORD make_call(blocking *self, pier__work_request *work, OVERLAPPED *call)
{
    pier__request *request = &work->request;
    bool reads = request->kind == PIER__BLOCKING_READ;
    if (self->medium != CONSOLE)
        return reads ? read_bytes(self, request, call) : write_bytes(self, work, call);
    return reads ? pier__console_read(&self->console, self->object.handle, call->hEvent, request)
                 : pier__console_write(&self->console, self->object.handle, request);
}

void pier__blocking_perform(pier__work_request *work)
{
    blocking *self = blocking_of(work->endpoint);
    HANDLE event = CreateEventW(NULL, TRUE, FALSE, NULL);
    if (!event) {
        pier__set_result(&work->request, GetLastError());
        return;
    }
    /* If the low bit of `hEvent` is set, Windows queues no packet to a completion port that the
     * handle may be associated with. */
    OVERLAPPED call = {.hEvent = self->medium == CONSOLE ? event : (HANDLE)((uintptr_t)event | 1)};
    if (self->medium != CONSOLE)
        query_handle(self);

    OVERLAPPED **slot = work->request.kind == PIER__BLOCKING_READ ? &self->read : &self->write;
    if (slot == &self->read)
        AcquireSRWLockShared(&self->write_priority);
    publish_call(self, slot, &call);
    if (slot == &self->read)
        ReleaseSRWLockShared(&self->write_priority);
    /* The flag is checked after the call is published. So either this check sees an interrupt, or
     * the interrupt sees the call. */
    bool is_started = !atomic_load(&work->cancelled);
    pier__set_result(&work->request,
                     is_started ? make_call(self, work, &call) : ERROR_OPERATION_ABORTED);
    if (is_started && slot == &self->write && work->request.status == PIER_CANCELLED)
        /* Windows reports no byte count. */
        pier__request_set_status(&work->request, PIER_ABORTED, 0);
    publish_call(self, slot, NULL);
    CloseHandle(event);
}

/* If the user is typing a line, a cancellation lets the console read continue, and the next read
 * receives the line. Wine cannot cancel a call on a Unix pipe. */
bool pier__blocking_interrupt(pier__work_request *work, bool is_closing)
{
    blocking *self = blocking_of(work->endpoint);
    bool reads = work->request.kind == PIER__BLOCKING_READ;
    if (self->medium == DISK)
        return true;
    bool was_found = cancel_call(self, reads ? &self->read : &self->write);
    if (self->medium != CONSOLE || !reads)
        return was_found || !pier__is_wine();
    pier__line_lock();
    bool keeps_reading =
        pier__line_is_read_from(self->object.handle) && !(is_closing && pier__line_interrupt(true));
    pier__line_unlock();
    return !keeps_reading;
}

static DWORD shut_down_pipe(blocking *self)
{
    if (!(pier__nt_granted_access(self->object.handle) & FILE_READ_DATA)) {
        CloseHandle(self->object.handle);
        self->object.handle = INVALID_HANDLE_VALUE;
        return 0;
    }
    query_handle(self);
    return self->is_socket ? pier__error_unless(shutdown(self->object.socket, SD_SEND) == 0)
                           : ERROR_NOT_SUPPORTED;
}

void pier__blocking_shutdown(pier__endpoint *endpoint, pier__request *request)
{
    blocking *self = blocking_of(endpoint);
    if (self->medium == CONSOLE)
        pier__request_set_status(request, PIER_UNSUPPORTED, 0);
    else if (self->medium == PIPE)
        pier__set_result(request, shut_down_pipe(self));
}

pier__console *pier__blocking_console(pier__large_endpoint *stream)
{
    blocking *self = blocking_of(&stream->endpoint);
    return self->medium == CONSOLE ? &self->console : NULL;
}
