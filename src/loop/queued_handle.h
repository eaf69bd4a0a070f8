/* A handle with one queue of operations: a listener, a datagram socket, a directory, a process, a
 * trap or a watch. Each begins with this. */
#ifndef PIER_LOOP_RESOURCE_H
#define PIER_LOOP_RESOURCE_H

#include "loop/op_queue.h"
#include "loop/work.h"

typedef struct pier__resource pier__resource;

typedef struct pier__resource_type {
    size_t size; /* of the struct that begins with the resource */
    pier__queue_type queue;
    /* Gives what it holds back to the OS. */
    void (*dispose)(pier__resource *resource);
    bool dispose_blocks;
    bool is_socket; /* so the child of a fork() can close its copy */
    /* Optional: ends the operations that are not in its queue. */
    void (*abort)(pier__resource *resource);
    /* Optional: drops the input that it has kept for a next operation. It runs on the loop's
     * thread, before `dispose`. */
    void (*drop_input)(pier__resource *resource);
    /* Optional: lets go of what it shares with other handles. It runs on the loop's thread, after
     * `dispose`. */
    void (*leave)(pier__resource *resource);
} pier__resource_type;

struct pier__resource {
    pier__handle handle;
    const pier__resource_type *type;
    pier__wide_endpoint wide;
    pier__queue queue;
    pier__chore chore; /* the first operation's; in the end, the close's */
};

/* Makes one, zeroed, and leaves it in `*resource`. It ends by pier__give_back(), unless its handle
 * gets opened. */
pier_status pier__resource_new(pier_loop *loop, const pier__resource_type *type, void *resource);

/* Opens its handle if `status` is PIER_OK and returns it; else frees it and returns NULL. */
void *pier__resource_settle(pier__resource *resource, pier_status status);

/* Queues an operation with `size` zeroed bytes as its `data`. NULL is PIER_INVALID. */
pier_op pier__resource_start(void *resource, const pier__op_type *type, size_t size, pier_cb *cb,
                             void *user);

/* For an attempt: waits for news by the chore's request. */
void pier__resource_await(pier__resource *resource, void (*returned)(pier__request *));

/* A `returned` for the chore's request: concludes the attempt with its answer. */
void pier__resource_conclude(pier__request *request);

/* The same, but success leads to another attempt. */
void pier__resource_retry(pier__request *request);

/* A queue's `recall` for the chore's request. */
void pier__resource_recall(pier__queue *queue);

/* A `dispose` for a socket. */
void pier__resource_discard(pier__resource *resource);

pier_status pier__resource_close(void *resource, pier_cb *cb, void *user);

/* PIER_OK if it is open and `arguments_are_valid`. */
static inline pier_status pier__resource_check(const void *resource, bool arguments_are_valid)
{
    if (!resource || !arguments_are_valid)
        return PIER_INVALID;
    const pier__handle *handle = &((const pier__resource *)resource)->handle;
    if (pier__loop_is_inherited(handle->loop))
        return PIER_FORKED;
    return handle->closing ? PIER_CLOSED : PIER_OK;
}

/* These give the struct that begins with the resource. */
static inline void *pier__resource_of_queue(pier__queue *queue)
{
    return PIER__OWNER(queue, pier__resource, queue);
}

static inline void *pier__resource_of_request(pier__request *request)
{
    return PIER__OWNER(request, pier__resource, chore.task.request);
}

static inline void *pier__resource_of_chore(pier__chore *chore)
{
    return PIER__OWNER(chore, pier__resource, chore);
}

static inline void *pier__resource_of_op(const pier__op *op)
{
    return PIER__OWNER(op->handle, pier__resource, handle);
}

#endif
