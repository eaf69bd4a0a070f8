/* Keeping a subscription to each directory of a watched tree.
 *
 * A directory is identified by its path, so a directory that appears twice in the tree has two
 * subscriptions. Each directory is marked before it is listed, and a directory whose name was
 * created or removed is traversed again. So if a rename happens during a traversal, the rename's
 * own notification corrects the tree. */
#include "fs/watch/tree.h"

#include "backend/walk.h"
#include "base/path.h"
#include "fs/watch/route.h"

#include <stdlib.h>
#include <string.h>

typedef enum state {
    UNVISITED,
    /* Unvisited, and its name was removed; after an exchange, another directory has the name. */
    REMOVED,
    UNLISTED, /* marked, but not listed yet */
    LISTED,
    DENIED, /* inaccessible; any mark that it had is kept, and still works */
} state;

typedef struct directory {
    pier__link node, work_link;
    pier__subscription subscription;
    state state;
    bool is_planned;
    char path[]; /* relative to the root: either "", or ending in "/" */
} directory;

/* A search key: the first `length` bytes of `text`. */
typedef struct prefix {
    const char *text;
    size_t length;
} prefix;

static int compare(const void *key, const pier__link *node)
{
    const prefix *sought = key;
    const char *path = PIER__CONST_CONTAINER_OF(node, directory, node)->path;
    int order = strncmp(sought->text, path, sought->length);
    return order ? order : -(path[sought->length] != '\0');
}

static prefix key_of(const char *path)
{
    return (prefix){path, strlen(path)};
}

static directory *find(pier__watch_tree *tree, prefix key)
{
    pier__link *node = pier__splay_find(&tree->directories, compare, &key);
    return node ? PIER__CONTAINER_OF(node, directory, node) : NULL;
}

/* Returns the directory that follows `last` in path order, or NULL if that directory is not below
 * `top`. */
static directory *next_below(pier__watch_tree *tree, const directory *top, const directory *last)
{
    const prefix key = key_of(last->path);
    pier__link *node = pier__splay_after(&tree->directories, compare, &key);
    directory *next = node ? PIER__CONTAINER_OF(node, directory, node) : NULL;
    return next && strncmp(next->path, top->path, strlen(top->path)) == 0 ? next : NULL;
}

static void plan(pier__watch_tree *tree, directory *self)
{
    if (!self->is_planned)
        pier__list_push(&tree->work, &self->work_link);
    self->is_planned = true;
}

/* Adds `top` and its descendants to the work list. The list is empty when planning begins, so if a
 * directory is already planned, its descendants are too. */
static void plan_subtree(pier__watch_tree *tree, directory *top)
{
    if (!top || top->is_planned)
        return;
    for (directory *each = top; each; each = next_below(tree, top, each))
        plan(tree, each);
}

static void remove_directory(pier__watch_tree *tree, directory *self)
{
    const prefix key = key_of(self->path);
    pier__splay_remove(&tree->directories, compare, &key);
    if (self->is_planned)
        pier__list_remove(&tree->work, &self->work_link);
    pier__unsubscribe(&self->subscription);
    free(self);
}

static void remove_descendants(pier__watch_tree *tree, const directory *top)
{
    for (directory *each; (each = next_below(tree, top, top));)
        remove_directory(tree, each);
}

static void remove_subtree(pier__watch_tree *tree, directory *top)
{
    if (!top)
        return;
    remove_descendants(tree, top);
    remove_directory(tree, top);
}

static pier_status add(pier__watch_tree *tree, const char *path, state first_state)
{
    const prefix key = key_of(path);
    directory *added = calloc(1, sizeof *added + key.length + 1);
    if (!added)
        return PIER_NO_MEMORY;
    memcpy(added->path, path, key.length + 1);
    added->subscription =
        (pier__subscription){.mailbox = tree->mailbox, PIER__FOR_ENTRIES, added->path};
    added->state = first_state;
    pier__splay_add(&tree->directories, compare, &key, &added->node);
    plan(tree, added);
    return PIER_OK;
}

void pier__watch_tree_free(pier__watch_tree *tree)
{
    remove_subtree(tree, find(tree, key_of("")));
}

/* The marks are kept. Removing a mark causes a notification, so removing many marks would overflow
 * the queue and cause another restart. */
pier_status pier__watch_tree_restart(pier__watch_tree *tree)
{
    directory *root = find(tree, key_of(""));
    for (directory *each = root; each; each = next_below(tree, root, each)) {
        each->state = UNLISTED;
        plan(tree, each);
    }
    return root ? PIER_OK : add(tree, "", UNVISITED);
}

void pier__watch_tree_recheck(pier__watch_tree *tree)
{
    plan_subtree(tree, find(tree, key_of("")));
}

static bool marks_each_directory(const pier__caller *caller, const pier__watch_tree *tree)
{
    return tree->recursive && !pier__system_of(caller)->watches->marks_trees;
}

static pier_status add_subdirectory(pier__watch_tree *tree, const directory *parent,
                                    const char *name)
{
    char *path = pier__concatenate(parent->path, name, "/");
    pier_status status = path ? PIER_OK : PIER_NO_MEMORY;
    if (path && !find(tree, key_of(path)))
        status = add(tree, path, UNVISITED);
    free(path);
    return status;
}

static pier_status list(pier__caller *caller, pier__watch_tree *tree, const directory *self,
                        const char *path)
{
    pier__directory *opened;
    pier_status status = pier__directory_open(caller, (pier__path_at){path}, &opened);
    if (status != PIER_OK)
        return status;
    for (pier_entry entry; status == PIER_OK;) {
        status = pier__exceeds_entry_limit(caller) ? PIER__TOO_LONG
                                                   : pier__directory_next(caller, opened, &entry);
        if (status == PIER_OK && entry.type == PIER_TYPE_DIRECTORY)
            status = add_subdirectory(tree, self, entry.name);
    }
    pier__fs(caller)->close_directory(opened);
    return status == PIER_END ? PIER_OK : status;
}

/* Marks a directory. If the path leads to a different directory than before, or to a directory that
 * was inaccessible, the application does not know the contents. This then reports PIER_CHANGE_LOST,
 * unless the directory is new to the tree. */
static pier_status mark(pier__caller *caller, pier__watch_tree *tree, directory *self,
                        const char *path, pier__changes *changes)
{
    bool is_whole_tree = tree->recursive && !marks_each_directory(caller, tree);
    uint64_t old_mark = self->subscription.mark;
    pier_status status = pier__subscribe(caller, &self->subscription, path,
                                         is_whole_tree ? PIER__MARK_TREE : PIER__MARK_ENTRIES);
    bool is_new_mark = self->subscription.mark != old_mark;
    if (status != PIER_OK || (!is_new_mark && self->state != DENIED))
        return status;
    if (is_new_mark)
        remove_descendants(tree, self);
    if (self->state != UNVISITED && self->state != REMOVED)
        pier__changes_mark_lost(changes);
    self->state = UNLISTED;
    return PIER_OK;
}

static pier_status visit(pier__caller *caller, pier__watch_tree *tree, directory *self,
                         pier__changes *changes)
{
    char *path = pier__path_join(&pier__fs(caller)->syntax, tree->root, self->path);
    if (!path)
        return PIER_NO_MEMORY;
    /* A trailing separator makes the OS follow a symbolic link, which is right only for the
     * root. */
    if (*self->path)
        path[strlen(path) - 1] = '\0';
    pier_status status = mark(caller, tree, self, path, changes);
    if (status == PIER_OK && self->state == UNLISTED && marks_each_directory(caller, tree))
        status = list(caller, tree, self, path);
    free(path);
    return status;
}

/* Removes a visited directory from the work list, unless the visit failed in a way that stops the
 * traversal. */
static pier_status finish_visit(pier__watch_tree *tree, directory *self, pier_status status,
                                pier__changes *changes)
{
    if (status != PIER_OK && !*self->path)
        return status;
    if (pier__is_absence(status)) {
        remove_subtree(tree, self);
        return PIER_OK;
    }
    if (status != PIER_OK && status != PIER_DENIED)
        return status == PIER_BAD_NAME ? PIER_LIMIT : status;
    if (status == PIER_DENIED && self->state == LISTED)
        pier__changes_mark_lost(changes);
    self->state = status == PIER_OK ? LISTED : DENIED;
    self->is_planned = false;
    pier__list_remove(&tree->work, &self->work_link);
    return PIER_OK;
}

pier_status pier__watch_tree_traverse(pier__caller *caller, pier__watch_tree *tree,
                                      pier__changes *changes)
{
    pier_status status = PIER_OK;
    while (status == PIER_OK && pier__watch_tree_has_work(tree)) {
        if (pier__exceeds_entry_limit(caller))
            return PIER__TOO_LONG;
        directory *next = PIER__CONTAINER_OF(tree->work.first, directory, work_link);
        status = finish_visit(tree, next, visit(caller, tree, next, changes), changes);
        if (status == PIER_OK && pier__watch_tree_has_work(tree) && pier__is_cancelled(caller))
            return PIER_CANCELLED;
    }
    return status;
}

/* Returns whether the parent of `path` is still in the tree. A directory that has been moved causes
 * notifications under its old path until the move has been applied. */
static bool is_in_tree(pier__watch_tree *tree, const char *path)
{
    const char *slash = strrchr(path, '/');
    const directory *parent = find(tree, (prefix){path, slash ? (size_t)(slash - path) + 1 : 0});
    return parent && parent->state != REMOVED;
}

static pier_status apply_to_directory(pier__watch_tree *tree, const char *name, uint32_t kind)
{
    char *path = pier__concatenate(name, "/", "");
    if (!path)
        return PIER_NO_MEMORY;
    directory *known = find(tree, key_of(path));
    pier_status status = PIER_OK;
    if (kind == PIER__FS_EVENT_CREATED || kind == PIER__FS_EVENT_REMOVED) {
        remove_subtree(tree, known);
        status = add(tree, path, kind == PIER__FS_EVENT_REMOVED ? REMOVED : UNVISITED);
    } else {
        plan_subtree(tree, known);
    }
    free(path);
    return status;
}

static pier_status report(pier__caller *caller, const pier__watch_tree *tree, const char *path,
                          uint32_t kind, pier__changes *changes)
{
    static const uint32_t change_of[] = {[PIER__FS_EVENT_CREATED] = PIER_CHANGE_CREATED,
                                         [PIER__FS_EVENT_REMOVED] = PIER_CHANGE_REMOVED,
                                         [PIER__FS_EVENT_WRITTEN] = PIER_CHANGE_MODIFIED,
                                         [PIER__FS_EVENT_METADATA] = PIER_CHANGE_MODIFIED};
    const pier__watch_calls *calls = pier__system_of(caller)->watches;
    char *long_name = NULL;
    pier_status status =
        calls->long_name ? calls->long_name(caller, tree->root, path, &long_name) : PIER_OK;
    pier__changes_add(changes, change_of[kind], "", long_name ? long_name : path);
    free(long_name);
    return status;
}

static pier_status apply(pier__caller *caller, pier__watch_tree *tree, const pier_change *entry,
                         pier__changes *changes)
{
    char *path = pier__concatenate(entry->path, "", "");
    if (!path)
        return PIER_NO_MEMORY;
    path[pier__path_name_end(&pier__fs(caller)->syntax, path, strlen(path))] = '\0';
    uint32_t kind = entry->kind & ~(uint32_t)PIER__ENTRY_IS_DIRECTORY;
    bool descends = marks_each_directory(caller, tree);
    pier_status status = PIER_OK;
    if (!descends || is_in_tree(tree, path)) {
        status = report(caller, tree, path, kind, changes);
        if (status == PIER_OK && descends && (entry->kind & PIER__ENTRY_IS_DIRECTORY))
            status = apply_to_directory(tree, path, kind);
    }
    free(path);
    return status;
}

pier_status pier__watch_tree_apply(pier__caller *caller, pier__watch_tree *tree,
                                   const pier__changes *entries, bool is_gone,
                                   pier__changes *changes)
{
    pier_status status = PIER_OK;
    for (size_t i = 0; status == PIER_OK && i < entries->count; i++) {
        const pier_change *entry = &entries->items[i];
        if (!is_gone ||
            (entry->kind & ~(uint32_t)PIER__ENTRY_IS_DIRECTORY) == PIER__FS_EVENT_REMOVED)
            status = apply(caller, tree, entry, changes);
    }
    return status;
}
