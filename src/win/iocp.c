/* The IOCP back end. It waits on the completion port, and dispatches each request to the driver for
 * the request's object. */
#include "backend/embed_thread.h"
#include "backend/sockets/names.h"
#include "win/afd.h"
#include "win/drivers.h"
#include "win/error.h"
#include "win/metadata.h"
#include "win/nt.h"
#include "win/object_wait.h"
#include "win/pipe.h"
#include "win/socket.h"
#include "win/system.h"
#include "win/timer.h"
#include "win/wine.h"

#include <bcrypt.h>

enum { PACKETS_PER_WAIT = 256, WAIT_RETRY_MS = 10 };

/* The state for running inside another event loop. A thread cannot wait on a completion port
 * without dequeuing a packet. So the embed thread dequeues the first packet, stores it here, and
 * signals an event that the other event loop waits on. */
typedef struct embedding {
    pier__embed_thread embed_thread;
    HANDLE event;
    bool parked;
    DWORD timeout;
    OVERLAPPED_ENTRY packet;
    bool has_packet;
} embedding;

typedef struct iocp_backend {
    pier__backend base;
    pier__port port;
    pier__port_timer timer;
    embedding embedding;
    int64_t ticks_per_second;
    /* How many more requests to reap before dequeuing more packets. The count allows for each
     * request of the last wait, and for one reply to each. */
    ULONG batch_left;
} iocp_backend;

static pier__port *port_of(pier__backend *backend)
{
    return &((iocp_backend *)backend)->port;
}

static const pier__driver *driver_of(const pier__object *object, const pier__request *request)
{
    static const pier__driver *const drivers[] = {
        [PIER__AS_PLAIN] = &pier__work_driver,
        [PIER__AS_SOCKET] = &pier__socket_driver,
        [PIER__AS_DATAGRAMS] = &pier__datagram_driver,
        [PIER__AS_READINESS_WAIT] = &pier__readiness_wait_driver,
        [PIER__AS_PIPE] = &pier__pipe_driver,
        [PIER__AS_PIPE_LISTENER] = &pier__pipe_listener_driver,
    };
    if (request->kind == PIER__WAIT_EVENT)
        return &pier__object_wait_driver;
    if (request->kind == PIER__SEND && object->role == PIER__AS_SOCKET)
        return &pier__socket_send_driver;
    return drivers[object ? object->role : PIER__AS_PLAIN];
}

static void submit(pier__backend *backend, pier__endpoint *endpoint, pier__request *request)
{
    pier__object *object = pier__object_of(endpoint);
    driver_of(object, request)->submit(port_of(backend), object, request);
}

static void cancel(pier__backend *backend, pier__endpoint *endpoint, pier__request *request)
{
    pier__object *object = pier__object_of(endpoint);
    driver_of(object, request)->cancel(port_of(backend), object, request);
}

static pier__request *reap(pier__backend *backend)
{
    iocp_backend *self = (iocp_backend *)backend;
    pier__request_state *state = pier__port_pop_finished(&self->port);
    if (!state)
        return NULL;
    if (self->batch_left > 0)
        self->batch_left--;
    pier__request *request = pier__request_of(state);
    driver_of(state->object, request)->finalise(&self->port, state->object, request);
    return request;
}

static bool reap_early(pier__backend *backend, pier__endpoint *endpoint, pier__request *request)
{
    (void)endpoint;
    pier__request_state *state = pier__state_of(request);
    if (state->wanted) /* The request had to wait, so its result is not known until it is reaped. */
        return false;
    pier__list_remove(&port_of(backend)->finished.classes[pier__class_of(request)], &state->link);
    return true;
}

static void end_turn(pier__backend *backend)
{
    pier__port_check_accepts(port_of(backend));
}

static DWORD discard(pier__object *object)
{
    if (object->role == PIER__AS_SOCKET || object->role == PIER__AS_DATAGRAMS)
        return pier__error_unless(pier__socket_close(object->socket));
    if (object->role == PIER__AS_PIPE)
        pier__pipe_close((pier__endpoint *)object);
    return 0;
}

static DWORD configure(pier__port *port, pier__object *object, pier__control *call)
{
    if (call->kind == PIER__LET_GO)
        pier__port_let_go(object);
    if (call->kind == PIER__DETACH || call->kind == PIER__LET_GO)
        return 0; /* the port tracks only requests, so there is nothing to forget */
    if (call->kind == PIER__DISCARD)
        return discard(object);
    if (call->kind == PIER__OPEN_READINESS_WAIT)
        return pier__readiness_wait_open(object, call->native);
    if (call->kind == PIER__OPEN_UDP || object->role == PIER__AS_DATAGRAMS)
        return pier__datagram_configure(object, call);
    if (call->kind == PIER__OPEN_TCP || object->role == PIER__AS_SOCKET)
        return pier__socket_configure(port, object, call);
    return WSAENOTSOCK;
}

static pier_status control(pier__backend *backend, pier__endpoint *endpoint, pier__control *call)
{
    DWORD error = configure(port_of(backend), pier__object_of(endpoint), call);
    call->os_error = (int32_t)error;
    /* Windows has no privileged ports. This error means that another socket has exclusive use of
     * the port number. */
    if (error == WSAEACCES && (call->kind == PIER__BIND || call->kind == PIER__LISTEN))
        return PIER_ADDRESS_IN_USE;
    return error ? pier__status_of(error) : PIER_OK;
}

static pier_time now(const pier__backend *backend)
{
    int64_t frequency = ((const iocp_backend *)backend)->ticks_per_second;
    LARGE_INTEGER ticks;
    QueryPerformanceCounter(&ticks);
    return ticks.QuadPart / frequency * PIER_SECOND +
           ticks.QuadPart % frequency * PIER_SECOND / frequency;
}

/* Returns the timeout in milliseconds for a wait on the port that should end at the time `until`.
 * Sets the high-resolution timer instead, where possible. A wait that ends slightly early does no
 * harm, because the loop reads the clock before it fires a timer. */
static DWORD prepare_wait(iocp_backend *self, pier_time until)
{
    if (!pier__list_empty(&self->port.send_retries)) {
        pier_time retry = pier__afd_retry_sends(&self->port, now(&self->base));
        until = retry < until ? retry : until;
    }
    if (until == 0 || pier__port_has_finished(&self->port))
        return 0;
    if (until == PIER_FOREVER)
        return INFINITE;
    pier_time current_time = now(&self->base);
    if (until > current_time &&
        pier__port_timer_set(&self->timer, self->port.handle, current_time, until))
        return INFINITE;
    return (DWORD)pier__milliseconds_until(&self->base, until);
}

/* Returns the number of packets that were dequeued. */
static ULONG dequeue_packets(const iocp_backend *self, OVERLAPPED_ENTRY *packets, ULONG capacity,
                             DWORD timeout)
{
    ULONG count;
    if (GetQueuedCompletionStatusEx(self->port.handle, packets, capacity, &count, timeout, FALSE))
        return count;
    if (GetLastError() != WAIT_TIMEOUT) /* avoid a busy loop while the wait keeps failing */
        Sleep(timeout < WAIT_RETRY_MS ? timeout : WAIT_RETRY_MS);
    return 0;
}

static void receive(iocp_backend *self, const OVERLAPPED_ENTRY *packet)
{
    pier__request_state *posted = (pier__request_state *)packet->lpOverlapped;
    switch (packet->lpCompletionKey) {
    case PIER__KEY_WAKE:
        break;
    case PIER__KEY_TIMER:
        pier__port_timer_receive(&self->timer);
        break;
    case PIER__KEY_POSTED:
        pier__port_finish(&self->port, posted->object, pier__request_of(posted));
        break;
    case PIER__KEY_AFD:
        pier__afd_receive(&self->port, packet);
        break;
    default:
        pier__port_receive(&self->port, packet);
    }
}

/* Stops the embed thread's wait, and handles the packet that it dequeued, if any. Returns whether
 * there was such a packet, which may have been a wake-up. */
static bool unpark(iocp_backend *self)
{
    embedding *embed = &self->embedding;
    if (embed->embed_thread.is_armed)
        pier__embed_thread_disarm(&embed->embed_thread, &self->base);
    ResetEvent(embed->event);
    bool had_packet = embed->has_packet;
    embed->parked = embed->has_packet = false;
    if (had_packet)
        receive(self, &embed->packet);
    return had_packet;
}

static void wait_for_packets(pier__backend *backend, pier_time until)
{
    iocp_backend *self = (iocp_backend *)backend;
    if (self->embedding.parked && unpark(self))
        until = 0;
    if (self->batch_left > 0 && pier__port_has_finished(&self->port))
        return; /* new packets would only queue behind the current batch */
    OVERLAPPED_ENTRY packets[PACKETS_PER_WAIT];
    ULONG count = dequeue_packets(self, packets, PACKETS_PER_WAIT, prepare_wait(self, until));
    self->batch_left = 0;
    for (ULONG i = 0; i < count; i++) {
        receive(self, &packets[i]);
        /* Wake-ups do not count. Each turn may add one, so the batches would grow without limit. */
        self->batch_left += packets[i].lpOverlapped ? 2 : 0;
    }
}

static void wake(pier__backend *backend)
{
    pier__port_post(port_of(backend)->handle, NULL);
}

static void wait_for_events(pier__embed_thread *embed_thread)
{
    iocp_backend *self = PIER__CONTAINER_OF(embed_thread, iocp_backend, embedding.embed_thread);
    embedding *embed = &self->embedding;
    embed->has_packet = dequeue_packets(self, &embed->packet, 1, embed->timeout) > 0;
    SetEvent(embed->event);
}

static pier_status get_waitable(pier__backend *backend, pier_native *waitable)
{
    embedding *embed = &((iocp_backend *)backend)->embedding;
    if (!embed->event)
        embed->event = CreateEventW(NULL, TRUE, FALSE, NULL);
    if (!embed->event)
        return pier__status_of(GetLastError());
    embed->embed_thread.wait_for_events = wait_for_events;
    pier_status status =
        embed->embed_thread.started ? PIER_OK : pier__embed_thread_start(&embed->embed_thread);
    if (status == PIER_OK)
        *waitable = (pier_native)embed->event;
    return status;
}

static void park(pier__backend *backend, pier_time until)
{
    iocp_backend *self = (iocp_backend *)backend;
    embedding *embed = &self->embedding;
    /* If the loop has not waited since it last parked, the embed thread may be waiting with a
     * timeout that expires too late. So signal the event immediately. */
    DWORD timeout = embed->parked ? 0 : prepare_wait(self, until);
    embed->parked = true;
    if (timeout == 0) {
        SetEvent(embed->event);
        return;
    }
    embed->timeout = timeout;
    pier__embed_thread_arm(&embed->embed_thread);
}

static void destroy(pier__backend *backend)
{
    iocp_backend *self = (iocp_backend *)backend;
    if (self->embedding.parked)
        unpark(self);
    pier__embed_thread_stop(&self->embedding.embed_thread);
    pier__close_if_open(self->embedding.event);
    while (pier__afd_is_busy(&self->port))
        wait_for_packets(backend, PIER_FOREVER);
    pier__afd_destroy(&self->port);
    pier__port_timer_close(&self->timer);
    pier__port_close(&self->port);
    pier__sockets_end();
}

static pier_status create(pier__backend *backend, const pier_loop_opts *opts)
{
    (void)opts;
    iocp_backend *self = (iocp_backend *)backend;
    if (!pier__sockets_begin())
        return pier__status_of(GetLastError());
    DWORD error = pier__port_open(&self->port, backend->buffers);
    pier__afd_init(&self->port);
    if (!error)
        error = pier__port_timer_open(&self->timer);
    if (error) {
        destroy(backend);
        return pier__status_of(error);
    }
    LARGE_INTEGER frequency;
    QueryPerformanceFrequency(&frequency);
    self->ticks_per_second = frequency.QuadPart;
    backend->prefers_scans = pier__wine_misses_changes();
    return PIER_OK;
}

static pier_status fill_random(pier__caller *caller, void *into, size_t size)
{
    NTSTATUS status = BCryptGenRandom(NULL, into, (ULONG)size, BCRYPT_USE_SYSTEM_PREFERRED_RNG);
    return pier__call_result(caller, pier__nt_error(status));
}

static const pier__system windows = {
    .fs = &pier__win_fs,
    .names = &pier__names,
    .local = &pier__win_local,
    .natives = &pier__win_natives,
    .processes = &pier__win_processes,
    .traps = &pier__win_traps,
    .watches = &pier__win_watches,
    .random = fill_random,
    .wall_time = pier__win_wall_time,
};

static const pier__backend_type iocp_type = {
    .name = "iocp",
    .size = sizeof(iocp_backend),
    .system = &windows,
    .create = create,
    .destroy = destroy,
    .now = now,
    .control = control,
    .submit = submit,
    .flush = end_turn,
    .cancel = cancel,
    .wait = wait_for_packets,
    .reap = reap,
    .reap_early = reap_early,
    .get_waitable = get_waitable,
    .park = park,
    .wake = wake,
    .perform = pier__perform_work,
};

const pier__backend_type *const pier__backend_types[] = {&iocp_type, NULL};
