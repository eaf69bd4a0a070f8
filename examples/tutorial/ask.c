/* pier-ask: sends one line to a server and prints the reply, from a task. */
#include <pier.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LINE_IN PIER_FRAMING(PIER_FRAME_LINE, .flags = PIER_FRAME_NEED_END, .limit = 4096)
#define LINE_OUT PIER_FRAMING(PIER_FRAME_DELIMITED, .delimiter = "\n")
static pier_loop *loop;
static pier_stream *output;
static long port;

static pier_status ask(pier_task *task, void *argument)
{
    char **argv = argument;
    pier_task_timeout(task, 5 * PIER_SECOND);
    const pier_result *result = PIER_AWAIT(task, pier_connect, loop, argv[1], (uint16_t)port, NULL);
    pier_stream *stream = pier_task_own(task, result->stream);
    if (result->status == PIER_OK)
        result = PIER_AWAIT(task, pier_write_frame, stream, LINE_OUT, argv[3], strlen(argv[3]));
    if (result->status == PIER_OK)
        result = PIER_AWAIT(task, pier_read_frame, stream, LINE_IN);
    if (result->status == PIER_OK)
        result = PIER_AWAIT(task, pier_write_frame_buf, output, LINE_OUT, result->buf);
    return result->status;
}

int main(int argc, char **argv)
{
    port = argc == 4 && !argv[2][strspn(argv[2], "0123456789")] ? strtol(argv[2], NULL, 10) : 0;
    if (port < 1 || port > 65535) {
        bool help = argc == 2 && strcmp(argv[1], "--help") == 0;
        fputs("usage: pier-ask HOST PORT REQUEST\n", help ? stdout : stderr);
        return help ? 0 : 2;
    }
    pier_result result = {.status = pier_loop_new(NULL, &loop)};
    if (result.status == PIER_OK)
        result.status = pier_stdio(loop, PIER_STDOUT, &output);
    if (result.status == PIER_OK)
        result = *PIER_RUN(loop, pier_task_start, loop, NULL, ask, argv);
    pier_loop_free(loop);
    if (result.status != PIER_OK)
        fprintf(stderr, "pier-ask: %s\n", pier_format_result(&result, (char[256]){0}, 256));
    return result.status == PIER_OK ? 0 : 1;
}
