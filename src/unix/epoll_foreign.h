/* How the epoll back end registers foreign descriptors. The registration is level-triggered, so
 * waiting again for the same events needs no system call.
 *
 * If the owner closes a descriptor first while a duplicate lives on, for example in a child
 * process, the registration becomes an orphan: epoll still reports its events, and no call can
 * remove it. An orphan that is ready would end every epoll_wait() at once. While that is so, the
 * loop sleeps on an outer epoll descriptor, which reports only the edges of the inner one. */
#ifndef PIER_UNIX_EPOLL_FOREIGN_H
#define PIER_UNIX_EPOLL_FOREIGN_H

#include "unix/epoll_state.h"
#include "unix/readiness_wait.h"

/* The reactor's `watch` and `forget`, for a foreign descriptor. The tags of its events are odd. */
bool pier__epoll_foreign_watch(pier__epoll *self, pier__foreign *foreign);
void pier__epoll_foreign_forget(pier__epoll *self, pier__foreign *foreign);

/* Handles the events of an odd tag. Returns false if they are from an orphan. */
bool pier__epoll_foreign_report(pier__epoll *self, uint64_t tag, uint32_t events);

/* Opens `outer`, unless it is open. Returns false and sets errno on failure. */
bool pier__epoll_open_outer(pier__epoll *self);

/* Changes `has_ready_orphans`, and with it the way in which `outer` is triggered. */
void pier__epoll_note_orphans(pier__epoll *self, bool are_ready);

#endif
