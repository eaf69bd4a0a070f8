/* pier-kv: a key-value store that speaks Redis's protocol.
 *
 * A request is a line with a count of words, and for each word a line with its size and then that
 * many bytes. So the framing changes from read to read. Pipelining needs no code: frames that have
 * come are read in one turn, and their replies leave together. */
#include "commands.h"
#include "server.h"
#include "store.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_LINE = 64 * 1024,
    MAX_WORDS = 1024 * 1024,
    MAX_REQUEST = 512 * 1024 * 1024,
    /* A client's requests have to wait beyond these bytes of replies, or this many. */
    MAX_QUEUED = 256 * 1024,
    MAX_REPLIES = 1024,
    FEW_WORDS = 4,
};

typedef struct connection {
    pier_stream *stream;
    pier_buf **words;
    size_t count, capacity;
    int64_t words_left, bytes_left;
    size_t replies; /* since the queue was last empty */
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

static const pier_framing line = {sizeof line, PIER_FRAME_LINE, PIER_FRAME_NEED_END, MAX_LINE};

static void forget_words(connection *self)
{
    while (self->count > 0)
        pier_buf_release(self->words[--self->count]);
}

/* It takes over the reference to `word`, which may be NULL for lack of memory. */
static bool add_word(connection *self, pier_buf *word)
{
    if (self->count == self->capacity) {
        pier_buf **more = realloc(self->words, (2 * self->count + FEW_WORDS) * sizeof(pier_buf *));
        self->words = more ? more : self->words;
        self->capacity = more ? 2 * self->count + FEW_WORDS : self->capacity;
    }
    if (!word || self->count == self->capacity) {
        pier_buf_release(word);
        return false;
    }
    self->words[self->count++] = word;
    return true;
}

static void on_closed(void *user, const pier_result *result)
{
    (void)result;
    connection *self = user;
    forget_words(self);
    free(self->words);
    free(self);
}

/* The replies so far are still sent, and after them `last_words`. */
static void hang_up(connection *self, const char *last_words)
{
    pier_write(self->stream, last_words, strlen(last_words), NULL, NULL);
    if (pier_timeout(loop, pier_flush_close(self->stream, on_closed, self), kv.timeout) < 0)
        pier_close(self->stream, on_closed, self);
}

static bool has_failed(connection *self, int64_t status)
{
    if (status < 0)
        hang_up(self, status == PIER_TOO_LARGE ? "-ERR Protocol error: line too long\r\n" : "");
    return status < 0;
}

static pier_cb on_request, on_size;

static void read_frame(connection *self, const pier_framing *framing, pier_cb *cb)
{
    has_failed(self, pier_read_frame(self->stream, framing, cb, self));
}

static void on_drained(void *user, const pier_result *result)
{
    if (!has_failed(user, result->status))
        read_frame(user, &line, on_request);
}

static void answer(connection *self)
{
    self->replies = pier_stream_queued(self->stream) > 0 ? self->replies + 1 : 1;
    bool replied = self->count == 0 || run_command(self->stream, self->words, self->count);
    forget_words(self);
    if (!replied)
        hang_up(self, "");
    else if (pier_stream_queued(self->stream) > MAX_QUEUED || self->replies >= MAX_REPLIES)
        has_failed(self, pier_drain(self->stream, 0, on_drained, self));
    else
        read_frame(self, &line, on_request);
}

static void next_word(connection *self)
{
    if (self->words_left-- > 0)
        read_frame(self, &line, on_size);
    else
        answer(self);
}

static void on_word(void *user, const pier_result *result)
{
    connection *self = user;
    if (has_failed(self, result->status))
        return;
    size_t size = (size_t)result->bytes - 2;
    pier_buf_truncate(result->buf, size);
    if (memcmp((const char *)result->data + size, "\r\n", 2) != 0)
        hang_up(self, "-ERR Protocol error: a word is longer than it said\r\n");
    else if (!add_word(self, pier_buf_retain(result->buf)))
        hang_up(self, "-OOM out of memory\r\n");
    else
        next_word(self);
}

/* For a line such as "*3" or "$5". */
static bool is_count(const pier_result *frame, char type, int64_t most, int64_t *count)
{
    const char *text = frame->data;
    return frame->bytes > 0 && *text == type &&
           parse_integer(text + 1, (size_t)frame->bytes - 1, count) && *count >= 0 &&
           *count <= most;
}

static void on_size(void *user, const pier_result *result)
{
    connection *self = user;
    int64_t size;
    if (has_failed(self, result->status))
        return;
    if (!is_count(result, '$', self->bytes_left, &size)) {
        hang_up(self, "-ERR Protocol error: invalid bulk length\r\n");
        return;
    }
    self->bytes_left -= size;
    read_frame(
        self, PIER_FRAMING(PIER_FRAME_FIXED, .length = (uint32_t)size + 2, .limit = PIER_MAX_FRAME),
        on_word);
}

/* A request as people type it: words between spaces, with no quoting. */
static bool split_line(connection *self, pier_buf *typed)
{
    const char *text = pier_buf_data(typed);
    for (size_t start = 0, end = 0; end <= pier_buf_size(typed); end++) {
        if (end < pier_buf_size(typed) && text[end] != ' ' && text[end] != '\t')
            continue;
        if (end > start && !add_word(self, pier_buf_slice(typed, start, end - start)))
            return false;
        start = end + 1;
    }
    return true;
}

static void on_request(void *user, const pier_result *result)
{
    connection *self = user;
    if (has_failed(self, result->status))
        return;
    self->bytes_left = MAX_REQUEST;
    if (is_count(result, '*', MAX_WORDS, &self->words_left))
        next_word(self);
    else if (result->bytes > 0 && *(const char *)result->data == '*')
        hang_up(self, "-ERR Protocol error: invalid multibulk length\r\n");
    else if (split_line(self, result->buf))
        answer(self);
    else
        hang_up(self, "-OOM out of memory\r\n");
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
    pier_stream_set_cap(stream, PIER_NO_CAP); /* one reply may be larger; answer() bounds them */
    pier_op watch = pier_await_server_shutdown(stream, on_shutdown, self);
    if (watch > 0 && kv.timeout != PIER_FOREVER)
        watch = pier_idle(stream, PIER_BOTH, kv.timeout, on_idle, self);
    if (!has_failed(self, watch))
        read_frame(self, &line, on_request);
}

int main(int argc, char **argv)
{
    server_init(&kv, argc, argv);
    int exit_status = server_run(&kv);
    store_clear();
    return exit_status;
}
