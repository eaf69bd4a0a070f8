/* pier-serve: serves the files of a directory over HTTP/1.1, with or without TLS.
 *
 * A connection does one thing at a time: it reads a request's head, opens the file, and sends the
 * file. Each step has a timeout, and nothing is read while a reply is being sent. So a client costs
 * one `connection`, however it behaves. */
#include "http.h"
#include "secure.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_HEAD = 32 * 1024 };

typedef struct connection {
    pier_stream *stream;
    pier_buf *head; /* `request` points into this buffer */
    http_request request;
    pier_op watch; /* detects a reply that has stalled */
} connection;

const char program_name[] = "pier-serve";

static pier_handler on_connection;

static server serve = {
    .usage = " DIR" SECURE_USAGE,
    .about = "Serves the files under DIR over HTTP/1.1: GET and HEAD, with one byte range.\n"
             "Symbolic links under DIR are not followed. A request's head may have 32 KiB.\n"
             "To update a file, rename a new one over it: a change in place can reach replies "
             "under way.",
    .options = SECURE_OPTIONS,
    .take_option = secure_take_option,
    .operand_name = "DIR",
    .timeout = 30 * PIER_SECOND,
    .on_connection = on_connection,
};

static void on_closed(void *user, const pier_result *result)
{
    (void)result;
    connection *self = user;
    pier_buf_release(self->head);
    free(self);
}

static void drop(connection *self)
{
    pier_close(self->stream, on_closed, self);
}

/* Resets the connection after an incomplete reply. A close would send TLS's close_notify, which
 * tells the client that the reply is complete. */
static void abort_reply(connection *self)
{
    pier_reset(self->stream, on_closed, self);
}

static void await_request(connection *self);

static void on_drained(void *user, const pier_result *result)
{
    connection *self = user;
    pier_cancel(loop, self->watch);
    if (result->status != PIER_OK)
        abort_reply(self);
    else if (self->request.keep_alive)
        await_request(self);
    else if (pier_timeout(loop, pier_flush_close(self->stream, on_closed, self), serve.timeout) < 0)
        drop(self);
}

static void on_stalled(void *user, const pier_result *result)
{
    if (result->status == PIER_OK)
        abort_reply(user);
}

/* This uses an idle timeout, not a deadline. A large reply may take any time, as long as the client
 * keeps reading. */
static void watch_reply(connection *self)
{
    self->watch = pier_idle(self->stream, PIER_WRITES, serve.timeout, on_stalled, self);
    if (self->watch < 0 || pier_drain(self->stream, 0, on_drained, self) < 0)
        abort_reply(self);
}

/* `more` holds further header lines. */
static bool write_head(connection *self, int status, const char *type, uint64_t size,
                       const char *more)
{
    char date[32];
    time_t now = time(NULL);
    strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S GMT", gmtime(&now));

    char head[512];
    int head_size = snprintf(head, sizeof head,
                             "HTTP/1.1 %d %s\r\nDate: %s\r\nConnection: %s\r\nContent-Type: %s\r\n"
                             "Content-Length: %" PRIu64 "\r\n%s\r\n",
                             status, http_reason(status), date,
                             self->request.keep_alive ? "keep-alive" : "close", type, size, more);
    return pier_write_copy(self->stream, head, (size_t)head_size, NULL, NULL) > 0;
}

static void refuse(connection *self, int status, const char *more)
{
    const char *reason = http_reason(status);
    pier_bytes body[] = {{reason, strlen(reason)}, {"\n", 1}};
    if (write_head(self, status, "text/plain", body[0].size + body[1].size, more) &&
        (self->request.head_only || pier_writev(self->stream, body, 2, NULL, NULL) > 0))
        watch_reply(self);
    else
        abort_reply(self);
}

static void send_file(connection *self, pier_file *file, uint64_t file_size)
{
    http_range range;
    int status = http_choose_range(self->request.range, file_size, &range);
    char more[128] = "Accept-Ranges: bytes\r\n";
    if (status == HTTP_BAD_RANGE) {
        snprintf(more, sizeof more, "Content-Range: bytes */%" PRIu64 "\r\n", file_size);
        refuse(self, status, more);
        return;
    }
    if (status == HTTP_PARTIAL)
        snprintf(more, sizeof more, "Content-Range: bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64 "\r\n",
                 range.offset, range.offset + range.size - 1, file_size);

    if (write_head(self, status, http_media_type(self->request.path), range.size, more) &&
        (self->request.head_only ||
         pier_send_file(self->stream, file, range.offset, range.size, NULL, NULL) > 0))
        watch_reply(self);
    else
        abort_reply(self);
}

static int http_status_of(pier_status status)
{
    switch (status) {
    case PIER_OK: /* the open succeeded, but the file is a device */
    case PIER_NOT_FOUND:
    case PIER_IS_DIRECTORY:
    case PIER_NOT_A_FILE:
    case PIER_BAD_NAME:
        return HTTP_NOT_FOUND;
    case PIER_DENIED:
        return HTTP_FORBIDDEN;
    case PIER_NO_DESCRIPTORS:
    case PIER_NO_MEMORY:
    case PIER_NO_THREADS:
    case PIER_BUSY:
    case PIER_TIMED_OUT:
        return HTTP_BUSY;
    default:
        return HTTP_FAILED;
    }
}

static void on_opened(void *user, const pier_result *result)
{
    if (result->status == PIER_OK && result->stat->type == PIER_TYPE_FILE)
        send_file(user, result->file, result->stat->size);
    else
        refuse(user, http_status_of(result->status), "");
    pier_file_close(result->file, NULL, NULL); /* the close waits until the file has been sent */
}

static void answer(connection *self)
{
    int status = http_parse(pier_buf_data(self->head), pier_buf_size(self->head), &self->request);
    if (status != HTTP_OK) {
        refuse(self, status, status == HTTP_BAD_METHOD ? "Allow: GET, HEAD\r\n" : "");
        return;
    }
    /* `beneath` keeps an untrusted path inside the directory, on every platform. */
    const pier_file_opts *opts = PIER_OPTS(pier_file_opts, .beneath = serve.operand);
    /* PIER_FILE_UNCHANGING allows a zero-copy send. In return, a file must be updated by a rename,
     * not rewritten in place. */
    uint32_t flags = PIER_FILE_READ | PIER_FILE_UNCHANGING;
    pier_op open = pier_file_open(loop, self->request.path, flags, opts, on_opened, self);
    if (pier_timeout(loop, open, serve.timeout) < 0)
        drop(self);
}

static pier_status find_head(void *context, pier_scan *scan)
{
    (void)context;
    scan->length = http_head_size((const char *)scan->data, scan->size, (size_t)scan->state[0]);
    scan->state[0] = scan->size;
    if (scan->length > 0)
        return PIER_OK;
    return scan->size < MAX_HEAD ? PIER_INCOMPLETE : PIER_TOO_LARGE;
}

static void on_head(void *user, const pier_result *result)
{
    connection *self = user;
    self->head = pier_buf_retain(result->buf);
    self->request = (http_request){.keep_alive = false};
    if (result->status == PIER_OK)
        answer(self);
    else if (result->status == PIER_TOO_LARGE)
        refuse(self, HTTP_HEAD_TOO_LARGE, "");
    else
        drop(self);
}

/* The deadline covers the whole head, so a client gains no time by sending it slowly. */
static void await_request(connection *self)
{
    const pier_framing *heads =
        PIER_FRAMING(PIER_FRAME_CUSTOM, .limit = MAX_HEAD, .decode = find_head);
    pier_buf_release(self->head);
    self->head = NULL;
    if (pier_timeout(loop, pier_read_frame(self->stream, heads, on_head, self), serve.timeout) < 0)
        drop(self);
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
    await_request(self);
}

static void on_directory_checked(void *status, const pier_result *result)
{
    bool is_other = result->status == PIER_OK && result->stat->type != PIER_TYPE_DIRECTORY;
    *(pier_status *)status = is_other ? PIER_NOT_DIRECTORY : result->status;
}

int main(int argc, char **argv)
{
    server_init(&serve, argc, argv);
    pier_status status = PIER_OK;
    require(pier_fs_stat(loop, serve.operand, on_directory_checked, &status), BAD_ARGUMENTS,
            serve.operand);
    pier_loop_run(loop);
    require(status, BAD_ARGUMENTS, serve.operand);
    return secure_run(&serve, (const char *const[]){"http/1.1", "http/1.0", NULL});
}
