/* A chained hash table that doubles when it is full. */
#include "store.h"

#include "siphash.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 1024 };

typedef struct entry {
    struct entry *next;
    pier_buf *value;
    size_t key_size;
    unsigned char key[];
} entry;

static entry *first_buckets[FIRST_CAPACITY];
static entry **buckets = first_buckets;
static size_t count, capacity = FIRST_CAPACITY;

/* The hash's secret key. Clients choose the table's keys, so with a predictable hash they could put
 * every entry in one bucket. */
static siphash_key secret;

pier_status store_init(pier_loop *source)
{
    return pier_random(source, &secret, sizeof secret);
}

static size_t hash(const void *key, size_t size)
{
    return (size_t)siphash(&secret, key, size);
}

/* Returns the link that points to the key's entry, or else the NULL link at the end of its
 * bucket. */
static entry **find(pier_bytes key)
{
    entry **link = &buckets[hash(key.data, key.size) & (capacity - 1)];
    while (*link &&
           ((*link)->key_size != key.size || memcmp((*link)->key, key.data, key.size) != 0))
        link = &(*link)->next;
    return link;
}

static void grow(void)
{
    entry **larger = calloc(2 * capacity, sizeof(entry *));
    if (!larger)
        return; /* the table still works, only more slowly */
    for (size_t i = 0; i < capacity; i++) {
        for (entry *each; (each = buckets[i]);) {
            entry **bucket = &larger[hash(each->key, each->key_size) & (2 * capacity - 1)];
            buckets[i] = each->next;
            each->next = *bucket;
            *bucket = each;
        }
    }
    if (buckets != first_buckets)
        free(buckets);
    buckets = larger;
    capacity *= 2;
}

static bool unlink_entry(entry **link)
{
    entry *gone = *link;
    if (!gone)
        return false;
    *link = gone->next;
    pier_buf_release(gone->value);
    free(gone);
    count--;
    return true;
}

pier_buf *store_get(pier_bytes key)
{
    const entry *found = *find(key);
    return found ? found->value : NULL;
}

bool store_set(pier_bytes key, pier_buf *value)
{
    entry **link = find(key);
    if (value && !*link && (*link = calloc(1, sizeof **link + key.size))) {
        (*link)->key_size = key.size;
        memcpy((*link)->key, key.data, key.size);
        count++;
    }
    if (!value || !*link) {
        pier_buf_release(value);
        return false;
    }
    pier_buf_release((*link)->value);
    (*link)->value = value;
    if (count > capacity)
        grow();
    return true;
}

bool store_remove(pier_bytes key)
{
    return unlink_entry(find(key));
}

void store_clear(void)
{
    for (size_t i = 0; i < capacity; i++) {
        while (unlink_entry(&buckets[i])) {
        }
    }
}
