/* pier-chat: a chat server. It sends each line from a client to all the clients. */
#include <pier.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_CLIENTS = 100,
    MAX_LINE = 1024, /* in bytes, without the LF or CRLF */
    /* How many bytes may wait for one client, beyond the OS's buffers. There must be room for a
     * line from every client, because they may all speak in one turn of the loop. */
    MAX_QUEUED = 128 * 1024,
};

static const char usage[] = "usage: pier-chat [--host ADDRESS] [--port PORT]\n";

typedef struct options {
    const char *host;
    long port;
} options;

/* A member of the room. It is a local variable of the task that serves it. */
typedef struct member {
    struct member *previous, *next;
    pier_stream *stream;
    pier_scope *scope;
    char name[32];
    bool has_missed_a_line;
} member;

/* The tasks share these without a lock, because only one of them runs at a time. */
static member room = {.previous = &room, .next = &room}; /* the head of a circular list */
static int client_count;
static unsigned long long last_number;

/* Queues a line and does not wait, so that no client can hold up another. If the queue is full, the
 * member's task is cancelled. That task alone closes the stream. */
static void tell(member *to, const void *text, size_t size)
{
    if (to->has_missed_a_line || pier_write_copy(to->stream, text, size, NULL, NULL) < 0) {
        to->has_missed_a_line = true;
        pier_scope_cancel(to->scope);
    }
}

static void tell_everyone(const member *from, const char *verb, const void *words, size_t size)
{
    char line[sizeof from->name + 16 + MAX_LINE];
    size_t used = (size_t)snprintf(line, sizeof line, "%s%s", from->name, verb);
    memcpy(line + used, words, size);
    line[used + size] = '\n';
    for (member *each = room.next; each != &room; each = each->next)
        tell(each, line, used + size + 1);
}

/* Passes on a member's lines, and returns the status that ended them. */
static pier_status converse(pier_task *task, member *self)
{
    static const char too_long[] = "* that line was too long\n";
    const pier_framing *line =
        PIER_FRAMING(PIER_FRAME_LINE, .flags = PIER_FRAME_DISCARD, .limit = MAX_LINE);
    for (;;) {
        const pier_result *result = PIER_AWAIT(task, pier_read_frame, self->stream, line);
        if (result->status == PIER_OK)
            tell_everyone(self, ": ", result->bytes ? result->data : "", (size_t)result->bytes);
        else if (result->status == PIER_TOO_LARGE)
            tell(self, too_long, sizeof too_long - 1);
        else
            return result->status;
        /* Backpressure: a client cannot send faster than it reads its own lines. */
        result = PIER_AWAIT(task, pier_drain, self->stream, 0);
        if (result->status != PIER_OK)
            return result->status;
    }
}

/* A cancelled task needs the shield to await anything. The timeout bounds the server's exit. */
static void say_goodbye(pier_task *task, pier_stream *stream)
{
    static const char goodbye[] = "* goodbye\n";
    pier_task_shield(task, true);
    pier_stream_set_cap(stream, PIER_NO_CAP);
    if (pier_write(stream, goodbye, sizeof goodbye - 1, NULL, NULL) > 0)
        PIER_AWAIT_WITHIN(task, PIER_SECOND, pier_flush_close, stream);
}

static pier_status serve_client(pier_task *task, void *stream)
{
    member self = {.previous = room.previous, .next = &room, .scope = pier_task_scope(task)};
    self.stream = pier_task_own(task, stream);
    snprintf(self.name, sizeof self.name, "guest%llu", ++last_number);
    pier_stream_set_cap(stream, MAX_QUEUED);

    self.previous->next = self.next->previous = &self;
    tell_everyone(&self, " has joined", "", 0);
    pier_status status = converse(task, &self);
    self.previous->next = self.next;
    self.next->previous = self.previous;

    bool is_server_closing = status == PIER_CANCELLED && !self.has_missed_a_line;
    if (!is_server_closing)
        tell_everyone(&self, " has left", "", 0);
    if (self.has_missed_a_line) /* a reset tells the client that it has not seen everything */
        pier_reset(stream, NULL, NULL);
    else
        say_goodbye(task, stream);
    client_count--;
    return PIER_OK; /* a client's failure is not a failure of the server */
}

static pier_status accept_clients(pier_task *task, void *listener)
{
    while (pier_task_status(task) == PIER_OK) {
        const pier_result *result = PIER_AWAIT(task, pier_accept, listener);
        if (result->status != PIER_OK) /* for example, no file descriptor is free just now */
            PIER_AWAIT(task, pier_timer, pier_task_loop(task), 50 * PIER_MILLISECOND);
        else if (client_count < MAX_CLIENTS &&
                 pier_task_start_child(task, serve_client, result->stream) > 0)
            client_count++;
        else
            pier_reset(result->stream, NULL, NULL);
    }
    return PIER_CANCELLED;
}

static pier_status serve(pier_task *task, void *argument)
{
    static const int signals[] = {PIER_SIGNAL_INTERRUPT, PIER_SIGNAL_TERMINATE};
    const options *chosen = argument;
    pier_loop *loop = pier_task_loop(task);
    pier_listener *listener;
    pier_trap *trap;
    pier_addr addr;
    pier_status status = pier_listen(loop, chosen->host, (uint16_t)chosen->port, NULL, &listener);
    if (status == PIER_OK)
        status = pier_listener_addr(pier_task_own(task, listener), &addr);
    if (status == PIER_OK)
        status = pier_trap_open(loop, signals, 2, &trap);
    if (status != PIER_OK)
        return status;
    pier_task_own(task, trap);
    pier_op started = pier_task_start_child(task, accept_clients, listener);
    if (started < 0)
        return (pier_status)started;

    char text[PIER_ADDR_TEXT_SIZE];
    printf("listening on %s (%s)\n", pier_addr_format(&addr, text), pier_loop_backend(loop));
    fflush(stdout);
    status = PIER_AWAIT(task, pier_trap_wait, trap)->status;
    pier_task_cancel_children(task); /* returns when every client has had its goodbye */
    return status;
}

static bool parse_arguments(char **argument, options *chosen)
{
    for (; argument[0] && argument[1]; argument += 2) {
        const char *value = argument[1];
        if (strcmp(argument[0], "--host") == 0)
            chosen->host = value;
        else if (strcmp(argument[0], "--port") == 0 && *value &&
                 !value[strspn(value, "0123456789")])
            chosen->port = strtol(value, NULL, 10);
        else
            return false;
    }
    return !argument[0] && chosen->port <= 65535;
}

int main(int argc, char **argv)
{
    options chosen = {.host = "127.0.0.1"};
    if (argc < 1 || !parse_arguments(argv + 1, &chosen)) {
        bool help = argc == 2 && strcmp(argv[1], "--help") == 0;
        fputs(usage, help ? stdout : stderr);
        return help ? 0 : 2;
    }
    pier_loop *loop;
    pier_result result = {.status = pier_loop_new(NULL, &loop)};
    if (result.status == PIER_OK)
        result = *PIER_RUN(loop, pier_task_start, loop, NULL, serve, &chosen);
    pier_loop_free(loop);
    char text[PIER_LINE_SIZE];
    if (result.status != PIER_OK)
        fprintf(stderr, "pier-chat: %s\n", pier_format_result(&result, text, sizeof text));
    return result.status == PIER_OK ? 0 : 1;
}
