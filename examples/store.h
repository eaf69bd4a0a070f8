/* pier-kv's data: a hash table from bytes to buffers. */
#ifndef STORE_H
#define STORE_H

#include <pier.h>

/* Chooses the hash's secret key. Call this once, before anything is stored. */
pier_status store_init(pier_loop *source);

/* Returns the key's value, or NULL if there is none. The store keeps its reference. */
pier_buf *store_get(pier_bytes key);

/* Takes over the caller's reference to `value`. Returns false if memory runs out, or if `value` is
 * NULL because its allocation failed. */
bool store_set(pier_bytes key, pier_buf *value);

/* Returns whether the key existed. */
bool store_remove(pier_bytes key);

void store_clear(void);

#endif
