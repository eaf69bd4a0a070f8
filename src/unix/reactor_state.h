/* The state of the reactor. */
#ifndef PIER_UNIX_REACTOR_STATE_H
#define PIER_UNIX_REACTOR_STATE_H

#include "backend/hash.h"
#include "unix/error.h"
#include "unix/open.h"

/* The start of such a back end's state. */
typedef struct pier__reactor {
    pier__backend base;
    /* Has the descriptor's events reported until it is forgotten. False, with errno, if it can't.
     */
    bool (*watch)(struct pier__reactor *self, pier__descriptor *descriptor);
    void (*forget)(struct pier__reactor *self, pier__descriptor *descriptor);
    /* Optional, for a back end that also has other ways. The first takes the place of
     * pier__readiness_attempt() for a request that has waited. The second sees each request that is
     * about to be parked, and returns true if it takes it over. */
    bool (*attempt)(struct pier__reactor *self, pier__descriptor *descriptor,
                    pier__request *request);
    bool (*intercept_park)(struct pier__reactor *self, pier__descriptor *descriptor,
                           pier__request *request);

    pier__fair_queue runnable;
    pier__list completed;
    uint32_t round_position; /* of reaps at which both had ordinary requests */
    pier__disks disks;
    pier__hash foreign; /* see polled.h */
} pier__reactor;

/* In a request's scratch. */
typedef struct pier__request_state {
    pier__link link;
    pier__list *list; /* the one that it is on */
    pier__descriptor *descriptor;
} pier__request_state;
static_assert(sizeof(pier__request_state) <= sizeof((pier__request){0}.scratch),
              "the state fits a request");

static inline pier__request_state *pier__request_state_of(pier__request *request)
{
    return (pier__request_state *)request->scratch;
}

static inline void pier__requests_put(pier__list *list, pier__request *request)
{
    pier__request_state_of(request)->list = list;
    pier__list_push(list, &pier__request_state_of(request)->link);
}

static inline void pier__requests_move(pier__list *list, pier__request *request)
{
    pier__list_remove(pier__request_state_of(request)->list,
                      &pier__request_state_of(request)->link);
    pier__requests_put(list, request);
}

/* The list for a request that is to be attempted. */
static inline pier__list *pier__run_list(pier__reactor *self, const pier__request *request)
{
    return &self->runnable.classes[pier__class_of(request)];
}

static inline pier__request *pier__request_of(pier__link *link)
{
    return link ? PIER__CONTAINER_OF(link, pier__request, scratch) : NULL;
}

static inline bool pier__reactor_is_idle(const pier__reactor *self)
{
    return pier__fair_queue_empty(&self->runnable) && pier__list_empty(&self->completed);
}

/* Detaches. */
static inline void pier__reactor_detach(pier__reactor *self, pier__descriptor *descriptor)
{
    if (descriptor->registered)
        self->forget(self, descriptor);
    descriptor->registered = false;
}

/* Answers every request on the list with that errno value. */
static inline void pier__reactor_fail_all(pier__reactor *self, pier__list *requests, int error)
{
    for (pier__request *request; (request = pier__request_of(pier__list_pop(requests)));) {
        pier__fail(request, error);
        pier__requests_put(&self->completed, request);
    }
}

#endif
