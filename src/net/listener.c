/* Accepting connections, and listening on TCP. An accept operation allocates its stream when it
 * starts, and keeps the stream in its `data`. A connection is therefore never dropped for lack of
 * memory. */
#include "net/listener.h"

#include "loop/timer.h"
#include "net/tcp.h"
#include "stream/lifecycle.h"

/* A connection that could not be accepted is still in the backlog, so an immediate retry would
 * spin. */
#define PAUSE_AFTER_FAILURE (50 * PIER_MILLISECOND)

static void on_accepted(pier__request *request)
{
    pier_listener *listener = PIER__CONTAINER_OF(request, pier_listener, call.request);
    /* If a client reset its connection before the accept, the listener has not failed. The next
     * connection is accepted instead. */
    pier_status status = request->status == PIER_RESET ? PIER__AGAIN : request->status;
    pier__op *op = pier__op_queue_first(&listener->base.queue);
    pier_stream *stream = op->data;
    if (status == PIER_OK && listener->is_adopted_tcp) /* a failure does not drop the connection */
        pier__tcp_apply_defaults(stream->handle.loop, &stream->endpoint);
    if (status == PIER_OK && pier__op_is_overdue(op)) {
        listener->unclaimed = stream;
        op->data = NULL;
    } else if (status == PIER_OK) {
        pier__handle_open(&stream->handle);
    } else if (status != PIER__AGAIN && status != PIER_CANCELLED) {
        listener->paused_until = pier__from_now(stream->handle.loop, PAUSE_AFTER_FAILURE);
    }
    pier__op_queue_end_attempt(&listener->base.queue,
                               pier__op_is_overdue(op) ? PIER_CANCELLED : status,
                               request->os_error);
}

static void on_pause_over(pier__timer *pause)
{
    pier_listener *listener = PIER__CONTAINER_OF(pause, pier_listener, pause);
    listener->paused_until = 0;
    pier__op_queue_end_attempt(&listener->base.queue, PIER__AGAIN, 0);
}

static void attempt(pier__op_queue *queue, pier__op *first)
{
    pier_listener *listener = pier__queued_handle_of_queue(queue);
    pier_stream *stream = first->data;
    pier_loop *loop = stream->handle.loop;
    if (listener->unclaimed) {
        pier__stream_free(stream);
        first->data = pier__handle_open_or_free(listener->unclaimed, PIER_OK);
        listener->unclaimed = NULL;
        pier__op_queue_end_attempt(queue, PIER_OK, 0);
        return;
    }
    if (listener->paused_until) {
        pier__timer_set(loop, &listener->pause, listener->paused_until);
        return;
    }
    stream->endpoint = (pier__endpoint){{0}};
    listener->call.accepted = &stream->endpoint;
    pier__request_submit(loop, &listener->base.large.endpoint, &listener->call.request);
}

static void cancel(pier__op_queue *queue)
{
    pier_listener *listener = pier__queued_handle_of_queue(queue);
    pier_loop *loop = listener->base.handle.loop;
    if (pier__timer_is_set(&listener->pause)) {
        pier__timer_stop(loop, &listener->pause);
        pier__op_queue_end_attempt(queue, PIER__AGAIN, 0);
        return;
    }
    listener->call.request.is_input_unwanted = pier__op_is_overdue(pier__op_queue_first(queue));
    pier__request_cancel(loop, &listener->base.large.endpoint, &listener->call.request);
}

static void fill_accept_result(const pier__op *op, pier_result *result)
{
    result->listener = pier__queued_handle_of_op(op);
    result->stream = op->status == PIER_OK ? op->data : NULL;
}

static void release_accept(pier__op *op)
{
    if (op->data && op->status != PIER_OK)
        pier__stream_free(op->data);
}

static const pier__op_type accept_type = {pier__op_queue_interrupt, fill_accept_result,
                                          release_accept,           .fairness_class = PIER__ACCEPTS,
                                          .borrows_nothing = true,  .name = "accept"};

pier_op pier_accept(pier_listener *listener, pier_cb *cb, void *user)
{
    if (!listener || !cb)
        return PIER_INVALID;
    pier__handle *handle = &listener->base.handle;
    pier__op *op;
    pier_status status = pier__op_new_on(handle, &accept_type, cb, user, &op);
    if (status != PIER_OK)
        return status;
    op->data = pier__stream_new(handle->loop, pier__kind_accepted_by(handle->kind));
    if (!op->data)
        return pier__op_refuse(handle->loop, op, PIER_NO_MEMORY);
    return pier__op_queue_add(&listener->base.queue, op);
}

static void dispose_local(pier__queued_handle *base)
{
    base->handle.loop->system->local->stop_listening(&base->large);
}

/* Resets the unclaimed connection, as the OS resets the connections in its backlog. */
static void drop_unclaimed(pier__queued_handle *base)
{
    pier_stream *stream = PIER__CONTAINER_OF(base, pier_listener, base)->unclaimed;
    if (stream)
        pier_reset(pier__handle_open_or_free(stream, PIER_OK), NULL, NULL);
}

static const pier__queued_handle_type tcp_type = {sizeof(pier_listener),
                                                  {attempt, cancel},
                                                  pier__queued_handle_discard,
                                                  .is_socket = true,
                                                  .drop_input = drop_unclaimed,
                                                  .name = "listener",
                                                  .describe = pier__queued_handle_describe_socket};
static const pier__queued_handle_type local_type = {
    sizeof(pier_listener), {attempt, cancel},
    dispose_local,         .dispose_blocks = true,
    .is_socket = true,     .drop_input = drop_unclaimed,
    .name = "listener",    .describe = pier__queued_handle_describe_socket};

pier_status pier__listener_new(pier_loop *loop, pier__handle_kind kind, pier_listener **listener)
{
    pier_status status = pier__queued_handle_new(
        loop, kind == PIER__KIND_TCP_LISTENER ? &tcp_type : &local_type, listener);
    if (status == PIER_OK) {
        (*listener)->base.handle.kind = (uint8_t)kind;
        (*listener)->pause = pier__timer_for(on_pause_over);
        (*listener)->call.request =
            (pier__request){.on_complete = on_accepted, .kind = PIER__ACCEPT};
    }
    return status;
}

static pier_status listen_tcp(pier_loop *loop, pier__endpoint *socket, const pier_addr *addr,
                              const pier_tcp_opts *opts)
{
    pier__control listen = {PIER__LISTEN, .addr = *addr};
    listen.backlog = opts->backlog ? (int32_t)opts->backlog : INT32_MAX;
    return pier__tcp_open(loop, socket, addr, opts, &listen);
}

pier_status pier_listen(pier_loop *loop, const char *host, uint16_t port, const pier_tcp_opts *opts,
                        pier_listener **listener)
{
    if (listener)
        *listener = NULL;
    pier_tcp_opts chosen;
    pier_addr addr;
    pier_status status = loop && listener ? pier__tcp_read_opts(&chosen, opts) : PIER_INVALID;
    if (status == PIER_OK)
        status = pier__addr_parse(loop->system->names->find_interface, host, port, &addr);
    if (status == PIER_OK)
        status = pier__listener_new(loop, PIER__KIND_TCP_LISTENER, listener);
    if (status != PIER_OK)
        return status;

    pier__queued_handle *made = &(*listener)->base;
    status = listen_tcp(loop, &made->large.endpoint, &addr, &chosen);
    *listener = pier__handle_open_or_free(made, status);
    return status;
}

pier_status pier_listener_close(pier_listener *listener, pier_cb *cb, void *user)
{
    return pier__handle_close(listener, cb, user);
}

pier_status pier_listener_addr(pier_listener *listener, pier_addr *addr)
{
    pier_status status = pier__queued_handle_check(
        listener, addr && listener && listener->base.handle.kind == PIER__KIND_TCP_LISTENER);
    if (status != PIER_OK)
        return status;
    return pier__socket_address(listener->base.handle.loop, &listener->base.large.endpoint,
                                PIER__GET_LOCAL, addr);
}
