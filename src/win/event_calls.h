/* Overlapped calls on a handle that belongs to another completion port: one of other code, of
 * another process, or under Wine of the loop that a stream was detached from.
 *
 * Each such call has an event of its own, whose low bit keeps the completion away from that port.
 * When the event is set, one of the system's wait threads posts the packet that the kernel would
 * have queued. */
#ifndef PIER_WIN_EVENT_CALLS_H
#define PIER_WIN_EVENT_CALLS_H

#include "backend/hash.h"
#include "win/object.h"

void pier__event_calls_init(pier__hash *calls, pier__buffers *buffers);

/* Sets the `hEvent` of `overlapped`, so that the call's packet arrives at `port`, with `object` as
 * its key. Returns 0 or a Windows error code. */
DWORD pier__event_call_begin(pier__hash *calls, HANDLE port, pier__object *object,
                             OVERLAPPED *overlapped);

/* Frees what pier__event_call_begin() has made, if it succeeded. The call must have completed or
 * failed. Its packet may still arrive. */
void pier__event_call_end(pier__hash *calls, const OVERLAPPED *overlapped);

/* Posts a packet to a port. Any thread may call this. */
void pier__post_packet(HANDLE port, ULONG_PTR key, OVERLAPPED *overlapped);

#endif
