/* The pier contestant, written in the plain style that the manual shows. */
#include "contestant.h"
#include "measure.h"
#include "settings.h"
#include "sockets.h"

#include <pier.h>
#include <stdlib.h>
#include <unistd.h>

static pier_loop *loop;
static bool loads;       /* read a small file with pier_file_load */
static bool keeps_clock; /* reuse the last step's time, as libuv and libev do */
static pier_time stepped_at;

static void must(pier_op op)
{
    if (op < 0)
        give_up(pier_status_message(op));
}

static const char *open_loop(void)
{
    must(pier_loop_new(PIER_OPTS(pier_loop_opts, .backend = text_setting("backend")), &loop));
    must(pier_timer(loop, PIER_FOREVER, NULL, NULL));
    loads = setting("load");
    keeps_clock = setting("keeps_clock");
    stepped_at = pier_now(loop);
    return pier_version_text();
}

static void run(void)
{
    pier_loop_run(loop);
}

static void step(void)
{
    pier_loop_step(loop, 0);
    stepped_at = pier_now(loop);
}

static void stop(void)
{
    pier_loop_stop(loop);
}

/* Serving */

static const service *how;

static void on_received(void *user, const pier_result *result);

static void on_written(void *user, const pier_result *result)
{
    if (result->status != PIER_OK || pier_recv(result->stream, on_received, user) < 0)
        pier_close(result->stream, NULL, NULL);
}

static pier_op reply(const pier_result *input)
{
    size_t piece = how->reply_size;
    if (!piece)
        return pier_write_buf(input->stream, input->buf, on_written, NULL);

    const char *data = input->data;
    size_t left = (size_t)input->bytes;
    for (; left > piece; data += piece, left -= piece)
        must(pier_write_copy(input->stream, data, piece, NULL, NULL));
    return pier_write_copy(input->stream, data, left, on_written, NULL);
}

static void on_received(void *user, const pier_result *result)
{
    (void)user;
    if (result->status != PIER_OK || reply(result) < 0)
        pier_close(result->stream, NULL, NULL);
}

static void on_connection(void *user, pier_stream *stream)
{
    if (how->hangs_up || pier_recv(stream, on_received, user) < 0)
        pier_close(stream, NULL, NULL);
}

static void on_accepted(void *user, const pier_result *result)
{
    must(result->status);
    on_connection(user, result->stream);
    must(pier_accept(result->listener, on_accepted, user));
}

typedef struct polled {
    int fd;
    interest next;
    void *unsent;
} polled;

static void start_polling(int fd, pier_cb *on_ready)
{
    pier_poller *poller;
    polled *self = allocate(1, sizeof *self);
    self->fd = fd;
    must(pier_poller_open(loop, fd, &poller));
    must(pier_poller_set(poller, PIER_READABLE));
    must(pier_poller_wait(poller, on_ready, self));
}

static void on_connection_ready(void *user, const pier_result *result)
{
    polled *self = user;
    must(result->status);
    interest next = attend(self->fd, &self->unsent, how);
    if (next == NOTHING) {
        pier_poller_close(result->poller, NULL, NULL);
        close(self->fd);
        free(self);
        return;
    }
    if (next != self->next)
        must(pier_poller_set(result->poller,
                             PIER_READABLE | (next == WRITABLE ? PIER_WRITABLE : 0U)));
    self->next = next;
    must(pier_poller_wait(result->poller, on_connection_ready, self));
}

static void on_listener_ready(void *user, const pier_result *result)
{
    const polled *self = user;
    must(result->status);
    for (int fd; (fd = next_connection(self->fd, how)) >= 0;)
        start_polling(fd, on_connection_ready);
    must(pier_poller_wait(result->poller, on_listener_ready, user));
}

static uint16_t start_server(const service *chosen)
{
    pier_addr addr = {0};
    how = chosen;
    if (how->polls) {
        start_polling(open_listener(&addr.port, how), on_listener_ready);
    } else if (how->loops) {
        pier_group *group;
        pier_server *server;
        must(pier_group_open(loop, how->loops, &group));
        must(pier_serve(loop, "127.0.0.1", 0, PIER_OPTS(pier_server_opts, .group = group),
                        on_connection, NULL, &server));
        must(pier_server_addr(server, &addr));
    } else {
        pier_listener *listener;
        must(pier_listen(loop, "127.0.0.1", 0, NULL, &listener));
        must(pier_accept(listener, on_accepted, NULL));
        must(pier_listener_addr(listener, &addr));
    }
    return addr.port;
}

/* Timers */

static pier_op *timers;

static void make_timers(size_t count)
{
    timers = allocate(count, sizeof *timers);
}

static void on_timer(void *user, const pier_result *result)
{
    (void)user;
    must(result->status);
    timer_fired();
}

static void start_timer(size_t index, uint32_t after_us)
{
    timers[index] = pier_timer(loop, after_us * PIER_MICROSECOND, on_timer, NULL);
    must(timers[index]);
}

static void move_timer(size_t index, uint32_t after_us)
{
    pier_time after = after_us * PIER_MICROSECOND;
    require(keeps_clock ? pier_timer_move_to(loop, timers[index], stepped_at + after)
                        : pier_timer_move(loop, timers[index], after),
            "moving a timer");
}

/* Threads */

static void on_post(void *token, const pier_result *result)
{
    (void)result;
    post_arrived(token);
}

static void post(void *token)
{
    must(pier_post(loop, on_post, token));
}

static pier_status work(void *self, const pier_job *running)
{
    (void)running;
    do_job(self);
    return PIER_OK;
}

static void on_worked(void *self, const pier_result *result)
{
    (void)result;
    job_done(self);
}

static void start_job(job *self)
{
    must(pier_job_start(loop, work, on_worked, self));
}

/* Files */

static pier_file *file;

static void on_opened(void *user, const pier_result *result)
{
    (void)user;
    must(result->status);
    file = result->file;
    stop();
}

static void open_file(const char *path, bool direct)
{
    uint32_t flags = PIER_FILE_READ | (direct ? PIER_FILE_DIRECT : 0);
    must(pier_file_open(loop, path, flags, NULL, on_opened, NULL));
    run();
}

static void on_block(void *self, const pier_result *result)
{
    block_read(self, result->data, (int64_t)result->bytes);
}

static void read_block(reader *self)
{
    must(pier_file_read(file, self->block, BLOCK, self->offset, on_block, self));
}

static void on_small_closed(void *user, const pier_result *result)
{
    reader *self = user;
    (void)result;
    block_read(self, self->block, BLOCK);
}

static void on_small_read(void *self, const pier_result *result)
{
    require(result->bytes == BLOCK, "reading a file");
    must(pier_file_close(result->file, on_small_closed, self));
}

static void on_small_opened(void *user, const pier_result *result)
{
    reader *self = user;
    must(result->status);
    must(pier_file_read(result->file, self->block, BLOCK, 0, on_small_read, self));
}

static void read_file(reader *self, const char *path)
{
    must(loads ? pier_file_load(loop, path, BLOCK, NULL, on_block, self)
               : pier_file_open(loop, path, PIER_FILE_READ, NULL, on_small_opened, self));
}

/* Datagrams */

static pier_udp *sender;

static void on_datagrams(void *user, const pier_result *result)
{
    must(result->status);
    for (size_t i = 0; i < result->count; i++)
        datagram_came(result->datagrams[i].data, result->datagrams[i].size);
    must(pier_udp_recv(result->udp, BATCH, on_datagrams, user));
}

static void open_udp(void)
{
    pier_udp *receiver;
    pier_addr addr;
    must(pier_udp_open(loop, "127.0.0.1", 0, NULL, &receiver));
    must(pier_udp_open(loop, "127.0.0.1", 0, NULL, &sender));
    must(pier_udp_local_addr(receiver, &addr));
    must(pier_udp_connect(sender, &addr));
    must(pier_udp_recv(receiver, BATCH, on_datagrams, NULL));
}

static void send_batch(char (*batch)[DATAGRAM])
{
    pier_datagram datagrams[BATCH];
    for (size_t i = 0; i < BATCH; i++)
        datagrams[i] = (pier_datagram){.data = batch[i], .size = DATAGRAM};
    must(pier_udp_send_batch(sender, datagrams, BATCH, NULL, NULL));
}

const contestant library = {
    .open = open_loop,
    .run = run,
    .step = step,
    .stop = stop,
    .listen = start_server,
    .make_timers = make_timers,
    .start_timer = start_timer,
    .move_timer = move_timer,
    .post = post,
    .start_job = start_job,
    .open_file = open_file,
    .read_block = read_block,
    .read_file = read_file,
    .open_udp = open_udp,
    .send_batch = send_batch,
};
