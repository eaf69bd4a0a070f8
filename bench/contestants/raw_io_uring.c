/* A bare io_uring server, which shows the best that io_uring can do. It uses registered sockets and
 * multishot receives into provided buffers, sends those buffers without a copy, and makes one
 * system call per loop iteration. It has no callbacks, cancellation or backpressure. */
#include "measure.h"
#include "settings.h"
#include "sockets.h"

#include <liburing.h>
#include <string.h>

enum { ENTRIES = 4096, PAGE = 4096, MOST_BUFFERS = 32768, MOST_CONNECTIONS = 10000 };

typedef union tag {
    struct {
        int fd;
        enum { ACCEPT, RECEIVE, SEND, CLOSE } kind : 8;
        unsigned buffer : 16;
    };
    uint64_t bits;
} tag;

static struct io_uring ring;
static struct io_uring_buf_ring *provided;
static unsigned buffer_count = 2, buffer_size;
static char *buffers;
static bool hangs_up;
static unsigned sends; /* in flight */

static const char *open_loop(void)
{
    unsigned flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN;
    int status = io_uring_queue_init(ENTRIES, &ring, flags);
    require(status == 0, strerror(-status));
    io_uring_register_ring_fd(&ring);
    return "by hand";
}

static char *buffer_at(unsigned index)
{
    return buffers + (size_t)index * buffer_size;
}

static void provide(unsigned index)
{
    io_uring_buf_ring_add(provided, buffer_at(index), buffer_size, (unsigned short)index,
                          io_uring_buf_ring_mask(buffer_count), 0);
    io_uring_buf_ring_advance(provided, 1);
}

/* The buffers are used in rotation, so fewer and smaller buffers stay in the CPU's cache better. */
static void provide_buffers(void)
{
    static _Alignas(PAGE) struct io_uring_buf slots[MOST_BUFFERS];
    while (buffer_count <= setting("connections") && buffer_count < MOST_BUFFERS)
        buffer_count *= 2;
    buffer_size = (unsigned)setting("size") + 64; /* a full buffer would cause another read */
    buffers = allocate(buffer_count, buffer_size);
    provided = (struct io_uring_buf_ring *)slots;
    struct io_uring_buf_reg group = {.ring_addr = (uintptr_t)slots, .ring_entries = buffer_count};
    require(io_uring_register_buf_ring(&ring, &group, 0) == 0, "providing buffers");
    for (unsigned i = 0; i < buffer_count; i++)
        provide(i);
}

static void start(tag what, size_t size)
{
    if (io_uring_sq_space_left(&ring) == 0)
        io_uring_submit(&ring);
    struct io_uring_sqe *entry = io_uring_get_sqe(&ring);
    if (what.kind == ACCEPT) {
        io_uring_prep_multishot_accept_direct(entry, what.fd, NULL, NULL, 0);
    } else if (what.kind == CLOSE) {
        io_uring_prep_close_direct(entry, (unsigned)what.fd);
        entry->flags |= IOSQE_CQE_SKIP_SUCCESS;
    } else if (what.kind == RECEIVE) {
        io_uring_prep_recv_multishot(entry, what.fd, NULL, 0, 0);
        entry->flags |= IOSQE_FIXED_FILE | IOSQE_BUFFER_SELECT;
        entry->buf_group = 0;
    } else {
        io_uring_prep_send(entry, what.fd, buffer_at(what.buffer), size, MSG_WAITALL);
        entry->flags |= IOSQE_FIXED_FILE;
        sends++;
    }
    entry->user_data = what.bits;
}

static uint16_t start_server(const service *how)
{
    uint16_t port = 0;
    hangs_up = how->hangs_up;
    provide_buffers();
    require(io_uring_register_files_sparse(&ring, MOST_CONNECTIONS) == 0, "registering sockets");
    start((tag){.fd = open_listener(&port, how), .kind = ACCEPT}, 0);
    return port;
}

static void complete(const struct io_uring_cqe *done)
{
    tag what = {.bits = done->user_data};
    require(what.kind != CLOSE, "closing");
    if (what.kind == SEND) {
        provide(what.buffer);
        sends--;
        return;
    }
    if (what.kind == ACCEPT) {
        require(done->res >= 0, "accepting");
        start((tag){.fd = done->res, .kind = hangs_up ? CLOSE : RECEIVE}, 0);
    } else if (done->res > 0) {
        uint16_t buffer = (uint16_t)(done->flags >> IORING_CQE_BUFFER_SHIFT);
        start((tag){.fd = what.fd, .kind = SEND, .buffer = buffer}, (size_t)done->res);
    } else if (done->res != -ENOBUFS) {
        io_uring_register_files_update(&ring, (unsigned)what.fd, &(int){-1}, 1);
        return;
    }
    if (!(done->flags & IORING_CQE_F_MORE))
        start(what, 0);
}

static void run(void)
{
    static struct io_uring_cqe *batch[2 * ENTRIES];
    for (;;) {
        /* Sends complete immediately, so wait for one more completion than there are sends. */
        io_uring_submit_and_wait(&ring, sends + 1);
        unsigned count = io_uring_peek_batch_cqe(&ring, batch, 2 * ENTRIES);
        for (unsigned i = 0; i < count; i++)
            complete(batch[i]);
        io_uring_cq_advance(&ring, count);
    }
}

const contestant library = {.open = open_loop, .run = run, .listen = start_server};
