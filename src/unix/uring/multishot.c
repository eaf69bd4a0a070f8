/* Multishot receives for small TCP input. If a stream's receive must wait, the stream gets a
 * multishot receive instead of an epoll registration. The kernel fills chunks, which are provided
 * buffers that all streams share. The stream's receive request then copies the bytes out of the
 * chunks.
 *
 * The multishot stays armed from one receive request to the next. If no request has followed when
 * the kernel is next allowed to read, the multishot is cancelled first, so pier reads nothing that
 * the application did not ask for. A multishot also ends after a few chunks, so one stream cannot
 * use all the chunks. */
#include "base/memory.h"
#include "unix/error.h"
#include "unix/uring/uring.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MULTISHOT_BYTES = 8 * 1024,
    /* A receive of this size can hold everything that one multishot reads. */
    MIN_MULTISHOT_RECEIVE = MULTISHOT_BYTES + PIER__CHUNK_SIZE,
    /* Larger input is cheaper with epoll and one ordinary system call. After such input, the stream
     * uses epoll until BULK_RECEIVES consecutive receives have been small. */
    LARGEST_SMALL_INPUT = 2 * PIER__CHUNK_SIZE,
    BULK_RECEIVES = 15,
    MAX_KEPT_ERROR = 127,
};

/* A view of a pier__descriptor that divides its `slot` into fields. An armed stream is not
 * `registered` with epoll. */
typedef struct pier__multishot {
    int fd;
    unsigned : 32 - PIER__SLOT_BITS;
    unsigned armed : 1, stopping : 1;
    unsigned bulk_left : 4; /* the small receives needed before a multishot is used again */
    unsigned first : 11;    /* the number of the next chunk to read, from 1; 0 if there is none */
    unsigned error : 7;     /* the errno value to report after the chunks, or 0 */
    pier__request *waiter;  /* overlays `parked`: a receive, the close, or NULL */
} multishot;
static_assert(sizeof(multishot) == sizeof(pier__descriptor), "a multishot is a descriptor");

typedef struct chunk {
    uint16_t next, start, end;
} chunk;

typedef struct pier__chunks {
    struct io_uring_buf provided[PIER__CHUNKS]; /* first, because it must be page-aligned */
    char data[PIER__CHUNKS][PIER__CHUNK_SIZE];
    chunk filled[1 + PIER__CHUNKS];
} chunks;

static multishot *multishot_of(pier__descriptor *descriptor)
{
    return (multishot *)descriptor;
}

static bool is_armed(const pier__uring *self, const multishot *stream)
{
    return stream->armed && self->sockets.is_open;
}

static void provide(chunks *all, unsigned number)
{
    struct io_uring_buf_ring *ring = (void *)all->provided;
    io_uring_buf_ring_add(ring, all->data[number - 1], PIER__CHUNK_SIZE, (uint16_t)number,
                          PIER__CHUNKS - 1, 0);
    io_uring_buf_ring_advance(ring, 1);
}

static void prepare_multishot(struct io_uring_sqe *sqe, int fd)
{
    io_uring_prep_recv_multishot(sqe, fd, NULL, 0, 0);
    sqe->flags |= IOSQE_BUFFER_SELECT;
    sqe->buf_group = 0;
    sqe->file_index = MULTISHOT_BYTES; /* called `optlen` in headers that know this limit */
}

/* Checks whether the kernel supports a byte limit on a multishot receive. Such a kernel accepts the
 * limit, and then rejects the invalid descriptor with EBADF. Returns 0 or an errno value. */
static int probe(struct io_uring *uring, bool *has_limit)
{
    struct io_uring_cqe *cqe;
    prepare_multishot(io_uring_get_sqe(uring), -1);
    int result = io_uring_submit(uring);
    if (result >= 0)
        result = io_uring_wait_cqe(uring, &cqe);
    if (result < 0)
        return -result;
    *has_limit = cqe->res == -EBADF;
    io_uring_cqe_seen(uring, cqe);
    return 0;
}

int pier__multishots_open(pier__uring *self)
{
    int error = probe(&self->disk.uring, &self->multishots.is_supported);
    if (error)
        return error;
    chunks *all =
        mmap(NULL, sizeof *all, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED)
        return ENOMEM;
    self->multishots.chunks = all;
    for (unsigned number = 1; number <= PIER__CHUNKS; number++)
        provide(all, number);
    struct io_uring_buf_reg group = {.ring_addr = (uintptr_t)all->provided,
                                     .ring_entries = PIER__CHUNKS};
    return -io_uring_register_buf_ring(&self->sockets.uring, &group, 0);
}

void pier__multishots_close(pier__multishots *multishots)
{
    if (multishots->chunks)
        munmap(multishots->chunks, sizeof *multishots->chunks);
}

/* Chunks. */

static void set_first(multishot *stream, unsigned number)
{
    stream->first = number & (2U * PIER__CHUNKS - 1);
}

static void append(chunks *all, multishot *stream, unsigned number, uint16_t size)
{
    all->filled[number] = (chunk){.end = size};
    if (!stream->first) {
        set_first(stream, number);
        return;
    }
    chunk *last = &all->filled[stream->first];
    while (last->next)
        last = &all->filled[last->next];
    last->next = (uint16_t)number;
}

static size_t size_of_input(const chunks *all, const multishot *stream)
{
    size_t size = 0;
    for (unsigned number = stream->first; number; number = all->filled[number].next)
        size += (size_t)(all->filled[number].end - all->filled[number].start);
    return size;
}

/* Copies `size` bytes out of the stream's chunks, and returns the emptied chunks to the kernel. If
 * `into` is NULL, the bytes are discarded. */
static void take_input(chunks *all, multishot *stream, char *into, size_t size)
{
    for (size_t done = 0, share; done < size; done += share) {
        unsigned number = stream->first;
        chunk *first = &all->filled[number];
        share = pier__min_size(size - done, (size_t)(first->end - first->start));
        if (into)
            memcpy(into + done, all->data[number - 1] + first->start, share);
        first->start = (uint16_t)(first->start + share);
        if (first->start == first->end) {
            set_first(stream, first->next);
            provide(all, number);
        }
    }
}

static void drop_input(chunks *all, multishot *stream)
{
    take_input(all, stream, NULL, size_of_input(all, stream));
}

static void copy_to_request(pier__uring *self, multishot *stream, pier__request *request)
{
    size_t size = pier__min_size(size_of_input(self->multishots.chunks, stream), request->size);
    char *into = request->data;
    if (request->kind == PIER__RECEIVE) {
        request->data = pier__buf_new(self->epoll.reactor.base.buffers, size);
        into = pier_buf_data(request->data);
    }
    if (!into) {
        request->status = PIER_NO_MEMORY;
        return;
    }
    take_input(self->multishots.chunks, stream, into, size);
    request->bytes = (uint32_t)size;
}

/* Arming and stopping. */

/* Records that an armed stream may have no receive request. Before the kernel reads again,
 * pier__multishots_prepare() cancels the multishot, unless a new request is waiting. */
static void mark_idle(pier__uring *self, multishot *stream)
{
    if (is_armed(self, stream) && self->multishots.idle_count == PIER__MAX_IDLE)
        pier__ring_poll(self, false);
    if (is_armed(self, stream))
        self->multishots.idle[self->multishots.idle_count++] = stream;
}

static void cancel_multishot(pier__uring *self, multishot *stream)
{
    struct io_uring_sqe *sqe = pier__ring_get_sqe(self);
    io_uring_prep_cancel64(sqe, (uintptr_t)stream | PIER__TAG_INPUT, 0);
    sqe->flags |= IOSQE_CQE_SKIP_SUCCESS;
    pier__ring_tag(sqe, PIER__TAG_CANCEL, stream);
    stream->stopping = true;
}

/* The cancel failed because the multishot was between two of its runs, so it is submitted again. */
void pier__multishot_on_cancel_failed(pier__uring *self, multishot *stream)
{
    if (stream->armed)
        cancel_multishot(self, stream);
}

bool pier__multishots_prepare(pier__uring *self)
{
    pier__multishots *multishots = &self->multishots;
    for (; multishots->idle_count > 0; multishots->idle_count--) {
        multishot *stream = multishots->idle[multishots->idle_count - 1];
        if (!stream->stopping && (!stream->waiter || stream->waiter->kind == PIER__CLOSE))
            cancel_multishot(self, stream);
    }
    while (!pier__list_empty(&multishots->unarmed) &&
           io_uring_sq_space_left(&self->sockets.uring) > 0) {
        pier__request *receive = pier__request_of_link(multishots->unarmed.first);
        multishot *stream = multishot_of(pier__request_state_of(receive)->descriptor);
        struct io_uring_sqe *sqe = pier__ring_get_sqe(self);
        prepare_multishot(sqe, stream->fd);
        pier__ring_tag(sqe, PIER__TAG_INPUT, stream);
        stream->armed = true;
        multishots->armed_count++;
        pier__requests_move(&multishots->waiting, receive);
    }
    return pier__list_empty(&multishots->unarmed);
}

static void wake_waiter(pier__uring *self, multishot *stream)
{
    pier__reactor *reactor = &self->epoll.reactor;
    pier__request *request = stream->waiter;
    assert(request);
    stream->waiter = NULL;
    if (request->kind != PIER__CLOSE) {
        pier__requests_move(pier__run_list(reactor, request), request);
        return;
    }
    pier__list_remove(&self->multishots.waiting, &pier__request_state_of(request)->link);
    drop_input(self->multishots.chunks, stream);
    pier__reactor_submit(&reactor->base, (pier__endpoint *)stream, request);
}

/* Handles a completion of a multishot receive. If no chunk was available, or if the input has
 * ended, the woken request makes an ordinary system call to find out the socket's state. */
void pier__multishot_on_input(pier__uring *self, multishot *stream, int result, uint32_t flags)
{
    unsigned number = flags & IORING_CQE_F_BUFFER ? flags >> IORING_CQE_BUFFER_SHIFT : 0;
    if (result > 0)
        append(self->multishots.chunks, stream, number, (uint16_t)result);
    else if (number)
        provide(self->multishots.chunks, number);
    if (result < 0 && result != -ENOBUFS && result != -ECANCELED)
        stream->error = (-result <= MAX_KEPT_ERROR ? (unsigned)-result : EIO) & MAX_KEPT_ERROR;
    /* The kernel reports ENOBUFS even without input, so a new multishot would fail immediately. */
    if (result == -ENOBUFS)
        stream->bulk_left = BULK_RECEIVES;
    if (!(flags & IORING_CQE_F_MORE)) {
        stream->armed = stream->stopping = false;
        self->multishots.armed_count--;
    }
    ((pier__descriptor *)stream)->drained = false;
    if (stream->waiter && (stream->waiter->kind != PIER__CLOSE || !stream->armed))
        wake_waiter(self, stream);
}

void pier__multishots_on_ring_abandoned(pier__uring *self)
{
    pier__multishots *multishots = &self->multishots;
    multishots->armed_count = multishots->idle_count = 0;
    for (pier__link *link;
         (link = multishots->waiting.first) || (link = multishots->unarmed.first);)
        wake_waiter(self,
                    multishot_of(pier__request_state_of(pier__request_of_link(link))->descriptor));
}

static void stop(pier__uring *self, multishot *stream)
{
    mark_idle(self, stream);
    while (is_armed(self, stream))
        pier__ring_poll(self, false);
}

void pier__multishot_end(pier__uring *self, pier__descriptor *descriptor)
{
    stop(self, multishot_of(descriptor));
    drop_input(self->multishots.chunks, multishot_of(descriptor));
}

bool pier__multishot_let_go(pier__uring *self, pier__descriptor *descriptor, pier__control *call)
{
    multishot *stream = multishot_of(descriptor);
    stop(self, stream);
    pier__request receive = {.kind = PIER__RECEIVE, .size = UINT32_MAX};
    if (stream->first)
        copy_to_request(self, stream, &receive);
    if (receive.status != PIER_OK)
        return false;
    if (stream->error)
        pier__set_result(&receive, stream->error);
    call->input = receive.data;
    call->input_status = receive.status;
    return true;
}

/* Requests. */

static bool is_tcp_input(const pier__descriptor *descriptor, const pier__request *request)
{
    return (request->kind == PIER__RECEIVE || request->kind == PIER__READ) &&
           !descriptor->is_local && !descriptor->is_pipe;
}

void pier__multishot_stop_waiting(pier__uring *self, pier__request *request)
{
    pier__descriptor *descriptor = pier__request_state_of(request)->descriptor;
    if (!is_tcp_input(descriptor, request))
        return;
    if (!descriptor->registered)
        multishot_of(descriptor)->waiter = NULL;
    mark_idle(self, multishot_of(descriptor));
}

bool pier__multishot_attempt(pier__reactor *reactor, pier__descriptor *descriptor,
                             pier__request *request)
{
    pier__uring *self = (pier__uring *)reactor;
    multishot *stream = multishot_of(descriptor);
    if (!is_tcp_input(descriptor, request))
        return pier__reactor_attempt(reactor, descriptor, request);
    pier__multishot_stop_waiting(self, request);

    if (stream->first) {
        copy_to_request(self, stream, request);
        descriptor->drained = !stream->first && !stream->error && is_armed(self, stream);
    } else if (stream->error) {
        pier__set_result(request, stream->error);
        stream->error = 0;
    } else if (!pier__reactor_attempt(reactor, descriptor, request)) {
        return false;
    }
    if (request->bytes > LARGEST_SMALL_INPUT)
        stream->bulk_left = BULK_RECEIVES;
    else if (stream->bulk_left > 0)
        stream->bulk_left--;
    return true;
}

static bool suits_multishot(pier__descriptor *descriptor, const pier__request *request)
{
    return is_tcp_input(descriptor, request) && request->size >= MIN_MULTISHOT_RECEIVE &&
           multishot_of(descriptor)->bulk_left == 0 && pier__list_empty(&descriptor->parked);
}

/* Stops the stream's multishot, before a request on the stream is parked with epoll. That request
 * may be the receive itself. */
static void hand_to_epoll(pier__uring *self, multishot *stream)
{
    if (stream->waiter)
        wake_waiter(self, stream);
    stream->bulk_left = BULK_RECEIVES;
    stop(self, stream);
}

bool pier__multishot_intercept_park(pier__reactor *reactor, pier__descriptor *descriptor,
                                    pier__request *request)
{
    pier__uring *self = (pier__uring *)reactor;
    multishot *stream = multishot_of(descriptor);
    if (suits_multishot(descriptor, request) && pier__ring_fail_if_denied(self, request))
        return true;
    if (suits_multishot(descriptor, request) && self->multishots.is_supported &&
        self->sockets.is_open) {
        pier__reactor_detach(reactor, descriptor);
        stream->waiter = request;
        pier__requests_put(stream->armed ? &self->multishots.waiting : &self->multishots.unarmed,
                           request);
        return true;
    }
    if (descriptor->registered || (!stream->waiter && !is_armed(self, stream)))
        return false;
    hand_to_epoll(self, stream);
    if (!is_tcp_input(descriptor, request))
        return false;
    pier__requests_put(pier__run_list(reactor, request),
                       request); /* input may have arrived during the stop */
    return true;
}

bool pier__multishot_intercept_close(pier__uring *self, pier__descriptor *descriptor,
                                     pier__request *close)
{
    multishot *stream = multishot_of(descriptor);
    mark_idle(self, stream);
    if (!is_armed(self, stream)) {
        drop_input(self->multishots.chunks, stream);
        return false;
    }
    stream->waiter = close;
    pier__requests_put(&self->multishots.waiting, close);
    return true;
}
