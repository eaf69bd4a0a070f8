/* A high-resolution waitable timer that ends a wait on the completion port. The port's own timeout
 * has the resolution of the system clock, which is 15.6 ms by default. */
#ifndef PIER_WIN_TIMER_H
#define PIER_WIN_TIMER_H

#include "win/port.h"

typedef NTSTATUS NTAPI pier__associate_call(HANDLE packet, HANDLE port, HANDLE target, void *key,
                                            void *context, NTSTATUS status, ULONG_PTR information,
                                            BOOLEAN *was_signalled);

typedef struct pier__port_timer {
    HANDLE timer, packet; /* `packet` is NULL if the system has no such timer */
    pier__associate_call *associate;
    pier_time due; /* 0 if no packet is expected */
    pier_time set_at;
} pier__port_timer;

/* Initialises a zeroed timer. The caller must close the timer even after a failure. Returns an
 * error code only for lack of resources, and otherwise 0. */
DWORD pier__port_timer_open(pier__port_timer *self);
void pier__port_timer_close(pier__port_timer *self);

/* Arranges for a packet with PIER__KEY_TIMER to arrive at the time `until` or sooner. `until` must
 * be later than `now`. Returns false if the timer is unavailable or cannot be set. */
bool pier__port_timer_set(pier__port_timer *self, HANDLE port, pier_time now, pier_time until);

/* Handles a packet whose key is PIER__KEY_TIMER. */
static inline void pier__port_timer_receive(pier__port_timer *self)
{
    self->due = 0;
}

#endif
