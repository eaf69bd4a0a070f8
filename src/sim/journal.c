/* Changing names, in steps that a crash can undo. Undoing needs no memory: a change keeps the names
 * that it took away. */
#include "base/memory.h"
#include "sim/disk.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_UNCOMMITTED = 4096 };

/* It has a reference to each directory. Any of these may be NULL. */
typedef struct pier__sim_change {
    pier__sim_node *from, *to;
    pier__sim_name *taken, *replaced, *given;
} change;

/* For after a node has gained or lost a name in the directory. */
static void touch(pier__sim_node *directory, pier__sim_node *node)
{
    pier__sim_node_recount(node);
    directory->stat.modified = directory->stat.changed = node->stat.changed =
        pier__sim_disk_time(node->disk);
}

static void insert(pier__sim_node *directory, pier__sim_name *name)
{
    if (!name)
        return;
    pier__splay_add(&directory->names, pier__sim_by_text, name->text, &name->link);
    name->node->name = name;
    name->node->stat.links++;
    name->node->parent = directory;
    touch(directory, name->node);
}

static pier__sim_name *extract(pier__sim_node *directory, const char *text)
{
    pier__sim_name *name = PIER__CONTAINER_OF(
        pier__splay_remove(&directory->names, pier__sim_by_text, text), pier__sim_name, link);
    name->node->stat.links--;
    touch(directory, name->node);
    return name;
}

static void free_name(pier__sim_name *name)
{
    if (name)
        pier__sim_node_release(name->node);
    free(name);
}

/* NULL without memory. */
static pier__sim_name *new_name(pier__sim_node *node, const pier__sim_spot *spot)
{
    size_t size = strlen(spot->name) + 1;
    pier__sim_name *made = malloc(sizeof *made + size);
    if (made) {
        made->node = node;
        node->references++;
        memcpy(made->text, spot->name, size);
    }
    return made;
}

pier_status pier__sim_relink(pier__sim_node *node, const pier__sim_spot *from,
                             const pier__sim_spot *to)
{
    pier__sim_disk *disk = node->disk;
    if (disk->journal_count == MAX_UNCOMMITTED)
        pier__sim_journal_commit(disk);
    change *journal = pier__array_reserve(disk->journal, disk->journal_count,
                                          &disk->journal_capacity, sizeof *journal);
    if (!journal)
        return PIER_NO_MEMORY;
    disk->journal = journal;
    change made = {.given = to ? new_name(node, to) : NULL};
    if (to && !made.given)
        return PIER_NO_MEMORY;
    if (from) {
        made.from = from->directory;
        made.from->references++;
        made.taken = extract(made.from, from->name);
    }
    if (to) {
        made.to = to->directory;
        made.to->references++;
        made.replaced = to->node ? extract(made.to, to->name) : NULL;
        insert(made.to, made.given);
    }
    journal[disk->journal_count++] = made;
    return PIER_OK;
}

static void release_directories(const change *done)
{
    if (done->from)
        pier__sim_node_release(done->from);
    if (done->to)
        pier__sim_node_release(done->to);
}

void pier__sim_journal_commit(pier__sim_disk *disk)
{
    for (size_t i = 0; i < disk->journal_count; i++) {
        free_name(disk->journal[i].taken);
        free_name(disk->journal[i].replaced);
        release_directories(&disk->journal[i]);
    }
    disk->journal_count = 0;
}

void pier__sim_journal_recover(pier__sim_disk *disk, size_t kept)
{
    while (disk->journal_count > kept) {
        const change *last = &disk->journal[--disk->journal_count];
        if (last->given)
            free_name(extract(last->to, last->given->text));
        insert(last->to, last->replaced);
        insert(last->from, last->taken);
        release_directories(last);
    }
    pier__sim_journal_commit(disk);
}
