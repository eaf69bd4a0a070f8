/* The page cache of a simulated file. Each page has its current contents and its contents at the
 * last sync. All bytes beyond the file's size are zero. */
#include "base/memory.h"
#include "sim/disk.h"

#include <stdlib.h>
#include <string.h>

/* A page is in its file's `pages` tree while `current` is not NULL, and in the `unsynced` tree
 * while `is_unsynced` is set. The page is freed when it is in neither tree. */
typedef struct page {
    pier__link link, unsynced_link;
    uint64_t index;
    /* NULL stands for a page of zeros. The two pointers are equal while the page is synced. */
    uint8_t *current, *synced;
    bool is_unsynced;
} page;

static int by_index(const void *index, const pier__link *node)
{
    return pier__compare_numbers(*(const uint64_t *)index,
                                 PIER__CONST_CONTAINER_OF(node, page, link)->index);
}

static int unsynced_by_index(const void *index, const pier__link *node)
{
    return by_index(index, &PIER__CONST_CONTAINER_OF(node, page, unsynced_link)->link);
}

static page *page_of(pier__link *link)
{
    return link ? PIER__CONTAINER_OF(link, page, link) : NULL;
}

static page *unsynced_page_of(pier__link *link)
{
    return link ? PIER__CONTAINER_OF(link, page, unsynced_link) : NULL;
}

static const uint8_t *bytes_of(pier__sim_node *file, uint64_t index)
{
    const page *found = page_of(pier__splay_find(&file->pages, by_index, &index));
    return found ? found->current : NULL;
}

static void set_current(pier__sim_node *file, page *self, uint8_t *bytes)
{
    if (bytes && !self->current)
        pier__splay_add(&file->pages, by_index, &self->index, &self->link);
    if (!bytes && self->current)
        pier__splay_remove(&file->pages, by_index, &self->index);
    if (!self->is_unsynced)
        pier__splay_add(&file->unsynced, unsynced_by_index, &self->index, &self->unsynced_link);
    self->is_unsynced = true;

    uint64_t delta = (uint64_t)(bytes != NULL) - (self->current != NULL);
    file->disk->used_pages += delta;
    file->page_count += delta;
    pier__sim_node_recount(file);
    if (self->current != self->synced && self->current != bytes)
        free(self->current);
    self->current = bytes;
}

/* Returns a page's current bytes for writing. If the synced version shares that memory, the bytes
 * are copied first (copy-on-write). Returns NULL if memory runs out. */
static uint8_t *writable_page(pier__sim_node *file, uint64_t index)
{
    page *self = page_of(pier__splay_find(&file->pages, by_index, &index));
    if (!self)
        self = unsynced_page_of(pier__splay_find(&file->unsynced, unsynced_by_index, &index));
    if (self && self->current && self->current != self->synced)
        return self->current;
    uint8_t *copy = calloc(1, PIER__SIM_PAGE);
    if (copy && !self)
        self = calloc(1, sizeof *self);
    if (!copy || !self) {
        free(copy);
        return NULL;
    }
    self->index = index;
    if (self->current)
        memcpy(copy, self->current, PIER__SIM_PAGE);
    set_current(file, self, copy);
    return copy;
}

static void touch(pier__sim_node *file)
{
    file->stat.modified = file->stat.changed = pier__sim_disk_time(file->disk);
}

pier__extent pier__sim_pages_find_data(pier__sim_node *file, uint64_t offset)
{
    uint64_t index = offset / PIER__SIM_PAGE;
    const page *first = page_of(pier__splay_seek(&file->pages, by_index, &index));
    if (!first || offset >= file->stat.size)
        return (pier__extent){offset > file->stat.size ? offset : file->stat.size, UINT64_MAX};
    uint64_t start = first->index > index ? first->index * PIER__SIM_PAGE : offset;
    index = first->index + 1;
    while (bytes_of(file, index))
        index++;
    return (pier__extent){start, index * PIER__SIM_PAGE};
}

void pier__sim_pages_read(pier__sim_node *file, uint64_t offset, pier_space into)
{
    for (size_t done = 0, part; done < into.size; done += part, offset += part) {
        const uint8_t *bytes = bytes_of(file, offset / PIER__SIM_PAGE);
        size_t start = (size_t)(offset % PIER__SIM_PAGE);
        part = pier__min_size(into.size - done, PIER__SIM_PAGE - start);
        if (bytes)
            memcpy((uint8_t *)into.data + done, bytes + start, part);
        else
            memset((uint8_t *)into.data + done, 0, part);
    }
}

pier_status pier__sim_pages_write(pier__sim_node *file, uint64_t offset, pier_bytes bytes,
                                  uint32_t *written)
{
    for (size_t done = 0, part; done < bytes.size; done += part) {
        uint64_t index = offset / PIER__SIM_PAGE;
        pier_status status =
            bytes_of(file, index) ? PIER_OK : pier__sim_disk_check_space(file->disk);
        uint8_t *into = status == PIER_OK ? writable_page(file, index) : NULL;
        if (!into)
            return status == PIER_OK ? PIER_NO_MEMORY : status;
        size_t start = (size_t)(offset % PIER__SIM_PAGE);
        part = pier__min_size(bytes.size - done, PIER__SIM_PAGE - start);
        memcpy(into + start, (const uint8_t *)bytes.data + done, part);
        *written += (uint32_t)part;
        offset += part;
        file->stat.size = offset > file->stat.size ? offset : file->stat.size;
        touch(file);
    }
    return PIER_OK;
}

/* Sets the file's size, and clears the bytes beyond it. The last page is changed in place, with no
 * copy-on-write. */
static void truncate_pages(pier__sim_node *file, uint64_t size)
{
    size_t kept = (size_t)(size % PIER__SIM_PAGE);
    uint64_t last = size / PIER__SIM_PAGE;
    page *part = kept > 0 ? page_of(pier__splay_find(&file->pages, by_index, &last)) : NULL;
    if (part)
        memset(part->current + kept, 0, PIER__SIM_PAGE - kept);
    uint64_t first_removed = last + (kept > 0);
    for (page *removed;
         (removed = page_of(pier__splay_seek(&file->pages, by_index, &first_removed)));)
        set_current(file, removed, NULL);
    file->stat.size = size;
}

pier_status pier__sim_pages_resize(pier__sim_node *file, uint64_t size)
{
    uint64_t last = size / PIER__SIM_PAGE;
    if (bytes_of(file, last) && !writable_page(file, last))
        return PIER_NO_MEMORY;
    truncate_pages(file, size);
    touch(file);
    return PIER_OK;
}

void pier__sim_pages_sync(pier__sim_node *file)
{
    for (page *each; (each = unsynced_page_of(pier__splay_pop(&file->unsynced)));) {
        if (each->synced != each->current)
            free(each->synced);
        each->synced = each->current;
        each->is_unsynced = false;
        if (!each->current)
            free(each);
    }
    file->synced_size = file->stat.size;
}

void pier__sim_pages_crash(pier__sim_node *file)
{
    pier_sim *sim = file->disk->host->sim;
    for (page *each = unsynced_page_of(pier__splay_first(&file->unsynced)); each;
         each = unsynced_page_of(
             pier__splay_after(&file->unsynced, unsynced_by_index, &each->index))) {
        if (!pier__sim_inject_half(sim, PIER_SIM_TORN_WRITES))
            set_current(file, each, each->synced);
    }
    truncate_pages(file, pier__sim_inject_half(sim, PIER_SIM_TORN_WRITES) ? file->stat.size
                                                                          : file->synced_size);
    pier__sim_pages_sync(file);
}

void pier__sim_pages_free(pier__sim_node *file)
{
    truncate_pages(file, 0);
    pier__sim_pages_sync(file);
}
