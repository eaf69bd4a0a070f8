/* An intrusive hash table, keyed by an address or a handle. An entry costs one pointer, and adding
 * one cannot fail: without memory for more buckets, the chains only get longer. */
#ifndef PIER_BACKEND_HASH_H
#define PIER_BACKEND_HASH_H

#include "buf/buf.h"

/* A link is a `void *` inside the entry, which points to the next link of its chain. */
typedef uintptr_t pier__hash_key_fn(void **link);

typedef struct pier__hash {
    pier__hash_key_fn *key_of;
    pier__buffers *buffers;
    size_t count, bucket_count;
    void **buckets;
    void *first_buckets[32];
} pier__hash;

/* The table must not move afterwards. */
void pier__hash_init(pier__hash *table, pier__buffers *buffers, pier__hash_key_fn *key_of);
void pier__hash_destroy(pier__hash *table);

/* The link of the entry with that key, or NULL. */
void **pier__hash_find(const pier__hash *table, uintptr_t key);

void pier__hash_add(pier__hash *table, void **link);
void pier__hash_remove(pier__hash *table, void **link);

#endif
