/* The libuv contestant, written as an expert would write it. It uses one static read buffer and
 * uv_try_write. It makes a write request and a copy only for the bytes that the OS did not
 * accept. */
#include "contestant.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

enum { MAX_VECTOR = 64 };

typedef struct reader {
    uv_fs_t request;
    block into;
} reader;

static protocol chosen;
static uv_file file;

static void on_closed(uv_handle_t *handle)
{
    free(handle);
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)handle;
    (void)suggested;
    static char memory[64 * 1024];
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

static void write_rest(uv_stream_t *stream, const char *data, ULONG size)
{
    uv_write_t *request = malloc(sizeof *request + size);
    require(request != NULL, "allocating");
    uv_buf_t copy = {.base = memcpy(request + 1, data, size), .len = size};
    uv_read_stop(stream);
    require(uv_write(request, stream, &copy, 1, on_rest_written) == 0, "writing with libuv");
}

static void reply(uv_stream_t *stream, char *data, ULONG size)
{
    ULONG piece = chosen.reply_size ? (ULONG)chosen.reply_size : size;
    unsigned per_write = chosen.libuv_vectors ? MAX_VECTOR : 1;
    for (ULONG sent = 0; sent < size;) {
        uv_buf_t pieces[MAX_VECTOR];
        unsigned count = 0;
        ULONG end = sent;
        for (; count < per_write && end < size; end += pieces[count++].len)
            pieces[count] = (uv_buf_t){.base = data + end, .len = min(size - end, piece)};
        int taken = uv_try_write(stream, pieces, count);
        sent += taken > 0 ? (ULONG)taken : 0;
        if (sent < end) {
            write_rest(stream, data + sent, size - sent);
            return;
        }
    }
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    if (size < 0)
        uv_close((uv_handle_t *)stream, on_closed);
    else
        reply(stream, buffer->base, (ULONG)size);
}

static void on_connection(uv_stream_t *listener, int status)
{
    uv_tcp_t *client = malloc(sizeof *client);
    require(status == 0 && client && uv_tcp_init(listener->loop, client) == 0 &&
                uv_accept(listener, (uv_stream_t *)client) == 0 && uv_tcp_nodelay(client, 1) == 0 &&
                uv_read_start((uv_stream_t *)client, lend_buffer, on_read) == 0,
            "accepting with libuv");
}

static void serve(protocol how)
{
    chosen = how;
    uv_tcp_t listener;
    struct sockaddr_in addr = {0};
    require(uv_tcp_init(uv_default_loop(), &listener) == 0 &&
                uv_ip4_addr("127.0.0.1", 0, &addr) == 0 &&
                uv_tcp_bind(&listener, (struct sockaddr *)&addr, 0) == 0 &&
                uv_listen((uv_stream_t *)&listener, SOMAXCONN, on_connection) == 0 &&
                uv_tcp_getsockname(&listener, (struct sockaddr *)&addr, &(int){sizeof addr}) == 0,
            "listening with libuv");
    announce(ntohs(addr.sin_port));
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

static void open_file(const char *path)
{
    uv_fs_t request;
    file = uv_fs_open(uv_default_loop(), &request, path, UV_FS_O_RDONLY, 0, NULL);
    uv_fs_req_cleanup(&request);
    require(file >= 0, "opening with libuv");
}

static void on_block(uv_fs_t *request);

static void read_next(reader *self)
{
    uv_buf_t into = {.base = (char *)self->into.words, .len = BLOCK};
    if (choose_block(&self->into))
        require(uv_fs_read(uv_default_loop(), &self->request, file, &into, 1,
                           (int64_t)self->into.offset, on_block) == 0,
                "reading with libuv");
}

static void on_block(uv_fs_t *request)
{
    reader *self = (reader *)request;
    check_block(&self->into, request->result);
    uv_fs_req_cleanup(request);
    read_next(self);
}

static void read_file(size_t in_flight)
{
    static reader readers[MAX_IN_FLIGHT];
    for (size_t i = 0; i < in_flight; i++)
        read_next(&readers[i]);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

const library with_libuv = {serve, open_file, read_file};
