/* The pier contestant, written in the plain style that the manual shows. */
#include "contestant.h"

#include <pier.h>

static pier_loop *loop;
static size_t reply_size;
static pier_file *file;

static void on_received(void *user, const pier_result *result);

static void on_written(void *user, const pier_result *result)
{
    if (result->status != PIER_OK || pier_recv(result->stream, on_received, user) < 0)
        pier_close(result->stream, NULL, NULL);
}

static pier_op reply(const pier_result *input)
{
    if (!reply_size)
        return pier_write_buf(input->stream, input->buf, on_written, NULL);

    const char *data = input->data;
    size_t left = (size_t)input->bytes;
    for (; left > reply_size; data += reply_size, left -= reply_size) {
        pier_op write = pier_write_copy(input->stream, data, reply_size, NULL, NULL);
        if (write < 0)
            return write;
    }
    return pier_write_copy(input->stream, data, left, on_written, NULL);
}

static void on_received(void *user, const pier_result *result)
{
    (void)user;
    if (result->status != PIER_OK || reply(result) < 0)
        pier_close(result->stream, NULL, NULL);
}

static void on_accepted(void *user, const pier_result *result)
{
    require(result->status == PIER_OK && pier_recv(result->stream, on_received, user) > 0 &&
                pier_accept(result->listener, on_accepted, user) > 0,
            "accepting with pier");
}

static void serve(protocol how)
{
    reply_size = how.reply_size;
    pier_listener *listener = NULL;
    pier_addr addr = {0};
    require(pier_loop_new(NULL, &loop) == PIER_OK &&
                pier_listen(loop, "127.0.0.1", 0, NULL, &listener) == PIER_OK &&
                pier_listener_addr(listener, &addr) == PIER_OK &&
                pier_accept(listener, on_accepted, NULL) > 0,
            "listening with pier");
    announce(addr.port);
    pier_loop_run(loop);
}

static void on_opened(void *user, const pier_result *result)
{
    (void)user;
    file = result->file;
}

static void open_file(const char *path)
{
    require(pier_loop_new(NULL, &loop) == PIER_OK &&
                pier_file_open(loop, path, PIER_FILE_READ, NULL, on_opened, NULL) > 0 &&
                pier_loop_run(loop) == PIER_OK && file,
            "opening with pier");
}

static void on_block(void *user, const pier_result *result);

static void read_next(block *into)
{
    if (choose_block(into))
        require(pier_file_read(file, into->words, BLOCK, into->offset, on_block, into) > 0,
                "reading with pier");
}

static void on_block(void *user, const pier_result *result)
{
    check_block(user, (int64_t)result->bytes);
    read_next(user);
}

static void read_file(size_t in_flight)
{
    static block blocks[MAX_IN_FLIGHT];
    for (size_t i = 0; i < in_flight; i++)
        read_next(&blocks[i]);
    pier_loop_run(loop);
}

const library with_pier = {serve, open_file, read_file};
