/* Completion on top of readiness, for the epoll and poll back ends. */
#ifndef PIER_UNIX_REACTOR_H
#define PIER_UNIX_REACTOR_H

#include "unix/reactor_state.h"

/* Events are poll()'s bits. These are the ones that the descriptor's parked requests wait for. */
short pier__reactor_wanted_events(const pier__descriptor *descriptor);
void pier__reactor_report(pier__reactor *self, pier__descriptor *descriptor, int events);

/* Stands in for a wait that has failed, so that the loop does not spin. */
void pier__reactor_back_off(void);

/* Answers the request and returns true, or returns false if it has to wait. */
bool pier__reactor_attempt(pier__reactor *self, pier__descriptor *descriptor,
                           pier__request *request);

/* The seam's functions. */
pier_time pier__reactor_now(const pier__backend *backend);
pier_status pier__reactor_control(pier__backend *backend, pier__endpoint *endpoint,
                                  pier__control *call);
void pier__reactor_submit(pier__backend *backend, pier__endpoint *endpoint, pier__request *request);
void pier__reactor_cancel(pier__backend *backend, pier__endpoint *endpoint, pier__request *request);
pier__request *pier__reactor_reap(pier__backend *backend);
bool pier__reactor_reap_early(pier__backend *backend, pier__endpoint *endpoint,
                              pier__request *request);
void pier__reactor_perform(pier__backend *backend, pier__work_request *work);

#endif
