/* Items of one size that never move and cost no header. They lie in blocks, and a block is freed
 * when none of its items has been needed from one trim to the next.
 *
 * Taking an item and putting it back use one list and know nothing of blocks. A trim sweeps that
 * list, and so returns each item to its block, where it stays until the list runs out. */
#ifndef PIER_BASE_SLAB_H
#define PIER_BASE_SLAB_H

#include "base/memory.h"
#include "base/splay.h"

enum {
    PIER__SLAB_BLOCK_ITEMS = 64,
    PIER__SLAB_KEPT_ITEMS = 512, /* so few are not worth waking up for */
};

typedef struct pier__slab_type {
    size_t item_size;
    size_t limit; /* of items; a multiple of a block's */
    /* Optional, for items whose generation must outlast their block. `prepare` sets up a zeroed
     * item, with a generation that no earlier item at its index has exceeded. */
    void (*prepare)(void *item, size_t index, uint32_t generation);
    uint32_t (*generation_of)(const void *item);
} pier__slab_type;

/* An entry of the table of blocks. It is vacant once its block has been freed. */
typedef struct pier__slab_entry {
    char *items; /* NULL while it is vacant */
    uint32_t generation;
    uint32_t next_vacant; /* counted from 1, and 0 at the end */
} pier__slab_entry;

typedef struct pier__slab {
    void *unused;     /* items, chained through their first word */
    size_t available; /* items that are not in use, there or in their blocks */
    const pier__slab_type *type;
    pier__footprint *footprint;
    pier__slab_entry *table;
    size_t entry_count, table_capacity, block_count;
    uint32_t first_vacant;
    pier__splay by_address; /* all blocks */
    pier__list partial;     /* blocks that have some of their items back */
    pier__list idle;        /* blocks that have all of them back */
} pier__slab;

/* Adds items to `unused`, which is empty. PIER_LIMIT, PIER_NO_MEMORY. */
pier_status pier__slab_refill(pier__slab *slab);

/* The two halves of a trim. Each does a bounded part of its work, and says if it is done. */
bool pier__slab_free_idle(pier__slab *slab);
bool pier__slab_sweep(pier__slab *slab);

void pier__slab_destroy(pier__slab *slab);

/* Has an item ready for pier__slab_take(). PIER_LIMIT, PIER_NO_MEMORY. */
static inline pier_status pier__slab_reserve(pier__slab *slab)
{
    return slab->unused ? PIER_OK : pier__slab_refill(slab);
}

/* The item is new, or as it was put back, but for its first word. */
static inline void *pier__slab_take(pier__slab *slab)
{
    void *item = slab->unused;
    slab->unused = *(void **)item;
    slab->available--;
    return item;
}

static inline void pier__slab_put(pier__slab *slab, void *item)
{
    *(void **)item = slab->unused;
    slab->unused = item;
    slab->available++;
}

/* No item has an index as high as this. */
static inline size_t pier__slab_extent(const pier__slab *slab)
{
    return slab->entry_count * PIER__SLAB_BLOCK_ITEMS;
}

static inline size_t pier__slab_in_use(const pier__slab *slab)
{
    return slab->block_count * PIER__SLAB_BLOCK_ITEMS - slab->available;
}

/* The item with that index, whether it is in use or not. NULL if there is none. */
static inline void *pier__slab_at(const pier__slab *slab, size_t index)
{
    size_t entry = index / PIER__SLAB_BLOCK_ITEMS;
    char *items = entry < slab->entry_count ? slab->table[entry].items : NULL;
    return items ? items + index % PIER__SLAB_BLOCK_ITEMS * slab->type->item_size : NULL;
}

/* Whether it has many items to spare, and a trim has something to do. */
static inline bool pier__slab_has_surplus(const pier__slab *slab)
{
    return slab->available > PIER__SLAB_KEPT_ITEMS &&
           (slab->unused || !pier__list_empty(&slab->idle));
}

#endif
