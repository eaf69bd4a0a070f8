/* The pier client and server, written in the plain style that the manual shows. Each job runs the
 * loop until the job is done. */
#include "end.h"
#include "measure.h"

#include <pier.h>
#include <stdlib.h>

static const char host[] = "127.0.0.1";

typedef struct loop_end {
    end base;
    pier_loop *loop;
    pier_tls *tls;
    pier_listener *listener;
    pier_stream *stream;    /* for transfers */
    pier_cb *on_secured;    /* what the job does with a new connection */
    size_t to_open, to_end; /* connections of the job */
    bool stays;
    char room[NOISE_SIZE];
} loop_end;

static pier_status configure(void *self, void *ssl_ctx)
{
    impose_suite(ssl_ctx, ((loop_end *)self)->base.how.suite);
    return PIER_OK;
}

static void set_up_server(loop_end *self)
{
    pier_identity identity = {{.text = the_credentials()->certificate_pem},
                              {.text = the_credentials()->key_pem}};
    const pier_tls_opts *opts =
        PIER_OPTS(pier_tls_opts, .identities = &identity, .identity_count = 1,
                  .configure = configure, .context = self);
    pier_addr addr = {0};
    require(pier_tls_server_new(opts, &self->tls) == PIER_OK &&
                pier_listen(self->loop, host, 0, NULL, &self->listener) == PIER_OK &&
                pier_listener_addr(self->listener, &addr) == PIER_OK,
            "listening with pier");
    self->base.port = addr.port;
}

/* Resumed connections would share one copy of the server's certificate, and so would appear to use
 * less memory than the peer's connections. */
static void set_up_client(loop_end *self)
{
    const pier_tls_opts *opts = PIER_OPTS(pier_tls_opts, .flags = PIER_TLS_NO_RESUMPTION,
                                          .trust.text = the_credentials()->certificate_pem,
                                          .configure = configure, .context = self);
    require(pier_tls_client_new(opts, &self->tls) == PIER_OK, "making a pier_tls");
}

static end *make(end base)
{
    loop_end *self = allocate(1, sizeof *self);
    self->base = base;
    require(pier_loop_new(PIER_OPTS(pier_loop_opts, .allocator = base.how.allocator),
                          &self->loop) == PIER_OK,
            "making a loop");
    (base.is_server ? set_up_server : set_up_client)(self);
    return &self->base;
}

static void run(loop_end *self)
{
    require(pier_loop_run(self->loop) == PIER_OK, "running a loop");
}

static pier_cb on_opened;

static void open_next(loop_end *self)
{
    if (self->to_open == 0)
        return;
    self->to_open--;
    pier_op op = self->base.is_server
                     ? pier_accept(self->listener, on_opened, self)
                     : pier_connect(self->loop, host, self->base.port, NULL, on_opened, self);
    require(op > 0, "opening with pier");
}

static void on_opened(void *user, const pier_result *result)
{
    loop_end *self = user;
    require(result->status == PIER_OK, "opening with pier");
    pier_op op =
        self->base.is_server
            ? pier_tls_accept(result->stream, self->tls, self->on_secured, self)
            : pier_tls_start(result->stream, self->tls, SERVER_NAME, self->on_secured, self);
    require(op > 0, "starting a handshake with pier");
    if (self->base.is_server)
        open_next(self);
}

static void open_some(loop_end *self, size_t count, pier_cb *on_secured)
{
    self->to_open = self->to_end = count;
    self->on_secured = on_secured;
    open_next(self);
    run(self);
}

static void on_ready_for_transfers(void *user, const pier_result *result)
{
    loop_end *self = user;
    pier_tls_info info = {sizeof info};
    require(result->status == PIER_OK && pier_tls_get_info(result->stream, &info) == PIER_OK,
            "shaking hands with pier");
    check_suite(self->base.how.suite, info.version, info.cipher);
    self->stream = result->stream;
}

static void open_for_transfers(end *base, size_t amount)
{
    (void)amount;
    open_some((loop_end *)base, 1, on_ready_for_transfers);
}

static pier_cb on_moved;

static void move_next(loop_end *self)
{
    const transfer *progress = &self->base.transfer;
    pier_op op;
    if (progress->done == progress->size)
        return;
    if (self->base.is_server)
        op = pier_write(self->stream, noise_at(progress->done), NOISE_SIZE, on_moved, self);
    else if (self->base.how.reads)
        op = pier_read(self->stream, self->room, sizeof self->room, on_moved, self);
    else
        op = pier_recv(self->stream, on_moved, self);
    require(op > 0, "starting to move bytes with pier");
}

static void on_moved(void *user, const pier_result *result)
{
    loop_end *self = user;
    require(result->status == PIER_OK, "moving bytes with pier");
    if (self->base.is_server)
        self->base.transfer.done += (size_t)result->bytes;
    else
        take_bytes(&self->base.transfer, result->data, (size_t)result->bytes);
    move_next(self);
}

static void move(end *base, size_t amount)
{
    (void)amount;
    move_next((loop_end *)base);
    run((loop_end *)base);
}

static void on_transfers_ended(void *user, const pier_result *result)
{
    const loop_end *self = user;
    require(result->status == (self->base.is_server ? PIER_OK : PIER_END), "ending with pier");
}

static void end_transfers(end *base, size_t amount)
{
    (void)amount;
    loop_end *self = (loop_end *)base;
    require((base->is_server ? pier_shutdown : pier_recv)(self->stream, on_transfers_ended, self) >
                0,
            "ending with pier");
    run(self);
}

/* The idle connections have pending operations, so the loop must be stopped explicitly. */
static void count_connection(loop_end *self)
{
    if (--self->to_end == 0 && self->stays)
        pier_loop_stop(self->loop);
    if (!self->base.is_server)
        open_next(self);
}

static void on_ended(void *user, const pier_result *result)
{
    const loop_end *self = user;
    /* An idle connection ends when either side is freed, so its status varies. */
    require(self->stays ? result->status != PIER_OK : result->status == PIER_END,
            "reading the end with pier");
    pier_close(result->stream, NULL, NULL);
}

static void on_echoed(void *user, const pier_result *result)
{
    require(result->status == PIER_OK && result->bytes == MESSAGE_SIZE &&
                pier_recv(result->stream, on_ended, user) > 0,
            "echoing with pier");
    count_connection(user);
}

static void on_message(void *user, const pier_result *result)
{
    require(result->status == PIER_OK &&
                pier_write_buf(result->stream, result->buf, on_echoed, user) > 0,
            "replying with pier");
}

static void on_ready_for_echo(void *user, const pier_result *result)
{
    const loop_end *self = user;
    bool is_server = self->base.is_server;
    require(
        result->status == PIER_OK &&
            (is_server || pier_write(result->stream, noise_at(0), MESSAGE_SIZE, NULL, NULL) > 0) &&
            pier_recv(result->stream, is_server ? on_message : on_echoed, user) > 0,
        "shaking hands with pier");
}

static void visit(end *base, size_t amount)
{
    require(base->is_server, "visiting: the client is always OpenSSL");
    open_some((loop_end *)base, amount, on_ready_for_echo);
}

static void stay(end *base, size_t amount)
{
    loop_end *self = (loop_end *)base;
    self->stays = true;
    open_some(self, amount, on_ready_for_echo);
}

static void free_end(end *base)
{
    loop_end *self = (loop_end *)base;
    pier_loop_free(self->loop);
    pier_tls_free(self->tls);
    free(self);
}

const kit with_pier = {
    make,
    {[OPEN] = open_for_transfers,
     [MOVE] = move,
     [END] = end_transfers,
     [VISIT] = visit,
     [STAY] = stay},
    free_end,
};
