/* Datagrams that have been received and not yet asked for, because the OS gave several as one,
 * or because their receive was overdue. */
#ifndef PIER_NET_GRO_QUEUE_H
#define PIER_NET_GRO_QUEUE_H

#include "backend/backend.h"

typedef struct pier__gro_queue {
    pier_datagram items[PIER__MAX_GRO_PACKETS];
    pier_datagram *large_items; /* pooled room that takes the place of `items`, or NULL */
    size_t first, count;
} pier__gro_queue;

static inline bool pier__gro_queue_empty(const pier__gro_queue *queue)
{
    return queue->first == queue->count;
}

/* Makes room for `count` in one that is empty. False without memory. */
bool pier__gro_queue_reserve(pier__gro_queue *queue, pier__buffers *buffers, size_t count);

/* Takes over a bundle or a plain datagram, with its buffer. */
void pier__gro_queue_add(pier__gro_queue *queue, const pier_datagram *packet);

/* These take the next datagram: with a buffer, which fails without memory; or into `into`. */
bool pier__gro_queue_take(pier__gro_queue *queue, pier_datagram *datagram);
void pier__gro_queue_read(pier__gro_queue *queue, pier_space into, pier_datagram *datagram);

void pier__gro_queue_clear(pier__gro_queue *queue);

#endif
