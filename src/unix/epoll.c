/* The epoll back end. A descriptor is registered once, when the first request is parked on it. The
 * registration is edge-triggered and for both directions.
 *
 * epoll accepts each descriptor only once. So if pier_poll() waits on a descriptor that pier has
 * registered for its own use, the readiness waits share that registration. They take the
 * registration over when pier no longer needs it. */
#include "unix/epoll.h"

#include "unix/error.h"
#include "unix/kernel.h"
#include "unix/readiness_wait.h"
#include "unix/tables.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

enum { EVENTS_PER_WAIT = 256, ALL_EVENTS = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI };

/* The `slot` of a foreign descriptor says which registration reports its events. */
enum { SHARED_REGISTRATION, OWN_REGISTRATION };

static_assert(EPOLLIN == POLLIN && EPOLLOUT == POLLOUT && EPOLLERR == POLLERR &&
                  EPOLLHUP == POLLHUP,
              "events are poll()'s");

static bool add(const pier__epoll *self, int fd, uint32_t events, void *tag)
{
    struct epoll_event event = {.events = events | EPOLLET, .data.u64 = (uintptr_t)tag};
    return fd >= 0 && epoll_ctl(self->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

/* The tag of an event is the address of the descriptor's state, which is even. For a foreign
 * descriptor, the tag is 2 * fd + 1, which is odd. */
static bool update_registration(const pier__epoll *self, int operation,
                                const pier__descriptor *descriptor)
{
    uint64_t tag =
        descriptor->is_foreign ? 2 * (uint64_t)descriptor->fd + 1 : (uintptr_t)descriptor;
    uint32_t events = descriptor->is_shared ? EPOLLIN | EPOLLEXCLUSIVE : ALL_EVENTS;
    struct epoll_event event = {.events = events | EPOLLET, .data.u64 = tag};
    return epoll_ctl(self->epoll, operation, descriptor->fd, &event) == 0;
}

static bool watch(pier__reactor *reactor, pier__descriptor *descriptor)
{
    const pier__epoll *self = (pier__epoll *)reactor;
    bool is_added = update_registration(self, EPOLL_CTL_ADD, descriptor);
    if (!is_added && errno != EEXIST)
        return false;
    if (descriptor->is_foreign) {
        descriptor->slot = is_added ? OWN_REGISTRATION : SHARED_REGISTRATION;
        return true;
    }
    pier__descriptor *foreign = pier__readiness_waits_find(reactor, descriptor->fd);
    if (foreign)
        foreign->slot = SHARED_REGISTRATION;
    return is_added || update_registration(self, EPOLL_CTL_MOD, descriptor);
}

/* Closing the descriptor is not enough. If a duplicate exists, for example in a forked child, epoll
 * continues to report its events. */
static void forget(pier__reactor *reactor, pier__descriptor *descriptor)
{
    const pier__epoll *self = (pier__epoll *)reactor;
    pier__descriptor *foreign =
        descriptor->is_foreign ? NULL : pier__readiness_waits_find(reactor, descriptor->fd);
    if (foreign && update_registration(self, EPOLL_CTL_MOD, foreign))
        foreign->slot = OWN_REGISTRATION;
    else if (!descriptor->is_foreign || descriptor->slot == OWN_REGISTRATION)
        epoll_ctl(self->epoll, EPOLL_CTL_DEL, descriptor->fd, NULL);
}

static void on_edge(pier__epoll *self, pier__descriptor *descriptor, uint32_t events)
{
    if (events & (EPOLLRDHUP | EPOLLPRI | EPOLLHUP | EPOLLERR)) {
        descriptor->short_reads_unreliable = true;
        events |= EPOLLIN;
    }
    pier__reactor_report(&self->reactor, descriptor, (int)events);
    if (self->reactor.foreign.count > 0)
        pier__readiness_waits_check(&self->reactor, descriptor->fd);
}

/* Makes the timer expire no later than `until`. A timerfd has no slack and does not round to
 * milliseconds. The timer is only ever moved earlier: if deadlines keep moving later, one early
 * wake-up is cheaper than a system call for each change. */
static void arm_timer(pier__epoll *self, pier_time until)
{
    if (until >= self->timer_due)
        return;
    struct itimerspec due = {
        .it_value = {(time_t)(until / PIER_SECOND), (long)(until % PIER_SECOND)}};
    timerfd_settime(self->timer, TFD_TIMER_ABSTIME, &due, NULL);
    self->timer_due = until;
}

bool pier__epoll_may_sleep(pier__epoll *self, pier_time until)
{
    bool sleeps = until > 0 && pier__reactor_is_idle(&self->reactor);
    if (sleeps)
        arm_timer(self, until);
    return sleeps;
}

void pier__epoll_poll(pier__epoll *self, bool sleeps)
{
    struct epoll_event events[EVENTS_PER_WAIT];
    int count;
    /* Signals interrupt epoll_wait(). So does the teardown of any io_uring ring that this thread
     * has used. */
    do
        count = epoll_wait(self->epoll, events, EVENTS_PER_WAIT, sleeps ? -1 : 0);
    while (count < 0 && errno == EINTR);
    if (count < 0)
        pier__reactor_back_off();
    for (int i = 0; i < count; i++) {
        uintptr_t tag = (uintptr_t)events[i].data.u64;
        if (tag % 2)
            pier__readiness_waits_check(&self->reactor, (int)(tag / 2));
        else if (tag == (uintptr_t)&self->timer)
            self->timer_due = PIER_FOREVER;
        else if (tag != (uintptr_t)&self->waker)
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel carries it as a number */
            on_edge(self, (pier__descriptor *)tag, events[i].events);
    }
}

static void wait_for_events(pier__backend *backend, pier_time until)
{
    pier__epoll *self = (pier__epoll *)backend;
    pier__epoll_poll(self, pier__epoll_may_sleep(self, until));
}

bool pier__epoll_wake_on(pier__epoll *self, int fd)
{
    return add(self, fd, EPOLLIN, &self->waker);
}

void pier__epoll_wake(pier__backend *backend)
{
    while (eventfd_write(((pier__epoll *)backend)->waker, 1) != 0 && errno == EINTR) {
    }
}

/* An epoll descriptor is readable while it has events, so another event loop can wait on it. */
static pier_status get_waitable(pier__backend *backend, pier_native *waitable)
{
    *waitable = ((pier__epoll *)backend)->epoll;
    return PIER_OK;
}

void pier__epoll_park(pier__backend *backend, pier_time until)
{
    if (!pier__epoll_may_sleep((pier__epoll *)backend, until))
        pier__epoll_wake(backend);
}

static void close_descriptors(const pier__epoll *self)
{
    pier__close_if_open(self->timer);
    pier__close_if_open(self->waker);
    pier__close_if_open(self->epoll);
}

static void destroy(pier__backend *backend)
{
    pier__readiness_waits_destroy((pier__reactor *)backend);
    close_descriptors((pier__epoll *)backend);
}

static void after_fork(pier__backend *backend)
{
    close_descriptors((pier__epoll *)backend);
    backend->type = &pier__forked_type;
}

static bool open_descriptors(pier__epoll *self)
{
    self->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (self->epoll < 0)
        return false;
    self->waker = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (!pier__epoll_wake_on(self, self->waker))
        return false;
    self->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    return add(self, self->timer, EPOLLIN, &self->timer);
}

static pier_status create(pier__backend *backend, const pier_loop_opts *opts)
{
    (void)opts;
    pier__epoll *self = (pier__epoll *)backend;
    backend->prefers_send_file = pier__kernel.sends_files;
    backend->shares_listeners = pier__kernel.shares_listeners;
    self->reactor.watch = watch;
    self->reactor.forget = forget;
    pier__readiness_waits_init(&self->reactor);
    self->waker = self->timer = -1;
    self->timer_due = PIER_FOREVER;
    if (open_descriptors(self))
        return PIER_OK;
    pier_status status = errno == ENOSPC ? PIER_NO_MEMORY : pier__status_of(errno);
    destroy(backend);
    return status;
}

const pier__backend_type pier__epoll_type = {
    .name = "epoll",
    .size = sizeof(pier__epoll),
    .system = &pier__unix_system,
    .create = create,
    .destroy = destroy,
    .after_fork = after_fork,
    .now = pier__reactor_now,
    .control = pier__reactor_control,
    .submit = pier__reactor_submit,
    .cancel = pier__reactor_cancel,
    .wait = wait_for_events,
    .reap = pier__reactor_reap,
    .reap_early = pier__reactor_reap_early,
    .get_waitable = get_waitable,
    .park = pier__epoll_park,
    .wake = pier__epoll_wake,
    .perform = pier__reactor_perform,
};
