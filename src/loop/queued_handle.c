/* The life of a handle with one queue. */
#include "loop/queued_handle.h"

#include "loop/fork.h"
#include "loop/request.h"

#include <string.h>

static pier__resource *resource_of(pier__handle *handle)
{
    return PIER__OWNER(handle, pier__resource, handle);
}

static void abort_resource(pier__handle *handle)
{
    pier__resource *resource = resource_of(handle);
    pier__queue_abort(handle->loop, &resource->queue);
    if (resource->type->abort)
        resource->type->abort(resource);
}

static pier_status dispose(pier__chore *chore)
{
    pier__resource *resource = pier__resource_of_chore(chore);
    resource->type->dispose(resource);
    return PIER_OK;
}

static void on_disposed(pier__request *request)
{
    pier__resource *resource = pier__resource_of_request(request);
    /* Close cannot fail: if the pool has no thread for it, the loop blocks. */
    if (request->status != PIER_OK)
        resource->type->dispose(resource);
    if (resource->type->leave)
        resource->type->leave(resource);
    pier__handle_finish(&resource->handle);
}

static void release_resource(pier__handle *handle)
{
    pier__resource *resource = resource_of(handle);
    if (resource->type->drop_input)
        resource->type->drop_input(resource);
    pier__control_run(handle->loop, &resource->wide.endpoint,
                      &(pier__control){.kind = PIER__DETACH});
    if (resource->type->dispose_blocks) {
        pier__chore_submit(handle->loop, &resource->chore, dispose, on_disposed);
        return;
    }
    resource->type->dispose(resource);
    pier__request *request = &resource->chore.task.request;
    request->returned = on_disposed;
    pier__request_begin(request);
    pier__request_answer(handle->loop, request);
}

static void free_resource(pier__handle *handle)
{
    pier__give_back(resource_of(handle));
}

static void close_copy(pier__handle *handle)
{
    const pier__resource *resource = resource_of(handle);
    if (resource->type->is_socket)
        pier__endpoint_close_copy(handle->loop, &resource->wide.endpoint);
}

static const pier__handle_type handle_type = {abort_resource, release_resource, free_resource,
                                              close_copy};

pier_status pier__resource_new(pier_loop *loop, const pier__resource_type *type, void *resource)
{
    pier_status status = pier__loop_check(loop);
    if (status != PIER_OK)
        return status;
    void *memory = pier__borrow(loop->buffers, type->size);
    if (!memory)
        return PIER_NO_MEMORY;
    pier__resource *made = memset(memory, 0, type->size);
    made->handle = (pier__handle){.type = &handle_type, loop};
    made->type = type;
    made->queue.type = &type->queue;
    memcpy(resource, &memory, sizeof memory);
    return PIER_OK;
}

void *pier__resource_settle(pier__resource *resource, pier_status status)
{
    if (status != PIER_OK) {
        pier__give_back(resource);
        return NULL;
    }
    pier__handle_open(&resource->handle);
    return resource;
}

pier_op pier__resource_start(void *resource, const pier__op_type *type, size_t size, pier_cb *cb,
                             void *user)
{
    pier__resource *self = resource;
    pier__op *op;
    pier_status status =
        self && cb ? pier__op_new_on(&self->handle, type, cb, user, &op) : PIER_INVALID;
    if (status == PIER_OK)
        status = pier__op_borrow(self->handle.loop, op, size);
    if (status != PIER_OK)
        return status;
    memset(op->data, 0, size);
    return pier__queue_add(&self->queue, op);
}

void pier__resource_await(pier__resource *resource, void (*returned)(pier__request *))
{
    pier__task *task = &resource->chore.task;
    pier__task_init(task, &resource->wide.endpoint, returned);
    task->request.kind = PIER__AWAIT;
    pier__task_submit(resource->handle.loop, task);
}

void pier__resource_conclude(pier__request *request)
{
    pier__resource *resource = pier__resource_of_request(request);
    pier__queue_conclude(&resource->queue, request->status, request->os_error);
}

void pier__resource_retry(pier__request *request)
{
    if (request->status == PIER_OK)
        request->status = PIER__AGAIN;
    pier__resource_conclude(request);
}

void pier__resource_recall(pier__queue *queue)
{
    pier__resource *resource = pier__resource_of_queue(queue);
    pier__task_recall(resource->handle.loop, &resource->chore.task);
}

void pier__resource_discard(pier__resource *resource)
{
    pier__control_run(resource->handle.loop, &resource->wide.endpoint,
                      &(pier__control){.kind = PIER__DISCARD});
}

pier_status pier__resource_close(void *resource, pier_cb *cb, void *user)
{
    return pier__handle_close(resource ? &((pier__resource *)resource)->handle : NULL, cb, user);
}
