/* A queue of datagrams that have been received but not yet delivered. A datagram is queued if the
 * OS coalesced it with others into a GRO (generic receive offload) packet, or if its receive
 * operation was overdue. */
#ifndef PIER_NET_GRO_QUEUE_H
#define PIER_NET_GRO_QUEUE_H

#include "backend/backend.h"

typedef struct pier__gro_queue {
    pier_datagram items[PIER__MAX_GRO_PACKETS];
    pier_datagram *large_items; /* a larger, pooled array that replaces `items`, or NULL */
    size_t first, count;
} pier__gro_queue;

static inline bool pier__gro_queue_empty(const pier__gro_queue *queue)
{
    return queue->first == queue->count;
}

/* Reserves space for `count` packets in an empty queue. Returns false if there is no memory. */
bool pier__gro_queue_reserve(pier__gro_queue *queue, pier__buffers *buffers, size_t count);

/* Appends a GRO packet or a plain datagram, and takes ownership of its buffer. */
void pier__gro_queue_add(pier__gro_queue *queue, const pier_datagram *packet);

/* Removes the next datagram. The caller owns the datagram's `buf`. If there is no memory, this
 * returns false and the datagram stays in the queue. */
bool pier__gro_queue_take(pier__gro_queue *queue, pier_datagram *datagram);
/* Removes the next datagram, and copies its payload to `into`, truncated if it does not fit. */
void pier__gro_queue_read(pier__gro_queue *queue, pier_space into, pier_datagram *datagram);

void pier__gro_queue_clear(pier__gro_queue *queue);

#endif
