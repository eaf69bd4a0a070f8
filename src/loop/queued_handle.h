/* A handle with one queue of operations: a listener, a datagram socket, a directory, a process, a
 * trap or a watch. Each begins with this. */
#ifndef PIER_LOOP_QUEUED_HANDLE_H
#define PIER_LOOP_QUEUED_HANDLE_H

#include "loop/op_queue.h"
#include "loop/work_op.h"

typedef struct pier__queued_handle pier__queued_handle;

typedef struct pier__queued_handle_type {
    size_t size; /* of the struct that begins with the resource */
    pier__op_queue_type queue;
    /* Gives what it holds back to the OS. */
    void (*dispose)(pier__queued_handle *base);
    bool dispose_blocks;
    bool is_socket; /* so the child of a fork() can close its copy */
    /* Optional: ends the operations that are not in its queue. */
    void (*abort)(pier__queued_handle *base);
    /* Optional: drops the input that it has kept for a next operation. It runs on the loop's
     * thread, before `dispose`. */
    void (*drop_input)(pier__queued_handle *base);
    /* Optional: lets go of what it shares with other handles. It runs on the loop's thread, after
     * `dispose`. */
    void (*leave)(pier__queued_handle *base);
} pier__queued_handle_type;

struct pier__queued_handle {
    pier__handle handle;
    const pier__queued_handle_type *type;
    pier__large_endpoint large;
    pier__op_queue queue;
    pier__work work; /* the first operation's; in the end, the close's */
};

/* Makes one, zeroed, and leaves it in `*resource`. It ends by pier__pooled_free(), unless its
 * handle gets opened. */
pier_status pier__queued_handle_new(pier_loop *loop, const pier__queued_handle_type *type,
                                    void *base);

/* Opens its handle if `status` is PIER_OK and returns it; else frees it and returns NULL. */
void *pier__queued_handle_open_or_free(pier__queued_handle *base, pier_status status);

/* Queues an operation and zeroes its state. NULL is PIER_INVALID. */
pier_op pier__queued_handle_start(void *base, const pier__op_type *type, pier_cb *cb, void *user);

/* For an attempt: waits for news by the chore's request. */
void pier__queued_handle_wait_event(pier__queued_handle *base,
                                    void (*on_complete)(pier__request *));

/* A `on_complete` for the chore's request: concludes the attempt with its answer. */
void pier__queued_handle_end_attempt(pier__request *request);

/* The same, but success leads to another attempt. */
void pier__queued_handle_retry(pier__request *request);

/* A queue's `cancel` for the chore's request. */
void pier__queued_handle_cancel(pier__op_queue *queue);

/* A `dispose` for a socket. */
void pier__queued_handle_discard(pier__queued_handle *base);

pier_status pier__queued_handle_close(void *base, pier_cb *cb, void *user);

/* PIER_OK if it is open and `arguments_are_valid`. */
static inline pier_status pier__queued_handle_check(const void *base, bool arguments_are_valid)
{
    if (!base || !arguments_are_valid)
        return PIER_INVALID;
    const pier__handle *handle = &((const pier__queued_handle *)base)->handle;
    if (pier__loop_is_inherited(handle->loop))
        return PIER_FORKED;
    return handle->closing ? PIER_CLOSED : PIER_OK;
}

/* These give the struct that begins with the resource. */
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
