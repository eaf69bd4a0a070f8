/* The io_uring back end's implementation of the back-end interface. Requests that do not use a ring
 * go to the epoll back end. */
#include "unix/uring/uring.h"

#include "unix/error.h"
#include "unix/kernel.h"
#include "unix/tables.h"

#include <poll.h>

static bool goes_to_ring(pier__uring *self, pier__descriptor *descriptor, pier__request *request)
{
    switch (request->kind) {
    case PIER__SEND:
        return pier__sends_add(self, descriptor, request);
    case PIER__CLOSE:
        return pier__multishot_intercept_close(self, descriptor, request);
    case PIER__FILE_READ:
    case PIER__FILE_WRITE:
        return pier__disk_add(self, request);
    default:
        return false;
    }
}

static void submit(pier__backend *backend, pier__endpoint *endpoint, pier__request *request)
{
    pier__descriptor *descriptor = pier__descriptor_of(endpoint);
    pier__request_state_of(request)->descriptor = descriptor;
    if (!goes_to_ring((pier__uring *)backend, descriptor, request))
        pier__reactor_submit(backend, endpoint, request);
}

/* A disk transfer that has started is waited for, as it is on the thread pool. A close cannot be
 * cancelled. */
static void cancel(pier__backend *backend, pier__endpoint *endpoint, pier__request *request)
{
    pier__uring *self = (pier__uring *)backend;
    if (request->is_input_unwanted)
        pier__multishot_stop_waiting(self, request);
    if (pier__request_state_of(request)->list != &self->active_transfers &&
        request->kind != PIER__CLOSE)
        pier__reactor_cancel(backend, endpoint, request);
}

static pier_status control(pier__backend *backend, pier__endpoint *endpoint, pier__control *call)
{
    if (call->kind == PIER__LET_GO &&
        !pier__multishot_let_go((pier__uring *)backend, pier__descriptor_of(endpoint), call))
        return PIER_NO_MEMORY;
    if (call->kind == PIER__DETACH || call->kind == PIER__DISCARD)
        pier__multishot_end((pier__uring *)backend, pier__descriptor_of(endpoint));
    return pier__reactor_control(backend, endpoint, call);
}

static void flush(pier__backend *backend)
{
    pier__sends_flush((pier__uring *)backend);
    pier__disk_advance((pier__uring *)backend);
}

static void poll_epoll(pier__uring *self)
{
    struct io_uring_sqe *sqe = pier__ring_get_sqe(self);
    io_uring_prep_poll_add(sqe, pier__epoll_descriptor(&self->epoll), POLLIN);
    pier__ring_tag(sqe, PIER__TAG_EPOLL, NULL);
    self->polls_epoll = true;
}

/* While multishot receives are pending, the loop waits in the ring, and the ring also polls the
 * epoll descriptor. */
static void wait_for_events(pier__backend *backend, pier_time until)
{
    pier__uring *self = (pier__uring *)backend;
    bool sleeps = pier__epoll_may_sleep(&self->epoll, until);
    if (self->multishots.armed_count == 0 && pier__list_empty(&self->multishots.unarmed)) {
        pier__epoll_poll(&self->epoll, sleeps);
    } else {
        if (!self->polls_epoll)
            poll_epoll(self);
        pier__ring_poll(self, sleeps);
        if (!self->polls_epoll || self->epoll.has_ready_orphans) /* the poll sees only edges */
            pier__epoll_poll(&self->epoll, false);
    }
    pier__disk_advance(self);
}

/* Stops using the socket ring. The ring reads input only while this loop is inside it, so another
 * event loop could not wait for that input. */
static pier_status get_waitable(pier__backend *backend, pier_native *waitable)
{
    pier__ring_abandon((pier__uring *)backend);
    return pier__epoll_type.get_waitable(backend, waitable);
}

static void park(pier__backend *backend, pier_time until)
{
    flush(backend);
    pier__epoll_park(backend, until);
}

static void destroy(pier__backend *backend)
{
    pier__uring *self = (pier__uring *)backend;
    pier__ring_close(&self->sockets);
    pier__ring_close(&self->disk);
    pier__multishots_close(&self->multishots);
    pier__epoll_type.destroy(backend);
}

static void after_fork(pier__backend *backend)
{
    pier__ring_close(&((pier__uring *)backend)->sockets);
    pier__ring_close(&((pier__uring *)backend)->disk);
    pier__epoll_type.after_fork(backend);
}

/* The socket ring belongs to the first thread that enters it. */
static const struct io_uring_params socket_ring_params = {
    .flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_R_DISABLED |
             IORING_SETUP_CQSIZE,
    .cq_entries = 2 * PIER__CHUNKS,
};

static pier_status create(pier__backend *backend, const pier_loop_opts *opts)
{
    pier__uring *self = (pier__uring *)backend;
    pier_status status = pier__epoll_type.create(backend, opts);
    if (status != PIER_OK)
        return status;
    self->epoll.reactor.attempt = pier__multishot_attempt;
    self->epoll.reactor.intercept_park = pier__multishot_intercept_park;

    int error = pier__disk_open(self);
    if (!error)
        error = pier__ring_open(&self->sockets, PIER__RING_ENTRIES, socket_ring_params);
    if (!error)
        error = pier__multishots_open(self);
    if (!error)
        return PIER_OK;
    destroy(backend);
    /* EINVAL means that the kernel lacks a flag. */
    return error == EINVAL ? PIER_UNSUPPORTED : pier__status_of(error);
}

const pier__backend_type pier__uring_type = {
    .name = "io_uring",
    .size = sizeof(pier__uring),
    .system = &pier__unix_system,
    .is_opt_in = true,
    .create = create,
    .destroy = destroy,
    .after_fork = after_fork,
    .now = pier__reactor_now,
    .control = control,
    .submit = submit,
    .flush = flush,
    .cancel = cancel,
    .wait = wait_for_events,
    .reap = pier__reactor_reap,
    .reap_early = pier__reactor_reap_early,
    .get_waitable = get_waitable,
    .park = park,
    .wake = pier__epoll_wake,
    .perform = pier__reactor_perform,
};
