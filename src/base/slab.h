/* A slab allocator, for items of one size. An item never moves and has no header. Items are
 * allocated in blocks, and a block is freed if none of its items was needed from one trim to the
 * next.
 *
 * Allocating and freeing an item use a single free list, and do not look at blocks. A trim sweeps
 * the free list, which moves each free item to a list in its own block. The item stays there until
 * the free list is empty and is refilled. */
#ifndef PIER_BASE_SLAB_H
#define PIER_BASE_SLAB_H

#include "base/memory.h"
#include "base/splay.h"

enum {
    PIER__SLAB_BLOCK_ITEMS = 64,
    PIER__SLAB_KEPT_ITEMS = 512, /* this many free items do not justify waking the loop to trim */
};

typedef struct pier__slab_type {
    size_t item_size;
    size_t limit; /* the maximum number of items; a multiple of PIER__SLAB_BLOCK_ITEMS */
    /* These two functions are optional. They are for items that have a generation counter, which
     * must survive when the item's block is freed. `prepare` initialises a zeroed item.
     * `generation` is at least as high as the generation of every earlier item at the same
     * index. */
    void (*prepare)(void *item, size_t index, uint32_t generation);
    uint32_t (*generation_of)(const void *item);
} pier__slab_type;

/* An entry in the table of blocks. The entry is vacant after its block has been freed. */
typedef struct pier__slab_entry {
    char *items;      /* NULL while the entry is vacant */
    char *extensions; /* see pier__slab_extend(); may be NULL */
    uint32_t generation;
    uint32_t next_vacant; /* the index of the next vacant entry plus 1, or 0 if there is none */
} pier__slab_entry;

typedef struct pier__slab {
    void *unused;     /* the free list, linked through the first word of each item */
    size_t available; /* the number of free items, in the free list or in their blocks */
    const pier__slab_type *type;
    pier__footprint *footprint;
    size_t extension_size; /* see pier__slab_extend(); 0 until then */
    pier__slab_entry *table;
    size_t entry_count, table_capacity, block_count;
    uint32_t first_vacant;
    pier__splay by_address; /* all blocks */
    pier__list partial;     /* blocks to which a sweep has returned some of their items */
    pier__list idle;        /* blocks to which a sweep has returned all of their items */
} pier__slab;

/* Adds items to the free list, which must be empty. Fails with PIER_LIMIT if the slab has reached
 * its type's limit, or with PIER_NO_MEMORY. */
pier_status pier__slab_refill(pier__slab *slab);

/* Gives every present and future item an extension of `size` zeroed bytes, which is stored apart
 * from the item. Only the size of the first successful call counts. Fails with PIER_NO_MEMORY. */
pier_status pier__slab_extend(pier__slab *slab, size_t size);

/* The two phases of a trim: freeing the idle blocks, and sweeping the free list. Each call does a
 * bounded amount of work, and returns true if its phase is complete. */
bool pier__slab_free_idle(pier__slab *slab);
bool pier__slab_sweep(pier__slab *slab);

void pier__slab_destroy(pier__slab *slab);

/* Ensures that the free list has an item for pier__slab_take(). Fails as pier__slab_refill()
 * does. */
static inline pier_status pier__slab_reserve(pier__slab *slab)
{
    return slab->unused ? PIER_OK : pier__slab_refill(slab);
}

/* Allocates an item, after pier__slab_reserve() has succeeded. Except for its first word, the item
 * is either newly initialised or unchanged since it was freed. */
static inline void *pier__slab_take(pier__slab *slab)
{
    void *item = slab->unused;
    slab->unused = *(void **)item;
    slab->available--;
    return item;
}

/* Frees an item. This overwrites the item's first word. */
static inline void pier__slab_put(pier__slab *slab, void *item)
{
    *(void **)item = slab->unused;
    slab->unused = item;
    slab->available++;
}

/* Returns a number that is greater than the index of every item. */
static inline size_t pier__slab_extent(const pier__slab *slab)
{
    return slab->entry_count * PIER__SLAB_BLOCK_ITEMS;
}

static inline size_t pier__slab_in_use(const pier__slab *slab)
{
    return slab->block_count * PIER__SLAB_BLOCK_ITEMS - slab->available;
}

/* Returns the item at `index`, whether or not it is in use. Returns NULL if no block has that
 * index. */
static inline void *pier__slab_at(const pier__slab *slab, size_t index)
{
    size_t entry = index / PIER__SLAB_BLOCK_ITEMS;
    char *items = entry < slab->entry_count ? slab->table[entry].items : NULL;
    return items ? items + index % PIER__SLAB_BLOCK_ITEMS * slab->type->item_size : NULL;
}

/* Returns the extension of the item at `index`, after pier__slab_extend() has succeeded. */
static inline void *pier__slab_extension_at(const pier__slab *slab, size_t index)
{
    return slab->table[index / PIER__SLAB_BLOCK_ITEMS].extensions +
           index % PIER__SLAB_BLOCK_ITEMS * slab->extension_size;
}

/* Returns whether the slab has many free items, and a trim would have work to do. */
static inline bool pier__slab_has_surplus(const pier__slab *slab)
{
    return slab->available > PIER__SLAB_KEPT_ITEMS &&
           (slab->unused || !pier__list_empty(&slab->idle));
}

#endif
