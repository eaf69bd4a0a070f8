/* The disk of a simulated host: a tree of nodes (inodes), and the record of what would survive a
 * crash.
 *
 * A file's bytes and size are durable after that file has been synced. Changes of directory entries
 * go through a journal, in order, and any sync commits the journal. Other metadata is durable at
 * once. */
#ifndef PIER_SIM_DISK_H
#define PIER_SIM_DISK_H

#include "sim/loop.h"

enum { PIER__SIM_PAGE = 4096, PIER__SIM_NAME_SIZE = 256, PIER__SIM_PATH_SIZE = 4096 };

/* A directory entry. It holds a reference to its node. */
typedef struct pier__sim_dentry {
    pier__link link;
    struct pier__sim_node *node;
    char text[];
} pier__sim_dentry;

typedef struct pier__sim_node {
    pier__link link;
    struct pier__sim_disk *disk;
    size_t references; /* held by directory entries, the journal and file descriptors */
    size_t descriptors;
    pier_stat stat;

    /* These fields are for a file. */
    pier__splay pages;    /* the pages that use disk space, by index */
    pier__splay unsynced; /* the pages changed or removed since the last sync */
    uint64_t page_count;
    uint64_t reclaimable_pages; /* this file's part of the disk's `reclaimable_pages` */
    uint64_t synced_size;
    size_t lock_count;  /* the number of open files that have a lock */
    uint32_t lock_mode; /* the PIER_LOCK_ mode of those locks */

    /* These fields are for a directory. */
    pier__splay dentries;
    struct pier__sim_node *parent;
    const pier__sim_dentry *dentry; /* this directory's entry in `parent` */

    char target[]; /* the target of a symbolic link */
} pier__sim_node;

typedef struct pier__sim_disk {
    pier_sim_host *host;
    pier__list nodes;
    pier__sim_node *root;
    uint64_t pages, used_pages;
    uint64_t reclaimable_pages; /* used by deleted files that only the journal refers to */
    pier_time full_until;
    uint32_t crashes;
    struct pier__sim_journal_record *journal;
    size_t journal_count, journal_capacity;
} pier__sim_disk;

struct pier__directory {
    pier__sim_node *node;
    char last[PIER__SIM_NAME_SIZE]; /* the name of the last entry that was returned */
};

/* The result of resolving a path. */
typedef struct pier__sim_lookup {
    pier__sim_node *directory; /* NULL if the path does not end in a name */
    pier__sim_node *node;      /* NULL if `directory` has no entry with this name */
    char name[PIER__SIM_NAME_SIZE];
    bool ends_in_slash;
} pier__sim_lookup;

/* disk.c */

/* Creates a disk of `size` bytes. Returns NULL if memory runs out. */
pier__sim_disk *pier__sim_disk_new(pier_sim_host *host, uint64_t size);
void pier__sim_disk_free(pier__sim_disk *disk);
/* Releases all locks, and discards the changes that are not durable. With PIER_SIM_TORN_WRITES, a
 * random part of those changes survives. */
void pier__sim_disk_crash(pier__sim_disk *disk);

/* Returns the simulated wall-clock time, for a file's timestamps. */
int64_t pier__sim_disk_time(const pier__sim_disk *disk);

/* Call this before each access to the disk. It returns PIER_IO_ERROR if that fault is injected, and
 * otherwise PIER_OK. */
pier_status pier__sim_disk_inject_error(pier__sim_disk *disk);

/* Returns PIER_OK if the disk has space for a page or a directory entry, and otherwise
 * PIER_NO_SPACE. */
pier_status pier__sim_disk_check_space(pier__sim_disk *disk);

/* Creates a node under the look-up's name, and stores it in `lookup->node`. Returns PIER_EXISTS if
 * the name is taken. */
pier_status pier__sim_node_create(pier__sim_lookup *lookup, uint32_t type, uint32_t mode,
                                  const char *target);

pier_stat pier__sim_node_stat(const pier__sim_node *node);
void pier__sim_node_set_attributes(pier__sim_node *node, const pier__attributes *to);

/* Opening a node uses one of the simulated host's file descriptors, and adds a reference to the
 * node. Closing the node releases both. */
pier_status pier__sim_node_open(pier__sim_node *node);
void pier__sim_node_close(pier__sim_node *node);

/* Updates the count of reclaimable pages. Call it after a change in the node's number of links,
 * file descriptors or pages. */
void pier__sim_node_recount(pier__sim_node *node);

/* Releases one reference. Does nothing if `node` is NULL. */
void pier__sim_node_release(pier__sim_node *node);

/* lookup.c */

typedef enum pier__sim_link_policy {
    PIER__SIM_FOLLOW,
    PIER__SIM_FOLLOW_IF_SLASHED, /* follow a final symbolic link only if a slash follows it */
    PIER__SIM_NO_FOLLOW_LAST,
    PIER__SIM_DENY_LINKS,
} pier__sim_link_policy;

/* Resolves a path. A relative path begins at `start`. The call succeeds even if the last component
 * does not exist. */
pier_status pier__sim_find(pier__sim_node *start, const char *path, pier__sim_link_policy policy,
                           pier__sim_lookup *lookup);

/* Like pier__sim_find(), but returns PIER_NOT_FOUND if the last component does not exist. */
pier_status pier__sim_find_node(pier__sim_node *start, const char *path,
                                pier__sim_link_policy policy, pier__sim_lookup *lookup);

/* Orders the entries of a directory by name. The key is a string. */
pier__compare_fn pier__sim_compare_dentry;

static inline pier__sim_dentry *pier__sim_dentry_of(pier__link *link)
{
    return link ? PIER__CONTAINER_OF(link, pier__sim_dentry, link) : NULL;
}

/* journal.c */

/* Atomically removes the entry `from` and links `node` as `to`, replacing any existing entry there.
 * Either `from` or `to` may be NULL. */
pier_status pier__sim_relink(pier__sim_node *node, const pier__sim_lookup *from,
                             const pier__sim_lookup *to);

void pier__sim_journal_commit(pier__sim_disk *disk);

/* Undoes all the changes except the first `kept`, and commits those that remain. */
void pier__sim_journal_recover(pier__sim_disk *disk, size_t kept);

/* file.c */

pier__sim_node *pier__sim_node_of(pier__endpoint *file);

/* pages.c */

/* Implements `find_data` of backend/system.h. */
pier__extent pier__sim_pages_find_data(pier__sim_node *file, uint64_t offset);
/* Reads a range, which must lie within the file's size. */
void pier__sim_pages_read(pier__sim_node *file, uint64_t offset, pier_space into);
/* Adds the number of bytes written to `*written`, even after a failure. */
pier_status pier__sim_pages_write(pier__sim_node *file, uint64_t offset, pier_bytes bytes,
                                  uint32_t *written);
pier_status pier__sim_pages_resize(pier__sim_node *file, uint64_t size);
void pier__sim_pages_sync(pier__sim_node *file);
void pier__sim_pages_crash(pier__sim_node *file);
void pier__sim_pages_free(pier__sim_node *file);

#endif
