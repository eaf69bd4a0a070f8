/* The directories that a watch subscribes to: its root and, where a mark covers only one directory,
 * each one below. These block. */
#ifndef PIER_FS_WATCH_TREE_H
#define PIER_FS_WATCH_TREE_H

#include "base/splay.h"
#include "fs/watch/notifier.h"

typedef struct pier__watch_tree {
    pier__mailbox *mailbox;
    const char *root;
    bool recursive;

    pier__splay directories; /* by path, so those below one are its neighbours */
    pier__list work;         /* directories that the survey has yet to visit */
} pier__watch_tree;

/* These three only plan work. Nothing that they report may be delivered before the survey has
 * finished, since the program looks at a new directory only once. */

/* Has the survey mark and list each directory again. */
pier_status pier__watch_tree_restart(pier__watch_tree *tree);

/* Has the survey check that each path still leads to the directory that was marked for it. */
void pier__watch_tree_recheck(pier__watch_tree *tree);

/* Turns a mailbox's entries into changes. If the root `is_gone`, only removals count: anything else
 * may have happened where it has moved to. */
pier_status pier__watch_tree_apply(pier__caller *caller, pier__watch_tree *tree,
                                   const pier__changes *entries, bool is_gone,
                                   pier__changes *changes);

/* Does the planned work. After PIER_CANCELLED or PIER__TOO_LONG the next call goes on with it.
 * After any other failure, the tree needs a restart. */
pier_status pier__watch_tree_traverse(pier__caller *caller, pier__watch_tree *tree,
                                      pier__changes *changes);

static inline bool pier__watch_tree_has_work(const pier__watch_tree *tree)
{
    return !pier__list_empty(&tree->work);
}

void pier__watch_tree_free(pier__watch_tree *tree);

#endif
