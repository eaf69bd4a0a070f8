/* The libuv contestant, written as an expert would write it. It uses a static read buffer,
 * uv_try_write, reused requests and the mmsg calls. It makes a write request and a copy only for
 * the bytes that the OS did not accept. */
#include "contestant.h"
#include "mailbox.h"
#include "measure.h"
#include "sockets.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

static uv_loop_t loop;
static uv_async_t wake_up;

static void must(int status)
{
    if (status < 0)
        give_up(uv_strerror(status));
}

static void *reuse(void **request, uv_req_type type, void *owner)
{
    if (!*request) {
        *request = allocate(1, uv_req_size(type));
        uv_req_set_data(*request, owner);
    }
    return *request;
}

static void on_woken(uv_async_t *handle)
{
    (void)handle;
    mailbox_deliver();
}

static const char *open_loop(void)
{
    must(uv_loop_init(&loop));
    must(uv_async_init(&loop, &wake_up, on_woken));
    return uv_version_string();
}

static void run(void)
{
    uv_run(&loop, UV_RUN_DEFAULT);
}

static void step(void)
{
    uv_run(&loop, UV_RUN_NOWAIT);
}

static void stop(void)
{
    uv_stop(&loop);
}

/* Serving */

enum { MAX_VECTOR = 64 };

static const service *how;

static void on_closed(uv_handle_t *handle)
{
    free(handle);
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)handle;
    (void)suggested;
    static _Thread_local char memory[READ_SIZE];
    *buffer = (uv_buf_t){.base = memory, .len = sizeof memory};
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer);

static void on_rest_written(uv_write_t *request, int status)
{
    if (status == 0)
        uv_read_start(request->handle, lend_buffer, on_read);
    else
        uv_close((uv_handle_t *)request->handle, on_closed);
    free(request);
}

static void write_rest(uv_stream_t *stream, const char *data, size_t size)
{
    uv_write_t *request = allocate(1, sizeof *request + size);
    uv_buf_t copy = {.base = memcpy(request + 1, data, size), .len = size};
    uv_read_stop(stream);
    must(uv_write(request, stream, &copy, 1, on_rest_written));
}

static void reply(uv_stream_t *stream, uv_buf_t input)
{
    size_t piece = how->reply_size ? how->reply_size : input.len;
    unsigned per_write = how->by_hand ? MAX_VECTOR : 1;
    for (size_t sent = 0; sent < input.len;) {
        uv_buf_t pieces[MAX_VECTOR];
        unsigned count = 0;
        size_t end = sent;
        for (; count < per_write && end < input.len; end += pieces[count++].len) {
            size_t left = input.len - end;
            pieces[count] =
                (uv_buf_t){.base = input.base + end, .len = left < piece ? left : piece};
        }
        int taken = uv_try_write(stream, pieces, count);
        sent += taken > 0 ? (size_t)taken : 0;
        if (sent < end) {
            write_rest(stream, input.base + sent, input.len - sent);
            return;
        }
    }
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    if (size < 0)
        uv_close((uv_handle_t *)stream, on_closed);
    else
        reply(stream, (uv_buf_t){.base = buffer->base, .len = (size_t)size});
}

static void on_connection(uv_stream_t *listener, int status)
{
    uv_tcp_t *client = allocate(1, sizeof *client);
    must(status);
    must(uv_tcp_init(listener->loop, client));
    must(uv_accept(listener, (uv_stream_t *)client));
    if (!how->by_hand)
        must(uv_tcp_nodelay(client, 1));
    if (how->hangs_up)
        uv_close((uv_handle_t *)client, on_closed);
    else
        must(uv_read_start((uv_stream_t *)client, lend_buffer, on_read));
}

static void listen_on(uv_loop_t *serving, uint16_t *port)
{
    uv_tcp_t *listener = allocate(1, sizeof *listener);
    must(uv_tcp_init(serving, listener));
    must(uv_tcp_open(listener, open_listener(port, how)));
    must(uv_listen((uv_stream_t *)listener, SOMAXCONN, on_connection));
}

static void run_on_thread(void *serving)
{
    uv_run(serving, UV_RUN_DEFAULT);
}

/* The handle stays started, and uv_poll_start() is called only when the interest changes. */
typedef struct polled {
    uv_poll_t handle;
    int fd;
    interest next;
    void *unsent;
} polled;

static void start_polling(int fd, uv_poll_cb on_ready)
{
    polled *self = allocate(1, sizeof *self);
    self->fd = fd;
    must(uv_poll_init(&loop, &self->handle, fd));
    must(uv_poll_start(&self->handle, UV_READABLE, on_ready));
}

static void on_connection_ready(uv_poll_t *handle, int status, int events)
{
    polled *self = (polled *)handle;
    (void)events;
    interest next = status < 0 ? NOTHING : attend(self->fd, &self->unsent, how);
    if (next == NOTHING) {
        uv_close((uv_handle_t *)handle, on_closed);
        close(self->fd);
    } else if (next != self->next) {
        must(uv_poll_start(handle, UV_READABLE | (next == WRITABLE ? UV_WRITABLE : 0),
                           on_connection_ready));
    }
    self->next = next;
}

static void on_listener_ready(uv_poll_t *handle, int status, int events)
{
    (void)events;
    must(status);
    for (int fd; (fd = next_connection(((polled *)handle)->fd, how)) >= 0;)
        start_polling(fd, on_connection_ready);
}

static uint16_t start_server(const service *chosen)
{
    uint16_t port = 0;
    how = chosen;
    if (how->polls)
        start_polling(open_listener(&port, how), on_listener_ready);
    else
        listen_on(&loop, &port);
    for (size_t i = 1; i < how->loops; i++) {
        uv_loop_t *another = allocate(1, sizeof *another);
        must(uv_loop_init(another));
        listen_on(another, &port);
        must(uv_thread_create(&(uv_thread_t){0}, run_on_thread, another));
    }
    return port;
}

/* Timers */

static uv_timer_t *timers;

static void make_timers(size_t count)
{
    timers = allocate(count, sizeof *timers);
    for (size_t i = 0; i < count; i++)
        must(uv_timer_init(&loop, &timers[i]));
}

static void on_timer(uv_timer_t *timer)
{
    (void)timer;
    timer_fired();
}

/* libuv counts in milliseconds. This rounds up, because rounding down would fire early. */
static void start_timer(size_t index, uint32_t after_us)
{
    must(uv_timer_start(&timers[index], on_timer, (after_us + 999) / 1000, 0));
}

/* Threads */

static void post(void *token)
{
    if (mailbox_put(post_arrived, token))
        must(uv_async_send(&wake_up));
}

static void work(uv_work_t *request)
{
    do_job(request->data);
}

static void on_worked(uv_work_t *request, int status)
{
    must(status);
    job_done(request->data);
}

static void start_job(job *self)
{
    must(uv_queue_work(&loop, reuse(&self->request, UV_WORK, self), work, on_worked));
}

/* Files */

static uv_file file;

static int result_of(uv_fs_t *request)
{
    int result = (int)request->result;
    must(result);
    uv_fs_req_cleanup(request);
    return result;
}

static void open_file(const char *path, bool direct)
{
    uv_fs_t request;
    uv_fs_open(&loop, &request, path, UV_FS_O_RDONLY | (direct ? UV_FS_O_DIRECT : 0), 0, NULL);
    file = result_of(&request);
}

static void read_then(reader *self, uv_fs_cb then)
{
    uv_buf_t into = {.base = self->block, .len = BLOCK};
    must(uv_fs_read(&loop, reuse(&self->request, UV_FS, self), file, &into, 1,
                    (int64_t)self->offset, then));
}

static void on_block(uv_fs_t *request)
{
    reader *self = request->data;
    block_read(self, self->block, result_of(request));
}

static void read_block(reader *self)
{
    read_then(self, on_block);
}

static void on_small_closed(uv_fs_t *request)
{
    reader *self = request->data;
    result_of(request);
    block_read(self, self->block, BLOCK);
}

static void on_small_read(uv_fs_t *request)
{
    require(result_of(request) == BLOCK, "reading a file");
    must(uv_fs_close(&loop, request, file, on_small_closed));
}

static void on_small_opened(uv_fs_t *request)
{
    file = result_of(request);
    read_then(request->data, on_small_read);
}

static void read_file(reader *self, const char *path)
{
    must(uv_fs_open(&loop, reuse(&self->request, UV_FS, self), path, UV_FS_O_RDONLY, 0,
                    on_small_opened));
}

/* Datagrams */

static uv_udp_t sender, receiver;

/* libuv gives recvmmsg one slot for each 64 KiB of the buffer. */
static void lend_slots(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)handle;
    (void)suggested;
    static char memory[BATCH * 64 * 1024];
    *buffer = (uv_buf_t){.base = memory, .len = sizeof memory};
}

static void on_datagram(uv_udp_t *udp, ssize_t size, const uv_buf_t *buffer,
                        const struct sockaddr *from, unsigned flags)
{
    (void)udp;
    (void)flags;
    must((int)size);
    if (from)
        datagram_came(buffer->base, (size_t)size);
}

static void open_udp(void)
{
    struct sockaddr_in addr;
    must(uv_ip4_addr("127.0.0.1", 0, &addr));
    must(uv_udp_init_ex(&loop, &receiver, AF_INET | UV_UDP_RECVMMSG));
    must(uv_udp_bind(&receiver, (struct sockaddr *)&addr, 0));
    must(uv_udp_init(&loop, &sender));
    must(uv_udp_bind(&sender, (struct sockaddr *)&addr, 0));
    must(uv_udp_getsockname(&receiver, (struct sockaddr *)&addr, &(int){sizeof addr}));
    must(uv_udp_connect(&sender, (struct sockaddr *)&addr));
    must(uv_udp_recv_start(&receiver, lend_slots, on_datagram));
}

static void send_batch(char (*batch)[DATAGRAM])
{
    uv_buf_t buffers[BATCH];
    for (size_t i = 0; i < BATCH; i++)
        buffers[i] = (uv_buf_t){.base = batch[i], .len = DATAGRAM};
#if UV_VERSION_HEX >= 0x013200
    uv_buf_t *vectors[BATCH];
    unsigned lengths[BATCH];
    struct sockaddr *peers[BATCH] = {0};
    for (size_t i = 0; i < BATCH; i++) {
        vectors[i] = &buffers[i];
        lengths[i] = 1;
    }
    for (unsigned sent = 0; sent < BATCH;) {
        int taken = uv_udp_try_send2(&sender, BATCH - sent, vectors + sent, lengths, peers, 0);
        must(taken);
        sent += (unsigned)taken;
    }
#else /* before 1.50, a program cannot ask for sendmmsg */
    for (size_t i = 0; i < BATCH; i++)
        must(uv_udp_try_send(&sender, &buffers[i], 1, NULL));
#endif
}

const contestant library = {
    .open = open_loop,
    .run = run,
    .step = step,
    .stop = stop,
    .listen = start_server,
    .make_timers = make_timers,
    .start_timer = start_timer,
    .move_timer = start_timer,
    .post = post,
    .start_job = start_job,
    .open_file = open_file,
    .read_block = read_block,
    .read_file = read_file,
    .open_udp = open_udp,
    .send_batch = send_batch,
};
