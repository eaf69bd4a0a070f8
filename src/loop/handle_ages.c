/* The table of the times at which handles were opened. */
#include "loop/handle_ages.h"

#include "backend/hash.h"

typedef struct entry {
    void *link;
    const void *handle;
    pier_time opened_at;
} entry;

static uintptr_t key_of(void **link)
{
    return (uintptr_t)PIER__CONTAINER_OF(link, entry, link)->handle;
}

static entry *find(const pier_loop *loop, const void *handle)
{
    void **link = loop->handle_ages ? pier__hash_find(loop->handle_ages, (uintptr_t)handle) : NULL;
    return link ? PIER__CONTAINER_OF(link, entry, link) : NULL;
}

bool pier__handle_ages_new(pier_loop *loop)
{
    loop->handle_ages = pier__allocate(&loop->allocator, sizeof(pier__hash));
    if (loop->handle_ages)
        pier__hash_init(loop->handle_ages, loop->buffers, key_of);
    return loop->handle_ages != NULL;
}

void pier__handle_ages_free(pier_loop *loop)
{
    if (loop->handle_ages)
        pier__hash_destroy(loop->handle_ages);
    pier__deallocate(&loop->allocator, loop->handle_ages, sizeof(pier__hash));
}

void pier__handle_age_begin(pier_loop *loop, const void *handle)
{
    entry *added = find(loop, handle) ? NULL : pier__pooled_alloc(loop->buffers, sizeof *added);
    if (!added)
        return;
    *added = (entry){NULL, handle, pier_now(loop)};
    pier__hash_add(loop->handle_ages, &added->link);
}

void pier__handle_age_end(pier_loop *loop, const void *handle)
{
    entry *found = find(loop, handle);
    if (!found)
        return;
    pier__hash_remove(loop->handle_ages, &found->link);
    pier__pooled_free(found);
}

const pier_time *pier__handle_opened_at(const pier_loop *loop, const void *handle)
{
    const entry *found = find(loop, handle);
    return found ? &found->opened_at : NULL;
}
