/* Sending and receiving UDP datagrams. The `data` of each operation is a `batch`. */
#include "buf/pieces.h"
#include "loop/request.h"
#include "net/udp.h"

#include <string.h>

typedef struct batch {
    pier_space into; /* the caller's memory, for pier_udp_read() */
    size_t count, done;
    pier_datagram datagrams[];
} batch;

static void fill_send_result(const pier__op *op, pier_result *result)
{
    const batch *self = op->data;
    result->udp = pier__queued_handle_of_op(op);
    result->count = self->done;
    for (size_t i = 0; i < self->done; i++)
        result->bytes += self->datagrams[i].size;
}

static void fill_receive_result(const pier__op *op, pier_result *result)
{
    const batch *self = op->data;
    fill_send_result(op, result);
    result->datagrams = self->done ? self->datagrams : NULL;
    result->data = self->done ? self->into.data : NULL;
}

static void release_receive(pier__op *op)
{
    batch *self = op->data;
    for (size_t i = 0; i < self->done; i++)
        pier_buf_release(self->datagrams[i].buf);
}

/* Removes the next `count` unsent datagrams of a send from the size of the send queue. */
static void uncount(pier_udp *udp, const batch *self, size_t count)
{
    udp->queued_count -= count;
    for (size_t i = 0; i < count; i++)
        udp->queued_bytes -= self->datagrams[self->done + i].size;
}

/* The first send has a request in flight, so on_sent() accounts for its datagrams. */
static void interrupt_send(pier_loop *loop, pier__op *op)
{
    const batch *self = op->data;
    if (op != pier__op_queue_first(op->queue))
        uncount(pier__queued_handle_of_op(op), self, self->count);
    pier__op_queue_interrupt(loop, op);
}

static const pier__op_type send_type = {interrupt_send, fill_send_result,
                                        .state_size = sizeof(batch), .name = "udp_send"};
static const pier__op_type read_type = {pier__op_queue_interrupt, fill_receive_result,
                                        .fairness_class = PIER__DATAGRAMS,
                                        .state_size = sizeof(batch), .name = "udp_read"};
static const pier__op_type receive_type = {
    pier__op_queue_interrupt,          fill_receive_result,         release_receive,
    .fairness_class = PIER__DATAGRAMS, .state_size = sizeof(batch), .releases_result = true,
    .borrows_nothing = true,           .name = "udp_recv"};

static void submit(pier_udp *udp, pier__large_request *call, pier__request_kind kind, batch *rest)
{
    call->request.kind = (uint8_t)kind;
    call->request.data = rest->datagrams + rest->done;
    call->request.size = (uint32_t)(rest->count - rest->done);
    call->into = rest->into;
    call->count = 0;
    pier__request_submit(udp->base.handle.loop, &udp->base.large.endpoint, &call->request);
}

/* Adds queued datagrams to the batch of a receive operation. Returns PIER_NO_MEMORY if the batch is
 * still empty afterwards. */
static pier_status fill_from_queue(pier_udp *udp, const pier__op *op)
{
    batch *self = op->data;
    for (; self->done < self->count && !pier__gro_queue_empty(&udp->gro_queue); self->done++) {
        pier_datagram *next = &self->datagrams[self->done];
        if (op->type == &read_type)
            pier__gro_queue_read(&udp->gro_queue, self->into, next);
        else if (!pier__gro_queue_take(&udp->gro_queue, next))
            break;
    }
    return self->done > 0 ? PIER_OK : PIER_NO_MEMORY;
}

/* Prepares to queue the datagrams of an overdue receive for the next receive. Returns false if
 * there is no memory, or if the OS has already truncated the datagram to the size of the overdue
 * read. */
static bool prepare_to_keep(pier_udp *udp, batch *self)
{
    pier__buffers *buffers = udp->base.handle.loop->buffers;
    if (udp->receiving.request.kind == PIER__RECEIVE_FROM)
        return pier__gro_queue_reserve(&udp->gro_queue, buffers, udp->receiving.count);
    pier_datagram *only = self->datagrams;
    if (only->flags & PIER_DATAGRAM_TRUNCATED)
        return false;
    only->buf = pier__buf_copy(buffers, only->data, only->size);
    if (only->buf)
        only->data = pier_buf_data(only->buf);
    return only->buf != NULL;
}

static void on_received(pier__request *request)
{
    pier_udp *udp = PIER__CONTAINER_OF(request, pier_udp, receiving.request);
    pier__op *op = pier__op_queue_first(&udp->base.queue);
    batch *self = op->data;
    size_t count = udp->receiving.count;
    bool keeps = pier__op_is_overdue(op) && (count == 0 || prepare_to_keep(udp, self));
    if (count == 0 && !keeps) {
        pier__op_queue_end_attempt(&udp->base.queue, request->status, request->os_error);
        return;
    }
    if (request->os_error && request->status != PIER_CANCELLED) {
        udp->failure = request->status;
        udp->os_error = request->os_error;
    }
    bool must_copy = op->type == &read_type && request->kind == PIER__RECEIVE_FROM;
    for (size_t i = 0; i < count; i++) {
        pier_datagram *each = &self->datagrams[i];
        pier__udp_finish_received(udp, each);
        if (keeps || must_copy || each->reserved || self->done < i)
            pier__gro_queue_add(&udp->gro_queue, each);
        else
            self->done++;
    }
    pier__op_queue_end_attempt(&udp->base.queue, keeps ? PIER_CANCELLED : fill_from_queue(udp, op),
                               0);
}

static void attempt_receive(pier__op_queue *queue, pier__op *first)
{
    pier_udp *udp = pier__queued_handle_of_queue(queue);
    batch *self = first->data;
    if (!pier__gro_queue_empty(&udp->gro_queue)) {
        pier__op_queue_end_attempt(queue, fill_from_queue(udp, first), 0);
        return;
    }
    pier_status failure = udp->failure;
    udp->failure = PIER_OK;
    udp->may_get_gro_packets |= self->count > 1;
    bool is_direct = first->type == &read_type && !udp->may_get_gro_packets;
    if (failure != PIER_OK)
        pier__op_queue_end_attempt(queue, failure, udp->os_error);
    else
        submit(udp, &udp->receiving, is_direct ? PIER__READ_FROM : PIER__RECEIVE_FROM, self);
}

/* Clears the source address of a reply that the OS has refused, and returns whether to send the
 * reply again. A reply cannot be sent from the broadcast address that the original datagram was
 * sent to. Only the OS knows which addresses are broadcast addresses, so after a refusal the OS
 * chooses the source. */
static bool drop_source(pier_datagram *datagram, pier_status failure)
{
    bool is_reply = datagram->interface_index && datagram->local.family;
    if (!is_reply || (failure != PIER_INVALID && failure != PIER_ADDRESS_UNAVAILABLE &&
                      failure != PIER_UNREACHABLE))
        return false;
    datagram->local = (pier_addr){0};
    return true;
}

/* If more than one send is queued, this asks the loop to collect the sends' results early. See
 * loop/end_of_turn.h. */
static void note_if_behind(pier_udp *udp)
{
    const pier__list *sends = &udp->sends.ops;
    if (udp->is_behind || pier__list_empty(sends) || !pier__list_next(sends, sends->first))
        return;
    udp->is_behind = true;
    pier__list_push(&udp->base.handle.loop->early_reap_hooks, &udp->early_reap.link);
}

static size_t reap_early(pier__turn_hook *hook)
{
    pier_udp *udp = PIER__CONTAINER_OF(hook, pier_udp, early_reap);
    udp->is_behind = false;
    pier__request *send = &udp->sending.request;
    size_t datagrams = send->size;
    return pier__request_collect_early(udp->base.handle.loop, &udp->base.large.endpoint, send)
               ? datagrams
               : 0;
}

static void on_sent(pier__request *request)
{
    pier_udp *udp = PIER__CONTAINER_OF(request, pier_udp, sending.request);
    const pier__op *op = pier__op_queue_first(&udp->sends);
    batch *self = op->data;
    uncount(udp, self, udp->sending.count);
    self->done += udp->sending.count;
    bool has_more =
        self->done < self->count &&
        (request->status == PIER_OK || drop_source(&self->datagrams[self->done], request->status));
    if (!has_more || pier__op_interrupted(op))
        uncount(udp, self, self->count - self->done);
    pier__op_queue_end_attempt(&udp->sends, has_more ? PIER__AGAIN : request->status,
                               request->os_error);
    note_if_behind(udp);
}

static void attempt_send(pier__op_queue *queue, pier__op *first)
{
    pier_udp *udp = PIER__CONTAINER_OF(queue, pier_udp, sends);
    batch *self = first->data;
    if (self->count == 0)
        pier__op_queue_end_attempt(queue, PIER_OK, 0);
    else
        submit(udp, &udp->sending, PIER__SEND_TO, self);
}

static void cancel(pier__op_queue *queue)
{
    pier_udp *udp = pier__queued_handle_of_op(pier__op_queue_first(queue));
    pier__large_request *call = queue == &udp->sends ? &udp->sending : &udp->receiving;
    call->request.is_input_unwanted = pier__op_is_overdue(pier__op_queue_first(queue));
    pier__request_cancel(udp->base.handle.loop, &udp->base.large.endpoint, &call->request);
}

static void abort_sends(pier__queued_handle *base)
{
    pier__op_queue_abort(base->handle.loop, &PIER__CONTAINER_OF(base, pier_udp, base)->sends);
}

static void dispose(pier__queued_handle *base)
{
    pier_udp *udp = PIER__CONTAINER_OF(base, pier_udp, base);
    if (udp->is_behind)
        pier__list_remove(&base->handle.loop->early_reap_hooks, &udp->early_reap.link);
    pier__queued_handle_discard(base);
    pier__udp_free_memberships(udp);
    pier__gro_queue_clear(&udp->gro_queue);
}

static const pier__op_queue_type sends_type = {attempt_send, cancel, .is_output = true};
static const pier__queued_handle_type udp_type = {sizeof(pier_udp),
                                                  {attempt_receive, cancel},
                                                  dispose,
                                                  .is_socket = true,
                                                  .abort = abort_sends,
                                                  .name = "udp",
                                                  .describe = pier__queued_handle_describe_socket};

pier_status pier__udp_new(pier_loop *loop, pier_udp **udp)
{
    pier_status status = pier__queued_handle_new(loop, &udp_type, udp);
    if (status == PIER_OK) {
        (*udp)->sends.type = &sends_type;
        (*udp)->early_reap.run = reap_early;
        (*udp)->receiving.request.on_complete = on_received;
        (*udp)->sending.request.on_complete = on_sent;
    }
    return status;
}

/* Creates an operation with room for `count` datagrams, and for `extra` bytes after them. */
static pier_status new_op(pier_udp *udp, const pier__op_type *type, size_t count, size_t extra,
                          pier_cb *cb, void *user, pier__op **op)
{
    if (count > PIER_MAX_DATAGRAMS)
        return PIER_LIMIT;
    pier_status status = pier__op_create(udp->base.handle.loop, &udp->base.handle, type,
                                         count * sizeof(pier_datagram) + extra, cb, user, op);
    if (status == PIER_OK)
        *(batch *)(*op)->data = (batch){.count = count};
    return status;
}

static pier_op receive(pier_udp *udp, const pier__op_type *type, pier_space into, size_t max_count,
                       pier_cb *cb, void *user)
{
    if (!udp || !cb || max_count == 0 || (into.size && !into.data))
        return PIER_INVALID;
    pier__op *op;
    pier_status status = new_op(udp, type, max_count, 0, cb, user, &op);
    if (status != PIER_OK)
        return status;
    ((batch *)op->data)->into = (pier_space){into.data, pier__min_size(into.size, PIER__BUF_MAX)};
    return pier__op_queue_add(&udp->base.queue, op);
}

pier_op pier_udp_read(pier_udp *udp, void *into, size_t size, pier_cb *cb, void *user)
{
    return receive(udp, &read_type, (pier_space){into, size}, 1, cb, user);
}

pier_op pier_udp_recv(pier_udp *udp, size_t max_count, pier_cb *cb, void *user)
{
    return receive(udp, &receive_type, (pier_space){NULL, 0}, max_count, cb, user);
}

/* Validates the datagrams of a new send operation, and starts or refuses the operation. */
static pier_op start_send(pier_udp *udp, pier__op *op)
{
    batch *self = op->data;
    uint64_t bytes = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (!pier__udp_prepare_to_send(udp, &self->datagrams[i]))
            return pier__op_refuse(udp->base.handle.loop, op, PIER_INVALID);
        bytes += self->datagrams[i].size;
    }
    udp->queued_bytes += bytes;
    udp->queued_count += self->count;
    pier_op id = pier__op_queue_add(&udp->sends, op);
    note_if_behind(udp);
    return id;
}

pier_op pier_udp_send_batch(pier_udp *udp, const pier_datagram *datagrams, size_t count,
                            pier_cb *cb, void *user)
{
    if (!udp || (count && !datagrams))
        return PIER_INVALID;
    pier__op *op;
    pier_status status = new_op(udp, &send_type, count, 0, cb, user, &op);
    if (status != PIER_OK)
        return status;
    if (count > 0)
        memcpy(((batch *)op->data)->datagrams, datagrams, count * sizeof *datagrams);
    return start_send(udp, op);
}

/* The pieces are joined in the operation's own memory, after its one pier_datagram. */
pier_op pier_udp_sendv(pier_udp *udp, const pier_bytes *pieces, size_t count, const pier_addr *peer,
                       pier_cb *cb, void *user)
{
    uint64_t size;
    pier_status status = udp ? pier__pieces_measure(pieces, count, &size) : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    if (size > PIER_MAX_DATAGRAM_SIZE)
        return PIER_LIMIT;
    pier__op *op;
    status = new_op(udp, &send_type, 1, (size_t)size, cb, user, &op);
    if (status != PIER_OK)
        return status;
    pier_datagram *only = ((batch *)op->data)->datagrams;
    char *joined = (char *)(only + 1);
    *only = (pier_datagram){joined, (size_t)size, peer ? *peer : (pier_addr){0}};
    for (size_t i = 0; i < count; joined += pieces[i++].size) {
        if (pieces[i].size > 0)
            memcpy(joined, pieces[i].data, pieces[i].size);
    }
    return start_send(udp, op);
}

pier_op pier_udp_send(pier_udp *udp, const void *data, size_t size, const pier_addr *peer,
                      pier_cb *cb, void *user)
{
    pier_datagram datagram = {data, size, peer ? *peer : (pier_addr){0}};
    return pier_udp_send_batch(udp, &datagram, 1, cb, user);
}

uint64_t pier_udp_queued(const pier_udp *udp)
{
    return udp && !udp->base.handle.closing ? udp->queued_bytes : 0;
}

uint64_t pier_udp_queued_count(const pier_udp *udp)
{
    return udp && !udp->base.handle.closing ? udp->queued_count : 0;
}
