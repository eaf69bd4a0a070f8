/* The parts of the epoll back end that the io_uring back end builds on. */
#ifndef PIER_UNIX_EPOLL_H
#define PIER_UNIX_EPOLL_H

#include "unix/epoll_state.h"
#include "unix/reactor.h"

/* Returns the descriptor that becomes readable when there is a new event. The result is valid after
 * pier__epoll_may_sleep() has returned true. */
static inline int pier__epoll_descriptor(const pier__epoll *self)
{
    return self->has_ready_orphans && self->outer >= 0 ? self->outer : self->epoll;
}

/* Returns whether the loop has nothing to do before `until`. If so, this function also arms the
 * timer, so that epoll reports an event by that time. */
bool pier__epoll_may_sleep(pier__epoll *self, pier_time until);

/* Calls epoll_wait(), and makes the requests that the events unblock runnable. If `sleeps` is true,
 * waits for an event. */
void pier__epoll_poll(pier__epoll *self, bool sleeps);

/* Makes a wait end whenever `fd` becomes readable. Returns false and sets errno on failure. */
bool pier__epoll_wake_on(pier__epoll *self, int fd);

/* These functions implement the back-end interface. */
void pier__epoll_park(pier__backend *backend, pier_time until);
void pier__epoll_wake(pier__backend *backend);

#endif
