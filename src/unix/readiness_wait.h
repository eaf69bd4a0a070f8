/* The PIER__WAIT_READY requests that wait on other code's descriptors.
 *
 * All waits on one descriptor share one registration with the poller. Its owner may close the
 * descriptor too early, and the registration may then outlive the waits. So an event names the
 * descriptor by its number, never by an address. */
#ifndef PIER_UNIX_READINESS_WAIT_H
#define PIER_UNIX_READINESS_WAIT_H

#include "unix/reactor_state.h"

void pier__readiness_waits_init(pier__reactor *self);
void pier__readiness_waits_destroy(pier__reactor *self);

/* What is registered for the waits on `fd`, or NULL if there are none. */
pier__descriptor *pier__readiness_waits_find(const pier__reactor *self, int fd);

/* Events are poll()'s bits. These are the ones that any of the descriptor's waits asks for. */
short pier__readiness_waits_wanted_events(const pier__descriptor *descriptor);

/* Answers the waits that `events` are for. If none is left, it frees the descriptor. */
void pier__readiness_waits_report(pier__reactor *self, pier__descriptor *descriptor, int events);

/* Answers every wait with that errno value, and frees the descriptor. */
void pier__readiness_waits_fail(pier__reactor *self, pier__descriptor *descriptor, int error);

/* Asks the OS which events hold for the waits on `fd`, if there are any, and reports those. */
void pier__readiness_waits_check(pier__reactor *self, int fd);

/* The steps of one request. pier__polled_try() answers it and returns true, or returns false if it
 * has to wait. pier__polled_cancel() answers one that has been taken off its list. */
pier_status pier__readiness_waits_open(pier__descriptor *own, pier__control *call);
bool pier__readiness_waits_try(pier__request *request);
void pier__readiness_waits_park(pier__reactor *self, pier__request *request);
void pier__readiness_waits_cancel(pier__reactor *self, pier__request *request);

#endif
