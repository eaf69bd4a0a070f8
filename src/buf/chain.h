/* The internal interface of pier_chain, a sequence of buffers. */
#ifndef PIER_BUF_CHAIN_H
#define PIER_BUF_CHAIN_H

#include "buf/span.h"

#include <pier/chain.h>

/* Returns an empty chain, or NULL if memory runs out. */
pier_chain *pier__chain_new(pier__buffers *buffers);

/* Returns the chain's pieces, which stay valid until the chain changes. */
const pier__span *pier__chain_spans(const pier_chain *chain, size_t *count);

#endif
