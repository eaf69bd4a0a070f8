/* The inbox: the only way for other threads to send something to a loop. It carries posts, stop
 * requests, and completed requests, such as work that returns from the thread pool. */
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

/* The queue of posts is a linked list of pages. */
typedef struct pier__post_page {
    struct pier__post_page *next;
    pier__post posts[PIER__POSTS_PER_PAGE];
} pier__post_page;

typedef struct pier__post_cursor {
    size_t index;                /* the number of posts before the next one */
    const pier__post_page *page; /* the page of the post before the next one, or NULL */
} pier__post_cursor;

/* The padding keeps fields that different threads write on different cache lines, to avoid false
 * sharing. */
typedef struct pier__inbox {
    pier__backend *backend;
    const pier_allocator *allocator;

    char pad_before_lock[PIER__CACHE_LINE];
    /* Guards the other fields of this group. */
    pier__mutex lock;
    pier__list requests;
    pier__post_page *first_page, *write_page;
    size_t written;
    pier_status refusal; /* the status with which posts are refused, or PIER_OK */

    /* Senders publish these fields under the lock, and the loop reads them without the lock. The
     * loop also resets the flags. */
    char pad_before_count[PIER__CACHE_LINE];
    atomic_size_t posted;
    char pad_before_flags[PIER__CACHE_LINE];
    atomic_bool has_requests, stopped, wants_wake;

    /* The loop sets these fields, for the senders to read. */
    _Atomic(pier__post_page *) spare_page;
    atomic_size_t page_start; /* the number of posts before `read_page` */

    /* Only the loop's thread uses these fields. */
    char pad_before_reader[PIER__CACHE_LINE];
    pier__post_page *read_page;
    size_t taken;
} pier__inbox;

/* Initialises a zeroed inbox. Returns false if the lock cannot be created. */
bool pier__inbox_init(pier__inbox *inbox, pier__backend *backend, const pier_allocator *allocator);
/* Waits for a sender that still holds the lock, and frees the inbox's memory. All posts must have
 * been taken. */
void pier__inbox_destroy(pier__inbox *inbox);

/* Queues a post. Fails with PIER_LIMIT if too many posts are waiting (see PIER_MAX_POSTS), with
 * PIER_NO_MEMORY, or with the inbox's `refusal`. Any thread may call this function. */
pier_status pier__inbox_post(pier__inbox *inbox, pier__post post);
/* Queues an in-flight request, so that the loop calls its `on_complete`. This function cannot fail,
 * and any thread may call it. */
void pier__inbox_send(pier__inbox *inbox, pier__request *request);
/* Sets `stopped` and wakes the loop. Any thread may call this function. */
void pier__inbox_stop(pier__inbox *inbox);

/* Makes every later post fail with PIER_CLOSED. Only the loop's thread may call this function and
 * the functions below. */
void pier__inbox_refuse_posts(pier__inbox *inbox);
/* Removes all queued requests, and returns them. */
pier__list pier__inbox_take_requests(pier__inbox *inbox);
/* Removes the oldest post, and returns it. pier__inbox_count_posts() must be above 0. */
pier__post pier__inbox_take_post(pier__inbox *inbox);
/* Reads the next waiting post without removing it. Returns false if there is none. The cursor is
 * zero at first, and stays valid while posts are taken. */
bool pier__inbox_peek(const pier__inbox *inbox, pier__post_cursor *cursor, pier__post *post);
/* Returns false if a post or a request is waiting, so that the loop must not sleep. Otherwise
 * returns true, and the next sender will wake the back end. */
bool pier__inbox_prepare_to_sleep(pier__inbox *inbox);

static inline size_t pier__inbox_count_posts(const pier__inbox *inbox)
{
    return atomic_load_explicit(&inbox->posted, memory_order_acquire) - inbox->taken;
}

#endif
