/* pier-retry: sends one line to a server and prints the reply, and tries again after a failure.
 *
 * The server may receive the request more than once, so the request must be safe to repeat. */
#include <pier.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LINE_IN PIER_FRAMING(PIER_FRAME_LINE, .flags = PIER_FRAME_NEED_END, .limit = 4096)
#define LINE_OUT PIER_FRAMING(PIER_FRAME_DELIMITED, .delimiter = "\n")
#define FIRST_PAUSE (100 * PIER_MILLISECOND)
#define LONGEST_PAUSE (5 * PIER_SECOND)

static const char usage[] = "usage: pier-retry HOST PORT REQUEST ATTEMPT_MS TOTAL_MS\n";

typedef struct question {
    const char *host, *request;
    uint16_t port;
    pier_time attempt_timeout, total_timeout;
    pier_buf *reply; /* set by the attempt that succeeds, and released by main() */
} question;

static pier_status attempt(pier_task *task, void *argument)
{
    question *self = argument;
    const pier_result *result =
        PIER_AWAIT(task, pier_connect, pier_task_loop(task), self->host, self->port, NULL);
    pier_stream *stream = pier_task_own(task, result->stream);
    size_t size = strlen(self->request);
    if (result->status == PIER_OK)
        result = PIER_AWAIT(task, pier_write_frame, stream, LINE_OUT, self->request, size);
    if (result->status == PIER_OK)
        result = PIER_AWAIT(task, pier_read_frame, stream, LINE_IN);
    if (result->status == PIER_OK)
        self->reply = pier_buf_retain(result->buf);
    return result->status;
}

/* Another attempt cannot mend a bad host name, or a line that breaks the framing's rules. */
static bool is_permanent(pier_status status)
{
    return status == PIER_BAD_ADDRESS || status == PIER_BAD_FRAME || status == PIER_TOO_LARGE;
}

/* Returns a random time from half of `pause` to all of it, so that clients that failed together do
 * not come back together. Without random bytes, it returns the whole pause. */
static pier_time with_jitter(pier_loop *loop, pier_time pause)
{
    uint64_t bits;
    if (pier_random(loop, &bits, sizeof bits) != PIER_OK)
        return pause;
    return pause - (pier_time)(bits % (uint64_t)(pause / 2));
}

static pier_status ask_until_answered(pier_task *task, question *self)
{
    pier_loop *loop = pier_task_loop(task);
    for (pier_time pause = FIRST_PAUSE;;
         pause = pause < LONGEST_PAUSE / 2 ? 2 * pause : LONGEST_PAUSE) {
        const pier_result *result = PIER_AWAIT_WITHIN(task, self->attempt_timeout, pier_task_start,
                                                      loop, NULL, attempt, self);
        /* PIER_TIMED_OUT can come from either deadline. The task's status tells which. */
        if (result->status == PIER_OK || is_permanent(result->status) ||
            pier_task_status(task) != PIER_OK)
            return result->status;

        char text[PIER_LINE_SIZE];
        pier_time delay = with_jitter(loop, pause);
        fprintf(stderr, "pier-retry: %s; trying again in %d ms\n",
                pier_format_result(result, text, sizeof text), (int)(delay / PIER_MILLISECOND));
        result = PIER_AWAIT(task, pier_timer, loop, delay);
        if (result->status != PIER_OK)
            return result->status;
    }
}

static pier_status ask_and_print(pier_task *task, void *argument)
{
    question *self = argument;
    pier_task_timeout(task, self->total_timeout);
    pier_stream *output;
    pier_status status = pier_stdio(pier_task_loop(task), PIER_STDOUT, &output);
    pier_task_own(task, output);
    if (status == PIER_OK)
        status = ask_until_answered(task, self);
    if (status == PIER_OK)
        status = PIER_AWAIT(task, pier_write_frame_buf, output, LINE_OUT, self->reply)->status;
    return status;
}

/* Returns the decimal number in `text`, or 0 if it is not a number from 1 to `most`. */
static long number(const char *text, long most)
{
    long value = text[strspn(text, "0123456789")] ? 0 : strtol(text, NULL, 10);
    return value <= most ? value : 0;
}

int main(int argc, char **argv)
{
    question self = {0};
    if (argc == 6) {
        self = (question){.host = argv[1], .request = argv[3]};
        self.port = (uint16_t)number(argv[2], 65535);
        self.attempt_timeout = number(argv[4], 86400000) * PIER_MILLISECOND;
        self.total_timeout = number(argv[5], 86400000) * PIER_MILLISECOND;
    }
    if (!self.port || !self.attempt_timeout || !self.total_timeout) {
        bool help = argc == 2 && strcmp(argv[1], "--help") == 0;
        fputs(usage, help ? stdout : stderr);
        return help ? 0 : 2;
    }
    pier_loop *loop;
    pier_result result = {.status = pier_loop_new(NULL, &loop)};
    if (result.status == PIER_OK)
        result = *PIER_RUN(loop, pier_task_start, loop, NULL, ask_and_print, &self);
    pier_buf_release(self.reply);
    pier_loop_free(loop);
    char text[PIER_LINE_SIZE];
    if (result.status != PIER_OK)
        fprintf(stderr, "pier-retry: giving up: %s\n",
                pier_format_result(&result, text, sizeof text));
    return result.status == PIER_OK ? 0 : 1;
}
