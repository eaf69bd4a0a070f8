/* An intrusive ordered set, kept as a splay tree. It allocates nothing, and a zeroed tree is empty.
 * A call takes amortized logarithmic time, and constant time when keys are used in order. Every
 * call reshapes the tree, also one that only looks.
 *
 * A node is a pier__link, so whatever can wait in a list can wait in a tree instead. */
#ifndef PIER_BASE_SPLAY_H
#define PIER_BASE_SPLAY_H

#include "base/list.h"

#include <stdint.h>

typedef struct pier__splay {
    pier__link *root;
} pier__splay;

/* Below 0 if `key` comes before the node, 0 if it is the node's key, and else above 0. */
typedef int pier__compare_fn(const void *key, const pier__link *node);

/* Adds a node with a key that no other node in the tree has. */
void pier__splay_add(pier__splay *tree, pier__compare_fn *compare, const void *key,
                     pier__link *node);

/* Removes the node with that key, which must be in the tree, and returns it. */
pier__link *pier__splay_remove(pier__splay *tree, pier__compare_fn *compare, const void *key);

/* Each of the following returns NULL if there is no such node. */

/* The node with that key. */
pier__link *pier__splay_find(pier__splay *tree, pier__compare_fn *compare, const void *key);

/* The first node that is not before `key`. */
pier__link *pier__splay_seek(pier__splay *tree, pier__compare_fn *compare, const void *key);

/* The first node that is after `key`. */
pier__link *pier__splay_after(pier__splay *tree, pier__compare_fn *compare, const void *key);

pier__link *pier__splay_first(pier__splay *tree);

/* Removes the first node and returns it. */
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
