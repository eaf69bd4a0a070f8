/* pier-kv: a key-value store that speaks Redis's protocol.
 *
 * A custom decoder makes each request one frame, and pier does the buffering. Pipelining needs no
 * extra code: the frames that have arrived are read in one turn, and their replies are sent
 * together. */
#include "commands.h"
#include "server.h"
#include "store.h"

#include <stdlib.h>
#include <string.h>

/* The server stops reading from a client while more bytes or more replies than this are queued. */
enum { MAX_QUEUED = 256 * 1024, MAX_REPLIES = 1024 };

typedef struct connection {
    pier_stream *stream;
    const char *problem; /* the error reply for a malformed request */
    size_t replies;      /* the number of replies since the write queue was last empty */
} connection;

const char program_name[] = "pier-kv";

static pier_handler on_connection;

static server kv = {
    .usage = "",
    .about = "Keeps keys and values in memory, and answers Redis's PING, SET, GET, DEL and INCR.\n"
             "A request may have 512 MiB in 1048576 words, or 64 KiB if it is one line.",
    .options = "",
    .timeout = PIER_FOREVER,
    .grace = PIER_SECOND,
    .on_connection = on_connection,
};

static void on_closed(void *user, const pier_result *result)
{
    (void)result;
    free(user);
}

/* Sends the queued replies and then `last_reply`, and closes the connection. */
static void hang_up(connection *self, const char *last_reply)
{
    pier_write(self->stream, last_reply, strlen(last_reply), NULL, NULL);
    if (pier_timeout(loop, pier_flush_close(self->stream, on_closed, self), kv.timeout) < 0)
        pier_close(self->stream, on_closed, self);
}

static bool has_failed(connection *self, int64_t status)
{
    if (status < 0)
        hang_up(self, status == PIER_TOO_LARGE || status == PIER_BAD_FRAME ? self->problem : "");
    return status < 0;
}

static pier_cb on_request;

static void read_request(connection *self)
{
    const pier_framing *requests = PIER_FRAMING(PIER_FRAME_CUSTOM, .limit = PIER_MAX_FRAME,
                                                .decode = find_request, .context = &self->problem);
    has_failed(self, pier_read_frame(self->stream, requests, on_request, self));
}

static void on_drained(void *user, const pier_result *result)
{
    if (!has_failed(user, result->status))
        read_request(user);
}

static void on_request(void *user, const pier_result *result)
{
    connection *self = user;
    if (has_failed(self, result->status))
        return;
    request words = open_request(result->data, (size_t)result->bytes);
    self->replies = pier_stream_queued(self->stream) > 0 ? self->replies + 1 : 1;
    if (words.count > 0 && !run_command(self->stream, &words))
        hang_up(self, "");
    else if (pier_stream_queued(self->stream) > MAX_QUEUED || self->replies >= MAX_REPLIES)
        has_failed(self, pier_drain(self->stream, 0, on_drained, self));
    else
        read_request(self);
}

static void on_idle(void *user, const pier_result *result)
{
    if (result->status == PIER_OK)
        pier_close(result->stream, on_closed, user);
}

static void on_shutdown(void *user, const pier_result *result)
{
    if (result->status == PIER_OK)
        hang_up(user, "");
}

static void on_connection(void *user, pier_stream *stream)
{
    (void)user;
    connection *self = calloc(1, sizeof *self);
    if (!self) {
        pier_close(stream, NULL, NULL);
        return;
    }
    self->stream = stream;
    pier_stream_set_cap(stream,
                        /* One reply may exceed the default cap; on_request() limits the queue
                         * instead. */
                        PIER_NO_CAP);
    pier_op watch = pier_wait_for_shutdown(stream, on_shutdown, self);
    if (watch > 0 && kv.timeout != PIER_FOREVER)
        watch = pier_idle(stream, PIER_BOTH, kv.timeout, on_idle, self);
    if (!has_failed(self, watch))
        read_request(self);
}

int main(int argc, char **argv)
{
    server_init(&kv, argc, argv);
    require(store_init(loop), EXIT_FAILURE, "random bytes");
    int exit_status = server_run(&kv);
    store_clear();
    return exit_status;
}
