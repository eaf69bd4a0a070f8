/* The state of the epoll back end, which epoll.c and epoll_foreign.c both work on. */
#ifndef PIER_UNIX_EPOLL_STATE_H
#define PIER_UNIX_EPOLL_STATE_H

#include "unix/reactor_state.h"

typedef struct pier__epoll {
    pier__reactor reactor;
    int epoll;
    /* An eventfd and a timerfd. Both are edge-triggered and never read. The address of each field
     * is the tag of its events. */
    int waker, timer;
    pier_time timer_due;

    /* These fields are for foreign descriptors. epoll_foreign.h explains orphans. */
    uint32_t generation;   /* the number of the latest registration */
    uint64_t most_orphans; /* the number of registrations that could not be changed or removed */
    bool has_ready_orphans;
    /* An epoll descriptor that contains only `epoll`, or -1 until one is needed. It is
     * edge-triggered while `has_ready_orphans` is set. It is also the loop's waitable. */
    int outer;
} pier__epoll;

#endif
