/* An intrusive hash table whose keys are addresses or native handles. An entry needs one pointer.
 * Adding an entry cannot fail: if there is no memory for more buckets, the chains become longer. */
#ifndef PIER_BACKEND_HASH_H
#define PIER_BACKEND_HASH_H

#include "buf/buf.h"

/* Returns the key of the entry that contains `link`. A link is a `void *` member of the entry, and
 * points to the next link in its chain. */
typedef uintptr_t pier__hash_key_fn(void **link);

typedef struct pier__hash {
    pier__hash_key_fn *key_of;
    pier__buffers *buffers;
    size_t count, bucket_count;
    void **buckets;
    void *first_buckets[32];
} pier__hash;

/* Initialises an empty table. The table points into itself, so it must not move afterwards. */
void pier__hash_init(pier__hash *table, pier__buffers *buffers, pier__hash_key_fn *key_of);
void pier__hash_destroy(pier__hash *table);

/* Returns the link of the entry that has `key`, or NULL. */
void **pier__hash_find(const pier__hash *table, uintptr_t key);

void pier__hash_add(pier__hash *table, void **link);
void pier__hash_remove(pier__hash *table, void **link);

#endif
