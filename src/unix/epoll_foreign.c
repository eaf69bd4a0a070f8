/* The level-triggered epoll registrations of foreign descriptors. */
#include "unix/epoll_foreign.h"

#include <sys/epoll.h>

/* The generation is part of the tag, so that an orphan's events do not reach a later file with the
 * same number. */
static bool update_registration(const pier__epoll *self, int operation,
                                const pier__foreign *foreign)
{
    int fd = foreign->descriptor.fd;
    struct epoll_event event = {.events = (uint16_t)pier__readiness_waits_wanted_events(foreign),
                                .data.u64 =
                                    (uint64_t)foreign->generation << 32 | (2 * (uint64_t)fd + 1)};
    return epoll_ctl(self->epoll, operation, fd, &event) == 0;
}

/* Changes or removes the descriptor's own registration. Returns false if there is none, which
 * includes the case that the owner has closed the file. */
static bool update_if_registered(pier__epoll *self, int operation, pier__foreign *foreign)
{
    if (!foreign->generation)
        return false;
    bool is_updated = update_registration(self, operation, foreign);
    self->most_orphans += !is_updated;
    foreign->may_have_orphan |= !is_updated;
    return is_updated;
}

/* If an orphan's file has returned to its number, this takes the orphan over. */
static bool add_registration(pier__epoll *self, pier__foreign *foreign)
{
    self->generation = self->generation % UINT32_MAX + 1;
    foreign->generation = self->generation;
    bool is_added = update_registration(self, EPOLL_CTL_ADD, foreign) ||
                    (errno == EEXIST && foreign->may_have_orphan && !foreign->is_own_now &&
                     update_registration(self, EPOLL_CTL_MOD, foreign));
    if (!is_added)
        foreign->generation = 0;
    return is_added;
}

/* Two kinds of descriptor have no registration of their own, and are polled for each wait. With
 * EEXIST, pier has registered the descriptor for itself, and it is polled again at each edge. With
 * EPERM, it is a file whose readiness never changes. */
bool pier__epoll_foreign_watch(pier__epoll *self, pier__foreign *foreign)
{
    bool is_registered =
        update_if_registered(self, EPOLL_CTL_MOD, foreign) || add_registration(self, foreign);
    foreign->covered = is_registered ? pier__readiness_waits_interest(foreign) : 0;
    return is_registered || errno == EEXIST || errno == EPERM;
}

void pier__epoll_foreign_forget(pier__epoll *self, pier__foreign *foreign)
{
    update_if_registered(self, EPOLL_CTL_DEL, foreign);
    foreign->generation = 0;
}

/* A registration is narrowed only when it reports something that no wait wants. */
bool pier__epoll_foreign_report(pier__epoll *self, uint64_t tag, uint32_t events)
{
    pier__foreign *foreign = pier__readiness_waits_find(&self->reactor, (int)((uint32_t)tag / 2));
    if (!foreign || foreign->generation != tag >> 32)
        return false;
    if (!pier__readiness_waits_report(&self->reactor, foreign, (int)events))
        pier__readiness_waits_renew(&self->reactor, foreign);
    return true;
}

static bool update_outer(const pier__epoll *self, int operation)
{
    struct epoll_event event = {.events = self->has_ready_orphans ? EPOLLIN | EPOLLET : EPOLLIN};
    return epoll_ctl(self->outer, operation, self->epoll, &event) == 0;
}

bool pier__epoll_open_outer(pier__epoll *self)
{
    if (self->outer >= 0)
        return true;
    self->outer = epoll_create1(EPOLL_CLOEXEC);
    if (self->outer < 0 || update_outer(self, EPOLL_CTL_ADD))
        return self->outer >= 0;
    int error = errno;
    close(self->outer);
    self->outer = pier__fail_with(error);
    return false;
}

void pier__epoll_note_orphans(pier__epoll *self, bool are_ready)
{
    self->has_ready_orphans = are_ready;
    if (self->outer >= 0)
        update_outer(self, EPOLL_CTL_MOD);
}
