/* A queued handle: the common base of the handles that serve their operations from a queue (see
 * op_queue.h). Examples are a listener, a UDP socket, a directory, a process, a signal trap and a
 * watch.
 *
 * The struct of such a handle has a pier__queued_handle as its first member. A parameter `void
 * *base` points to that struct, unless the comment says otherwise. */
#ifndef PIER_LOOP_QUEUED_HANDLE_H
#define PIER_LOOP_QUEUED_HANDLE_H

#include "loop/op_queue.h"
#include "loop/work_op.h"

typedef struct pier__queued_handle pier__queued_handle;

typedef struct pier__queued_handle_type {
    size_t size; /* the size of the whole struct that begins with the pier__queued_handle */
    pier__op_queue_type queue;
    /* Closes the OS's objects that the handle holds. */
    void (*dispose)(pier__queued_handle *base);
    /* If true, `dispose` runs on the thread pool. It runs on the loop's thread only if the pool
     * cannot run it. */
    bool dispose_blocks;
    bool is_socket; /* the endpoint is a socket, whose copy the child of a fork() can close */
    /* Optional: aborts the handle's operations that are not in `queue`. */
    void (*abort)(pier__queued_handle *base);
    /* Optional: discards the input that the handle has kept for its next operation. It runs on the
     * loop's thread, before `dispose`. */
    void (*drop_input)(pier__queued_handle *base);
    /* Optional: releases what the handle shares with other handles. It runs on the loop's thread,
     * after `dispose`. */
    void (*after_dispose)(pier__queued_handle *base);
    /* These two fields are as in pier__handle_type. */
    const char *name;
    void (*describe)(pier__queued_handle *base, pier__subject *subject);
} pier__queued_handle_type;

struct pier__queued_handle {
    pier__handle handle;
    pier__closing_link closing_link;
    const pier__queued_handle_type *type;
    pier__large_endpoint large;
    pier__op_queue queue;
    pier__work work; /* used by the first operation's attempt, and finally by the close */
};
PIER__CHECK_CLOSING_LINK(pier__queued_handle, closing_link);

/* Allocates a zeroed handle of `type->size` bytes, and initialises its base. Here `base` is the
 * address of a pointer, which receives the new handle.
 *
 * The handle is not open yet. The caller passes it to pier__handle_open_or_free(), or frees
 * it with pier__pooled_free(). Fails with PIER_NO_MEMORY, or with the status of
 * pier__loop_check(). */
pier_status pier__queued_handle_new(pier_loop *loop, const pier__queued_handle_type *type,
                                    void *base);

/* A whole start function: creates an operation, zeroes its state, adds it to the handle's queue,
 * and returns its id. Returns PIER_INVALID if `base` or `cb` is NULL, and can fail as
 * pier__op_create() does. */
pier_op pier__queued_handle_start(void *base, const pier__op_type *type, pier_cb *cb, void *user);

/* For use in an attempt: submits the handle's `work` as a PIER__WAIT_EVENT request. */
void pier__queued_handle_wait_event(pier__queued_handle *base,
                                    void (*on_complete)(pier__request *));

/* An `on_complete` function for the handle's `work`. It ends the attempt with the request's
 * result. */
void pier__queued_handle_end_attempt(pier__request *request);

/* An `on_complete` function for the handle's `work`. If the request succeeded, the operation gets
 * another attempt. Otherwise the operation completes with the request's error. */
void pier__queued_handle_retry(pier__request *request);

/* A `cancel` function for the queue. It cancels the handle's `work`. */
void pier__queued_handle_cancel(pier__op_queue *queue);

/* A `dispose` function for a handle whose endpoint is a socket. It closes the socket. */
void pier__queued_handle_discard(pier__queued_handle *base);

/* A `describe` function for a handle whose subject is the local address of its socket. */
void pier__queued_handle_describe_socket(pier__queued_handle *base, pier__subject *subject);

/* The first check of a public function that is not a start function. Returns PIER_INVALID if `base`
 * is NULL or the arguments are not valid, PIER_FORKED if the loop is inherited, PIER_CLOSED if the
 * handle is closing, and otherwise PIER_OK. */
static inline pier_status pier__queued_handle_check(const void *base, bool arguments_are_valid)
{
    if (!base || !arguments_are_valid)
        return PIER_INVALID;
    const pier__handle *handle = &((const pier__queued_handle *)base)->handle;
    if (pier__loop_is_inherited(handle->loop))
        return PIER_FORKED;
    return handle->closing ? PIER_CLOSED : PIER_OK;
}

/* The next four functions return the whole handle to which their argument belongs. They return
 * `void *`, so that the caller can assign the result to a pointer to its own struct. */
static inline void *pier__queued_handle_of_queue(pier__op_queue *queue)
{
    return PIER__CONTAINER_OF(queue, pier__queued_handle, queue);
}

static inline void *pier__queued_handle_of_request(pier__request *request)
{
    return PIER__CONTAINER_OF(request, pier__queued_handle, work.call.request);
}

static inline void *pier__queued_handle_of_work(pier__work *work)
{
    return PIER__CONTAINER_OF(work, pier__queued_handle, work);
}

static inline void *pier__queued_handle_of_op(const pier__op *op)
{
    return PIER__CONTAINER_OF(op->handle, pier__queued_handle, handle);
}

#endif
