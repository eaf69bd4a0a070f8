/* Creating and closing queued handles, and the helpers that their types share. */
#include "loop/queued_handle.h"

#include "loop/fork.h"
#include "loop/request.h"

#include <string.h>

static pier__queued_handle *base_of(pier__handle *handle)
{
    return PIER__CONTAINER_OF(handle, pier__queued_handle, handle);
}

static void abort_handle(pier__handle *handle)
{
    pier__queued_handle *base = base_of(handle);
    pier__op_queue_abort(handle->loop, &base->queue);
    if (base->type->abort)
        base->type->abort(base);
}

static pier_status dispose(pier__work *work)
{
    pier__queued_handle *base = pier__queued_handle_of_work(work);
    base->type->dispose(base);
    return PIER_OK;
}

static void on_disposed(pier__request *request)
{
    pier__queued_handle *base = pier__queued_handle_of_request(request);
    /* A close cannot fail. If the pool could not run `dispose`, run it here, although it blocks the
     * loop. */
    if (request->status != PIER_OK)
        base->type->dispose(base);
    if (base->type->after_dispose)
        base->type->after_dispose(base);
    pier__handle_finish_close(&base->handle);
}

static void close_handle(pier__handle *handle)
{
    pier__queued_handle *base = base_of(handle);
    if (base->type->drop_input)
        base->type->drop_input(base);
    pier__control_do(handle->loop, &base->large.endpoint, PIER__DETACH);
    if (base->type->dispose_blocks) {
        pier__work_run(handle->loop, &base->work, PIER__SHORT_LANE, dispose, on_disposed);
        return;
    }
    base->type->dispose(base);
    /* Finish the close from a later collection, so that the close callback does not run inside this
     * call. */
    pier__request *request = &base->work.call.request;
    request->on_complete = on_disposed;
    pier__request_begin(request);
    pier__request_complete(handle->loop, request);
}

static void close_after_fork(pier__handle *handle)
{
    const pier__queued_handle *base = base_of(handle);
    if (base->type->is_socket)
        pier__endpoint_close_after_fork(handle->loop, &base->large.endpoint);
}

static void describe(pier__handle *handle, pier__subject *subject)
{
    pier__queued_handle *base = base_of(handle);
    subject->kind = base->type->name;
    if (base->type->describe)
        base->type->describe(base, subject);
}

static const pier__handle_type handle_type = {
    abort_handle,     close_handle,     pier__handle_free_pooled,
    close_after_fork, .name = "handle", .describe = describe};

pier_status pier__queued_handle_new(pier_loop *loop, const pier__queued_handle_type *type,
                                    void *base)
{
    pier_status status = pier__loop_check(loop);
    if (status != PIER_OK)
        return status;
    void *memory = pier__pooled_alloc(loop->buffers, type->size);
    if (!memory)
        return PIER_NO_MEMORY;
    pier__queued_handle *created = memset(memory, 0, type->size);
    created->handle = (pier__handle){.type = &handle_type, loop};
    created->type = type;
    created->queue.type = &type->queue;
    memcpy(base, &memory, sizeof memory);
    return PIER_OK;
}

pier_op pier__queued_handle_start(void *base, const pier__op_type *type, pier_cb *cb, void *user)
{
    pier__queued_handle *self = base;
    pier__op *op;
    pier_status status =
        self && cb ? pier__op_new_on(&self->handle, type, cb, user, &op) : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    memset(op->data, 0, type->state_size);
    return pier__op_queue_add(&self->queue, op);
}

void pier__queued_handle_wait_event(pier__queued_handle *base, void (*on_complete)(pier__request *))
{
    pier__work *work = &base->work;
    pier__work_init(work, &base->large.endpoint, on_complete);
    work->call.request.kind = PIER__WAIT_EVENT;
    pier__work_submit(base->handle.loop, work);
}

void pier__queued_handle_end_attempt(pier__request *request)
{
    pier__queued_handle *base = pier__queued_handle_of_request(request);
    pier__op_queue_end_attempt(&base->queue, request->status, request->os_error);
}

void pier__queued_handle_retry(pier__request *request)
{
    if (request->status == PIER_OK)
        request->status = PIER__AGAIN;
    pier__queued_handle_end_attempt(request);
}

void pier__queued_handle_cancel(pier__op_queue *queue)
{
    pier__queued_handle *base = pier__queued_handle_of_queue(queue);
    pier__work_cancel(base->handle.loop, &base->work);
}

void pier__queued_handle_discard(pier__queued_handle *base)
{
    pier__control_do(base->handle.loop, &base->large.endpoint, PIER__DISCARD);
}

void pier__queued_handle_describe_socket(pier__queued_handle *base, pier__subject *subject)
{
    subject->socket = pier__handle_is_released(&base->handle) ? NULL : &base->large.endpoint;
}
