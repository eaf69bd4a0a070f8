/* An intrusive ordered set, implemented as a splay tree. The tree allocates nothing, and a zeroed
 * tree is empty. A call takes amortised logarithmic time, or constant time if keys are used in
 * order. Every call restructures the tree, even a search.
 *
 * A node is a pier__link, so a struct that can be in a list can be in a tree instead. */
#ifndef PIER_BASE_SPLAY_H
#define PIER_BASE_SPLAY_H

#include "base/list.h"

#include <stdint.h>

typedef struct pier__splay {
    pier__link *root;
} pier__splay;

/* Returns a negative number if `key` sorts before `node`, 0 if `key` is the node's key, and a
 * positive number otherwise. */
typedef int pier__compare_fn(const void *key, const pier__link *node);

/* Adds `node`. No other node in the tree may have the same key. */
void pier__splay_add(pier__splay *tree, pier__compare_fn *compare, const void *key,
                     pier__link *node);

/* Removes and returns the node that has `key`. That node must be in the tree. */
pier__link *pier__splay_remove(pier__splay *tree, pier__compare_fn *compare, const void *key);

/* Each of the following functions returns NULL if there is no such node. */

/* Returns the node that has `key`. */
pier__link *pier__splay_find(pier__splay *tree, pier__compare_fn *compare, const void *key);

/* Returns the first node whose key is equal to or after `key` (the lower bound). */
pier__link *pier__splay_seek(pier__splay *tree, pier__compare_fn *compare, const void *key);

/* Returns the first node whose key is after `key` (the upper bound). */
pier__link *pier__splay_after(pier__splay *tree, pier__compare_fn *compare, const void *key);

pier__link *pier__splay_first(pier__splay *tree);

/* Removes and returns the first node. */
pier__link *pier__splay_pop(pier__splay *tree);

static inline bool pier__splay_empty(const pier__splay *tree)
{
    return !tree->root;
}

static inline int pier__compare_numbers(uint64_t one, uint64_t other)
{
    return (one > other) - (one < other);
}

#endif
