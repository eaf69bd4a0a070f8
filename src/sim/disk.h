/* A host's disk: a tree of nodes, and what of it would survive a crash.
 *
 * A file's bytes and size are durable once that file has been synced. Changes of names go through a
 * journal, in order, which any sync commits. Other metadata is durable at once. */
#ifndef PIER_SIM_DISK_H
#define PIER_SIM_DISK_H

#include "sim/loop.h"

enum { PIER__SIM_PAGE = 4096, PIER__SIM_NAME_SIZE = 256, PIER__SIM_PATH_SIZE = 4096 };

typedef struct pier__sim_dentry {
    pier__link link;
    struct pier__sim_node *node;
    char text[];
} pier__sim_dentry;

typedef struct pier__sim_node {
    pier__link link;
    struct pier__sim_disk *disk;
    size_t references; /* from names, the journal and descriptors */
    size_t descriptors;
    pier_stat stat;

    /* A file's. */
    pier__splay pages;    /* those that take room, by their index */
    pier__splay unsynced; /* those that have changed since the last sync, also to nothing */
    uint64_t page_count;
    uint64_t reclaimable_pages; /* its share of the disk's */
    uint64_t synced_size;

    /* A directory's. */
    pier__splay dentries;
    struct pier__sim_node *parent;
    const pier__sim_dentry *dentry; /* its own, in the parent */

    char target[]; /* a link's */
} pier__sim_node;

typedef struct pier__sim_disk {
    pier_sim_host *host;
    pier__list nodes;
    pier__sim_node *root;
    uint64_t pages, used_pages;
    uint64_t reclaimable_pages; /* the used ones of files that only the journal keeps */
    pier_time full_until;
    struct pier__sim_journal_record *journal;
    size_t journal_count, journal_capacity;
} pier__sim_disk;

/* Where a path leads. */
typedef struct pier__sim_lookup {
    pier__sim_node *directory; /* NULL if the path does not end in a name */
    pier__sim_node *node;      /* NULL if the name is free */
    char name[PIER__SIM_NAME_SIZE];
    bool ends_in_slash;
} pier__sim_lookup;

/* disk.c */

/* NULL without memory. */
pier__sim_disk *pier__sim_disk_new(pier_sim_host *host, uint64_t size);
void pier__sim_disk_free(pier__sim_disk *disk);
void pier__sim_disk_crash(pier__sim_disk *disk);

/* The time of day, for a file's metadata. */
int64_t pier__sim_disk_time(const pier__sim_disk *disk);

/* What a call that is about to go to the disk gets: PIER_OK, unless a fault strikes. */
pier_status pier__sim_disk_inject_error(pier__sim_disk *disk);

/* PIER_OK if there is room for a page or a name, and else PIER_NO_SPACE. */
pier_status pier__sim_disk_check_space(pier__sim_disk *disk);

/* In pages. Files that only the journal keeps count as gone, since they go when room is needed. */
uint64_t pier__sim_disk_available_pages(const pier__sim_disk *disk);

/* Makes a node at a spot that is free, and leaves it there. */
pier_status pier__sim_node_create(pier__sim_lookup *lookup, uint32_t type, uint32_t mode,
                                  const char *target);

void pier__sim_node_set_attributes(pier__sim_node *node, const pier__attributes *to);

/* Takes a descriptor and a reference; and gives them back. */
pier_status pier__sim_node_open(pier__sim_node *node);
void pier__sim_node_close(pier__sim_node *node);

/* For after a change of its links, its descriptors or its number of pages. */
void pier__sim_node_recount(pier__sim_node *node);

void pier__sim_node_release(pier__sim_node *node);

/* lookup.c */

typedef enum pier__sim_link_policy {
    PIER__SIM_FOLLOW,
    PIER__SIM_FOLLOW_IF_SLASHED, /* a link at the end only if a slash comes after it */
    PIER__SIM_NO_FOLLOW_LAST,
    PIER__SIM_DENY_LINKS,
} pier__sim_link_policy;

/* A relative path counts from `start`. It succeeds if all but the last name exist. */
pier_status pier__sim_find(pier__sim_node *start, const char *path, pier__sim_link_policy policy,
                           pier__sim_lookup *lookup);

/* The same, but there must be a node. */
pier_status pier__sim_find_node(pier__sim_node *start, const char *path,
                                pier__sim_link_policy policy, pier__sim_lookup *lookup);

/* Orders the names of a directory. The key is a text. */
pier__compare_fn pier__sim_compare_dentry;

static inline pier__sim_dentry *pier__sim_dentry_of(pier__link *link)
{
    return link ? PIER__CONTAINER_OF(link, pier__sim_dentry, link) : NULL;
}

/* journal.c */

/* In one step, takes the name `from` away and gives `node` the name `to`, whatever had that. Either
 * spot may be NULL. */
pier_status pier__sim_relink(pier__sim_node *node, const pier__sim_lookup *from,
                             const pier__sim_lookup *to);

void pier__sim_journal_commit(pier__sim_disk *disk);

/* Undoes all but the first `kept` changes, and commits those. */
void pier__sim_journal_recover(pier__sim_disk *disk, size_t kept);

/* file.c */

pier__sim_node *pier__sim_node_of(pier__endpoint *file);

/* pages.c */

/* As the seam's `find_data`. */
pier__extent pier__sim_pages_find_data(pier__sim_node *file, uint64_t offset);
/* Within the file's size. */
void pier__sim_pages_read(pier__sim_node *file, uint64_t offset, pier_space into);
/* Adds how much was written to `*written`, also after a failure. */
pier_status pier__sim_pages_write(pier__sim_node *file, uint64_t offset, pier_bytes bytes,
                                  uint32_t *written);
pier_status pier__sim_pages_resize(pier__sim_node *file, uint64_t size);
void pier__sim_pages_sync(pier__sim_node *file);
void pier__sim_pages_crash(pier__sim_node *file);
void pier__sim_pages_free(pier__sim_node *file);

#endif
