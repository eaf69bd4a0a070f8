/* pier-ask-callbacks: sends one line to a server and prints the reply, with callbacks in a scope.
 */
#include <pier.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LINE_IN PIER_FRAMING(PIER_FRAME_LINE, .flags = PIER_FRAME_NEED_END, .limit = 4096)
#define LINE_OUT PIER_FRAMING(PIER_FRAME_DELIMITED, .delimiter = "\n")

/* The state that the callbacks share. The scope's close callback frees it. */
typedef struct question {
    pier_scope *scope;
    pier_stream *output;
    const char *request;
    pier_result *outcome; /* receives the result of the last step */
} question;

static void finish(void *user, const pier_result *result)
{
    question *self = user;
    *self->outcome = (pier_result){.status = result->status, .os_error = result->os_error};
    pier_scope_close(self->scope);
}

/* Puts the next step in the scope, or finishes if the step did not start. */
static void next(question *self, pier_op step)
{
    if (pier_in(self->scope, step) < 0)
        finish(self, &(pier_result){.status = (pier_status)step});
}

static void on_reply(void *user, const pier_result *result)
{
    question *self = user;
    if (result->status == PIER_OK)
        next(self, pier_write_frame_buf(self->output, LINE_OUT, result->buf, finish, self));
    else
        finish(self, result);
}

static void on_sent(void *user, const pier_result *result)
{
    if (result->status == PIER_OK)
        next(user, pier_read_frame(result->stream, LINE_IN, on_reply, user));
    else
        finish(user, result);
}

static void on_connected(void *user, const pier_result *result)
{
    question *self = user;
    pier_stream *stream = pier_scope_own(self->scope, result->stream);
    size_t size = strlen(self->request);
    if (result->status == PIER_OK)
        next(self, pier_write_frame(stream, LINE_OUT, self->request, size, on_sent, self));
    else
        finish(self, result);
}

/* Every other callback has run, and the streams have been closed. */
static void on_closed(void *user, const pier_result *result)
{
    (void)result;
    free(user);
}

static void ask(pier_loop *loop, const char *host, uint16_t port, const char *request,
                pier_result *outcome)
{
    question *self = malloc(sizeof *self);
    if (!self) {
        outcome->status = PIER_NO_MEMORY;
        return;
    }
    *self = (question){.request = request, .outcome = outcome};
    outcome->status = pier_scope_open(loop, NULL, on_closed, self, &self->scope);
    if (outcome->status != PIER_OK) {
        free(self);
        return;
    }
    pier_scope_timeout(self->scope, 5 * PIER_SECOND);
    pier_status opened = pier_stdio(loop, PIER_STDOUT, &self->output);
    pier_scope_own(self->scope, self->output);
    next(self,
         opened == PIER_OK ? pier_connect(loop, host, port, NULL, on_connected, self) : opened);
}

int main(int argc, char **argv)
{
    bool has_port = argc == 4 && !argv[2][strspn(argv[2], "0123456789")];
    long port = has_port ? strtol(argv[2], NULL, 10) : 0;
    if (port < 1 || port > 65535) {
        bool help = argc == 2 && strcmp(argv[1], "--help") == 0;
        fputs("usage: pier-ask-callbacks HOST PORT REQUEST\n", help ? stdout : stderr);
        return help ? 0 : 2;
    }
    pier_loop *loop;
    pier_result result = {.status = pier_loop_new(NULL, &loop)};
    if (result.status == PIER_OK) {
        ask(loop, argv[1], (uint16_t)port, argv[3], &result);
        pier_loop_run(loop);
    }
    pier_loop_free(loop);
    char text[PIER_LINE_SIZE];
    if (result.status != PIER_OK)
        fprintf(stderr, "pier-ask-callbacks: %s\n", pier_format_result(&result, text, sizeof text));
    return result.status == PIER_OK ? 0 : 1;
}
