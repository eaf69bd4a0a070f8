/* The one door into a loop from other threads: posts, stops and tasks back from the pool. */
#ifndef PIER_LOOP_INBOX_H
#define PIER_LOOP_INBOX_H

#include "backend/backend.h"
#include "base/memory.h"
#include "base/thread.h"

typedef struct pier__post {
    pier_cb *cb;
    void *user;
} pier__post;

enum { PIER__POSTS_PER_PAGE = 1024 };

typedef struct pier__post_page {
    struct pier__post_page *next;
    pier__post posts[PIER__POSTS_PER_PAGE];
} pier__post_page;

/* What different threads write lies on different cache lines. */
typedef struct pier__inbox {
    pier__backend *backend;
    const pier_allocator *allocator;

    char pad_before_lock[PIER__CACHE_LINE];
    pier__mutex lock;
    pier__list requests;
    pier__post_page *first_page, *write_page;
    size_t written;
    pier_status refusal; /* of posts, or PIER_OK */

    /* Set under the lock, and read without it. */
    char pad_before_count[PIER__CACHE_LINE];
    atomic_size_t posted;
    char pad_before_flags[PIER__CACHE_LINE];
    atomic_bool has_requests, stopped, wants_wake;

    /* From the loop to the senders. */
    _Atomic(pier__post_page *) spare_page;
    atomic_size_t page_start; /* how many posts came before the page that it reads */

    /* The loop's own. */
    char pad_before_reader[PIER__CACHE_LINE];
    pier__post_page *read_page;
    size_t taken;
} pier__inbox;

bool pier__inbox_init(pier__inbox *inbox, pier__backend *backend, const pier_allocator *allocator);
void pier__inbox_destroy(pier__inbox *inbox);

/* From any thread. */
pier_status pier__inbox_post(pier__inbox *inbox, pier__post post);
void pier__inbox_send(pier__inbox *inbox, pier__request *request);
void pier__inbox_stop(pier__inbox *inbox);

/* From the loop's thread. */
void pier__inbox_refuse_posts(pier__inbox *inbox);
pier__list pier__inbox_take_requests(pier__inbox *inbox);
pier__post pier__inbox_take_post(pier__inbox *inbox);
/* Has the next arrival wake the back end. Returns false if a post or a task is waiting. */
bool pier__inbox_prepare_to_sleep(pier__inbox *inbox);

static inline size_t pier__inbox_count_posts(const pier__inbox *inbox)
{
    return atomic_load_explicit(&inbox->posted, memory_order_acquire) - inbox->taken;
}

#endif
