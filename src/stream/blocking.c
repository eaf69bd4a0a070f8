/* The transport for streams that support only blocking calls. The stream has a private thread pool,
 * with one thread for each direction.
 *
 * A cancellation or a close interrupts the blocking call, and waits a short time to learn how many
 * bytes the call transferred. But a call can be stuck, for example on a dead file server. So each
 * call uses the transport's own memory, and pier can stop waiting for it. The bytes of a cancelled
 * read are kept for the next read, and a close abandons the call. An abandoned call may outlive the
 * loop, so the transport's memory comes from malloc.
 *
 * A shutdown and the passing of descriptors never block, so they go directly to the back end. */
#include "stream/blocking.h"

#include "base/memory.h"
#include "loop/timer.h"
#include "loop/work.h"
#include "stream/terminal.h"

#include <stdlib.h>
#include <string.h>

/* An interrupt can miss a call that is just beginning, so it is repeated for up to half a
 * second. */
#define INTERRUPT_INTERVAL (10 * PIER_MILLISECOND)
enum { MAX_INTERRUPTS = 50 };

typedef struct direction {
    pier__work work;
    struct blocking *owner;
    pier__request *waiting; /* the stream's request, or NULL after it has completed */
    bool is_cancelled;      /* `waiting` completes when the present call ends */
    bool is_direct;         /* the stream's latest request went directly to the back end */
    pier__timer timer;
    unsigned interrupts; /* how often the present call has been interrupted */
    bool abandoned;
    size_t start, end;      /* input only: the range of `bytes` that is unread */
    pier_status end_status; /* input only: the status that follows those bytes */
    char *bytes;
} direction;

typedef struct blocking {
    pier__transport transport;
    pier_loop *loop;
    pier_pool *pool;
    const pier__backend_type *backend_type;
    const pier__native_calls *natives;
    pier__large_endpoint large;
    direction input, output;
    pier__terminal terminal;

    pier__request *close;
    pier__work closing;
    atomic_int references; /* one for the stream, and one for each abandoned call */
    char storage[2][PIER__BUF_MAX];
} blocking;

static blocking *blocking_of(pier__transport *transport)
{
    return PIER__CONTAINER_OF(transport, blocking, transport);
}

static void complete_request(direction *side, pier_status status, int32_t os_error)
{
    pier__transport_complete(side->owner->loop, &side->waiting, status, os_error);
    side->is_cancelled = false;
}

static void close_native(blocking *self)
{
    self->natives->close_blocking(&self->large);
}

static void release(blocking *self)
{
    if (atomic_fetch_sub(&self->references, 1) == 1) {
        close_native(self);
        free(self);
    }
}

static void discard(pier__work *work)
{
    release(PIER__CONTAINER_OF(work, direction, work)->owner);
}

static void perform(pier__work_request *call)
{
    PIER__CONTAINER_OF(call, direction, work.call)->owner->backend_type->perform(NULL, call);
}

static void on_complete(pier__request *request);

static void start_call(direction *side, pier__request_kind kind, size_t size)
{
    blocking *self = side->owner;
    pier__work_init(&side->work, &self->large.endpoint, on_complete);
    side->work.call.request.kind = (uint8_t)kind;
    side->work.call.request.data = side->bytes;
    side->work.call.request.size = (uint32_t)size;
    side->work.call.perform = perform;
    side->work.discard = discard;
    side->work.pool = self->pool;
    side->work.call.lane = PIER__UNBOUNDED_LANE;
    side->interrupts = 0;
    pier__work_submit(self->loop, &side->work);
}

/* Returns a message of `size` bytes and no descriptors, or NULL if there is no memory. */
static pier__descriptor_message *new_message(pier_loop *loop, size_t size)
{
    pier__descriptor_message *message = pier__pooled_alloc(loop->buffers, sizeof *message);
    if (message)
        *message = (pier__descriptor_message){.buf = pier_buf_new(loop, size)};
    if (message && message->buf)
        return message;
    pier__pooled_free(message);
    return NULL;
}

static pier_status copy_input(direction *input, pier__request *request)
{
    size_t size = pier__min_size(input->end - input->start, request->size);
    void *into = request->data;
    if (request->kind == PIER__RECEIVE) {
        request->data = pier_buf_new(input->owner->loop, size);
        into = pier_buf_data(request->data);
    } else if (request->kind == PIER__RECEIVE_NATIVES) {
        pier__descriptor_message *message = request->data = new_message(input->owner->loop, size);
        into = message ? pier_buf_data(message->buf) : NULL;
    }
    if (!into)
        return PIER_NO_MEMORY;
    memcpy(into, input->bytes + input->start, size);
    input->start += size;
    request->bytes = (uint32_t)size;
    return PIER_OK;
}

static void submit_directly(direction *side)
{
    pier__request *request = side->waiting;
    side->waiting = NULL;
    side->is_direct = true;
    request->in_flight = false;
    pier__request_submit(side->owner->loop, &side->owner->large.endpoint, request);
}

static void serve_read(direction *input)
{
    pier__request *request = input->waiting;
    if (input->start < input->end) {
        complete_request(input, copy_input(input, request), 0);
    } else if (input->end_status != PIER_OK) {
        complete_request(input, input->end_status, input->work.call.request.os_error);
        input->end_status = PIER_OK;
    } else if (input->is_cancelled) {
        complete_request(input, PIER_CANCELLED, 0);
    } else if (input->work.call.request.in_flight) {
        return; /* the input of an earlier call comes first */
    } else if (request->kind == PIER__RECEIVE_NATIVES) {
        submit_directly(input);
    } else {
        start_call(input, PIER__BLOCKING_READ, pier__min_size(request->size, PIER__BUF_MAX));
    }
}

static void serve_write(direction *output)
{
    const pier_bytes *pieces = output->waiting->source;
    size_t size = 0;
    for (uint32_t i = 0; i < output->waiting->size && size < PIER__BUF_MAX; i++) {
        size_t share = pier__min_size(pieces[i].size, PIER__BUF_MAX - size);
        memcpy(output->bytes + size, pieces[i].data, share);
        size += share;
    }
    start_call(output, PIER__BLOCKING_WRITE, size);
}

static pier_status run_close(pier__work *work)
{
    close_native(PIER__CONTAINER_OF(work, blocking, closing));
    return PIER_OK;
}

static void on_closed(pier__request *request)
{
    blocking *self = PIER__CONTAINER_OF(request, blocking, closing.call.request);
    if (request->status != PIER_OK)
        close_native(self); /* no pool thread was available for the close */
    pier__request_complete(self->loop, self->close);
    free(self);
}

static bool is_awaited(const direction *side)
{
    return !side->abandoned && side->work.call.request.in_flight;
}

static void close_if_idle(blocking *self)
{
    if (is_awaited(&self->input) || is_awaited(&self->output))
        return;
    pier__control_do(self->loop, &self->large.endpoint, PIER__DETACH);
    pier_pool_free(self->pool);
    if (self->input.abandoned || self->output.abandoned) {
        pier__request_complete(self->loop, self->close);
        release(self);
    } else {
        pier__work_run(self->loop, &self->closing, PIER__SHORT_LANE, run_close, on_closed);
    }
}

static void on_complete(pier__request *request)
{
    direction *side = PIER__CONTAINER_OF(request, direction, work.call.request);
    blocking *self = side->owner;
    pier__timer_stop(self->loop, &side->timer);
    if (self->close) {
        close_if_idle(self);
    } else if (side == &self->input) {
        side->start = 0;
        side->end = request->bytes;
        side->end_status = request->status == PIER_CANCELLED ? PIER_OK : request->status;
        if (side->waiting)
            serve_read(side);
    } else if (side->waiting) {
        side->waiting->bytes = request->bytes;
        complete_request(side, request->status, request->os_error);
    }
}

static void abandon_call(direction *side)
{
    atomic_fetch_add(&side->owner->references, 1);
    side->abandoned = pier__work_abandon(side->owner->loop, &side->work);
    if (!side->abandoned)
        atomic_fetch_sub(&side->owner->references, 1);
}

/* Interrupts the blocking call, and sets the timer to repeat the interrupt. If the call does not
 * return in time, or cannot be interrupted, this function stops waiting for it. */
static void interrupt_call(direction *side)
{
    blocking *self = side->owner;
    pier__work_cancel(self->loop, &side->work);
    bool may_return = !side->work.call.is_offloaded || !self->natives->interrupt ||
                      self->natives->interrupt(&side->work.call, self->close != NULL);
    bool waits = may_return && side->interrupts < MAX_INTERRUPTS;
    side->interrupts += waits;
    pier__timer_set(self->loop, &side->timer,
                    waits ? pier__from_now(self->loop, INTERRUPT_INTERVAL) : PIER_FOREVER);
    if (!waits && self->close)
        abandon_call(side);
    else if (!waits)
        complete_request(side, side == &self->input ? PIER_CANCELLED : PIER_ABORTED, 0);
}

static void on_interrupt_timer(pier__timer *timer)
{
    direction *side = PIER__CONTAINER_OF(timer, direction, timer);
    interrupt_call(side);
    if (side->owner->close)
        close_if_idle(side->owner);
}

static void begin_close(blocking *self, pier__request *request)
{
    self->close = request;
    pier__terminal_release(&self->terminal);
    if (self->input.work.call.request.in_flight)
        interrupt_call(&self->input);
    if (self->output.work.call.request.in_flight)
        interrupt_call(&self->output);
    close_if_idle(self);
}

static direction *side_of(blocking *self, const pier__request *request)
{
    bool reads = request->kind == PIER__READ || request->kind == PIER__RECEIVE ||
                 request->kind == PIER__RECEIVE_NATIVES;
    return reads ? &self->input : &self->output;
}

static void submit(pier__transport *transport, pier__request *request)
{
    blocking *self = blocking_of(transport);
    pier__request_begin(request);
    if (request->kind == PIER__CLOSE) {
        begin_close(self, request);
        return;
    }
    direction *side = side_of(self, request);
    side->waiting = request;
    side->is_direct = false;
    if (side == &self->input)
        serve_read(side);
    else if (request->kind == PIER__SEND)
        serve_write(side);
    else
        submit_directly(side);
}

static void cancel(pier__transport *transport, pier__request *request)
{
    blocking *self = blocking_of(transport);
    direction *side = side_of(self, request);
    if (side->is_direct && request->kind != PIER__SHUTDOWN) /* a shutdown never waits */
        pier__request_cancel(self->loop, &self->large.endpoint, request);
    if (request != side->waiting || side->is_cancelled)
        return;
    side->is_cancelled = true;
    interrupt_call(side);
}

static const pier__endpoint *endpoint_of(pier__transport *transport)
{
    return &blocking_of(transport)->large.endpoint;
}

static bool is_terminal(pier__transport *transport)
{
    blocking *self = blocking_of(transport);
    uint32_t unused;
    return self->natives->terminals->size(&(pier__caller){0}, &self->large, &unused, &unused) !=
           PIER_NOT_A_TERMINAL;
}

static void release_terminal(pier__transport *transport)
{
    pier__terminal_release(&blocking_of(transport)->terminal);
}

static void close_after_fork(pier__transport *transport)
{
    close_native(blocking_of(transport));
}

static pier_status let_go(pier__transport *transport, pier__control *call)
{
    blocking *self = blocking_of(transport);
    direction *input = &self->input;
    if (is_awaited(input) || is_awaited(&self->output))
        return PIER_BUSY; /* a cancelled call has not returned yet */
    pier__request receive = {.kind = PIER__RECEIVE, .size = UINT32_MAX};
    if (input->start < input->end && copy_input(input, &receive) != PIER_OK)
        return PIER_NO_MEMORY;
    call->input = receive.data;
    call->input_status = input->end_status;
    input->end_status = PIER_OK;
    return pier__control_do(self->loop, &self->large.endpoint, PIER__DETACH);
}

static void take_native(pier__transport *transport)
{
    release_terminal(transport);
    blocking_of(transport)->natives->forget_blocking(&blocking_of(transport)->large);
}

static const pier__transport_type transport_type = {submit,      cancel,           endpoint_of,
                                                    is_terminal, release_terminal, close_after_fork,
                                                    let_go,      take_native};

pier_status pier__blocking_adopt(pier_stream *stream, pier__caller *caller, pier_native native,
                                 pier__handle_info info)
{
    pier_loop *loop = stream->handle.loop;
    blocking *self = malloc(sizeof *self);
    if (!self)
        return PIER_NO_MEMORY;
    memset(self, 0, offsetof(blocking, storage));
    self->transport = (pier__transport){&transport_type};
    self->loop = loop;
    self->backend_type = loop->backend->type;
    self->natives = loop->system->natives;
    self->input.owner = self->output.owner = self;
    self->input.bytes = self->storage[0];
    self->output.bytes = self->storage[1];
    self->input.timer = self->output.timer = pier__timer_for(on_interrupt_timer);
    self->terminal = (pier__terminal){loop, &self->large};
    atomic_init(&self->references, 1);

    pier_status status =
        pier__pool_new_private(&loop->allocator, PIER__UNBOUNDED_LANE, 2, &self->pool);
    if (status == PIER_OK)
        status = self->natives->adopt(caller, &self->large.endpoint, native, info);
    if (status == PIER_OK) {
        stream->transport = &self->transport;
    } else {
        pier_pool_free(self->pool);
        free(self);
    }
    return status;
}

pier_status pier_terminal_size(pier_stream *stream, uint32_t *columns, uint32_t *rows)
{
    if (!stream || !columns || !rows)
        return PIER_INVALID;
    *columns = *rows = 0;
    if (pier__loop_is_inherited(stream->handle.loop))
        return PIER_FORKED;
    if (stream->handle.closing)
        return PIER_CLOSED;
    if (stream->handle.kind != PIER__KIND_BLOCKING)
        return PIER_NOT_A_TERMINAL;
    blocking *self = blocking_of(stream->transport);
    pier__caller caller = {self->loop->backend};
    return pier__save_os_error(
        self->loop, &caller, self->natives->terminals->size(&caller, &self->large, columns, rows));
}

static pier_status check_terminal(pier_stream *stream)
{
    uint32_t unused;
    return pier_terminal_size(stream, &unused, &unused);
}

bool pier_is_terminal(pier_stream *stream)
{
    return check_terminal(stream) == PIER_OK;
}

static pier_status set_mode(pier_stream *stream, pier__mode mode, bool is_on)
{
    pier_status status = check_terminal(stream);
    if (status != PIER_OK)
        return status;
    if (mode == PIER__BINARY_MODE && stream->write_status == PIER_INVALID)
        return PIER_INVALID;
    return pier__terminal_set(&blocking_of(stream->transport)->terminal, mode, is_on);
}

pier_status pier_terminal_set_raw(pier_stream *stream, bool raw)
{
    return set_mode(stream, PIER__RAW_MODE, raw);
}

pier_status pier_terminal_set_binary(pier_stream *stream, bool binary)
{
    return set_mode(stream, PIER__BINARY_MODE, binary);
}
