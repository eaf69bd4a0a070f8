/* Submitting requests, passing those that would block to the thread pool, and collecting the
 * results. */
#include "loop/request.h"

#include "base/memory.h"
#include "loop/pool.h"

/* The limits on what one turn collects from the back end. Short turns keep the bytes that were read
 * in the CPU's cache until they are written. */
enum { REQUESTS_PER_TURN = 64, INPUT_BYTES_PER_TURN = 64 * 1024 };
/* After an accept, the turn collects at most this many more requests. The next accept starts only
 * in the callback of the previous accept, so a long turn would slow down accepting. */
enum { REQUESTS_AFTER_ACCEPT = 8 };
/* PIER__WORK requests have their own, higher limit. Passing one to the pool is cheap, but waking
 * the pool's threads is expensive, so large batches are better. */
enum { WORK_PER_TURN = 1024 };

void pier__request_submit(pier_loop *loop, pier__endpoint *endpoint, pier__request *request)
{
    pier__request_begin(request);
    loop->backend->type->submit(loop->backend, endpoint, request);
}

void pier__request_cancel(pier_loop *loop, pier__endpoint *endpoint, pier__request *request)
{
    if (request->in_flight)
        loop->backend->type->cancel(loop->backend, endpoint, request);
}

void pier__request_complete(pier_loop *loop, pier__request *request)
{
    assert(request->in_flight);
    pier__list_push(&loop->completed_requests, pier__link_of_request(request));
}

void pier__request_send(pier_loop *loop, pier__request *request,
                        void (*on_complete)(pier__request *))
{
    request->on_complete = on_complete;
    request->in_flight = true;
    pier__inbox_send(&loop->inbox, request);
}

/* Queues work for the loop's pool in one batch, and work for a private pool separately. Work that
 * is cancelled, or for which no pool can be created, completes through the inbox. */
static void send_to_pool(pier_loop *loop, pier__list blocked)
{
    pier__list batch = {0};
    for (pier__link *link; (link = pier__list_pop(&blocked));) {
        pier__work *work = PIER__CONTAINER_OF(link, pier__work, link);
        pier__request *request = &work->call.request;
        pier_status status = work->pool ? PIER_OK : pier__loop_ensure_pool(loop);
        pier__request_set_status(request,
                                 atomic_load(&work->call.cancelled) ? PIER_CANCELLED : status, 0);
        pier__list private_batch = {0};
        if (request->status == PIER_OK)
            pier__list_push(work->pool ? &private_batch : &batch, link);
        else
            pier__inbox_send(&loop->inbox, request);
        if (!pier__list_empty(&private_batch))
            pier__pool_submit(work->pool, private_batch);
    }
    if (!pier__list_empty(&batch))
        pier__pool_submit(loop->pool, batch);
}

static void call_on_complete(const pier_loop *loop, pier__request *request)
{
    assert(request->in_flight);
    request->in_flight = false;
    if (!pier__loop_is_inherited(loop)) /* a close callback may have called fork() */
        request->on_complete(request);
}

bool pier__request_collect_early(pier_loop *loop, pier__endpoint *endpoint, pier__request *request)
{
    if (!request->in_flight || !loop->backend->type->reap_early(loop->backend, endpoint, request))
        return false;
    call_on_complete(loop, request);
    return true;
}

static bool is_input(const pier__request *request)
{
    return request->kind == PIER__READ || request->kind == PIER__RECEIVE ||
           request->kind == PIER__RECEIVE_NATIVES || request->kind == PIER__RECEIVE_FROM ||
           request->kind == PIER__FILE_READ;
}

static bool collect_from_backend(pier_loop *loop)
{
    pier__list blocked = {0};
    size_t count = 0, limit = REQUESTS_PER_TURN, work_count = 0, input = 0;
    while (count < limit && input < INPUT_BYTES_PER_TURN && work_count < WORK_PER_TURN) {
        pier__request *request = loop->backend->type->reap(loop->backend);
        if (!request)
            break;
        if (request->status == PIER__WOULD_BLOCK) {
            pier__work_of(request)->call.is_offloaded = true;
            pier__list_push(&blocked, &pier__work_of(request)->link);
            work_count += request->kind == PIER__WORK;
            count += request->kind != PIER__WORK;
            continue;
        }
        count++;
        if (request->kind == PIER__ACCEPT)
            limit = pier__min_size(limit, count + REQUESTS_AFTER_ACCEPT);
        input += is_input(request) ? request->bytes : 0;
        call_on_complete(loop, request);
    }
    if (!pier__list_empty(&blocked) && !pier__loop_is_inherited(loop))
        send_to_pool(loop, blocked);
    return count + work_count > 0;
}

static bool collect_list(const pier_loop *loop, pier__list requests)
{
    bool any = !pier__list_empty(&requests);
    for (pier__link *link; (link = pier__list_pop(&requests));)
        call_on_complete(loop, pier__request_of_link(link));
    return any;
}

bool pier__requests_collect(pier_loop *loop)
{
    bool any = collect_list(loop, pier__inbox_take_requests(&loop->inbox));
    any |= collect_from_backend(loop);
    return collect_list(loop, pier__list_take(&loop->completed_requests)) || any;
}

pier_status pier__control_run(pier_loop *loop, pier__endpoint *endpoint, pier__control *call)
{
    pier_status status = loop->backend->type->control(loop->backend, endpoint, call);
    return pier__save_os_error(loop, &(pier__caller){.os_error = call->os_error}, status);
}

pier_status pier__save_os_error(pier_loop *loop, const pier__caller *caller, pier_status status)
{
    if (status != PIER_OK) {
        loop->os_error = caller->os_error;
        loop->os_error_status = status;
    }
    return status;
}
