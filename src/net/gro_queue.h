/* Datagrams that have been received and not yet asked for, because the OS gave several as one,
 * or because their receive was overdue. */
#ifndef PIER_NET_GRO_QUEUE_H
#define PIER_NET_GRO_QUEUE_H

#include "backend/backend.h"

typedef struct pier__bundles {
    pier_datagram items[PIER__MAX_BUNDLED];
    pier_datagram *more; /* pooled room that takes the place of `items`, or NULL */
    size_t first, count;
} pier__bundles;

static inline bool pier__bundles_empty(const pier__bundles *bundles)
{
    return bundles->first == bundles->count;
}

/* Makes room for `count` in one that is empty. False without memory. */
bool pier__bundles_reserve(pier__bundles *bundles, pier__buffers *buffers, size_t count);

/* Takes over a bundle or a plain datagram, with its buffer. */
void pier__bundles_add(pier__bundles *bundles, const pier_datagram *bundle);

/* These take the next datagram: with a buffer, which fails without memory; or into `into`. */
bool pier__bundles_take(pier__bundles *bundles, pier_datagram *datagram);
void pier__bundles_read(pier__bundles *bundles, pier_space into, pier_datagram *datagram);

void pier__bundles_clear(pier__bundles *bundles);

#endif
