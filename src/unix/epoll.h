/* The epoll back end, for the one that is built on it. */
#ifndef PIER_UNIX_EPOLL_H
#define PIER_UNIX_EPOLL_H

#include "unix/reactor.h"

typedef struct pier__epoll {
    pier__reactor reactor;
    int epoll;
    /* Both are edge-triggered and never read. Their addresses tag their events. */
    int waker, timer;
    pier_time timer_due;
} pier__epoll;

/* Whether there is nothing to do before `until`. If so, there will be an event by then. */
bool pier__epoll_may_sleep(pier__epoll *self, pier_time until);

/* Turns events into runnable requests. */
void pier__epoll_poll(pier__epoll *self, bool sleeps);

/* Has a wait end whenever `fd` becomes readable. False, with errno, if it can't. */
bool pier__epoll_wake_on(pier__epoll *self, int fd);

/* The seam's functions. */
void pier__epoll_park(pier__backend *backend, pier_time until);
void pier__epoll_wake(pier__backend *backend);

#endif
