/* Opening and entering the io_uring rings, and falling back on epoll if a ring fails. */
#include "unix/error.h"
#include "unix/tables.h"
#include "unix/uring/uring.h"

int pier__ring_open(pier__ring *ring, unsigned entries, struct io_uring_params params)
{
    params.flags |= IORING_SETUP_SUBMIT_ALL;
    int result = io_uring_queue_init_params(entries, &ring->uring, &params);
    ring->is_open = result == 0;
    return -result;
}

void pier__ring_close(pier__ring *ring)
{
    if (ring->is_open)
        io_uring_queue_exit(&ring->uring);
    ring->is_open = false;
}

/* Only a forbidden system call is recorded. Any other failure, for example after the loop has moved
 * to another thread, only costs performance. */
bool pier__ring_check_result(pier__uring *self, const pier__ring *ring, int result)
{
    pier__backend *backend = &self->epoll.reactor.base;
    bool is_forbidden = result == -EPERM || result == -EACCES || result == -ENOSYS;
    if (is_forbidden && backend->may_fall_back)
        backend->name = pier__epoll_type.name;
    else if (is_forbidden)
        self->denial = -result;
    return (result >= 0 || result == -EINTR) && io_uring_sq_ready(&ring->uring) == 0;
}

bool pier__ring_fail_if_denied(pier__uring *self, pier__request *request)
{
    if (!self->denial)
        return false;
    pier__set_result(request, self->denial);
    pier__requests_put(&self->epoll.reactor.completed, request);
    return true;
}

void pier__ring_fall_back(pier__uring *self, pier__request *request)
{
    pier__endpoint *endpoint = (pier__endpoint *)pier__request_state_of(request)->descriptor;
    if (!pier__ring_fail_if_denied(self, request))
        pier__reactor_submit(&self->epoll.reactor.base, endpoint, request);
}

void pier__ring_abandon(pier__uring *self)
{
    pier__ring_close(&self->sockets);
    self->polls_epoll = false;
    pier__multishots_on_ring_abandoned(self);
}

/* Handles one completion. Returns false if the ring cannot poll the epoll descriptor, because a
 * retry would busy-wait. */
static bool dispatch(pier__uring *self, const struct io_uring_cqe *cqe)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel carries it as a number */
    void *pointer = (void *)(uintptr_t)(cqe->user_data & ~(uint64_t)PIER__TAG_MASK);
    switch (cqe->user_data & PIER__TAG_MASK) {
    case PIER__TAG_INPUT:
        pier__multishot_on_input(self, pointer, cqe->res, cqe->flags);
        break;
    case PIER__TAG_SEND:
        pier__send_on_done(self, pointer, cqe->res);
        break;
    case PIER__TAG_CANCEL:
        pier__multishot_on_cancel_failed(self, pointer);
        break;
    default:
        self->polls_epoll = false;
        return cqe->res >= 0 || cqe->res == -ECANCELED;
    }
    return true;
}

/* Enters the socket ring with `call`, and processes every completion before it returns. So pier
 * knows everything that the kernel has read from a socket, and an ordinary system call can continue
 * from that point. */
static void enter(pier__uring *self, int (*call)(struct io_uring *uring))
{
    struct io_uring *uring = &self->sockets.uring;
    int result = 0;
    if (!self->has_owner)
        result = io_uring_register((unsigned)uring->ring_fd, IORING_REGISTER_ENABLE_RINGS, NULL, 0);
    self->has_owner = true;
    bool works = pier__ring_check_result(self, &self->sockets, result < 0 ? result : call(uring));

    unsigned head;
    unsigned count = 0;
    const struct io_uring_cqe *cqe;
    io_uring_for_each_cqe(uring, head, cqe)
    {
        works &= dispatch(self, cqe);
        count++;
    }
    io_uring_cq_advance(uring, count);
    if (!works)
        pier__ring_abandon(self);
}

void pier__ring_submit(pier__uring *self)
{
    enter(self, io_uring_submit);
}

static int submit_and_sleep(struct io_uring *uring)
{
    return io_uring_submit_and_wait(uring, 1);
}

void pier__ring_poll(pier__uring *self, bool sleeps)
{
    const struct io_uring *uring = &self->sockets.uring;
    bool is_prepared = pier__multishots_prepare(self);
    enter(self, sleeps && is_prepared ? submit_and_sleep : io_uring_submit_and_get_events);
    while (self->sockets.is_open &&
           (io_uring_sq_ready(uring) > 0 || io_uring_cq_has_overflow(uring)))
        enter(self, io_uring_submit_and_get_events);
}
