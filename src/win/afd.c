/* AFD polls, which report socket readiness through the completion port.
 *
 * A socket has at most one poll, which serves all the requests that wait on the socket. If a socket
 * has two polls, Windows can complete the first with the event of the second, and never complete
 * the second. A poll in flight cannot be changed. If a new request needs more, the poll is
 * cancelled, and is started again when its packet arrives. */
#include "win/afd.h"

#include "win/error.h"

/* No public header declares AFD's interface. */
enum {
    AFD_POLL = 0x12024,

    AFD_RECEIVE = 0x1,
    AFD_RECEIVE_EXPEDITED = 0x2,
    AFD_SEND = 0x4,
    AFD_DISCONNECT = 0x8,
    AFD_ABORT = 0x10,
    AFD_LOCAL_CLOSE = 0x20,
    AFD_ACCEPT = 0x80,
    AFD_CONNECT_FAIL = 0x100,

    AFD_READABLE = AFD_RECEIVE | AFD_ACCEPT | AFD_DISCONNECT,
    AFD_BROKEN = AFD_ABORT | AFD_LOCAL_CLOSE | AFD_CONNECT_FAIL,
};

static const struct {
    uint32_t pier;
    ULONG afd;
} event_names[] = {
    {PIER_READABLE, AFD_READABLE},  {PIER_WRITABLE, AFD_SEND},
    {PIER_HANG_UP, AFD_DISCONNECT}, {PIER_PRIORITY, AFD_RECEIVE_EXPEDITED},
    {PIER_BROKEN, AFD_BROKEN},
};

static ULONG to_afd_events(uint32_t events)
{
    ULONG result = 0;
    for (size_t i = 0; i < ARRAYSIZE(event_names); i++)
        result |= events & event_names[i].pier ? event_names[i].afd : 0;
    return result;
}

static uint32_t from_afd_events(ULONG events)
{
    uint32_t result = 0;
    for (size_t i = 0; i < ARRAYSIZE(event_names); i++)
        result |= events & event_names[i].afd ? event_names[i].pier : 0;
    return result;
}

/* Both the input and the output of AFD_POLL, for one socket. */
typedef struct afd_poll_info {
    int64_t timeout;
    ULONG count;
    ULONG exclusive; /* if set, it would end other code's polls of the socket */
    SOCKET socket;
    ULONG events;
    NTSTATUS status;
} afd_poll_info;

/* A Windows handle to the AFD device, through which polls are submitted. To cancel a poll, Windows
 * searches all the polls of its handle, so each handle serves at most POLLS_PER_HANDLE. */
typedef struct afd_handle {
    pier__link link;
    HANDLE handle;
    size_t polls;
} afd_handle;

enum { POLLS_PER_HANDLE = 64 };

/* Indexes into `waiters`. A waiter is normally in the list whose index is the mask of events that
 * it wants, so that a packet visits only the waiters that it concerns. MIXED holds the few waiters
 * that have a timeout, or that want a hang-up or urgent data. JOINED holds the waiters that were
 * added after the poll started. */
enum { MIXED = 0, JOINED = (PIER_READABLE | PIER_WRITABLE) + 1, WAITER_LISTS };

/* The poll of one socket. It exists from the socket's first wait until no more packets are due. */
typedef struct socket_poll {
    void *hash_link;
    SOCKET socket;
    afd_handle *afd;
    pier__list waiters[WAITER_LISTS];
    pier__afd_interest interest;
    bool is_cancelled;
    IO_STATUS_BLOCK io_status;
    afd_poll_info info;
} socket_poll;

static SOCKET query_socket(SOCKET socket, DWORD ioctl_code)
{
    SOCKET result;
    DWORD size;
    bool known = !WSAIoctl(socket, ioctl_code, NULL, 0, &result, sizeof result, &size, NULL, NULL);
    return known ? result : INVALID_SOCKET;
}

SOCKET pier__afd_base(SOCKET socket)
{
    SOCKET base = query_socket(socket, SIO_BASE_HANDLE);
    if (base != INVALID_SOCKET || pier__is_shortage_error(GetLastError()))
        return base;
    /* Some layered providers reject SIO_BASE_HANDLE, against Winsock's rules. They must still
     * support this ioctl, because WSAPoll needs it. */
    return query_socket(socket, SIO_BSP_HANDLE_POLL);
}

static DWORD open_driver(const pier__port *port, HANDLE *handle)
{
    static WCHAR path[] = L"\\Device\\Afd\\Pier";
    UNICODE_STRING name = {sizeof path - sizeof *path, sizeof path, path};
    OBJECT_ATTRIBUTES target = {.Length = sizeof target, .ObjectName = &name};
    IO_STATUS_BLOCK io_status;
    NTSTATUS status = NtCreateFile(handle, SYNCHRONIZE, &target, &io_status, NULL, 0,
                                   FILE_SHARE_READ | FILE_SHARE_WRITE, FILE_OPEN, 0, NULL, 0);
    if (!NT_SUCCESS(status))
        return RtlNtStatusToDosError(status);
    if (CreateIoCompletionPort(*handle, port->handle, PIER__KEY_AFD, 0))
        return 0;
    DWORD error = GetLastError();
    CloseHandle(*handle);
    return error;
}

static DWORD add_handle(pier__port *port)
{
    HANDLE handle;
    afd_handle *added = pier__pooled_alloc(port->buffers, sizeof *added);
    DWORD error = added ? open_driver(port, &handle) : ERROR_NOT_ENOUGH_MEMORY;
    if (error) {
        pier__pooled_free(added);
        return error;
    }
    *added = (afd_handle){.handle = handle};
    pier__list_push(&port->afd_handles, &added->link);
    return 0;
}

static void remove_handle(pier__port *port, afd_handle *idle)
{
    assert(idle->polls == 0);
    pier__list_remove(&port->afd_handles, &idle->link);
    CloseHandle(idle->handle);
    pier__pooled_free(idle);
}

static afd_handle *first_handle(const pier__port *port)
{
    return PIER__CONTAINER_OF(port->afd_handles.first, afd_handle, link);
}

static socket_poll *poll_of(void **link)
{
    return PIER__CONTAINER_OF(link, socket_poll, hash_link);
}

static uintptr_t socket_of(void **link)
{
    return poll_of(link)->socket;
}

static socket_poll *find_poll(const pier__port *port, SOCKET socket)
{
    void **link = pier__hash_find(&port->polls, socket);
    return link ? poll_of(link) : NULL;
}

static DWORD add_poll(pier__port *port, SOCKET socket, socket_poll **added)
{
    DWORD error = pier__list_empty(&port->afd_handles) ? add_handle(port) : 0;
    if (error)
        return error;
    socket_poll *poll = *added = pier__pooled_alloc(port->buffers, sizeof *poll);
    if (!poll)
        return ERROR_NOT_ENOUGH_MEMORY;
    *poll = (socket_poll){.socket = socket, .afd = first_handle(port)};
    if (++poll->afd->polls == POLLS_PER_HANDLE)
        pier__list_remove(&port->afd_handles, &poll->afd->link);
    pier__hash_add(&port->polls, &poll->hash_link);
    return 0;
}

/* Frees a poll. Closes its AFD handle too if that handle has no polls left, unless the handle is
 * the next to be used. */
static void remove_poll(pier__port *port, socket_poll *poll)
{
    afd_handle *afd = poll->afd;
    pier__hash_remove(&port->polls, &poll->hash_link);
    pier__pooled_free(poll);
    if (afd->polls-- == POLLS_PER_HANDLE)
        pier__list_push(&port->afd_handles, &afd->link);
    if (afd->polls == 0 && afd != first_handle(port))
        remove_handle(port, afd);
}

static pier__list *list_of(socket_poll *poll, const pier__request_state *waiter)
{
    if (!waiter->is_polled)
        return &poll->waiters[JOINED];
    return &poll->waiters[waiter->timeout_ms || waiter->wanted >= JOINED ? MIXED : waiter->wanted];
}

/* Returns any waiter of the poll, or NULL if there is none. */
static pier__request_state *first_waiter(const socket_poll *poll)
{
    pier__link *first = NULL;
    for (size_t i = 0; !first && i < WAITER_LISTS; i++)
        first = poll->waiters[i].first;
    return (pier__request_state *)first;
}

static pier__request_state *waiter_after(socket_poll *poll, const pier__request_state *waiter)
{
    return (pier__request_state *)pier__list_next(list_of(poll, waiter), &waiter->link);
}

static void finish_waiter(pier__port *port, pier__list *waiters, pier__request_state *waiter,
                          DWORD error)
{
    pier__request *request = pier__request_of(waiter);
    request->bytes = 0;
    pier__set_result(request, error);
    waiter->is_waiting = false;
    pier__list_remove(waiters, &waiter->link);
    pier__list_push(&port->finished.classes[pier__class_of(request)], &waiter->link);
}

/* Extends `interest` with the waiter's events and timeout. Returns whether `interest` changed. */
static bool extend_interest(pier__afd_interest *interest, const pier__request_state *waiter)
{
    bool has_more_events = waiter->wanted & ~interest->events;
    bool ends_sooner =
        waiter->timeout_ms && (!interest->timeout_ms || waiter->timeout_ms < interest->timeout_ms);
    interest->events |= waiter->wanted;
    if (ends_sooner)
        interest->timeout_ms = waiter->timeout_ms;
    return has_more_events || ends_sooner;
}

static DWORD call_driver(socket_poll *poll)
{
    enum { TICKS_PER_MS = 10000 };
    int64_t from_now = -(int64_t)poll->interest.timeout_ms * TICKS_PER_MS;
    poll->info = (afd_poll_info){
        .timeout = from_now ? from_now : INT64_MAX,
        .count = 1,
        .socket = poll->socket,
        .events = to_afd_events(poll->interest.events | PIER_BROKEN),
    };
    NTSTATUS status =
        NtDeviceIoControlFile(poll->afd->handle, NULL, NULL, poll, &poll->io_status, AFD_POLL,
                              &poll->info, sizeof poll->info, &poll->info, sizeof poll->info);
    return NT_SUCCESS(status) ? 0 : RtlNtStatusToDosError(status);
}

/* Starts the poll for the current waiters. If there are none, this frees the poll. If the poll
 * cannot start, this fails all the waiters and frees the poll. */
static void start_poll(pier__port *port, socket_poll *poll)
{
    poll->interest = (pier__afd_interest){poll->socket};
    poll->is_cancelled = false;
    for (pier__request_state *waiter;
         (waiter = (pier__request_state *)pier__list_pop(&poll->waiters[JOINED]));) {
        waiter->is_polled = true;
        pier__list_push(list_of(poll, waiter), &waiter->link);
    }
    for (size_t i = 0; i < JOINED; i++) {
        for (pier__request_state *waiter = (pier__request_state *)poll->waiters[i].first; waiter;
             waiter = i == MIXED ? waiter_after(poll, waiter) : NULL)
            extend_interest(&poll->interest, waiter);
    }
    DWORD error = first_waiter(poll) ? call_driver(poll) : 0;
    for (pier__request_state *waiter; error && (waiter = first_waiter(poll));)
        finish_waiter(port, list_of(poll, waiter), waiter, error);
    if (!first_waiter(poll))
        remove_poll(port, poll);
}

static void cancel_poll(socket_poll *poll)
{
    if (!poll->is_cancelled)
        CancelIoEx(poll->afd->handle, (OVERLAPPED *)&poll->io_status);
    poll->is_cancelled = true;
}

void pier__afd_wait(pier__port *port, pier__object *object, pier__request *request,
                    pier__afd_interest interest)
{
    socket_poll *poll = find_poll(port, interest.base);
    bool is_new = !poll;
    DWORD error = is_new ? add_poll(port, interest.base, &poll) : 0;
    if (error && !(request->kind == PIER__SEND && pier__is_shortage_error(error))) {
        pier__set_result(request, error);
        pier__port_finish(port, object, request);
        return;
    }
    pier__request_state *waiter = pier__state_of(request);
    *waiter = (pier__request_state){.object = object,
                                    .wanted = (uint8_t)interest.events,
                                    .timeout_ms = interest.timeout_ms,
                                    .is_waiting = true};
    request->backend_data = poll;
    pier__list_push(poll ? &poll->waiters[JOINED] : &port->send_retries, &waiter->link);
    if (!poll)
        return;
    if (is_new)
        start_poll(port, poll);
    else if (extend_interest(&poll->interest, waiter) || interest.may_be_new_socket)
        cancel_poll(poll);
}

void pier__afd_cancel(pier__port *port, pier__object *object, pier__request *request)
{
    (void)object;
    if (!pier__state_of(request)->is_waiting)
        return;
    socket_poll *poll = request->backend_data;
    pier__request_state *waiter = pier__state_of(request);
    finish_waiter(port, poll ? list_of(poll, waiter) : &port->send_retries, waiter,
                  ERROR_OPERATION_ABORTED);
    if (poll && !first_waiter(poll))
        cancel_poll(poll);
}

pier_time pier__afd_retry_sends(pier__port *port, pier_time now)
{
    if (!port->send_retry_at)
        port->send_retry_at = now + 10 * PIER_MILLISECOND;
    if (now < port->send_retry_at)
        return port->send_retry_at;
    port->send_retry_at = 0;
    while (!pier__list_empty(&port->send_retries))
        finish_waiter(port, &port->send_retries, (pier__request_state *)port->send_retries.first,
                      0);
    return PIER_FOREVER;
}

static uint32_t events_of(const socket_poll *poll)
{
    return from_afd_events(poll->io_status.Status == 0 && poll->info.count ? poll->info.events : 0);
}

/* A waiter that joined after the poll started gets no events from it. The input that the poll found
 * may have been read since, and the handle value may even belong to another socket by now. */
void pier__afd_receive(pier__port *port, const OVERLAPPED_ENTRY *packet)
{
    socket_poll *poll = (socket_poll *)packet->lpOverlapped;
    NTSTATUS status = poll->io_status.Status;
    DWORD error = NT_SUCCESS(status) ? 0 : RtlNtStatusToDosError(status);
    if (error == ERROR_OPERATION_ABORTED)
        error = 0;
    uint32_t ready = events_of(poll);
    for (size_t i = 0; i < JOINED; i++) {
        /* Except in MIXED, all the waiters in a list want the same events. If the first waiter is
         * not ready, neither are the others. */
        for (pier__request_state *waiter = (pier__request_state *)poll->waiters[i].first, *next;
             waiter; waiter = next) {
            next = waiter_after(poll, waiter);
            waiter->ready = (uint8_t)(ready & (waiter->wanted | PIER_BROKEN));
            if (error || waiter->ready || (waiter->timeout_ms && !ready))
                finish_waiter(port, &poll->waiters[i], waiter, error);
            else if (i != MIXED)
                break;
        }
    }
    start_poll(port, poll);
}

void pier__afd_init(pier__port *port)
{
    pier__hash_init(&port->polls, port->buffers, socket_of);
}

void pier__afd_destroy(pier__port *port)
{
    assert(!pier__afd_is_busy(port));
    while (!pier__list_empty(&port->afd_handles))
        remove_handle(port, first_handle(port));
    pier__hash_destroy(&port->polls);
}
