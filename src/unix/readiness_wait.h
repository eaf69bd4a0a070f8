/* Readiness waits (pier_poll): the PIER__WAIT_READY requests, which wait on "foreign" descriptors
 * that other code owns.
 *
 * All waits on one descriptor share one registration with epoll or poll. If the owner closes the
 * descriptor too early, the registration may outlive the waits. So an event identifies a foreign
 * descriptor by its number, and never by the address of its state. */
#ifndef PIER_UNIX_READINESS_WAIT_H
#define PIER_UNIX_READINESS_WAIT_H

#include "unix/reactor_state.h"

void pier__readiness_waits_init(pier__reactor *self);
void pier__readiness_waits_destroy(pier__reactor *self);

/* Returns the state that the waits on `fd` share, or NULL if there are no waits. */
pier__descriptor *pier__readiness_waits_find(const pier__reactor *self, int fd);

/* Returns the poll() events that any of the descriptor's waits requests. */
short pier__readiness_waits_wanted_events(const pier__descriptor *descriptor);

/* Completes the waits that the poll() `events` satisfy. If no wait remains, frees `descriptor`. */
void pier__readiness_waits_report(pier__reactor *self, pier__descriptor *descriptor, int events);

/* Completes every wait with the errno value `error`, and frees `descriptor`. */
void pier__readiness_waits_fail(pier__reactor *self, pier__descriptor *descriptor, int error);

/* If there are waits on `fd`, polls the descriptor and reports its events to those waits. */
void pier__readiness_waits_check(pier__reactor *self, int fd);

/* Implements PIER__OPEN_READINESS_WAIT. `own` is the descriptor in the handle's endpoint. */
pier_status pier__readiness_waits_open(pier__descriptor *own, pier__control *call);
/* Sets the request's result and returns true, or returns false if the request must be parked. */
bool pier__readiness_waits_try(pier__request *request);
void pier__readiness_waits_park(pier__reactor *self, pier__request *request);
/* Sets the result of a request that the caller has removed from its list: the events that are
 * ready, or else PIER_CANCELLED. */
void pier__readiness_waits_cancel(pier__reactor *self, pier__request *request);

#endif
