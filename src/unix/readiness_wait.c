/* Readiness waits (pier_poll): the PIER__WAIT_READY requests, which wait on descriptors that other
 * code owns. */
#include "unix/readiness_wait.h"

#include "unix/error.h"

#include <pier/native.h>

#include <poll.h>

enum { EITHER = PIER_READABLE | PIER_WRITABLE, ERROR_EVENTS = POLLERR | POLLHUP | POLLNVAL };

/* The state of one foreign descriptor. It exists while a request waits on the descriptor. */
typedef struct foreign_descriptor {
    pier__descriptor descriptor;
    void *hash_link;
    /* Indexed by the requested events, so that an event visits only the waits that it completes. */
    pier__list waits[EITHER + 1];
} foreign_descriptor;

static short poll_bits_of(uint32_t events)
{
    return (short)((events & PIER_READABLE ? POLLIN : 0) | (events & PIER_WRITABLE ? POLLOUT : 0));
}

static uint32_t *events_of(pier__request *request)
{
    return &((pier__large_request *)request)->events;
}

static int fd_of(pier__request *request)
{
    return pier__request_state_of(request)->descriptor->fd;
}

static uintptr_t key_of(void **link)
{
    return (uintptr_t)PIER__CONTAINER_OF(link, foreign_descriptor, hash_link)->descriptor.fd;
}

void pier__readiness_waits_init(pier__reactor *self)
{
    pier__hash_init(&self->foreign, self->base.buffers, key_of);
}

void pier__readiness_waits_destroy(pier__reactor *self)
{
    assert(self->foreign.count == 0);
    pier__hash_destroy(&self->foreign);
}

pier__descriptor *pier__readiness_waits_find(const pier__reactor *self, int fd)
{
    void **link = self->foreign.count > 0 ? pier__hash_find(&self->foreign, (uintptr_t)fd) : NULL;
    return link ? &PIER__CONTAINER_OF(link, foreign_descriptor, hash_link)->descriptor : NULL;
}

/* Returns NULL if the allocation fails. */
static pier__descriptor *find_or_add(pier__reactor *self, int fd)
{
    pier__descriptor *found = pier__readiness_waits_find(self, fd);
    foreign_descriptor *added =
        found ? NULL : pier__pooled_alloc(self->base.buffers, sizeof *added);
    if (!added)
        return found;
    *added = (foreign_descriptor){.descriptor = {.fd = fd, .is_foreign = true}};
    pier__hash_add(&self->foreign, &added->hash_link);
    return &added->descriptor;
}

short pier__readiness_waits_wanted_events(const pier__descriptor *descriptor)
{
    uint32_t wanted = 0;
    for (uint32_t asked = 1; asked <= EITHER; asked++)
        wanted |=
            pier__list_empty(&((const foreign_descriptor *)descriptor)->waits[asked]) ? 0 : asked;
    return poll_bits_of(wanted);
}

static void free_if_unwanted(pier__reactor *self, pier__descriptor *descriptor)
{
    if (pier__readiness_waits_wanted_events(descriptor))
        return;
    pier__reactor_detach(self, descriptor);
    pier__hash_remove(&self->foreign, &((foreign_descriptor *)descriptor)->hash_link);
    pier__pooled_free(descriptor);
}

static void set_result(pier__request *request, int events)
{
    *events_of(request) = (events & POLLIN ? PIER_READABLE : 0U) |
                          (events & POLLOUT ? PIER_WRITABLE : 0U) |
                          (events & ERROR_EVENTS ? PIER_BROKEN : 0U);
}

void pier__readiness_waits_report(pier__reactor *self, pier__descriptor *descriptor, int events)
{
    for (uint32_t asked = 1; asked <= EITHER; asked++) {
        pier__list *waits = &((foreign_descriptor *)descriptor)->waits[asked];
        while (events & (poll_bits_of(asked) | ERROR_EVENTS) && !pier__list_empty(waits)) {
            pier__request *request = pier__request_of_link(waits->first);
            set_result(request, events);
            pier__requests_move(&self->completed, request);
        }
    }
    free_if_unwanted(self, descriptor);
}

void pier__readiness_waits_fail(pier__reactor *self, pier__descriptor *descriptor, int error)
{
    for (uint32_t asked = 1; asked <= EITHER; asked++)
        pier__reactor_fail_all(self, &((foreign_descriptor *)descriptor)->waits[asked], error);
    free_if_unwanted(self, descriptor);
}

void pier__readiness_waits_check(pier__reactor *self, int fd)
{
    pier__descriptor *descriptor = pier__readiness_waits_find(self, fd);
    if (!descriptor)
        return;
    int events = pier__ready_events(fd, pier__readiness_waits_wanted_events(descriptor));
    if (events < 0)
        pier__readiness_waits_fail(self, descriptor, errno);
    else
        pier__readiness_waits_report(self, descriptor, events);
}

pier_status pier__readiness_waits_open(pier__descriptor *own, pier__control *call)
{
    *own = (pier__descriptor){.fd = (int)call->native, .is_foreign = true};
    if (own->fd != call->native)
        return PIER_INVALID;
    if (fcntl(own->fd, F_GETFD) >= 0)
        return PIER_OK;
    call->os_error = errno;
    return pier__status_of(call->os_error);
}

bool pier__readiness_waits_try(pier__request *request)
{
    int events = pier__ready_events(fd_of(request), poll_bits_of(*events_of(request)));
    if (events < 0)
        pier__set_result(request, errno);
    else if (events > 0)
        set_result(request, events);
    return events != 0;
}

/* Each wait renews the registration, because the descriptor number may now refer to a different
 * file. */
void pier__readiness_waits_park(pier__reactor *self, pier__request *request)
{
    pier__descriptor *descriptor = find_or_add(self, fd_of(request));
    if (!descriptor) {
        request->status = PIER_NO_MEMORY;
        pier__requests_put(&self->completed, request);
        return;
    }
    pier__requests_put(&((foreign_descriptor *)descriptor)->waits[*events_of(request)], request);
    pier__reactor_detach(self, descriptor);
    descriptor->registered = self->watch(self, descriptor);
    if (!descriptor->registered) /* ENOSPC is the limit on epoll watches */
        pier__readiness_waits_fail(self, descriptor, errno == ENOSPC ? ENOMEM : errno);
}

/* The owner may close the descriptor as soon as this function returns. So if no other wait remains,
 * the descriptor is unregistered immediately. */
void pier__readiness_waits_cancel(pier__reactor *self, pier__request *request)
{
    int events = pier__ready_events(fd_of(request), poll_bits_of(*events_of(request)));
    if (events > 0 && !(events & POLLNVAL))
        set_result(request, events);
    else
        request->status = PIER_CANCELLED;
    pier__descriptor *descriptor = pier__readiness_waits_find(self, fd_of(request));
    if (descriptor)
        free_if_unwanted(self, descriptor);
}
