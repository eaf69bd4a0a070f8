/* The inbox, through which other threads send work to a loop.
 *
 * Senders take the lock. The loop reads posts without the lock, up to the count that the senders
 * have published in `posted`. So a busy loop never blocks a sender.
 *
 * After the loop has prepared to sleep, only the first sender wakes it. The sender does that while
 * it holds the lock, because what it has sent may cause the loop's owner to free the loop
 * immediately. pier__inbox_destroy() takes the lock, and so waits until the sender has finished. */
#include "loop/inbox.h"

#include <pier/loop.h>

static void free_page(pier__inbox *inbox, pier__post_page *page)
{
    pier__deallocate(inbox->allocator, page, sizeof *page);
}

static pier_status add_page(pier__inbox *inbox)
{
    if (inbox->written - atomic_load(&inbox->page_start) > PIER_MAX_POSTS)
        return PIER_LIMIT;
    pier__post_page *page = atomic_exchange(&inbox->spare_page, NULL);
    if (!page)
        page = pier__allocate(inbox->allocator, sizeof *page);
    if (!page)
        return PIER_NO_MEMORY;
    *(inbox->write_page ? &inbox->write_page->next : &inbox->first_page) = page;
    inbox->write_page = page;
    return PIER_OK;
}

/* Moves the loop to the next page of posts. The finished page becomes the spare page, and any
 * earlier spare page is freed. */
static void read_next_page(pier__inbox *inbox)
{
    pier__footprint_note(pier__buffers_footprint(inbox->backend->buffers),
                         pier__inbox_count_posts(inbox) * sizeof(pier__post));
    pier__post_page *done = inbox->read_page;
    inbox->read_page = done ? done->next : inbox->first_page;
    atomic_store(&inbox->page_start, inbox->taken);
    free_page(inbox, atomic_exchange(&inbox->spare_page, done));
}

static void wake_and_unlock(pier__inbox *inbox)
{
    if (atomic_load_explicit(&inbox->wants_wake, memory_order_relaxed)) {
        atomic_store_explicit(&inbox->wants_wake, false, memory_order_relaxed);
        inbox->backend->type->wake(inbox->backend);
    }
    pier__mutex_unlock(&inbox->lock);
}

bool pier__inbox_init(pier__inbox *inbox, pier__backend *backend, const pier_allocator *allocator)
{
    inbox->backend = backend;
    inbox->allocator = allocator;
    return pier__mutex_init(&inbox->lock);
}

void pier__inbox_destroy(pier__inbox *inbox)
{
    pier__mutex_lock(&inbox->lock);
    pier__mutex_unlock(&inbox->lock);
    pier__mutex_destroy(&inbox->lock);
    free_page(inbox, inbox->read_page); /* every post has run, so this is the last page */
    free_page(inbox, atomic_load(&inbox->spare_page));
}

pier_status pier__inbox_post(pier__inbox *inbox, pier__post post)
{
    pier__mutex_lock(&inbox->lock);
    size_t index = inbox->written % PIER__POSTS_PER_PAGE;
    pier_status status = inbox->refusal == PIER_OK && index == 0 ? add_page(inbox) : inbox->refusal;
    if (status == PIER_OK) {
        inbox->write_page->posts[index] = post;
        atomic_store_explicit(&inbox->posted, ++inbox->written, memory_order_release);
    }
    wake_and_unlock(inbox);
    return status;
}

void pier__inbox_send(pier__inbox *inbox, pier__request *request)
{
    pier__mutex_lock(&inbox->lock);
    if (pier__list_empty(&inbox->requests))
        atomic_store_explicit(&inbox->has_requests, true, memory_order_relaxed);
    pier__list_push(&inbox->requests, pier__link_of_request(request));
    wake_and_unlock(inbox);
}

void pier__inbox_stop(pier__inbox *inbox)
{
    pier__mutex_lock(&inbox->lock);
    atomic_store(&inbox->stopped, true);
    wake_and_unlock(inbox);
}

void pier__inbox_refuse_posts(pier__inbox *inbox)
{
    pier__mutex_lock(&inbox->lock);
    inbox->refusal = PIER_CLOSED;
    pier__mutex_unlock(&inbox->lock);
}

pier__list pier__inbox_take_requests(pier__inbox *inbox)
{
    if (!atomic_load(&inbox->has_requests))
        return (pier__list){0};
    pier__mutex_lock(&inbox->lock);
    pier__list requests = pier__list_take(&inbox->requests);
    atomic_store_explicit(&inbox->has_requests, false, memory_order_relaxed);
    pier__mutex_unlock(&inbox->lock);
    return requests;
}

pier__post pier__inbox_take_post(pier__inbox *inbox)
{
    if (inbox->taken % PIER__POSTS_PER_PAGE == 0)
        read_next_page(inbox);
    return inbox->read_page->posts[inbox->taken++ % PIER__POSTS_PER_PAGE];
}

bool pier__inbox_peek(const pier__inbox *inbox, pier__post_cursor *cursor, pier__post *post)
{
    size_t waiting = pier__inbox_count_posts(inbox);
    if (!cursor->page || cursor->index - inbox->taken > waiting)
        *cursor = (pier__post_cursor){inbox->taken, inbox->read_page};
    if (cursor->index - inbox->taken == waiting)
        return false;
    if (cursor->index % PIER__POSTS_PER_PAGE == 0)
        cursor->page = cursor->page ? cursor->page->next : inbox->first_page;
    *post = cursor->page->posts[cursor->index++ % PIER__POSTS_PER_PAGE];
    return true;
}

static bool is_empty(const pier__inbox *inbox)
{
    return pier__inbox_count_posts(inbox) == 0 && !atomic_load(&inbox->has_requests);
}

bool pier__inbox_prepare_to_sleep(pier__inbox *inbox)
{
    if (!is_empty(inbox))
        return false;
    if (atomic_load(&inbox->wants_wake)) /* nothing has arrived since the last call */
        return true;
    pier__mutex_lock(&inbox->lock);
    bool may_sleep = is_empty(inbox);
    atomic_store_explicit(&inbox->wants_wake, may_sleep, memory_order_relaxed);
    pier__mutex_unlock(&inbox->lock);
    return may_sleep;
}
