/* pier-kv's data: a hash table from bytes to buffers. */
#ifndef STORE_H
#define STORE_H

#include <pier.h>

/* Chooses the secret of the hash. Call it once, before anything is stored. */
pier_status store_init(pier_loop *source);

/* The value stays the store's. NULL if there is none. */
pier_buf *store_get(pier_bytes key);

/* Takes over the reference to `value`, which may be NULL for lack of memory. False without memory.
 */
bool store_set(pier_bytes key, pier_buf *value);

/* Returns whether it was there. */
bool store_remove(pier_bytes key);

void store_clear(void);

#endif
