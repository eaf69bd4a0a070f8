/* The parts of the epoll back end that the io_uring back end builds on. */
#ifndef PIER_UNIX_EPOLL_H
#define PIER_UNIX_EPOLL_H

#include "unix/reactor.h"

typedef struct pier__epoll {
    pier__reactor reactor;
    int epoll;
    /* An eventfd and a timerfd. Both are edge-triggered and never read. The address of each field
     * is the tag of its events. */
    int waker, timer;
    pier_time timer_due;
} pier__epoll;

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
