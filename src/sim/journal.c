/* The journal of a simulated disk. It records each change of directory entries so that a crash can
 * undo the change. Undoing never allocates, because a record keeps the entries that it removed. */
#include "base/memory.h"
#include "sim/disk.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_UNCOMMITTED = 4096 };

/* One change: `removed` was taken out of the directory `from`, and `added` took the place of
 * `replaced` in the directory `to`. Any field may be NULL. The record holds a reference to each
 * directory. */
typedef struct pier__sim_journal_record {
    pier__sim_node *from, *to;
    pier__sim_dentry *removed, *replaced, *added;
} record;

/* Updates the space accounting and the timestamps after `node` has gained or lost an entry in
 * `directory`. */
static void touch(pier__sim_node *directory, pier__sim_node *node)
{
    pier__sim_node_recount(node);
    directory->stat.modified = directory->stat.changed = node->stat.changed =
        pier__sim_disk_time(node->disk);
}

static void insert(pier__sim_node *directory, pier__sim_dentry *dentry)
{
    if (!dentry)
        return;
    pier__splay_add(&directory->dentries, pier__sim_compare_dentry, dentry->text, &dentry->link);
    dentry->node->dentry = dentry;
    dentry->node->stat.links++;
    dentry->node->parent = directory;
    touch(directory, dentry->node);
}

static pier__sim_dentry *extract(pier__sim_node *directory, const char *text)
{
    pier__sim_dentry *dentry =
        PIER__CONTAINER_OF(pier__splay_remove(&directory->dentries, pier__sim_compare_dentry, text),
                           pier__sim_dentry, link);
    dentry->node->stat.links--;
    touch(directory, dentry->node);
    return dentry;
}

static void free_dentry(pier__sim_dentry *dentry)
{
    if (dentry)
        pier__sim_node_release(dentry->node);
    free(dentry);
}

/* The entry holds a reference to `node`. Returns NULL if memory runs out. */
static pier__sim_dentry *new_dentry(pier__sim_node *node, const pier__sim_lookup *lookup)
{
    size_t size = strlen(lookup->name) + 1;
    pier__sim_dentry *made = malloc(sizeof *made + size);
    if (made) {
        made->node = node;
        node->references++;
        memcpy(made->text, lookup->name, size);
    }
    return made;
}

pier_status pier__sim_relink(pier__sim_node *node, const pier__sim_lookup *from,
                             const pier__sim_lookup *to)
{
    pier__sim_disk *disk = node->disk;
    if (disk->journal_count == MAX_UNCOMMITTED)
        pier__sim_journal_commit(disk);
    record *journal = pier__array_reserve(disk->journal, disk->journal_count,
                                          &disk->journal_capacity, sizeof *journal);
    if (!journal)
        return PIER_NO_MEMORY;
    disk->journal = journal;
    record made = {.added = to ? new_dentry(node, to) : NULL};
    if (to && !made.added)
        return PIER_NO_MEMORY;
    if (from) {
        made.from = from->directory;
        made.from->references++;
        made.removed = extract(made.from, from->name);
    }
    if (to) {
        made.to = to->directory;
        made.to->references++;
        made.replaced = to->node ? extract(made.to, to->name) : NULL;
        insert(made.to, made.added);
    }
    journal[disk->journal_count++] = made;
    return PIER_OK;
}

void pier__sim_journal_commit(pier__sim_disk *disk)
{
    for (size_t i = 0; i < disk->journal_count; i++) {
        free_dentry(disk->journal[i].removed);
        free_dentry(disk->journal[i].replaced);
        pier__sim_node_release(disk->journal[i].from);
        pier__sim_node_release(disk->journal[i].to);
    }
    disk->journal_count = 0;
}

void pier__sim_journal_recover(pier__sim_disk *disk, size_t kept)
{
    while (disk->journal_count > kept) {
        const record *last = &disk->journal[--disk->journal_count];
        if (last->added)
            free_dentry(extract(last->to, last->added->text));
        insert(last->to, last->replaced);
        insert(last->from, last->removed);
        pier__sim_node_release(last->from);
        pier__sim_node_release(last->to);
    }
    pier__sim_journal_commit(disk);
}
