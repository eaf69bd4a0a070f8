/* An intrusive hash table with chaining. */
#include "backend/hash.h"

#include <string.h>

/* The maximum average length of a chain. It is high because the buckets add to the memory of every
 * idle connection. A new entry goes to the front of its chain, so a busy connection is found before
 * the idle ones. */
enum { MAX_LOAD = 8 };

/* If a table has more buckets than this, and fewer entries than buckets, it halves its buckets. */
enum { KEPT_BUCKETS = 512 };

static void **bucket_of(const pier__hash *table, uintptr_t key)
{
    /* Fibonacci hashing, because aligned addresses and Windows handles all have the same low
     * bits. */
    size_t mixed = (size_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> 32);
    return &table->buckets[mixed & (table->bucket_count - 1)];
}

static void push(const pier__hash *table, void **link)
{
    void **bucket = bucket_of(table, table->key_of(link));
    *link = *bucket;
    *bucket = (void *)link;
}

static void free_buckets(const pier__hash *table, void **buckets)
{
    if (buckets != table->first_buckets)
        pier__pooled_free((void *)buckets);
}

static void resize(pier__hash *table, size_t bucket_count)
{
    void **old = table->buckets;
    size_t old_count = table->bucket_count;
    size_t size = bucket_count * sizeof *old;
    void *buckets = pier__pooled_alloc(table->buffers, size);
    if (!buckets)
        return;
    table->buckets = (void **)memset(buckets, 0, size);
    table->bucket_count = bucket_count;
    for (size_t i = 0; i < old_count; i++) {
        for (void **link; (link = (void **)old[i]);) {
            old[i] = *link;
            push(table, link);
        }
    }
    free_buckets(table, old);
}

void pier__hash_init(pier__hash *table, pier__buffers *buffers, pier__hash_key_fn *key_of)
{
    *table = (pier__hash){.key_of = key_of,
                          .buffers = buffers,
                          .bucket_count = sizeof table->first_buckets / sizeof(void *),
                          .buckets = table->first_buckets};
}

void pier__hash_destroy(pier__hash *table)
{
    free_buckets(table, table->buckets);
}

void **pier__hash_find(const pier__hash *table, uintptr_t key)
{
    void **link = (void **)*bucket_of(table, key);
    while (link && table->key_of(link) != key)
        link = (void **)*link;
    return link;
}

void pier__hash_add(pier__hash *table, void **link)
{
    if (++table->count > MAX_LOAD * table->bucket_count)
        resize(table, 2 * table->bucket_count);
    push(table, link);
}

void pier__hash_remove(pier__hash *table, void **link)
{
    void **before = bucket_of(table, table->key_of(link));
    while (*before != (void *)link)
        before = (void **)*before;
    *before = *link;
    if (--table->count < table->bucket_count && table->bucket_count > KEPT_BUCKETS)
        resize(table, table->bucket_count / 2);
}
