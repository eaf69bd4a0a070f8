/* A simulated disk: its space, its injected faults, and the lifetime of its nodes (inodes). */
#include "sim/disk.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FULL_DISK_TIME PIER_SECOND

enum { UMASK = 022, NULL_DEVICE = 0x103 /* as on Linux */ };

int64_t pier__sim_disk_time(const pier__sim_disk *disk)
{
    return pier__sim_date(disk->host->sim);
}

/* The caller owns the new node's only reference. Returns NULL if memory runs out. */
static pier__sim_node *new_node(pier__sim_disk *disk, uint32_t type, uint32_t mode,
                                const char *target)
{
    size_t length = strlen(target);
    pier__sim_node *made = calloc(1, sizeof *made + length + 1);
    if (!made)
        return NULL;
    int64_t now = pier__sim_disk_time(disk);
    made->disk = disk;
    made->references = 1;
    made->parent = made;
    made->stat = (pier_stat){length,
                             type,
                             mode,
                             .device = disk->host->number,
                             .inode = ++disk->host->sim->last_number,
                             .accessed = now,
                             .modified = now,
                             .changed = now,
                             .created = now};
    memcpy(made->target, target, length + 1);
    pier__list_push(&disk->nodes, &made->link);
    return made;
}

static void free_node(pier__sim_node *node)
{
    if (node->stat.type == PIER_TYPE_FILE)
        pier__sim_pages_free(node);
    while (!pier__splay_empty(&node->dentries))
        free(pier__sim_dentry_of(pier__splay_pop(&node->dentries)));
    free(node);
}

void pier__sim_node_recount(pier__sim_node *node)
{
    uint64_t reclaimable = node->stat.links == 0 && node->descriptors == 0 ? node->page_count : 0;
    node->disk->reclaimable_pages += reclaimable - node->reclaimable_pages;
    node->reclaimable_pages = reclaimable;
}

void pier__sim_node_release(pier__sim_node *node)
{
    if (!node || --node->references > 0)
        return;
    pier__list_remove(&node->disk->nodes, &node->link);
    free_node(node);
}

pier_status pier__sim_node_open(pier__sim_node *node)
{
    if (node->disk->host->descriptors_left == 0)
        return PIER_NO_DESCRIPTORS;
    node->disk->host->descriptors_left--;
    node->references++;
    node->descriptors++;
    pier__sim_node_recount(node);
    return PIER_OK;
}

void pier__sim_node_close(pier__sim_node *node)
{
    node->disk->host->descriptors_left++;
    node->descriptors--;
    pier__sim_node_recount(node);
    pier__sim_node_release(node);
}

static pier_status add_node(pier__sim_lookup *lookup, uint32_t type, uint32_t mode,
                            const char *target)
{
    pier__sim_node *made = new_node(lookup->directory->disk, type, mode, target);
    if (!made)
        return PIER_NO_MEMORY;
    pier_status status = pier__sim_relink(made, NULL, lookup);
    lookup->node = status == PIER_OK ? made : NULL;
    assert(status != PIER_OK || made->references > 1); /* the directory entry holds a reference */
    pier__sim_node_release(made);
    return status;
}

pier_status pier__sim_node_create(pier__sim_lookup *lookup, uint32_t type, uint32_t mode,
                                  const char *target)
{
    if (lookup->node)
        return PIER_EXISTS;
    if (lookup->ends_in_slash && type != PIER_TYPE_DIRECTORY)
        return PIER_NOT_FOUND;
    pier_status status = pier__sim_disk_check_space(lookup->directory->disk);
    mode &= type == PIER_TYPE_LINK ? mode : ~(uint32_t)UMASK;
    return status == PIER_OK ? add_node(lookup, type, mode, target) : status;
}

pier_stat pier__sim_node_stat(const pier__sim_node *node)
{
    pier_stat stat = node->stat;
    stat.allocated = node->page_count * PIER__SIM_PAGE;
    stat.block_size = PIER__SIM_PAGE;
    if (stat.type == PIER_TYPE_DEVICE) {
        stat.device_type = PIER_DEVICE_CHARACTER;
        stat.device_number = NULL_DEVICE;
    }
    return stat;
}

void pier__sim_node_set_attributes(pier__sim_node *node, const pier__attributes *to)
{
    pier_stat *stat = &node->stat;
    if (to->which == PIER__SET_MODE) {
        stat->mode = to->mode;
    } else if (to->which == PIER__SET_OWNER) {
        stat->owner = to->owner == PIER_KEEP_ID ? stat->owner : to->owner;
        stat->group = to->group == PIER_KEEP_ID ? stat->group : to->group;
    } else {
        stat->accessed = to->accessed == PIER_KEEP_TIME ? stat->accessed : to->accessed;
        stat->modified = to->modified == PIER_KEEP_TIME ? stat->modified : to->modified;
    }
    stat->changed = pier__sim_disk_time(node->disk);
}

static bool populate(pier__sim_node *root)
{
    pier__sim_lookup devices = {root, .name = "dev"};
    return add_node(&(pier__sim_lookup){root, .name = "tmp"}, PIER_TYPE_DIRECTORY, 01777, "") ==
               PIER_OK &&
           add_node(&devices, PIER_TYPE_DIRECTORY, 0755, "") == PIER_OK &&
           add_node(&(pier__sim_lookup){devices.node, .name = "null"}, PIER_TYPE_DEVICE, 0666,
                    "") == PIER_OK;
}

pier__sim_disk *pier__sim_disk_new(pier_sim_host *host, uint64_t size)
{
    pier__sim_disk *made = calloc(1, sizeof *made);
    if (!made)
        return NULL;
    made->host = host;
    made->pages = size / PIER__SIM_PAGE;
    made->root = new_node(made, PIER_TYPE_DIRECTORY, 0755, "");
    if (!made->root || !populate(made->root)) {
        pier__sim_disk_free(made);
        return NULL;
    }
    made->root->stat.links = 1;
    pier__sim_journal_commit(made);
    return made;
}

void pier__sim_disk_free(pier__sim_disk *disk)
{
    pier__sim_journal_commit(disk);
    for (pier__link *link; (link = pier__list_pop(&disk->nodes));)
        free_node(PIER__CONTAINER_OF(link, pier__sim_node, link));
    free(disk->journal);
    free(disk);
}

void pier__sim_disk_crash(pier__sim_disk *disk)
{
    pier_sim *sim = disk->host->sim;
    bool tears = pier__sim_fault_is_on(sim, PIER_SIM_TORN_WRITES);
    disk->crashes++;
    pier__sim_journal_recover(disk,
                              tears ? (size_t)pier_sim_random(sim, disk->journal_count + 1) : 0);
    for (pier__link *link = disk->nodes.first; link; link = pier__list_next(&disk->nodes, link)) {
        pier__sim_node *node = PIER__CONTAINER_OF(link, pier__sim_node, link);
        node->lock_count = 0;
        if (node->stat.type == PIER_TYPE_FILE)
            pier__sim_pages_crash(node);
    }
}

pier_status pier__sim_disk_inject_error(pier__sim_disk *disk)
{
    return pier__sim_inject(disk->host->sim, PIER_SIM_IO_ERRORS) ? PIER_IO_ERROR : PIER_OK;
}

pier_status pier__sim_disk_check_space(pier__sim_disk *disk)
{
    pier_sim *sim = disk->host->sim;
    if (sim->now >= disk->full_until && pier__sim_inject(sim, PIER_SIM_FULL_DISK))
        disk->full_until = sim->now + 1 + (pier_time)pier_sim_random(sim, MAX_FULL_DISK_TIME);
    if (disk->used_pages >= disk->pages) /* a commit frees the deleted files */
        pier__sim_journal_commit(disk);
    bool is_full_by_fault =
        pier__sim_fault_is_on(sim, PIER_SIM_FULL_DISK) && sim->now < disk->full_until;
    return is_full_by_fault || disk->used_pages >= disk->pages ? PIER_NO_SPACE : PIER_OK;
}
