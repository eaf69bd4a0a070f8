/* The directories that a watch subscribes to. These are the root and, if the watch is recursive and
 * the OS cannot mark a whole tree, every directory below the root. These functions block. */
#ifndef PIER_FS_WATCH_TREE_H
#define PIER_FS_WATCH_TREE_H

#include "base/splay.h"
#include "fs/watch/notifier.h"

typedef struct pier__watch_tree {
    pier__mailbox *mailbox;
    const char *root;
    bool recursive;

    pier__splay directories; /* sorted by path, so a directory's descendants follow it */
    pier__list work;         /* directories that the traversal has yet to visit */
} pier__watch_tree;

/* The next three functions only plan work for pier__watch_tree_traverse(). The changes that they
 * report must not be delivered before the traversal has finished, because the application examines
 * a new directory only once. */

/* Plans to mark and list every directory again. */
pier_status pier__watch_tree_restart(pier__watch_tree *tree);

/* Plans to check that each path still leads to the directory that was marked for it. */
void pier__watch_tree_recheck(pier__watch_tree *tree);

/* Converts a mailbox's entries into changes. If `is_gone` is set, the root has been moved or
 * removed, and only removals are reported. Anything else may have happened at the root's new
 * location. */
pier_status pier__watch_tree_apply(pier__caller *caller, pier__watch_tree *tree,
                                   const pier__changes *entries, bool is_gone,
                                   pier__changes *changes);

/* Does the planned work. After PIER_CANCELLED or PIER__TOO_LONG, the next call resumes the work.
 * After any other failure, the tree needs a restart. */
pier_status pier__watch_tree_traverse(pier__caller *caller, pier__watch_tree *tree,
                                      pier__changes *changes);

static inline bool pier__watch_tree_has_work(const pier__watch_tree *tree)
{
    return !pier__list_empty(&tree->work);
}

void pier__watch_tree_free(pier__watch_tree *tree);

#endif
