/* The splay tree of Sleator and Tarjan, with top-down splaying. A node's `previous` is its left
 * subtree, which has the smaller keys, and its `next` is its right subtree. */
#include "base/splay.h"

#include <assert.h>

static pier__link **child_of(pier__link *node, bool is_after)
{
    return is_after ? &node->next : &node->previous;
}

/* Moves the node that has `key` to the root of a subtree, which must not be empty. If no node has
 * `key`, the new root is the predecessor or the successor of `key`. Returns the result of comparing
 * `key` with the new root. */
static int splay(pier__link **root, pier__compare_fn *compare, const void *key)
{
    /* The nodes that the search has passed form two trees: the nodes before `key`, and the nodes
     * after `key`. `open_ends` has the place in each tree where the next node is attached. */
    pier__link *passed[2];
    pier__link **open_ends[2] = {&passed[0], &passed[1]};
    pier__link *node = *root;
    int order = compare(key, node);
    while (order != 0 && *child_of(node, order > 0)) {
        bool side = order > 0;
        pier__link *child = *child_of(node, side);
        order = compare(key, child);
        if (order != 0 && (order > 0) == side && *child_of(child, side)) {
            /* The zig-zig case: two steps in the same direction. This rotation keeps paths
             * short. */
            *child_of(node, side) = *child_of(child, !side);
            *child_of(child, !side) = node;
            node = child;
            child = *child_of(node, side);
            order = compare(key, child);
        }
        *open_ends[!side] = node;
        open_ends[!side] = child_of(node, side);
        node = child;
    }
    *open_ends[0] = node->previous;
    *open_ends[1] = node->next;
    *node = (pier__link){.previous = passed[0], .next = passed[1]};
    *root = node;
    return order;
}

void pier__splay_add(pier__splay *tree, pier__compare_fn *compare, const void *key,
                     pier__link *node)
{
    *node = (pier__link){0};
    if (tree->root) {
        int order = splay(&tree->root, compare, key);
        assert(order != 0);
        bool side = order > 0;
        *child_of(node, side) = *child_of(tree->root, side);
        *child_of(node, !side) = tree->root;
        *child_of(tree->root, side) = NULL;
    }
    tree->root = node;
}

static int before_all(const void *key, const pier__link *node)
{
    (void)key;
    (void)node;
    return -1;
}

static pier__link *splay_first(pier__link **root)
{
    if (*root)
        splay(root, before_all, NULL);
    return *root;
}

static pier__link *remove_root(pier__splay *tree)
{
    pier__link *removed = tree->root;
    tree->root = removed->previous ? removed->previous : removed->next;
    if (removed->previous && removed->next) {
        tree->root = splay_first(&removed->next);
        tree->root->previous = removed->previous;
    }
    return removed;
}

pier__link *pier__splay_find(pier__splay *tree, pier__compare_fn *compare, const void *key)
{
    return tree->root && splay(&tree->root, compare, key) == 0 ? tree->root : NULL;
}

pier__link *pier__splay_remove(pier__splay *tree, pier__compare_fn *compare, const void *key)
{
    pier__link *found = pier__splay_find(tree, compare, key);
    assert(found);
    remove_root(tree);
    return found;
}

pier__link *pier__splay_seek(pier__splay *tree, pier__compare_fn *compare, const void *key)
{
    if (!tree->root || splay(&tree->root, compare, key) <= 0)
        return tree->root;
    return splay_first(&tree->root->next);
}

pier__link *pier__splay_after(pier__splay *tree, pier__compare_fn *compare, const void *key)
{
    if (!tree->root || splay(&tree->root, compare, key) < 0)
        return tree->root;
    return splay_first(&tree->root->next);
}

pier__link *pier__splay_first(pier__splay *tree)
{
    return splay_first(&tree->root);
}

pier__link *pier__splay_pop(pier__splay *tree)
{
    return splay_first(&tree->root) ? remove_root(tree) : NULL;
}
