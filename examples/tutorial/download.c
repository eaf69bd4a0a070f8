/* pier-download: fetches a file over HTTPS.
 *
 * The body goes to a temporary file, which gets the final name only when it is whole. The request
 * is HTTP/1.0, so the server may not send the body in chunks. */
#include <ctype.h>
#include <pier.h>
#include <pier/tls.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_HOST = 255, MAX_TARGET = 4096, MAX_LINE = 8192, MAX_HEADERS = 100 };

#define UNKNOWN_LENGTH UINT64_MAX

static const char usage[] =
    "usage: pier-download [--ca FILE] [--timeout SECONDS] HOST PORT PATH FILE\n";

typedef struct download {
    const char *ca, *host, *target, *path;
    uint16_t port;
    pier_time timeout; /* for each step on the network, so a large file may take any time */
    pier_tls *tls;
    char *temporary;                    /* the path of the temporary file */
    const char *subject;                /* what an error message is about: the host or the file */
    char problem[PIER_TLS_REASON_SIZE]; /* if it is not empty, it says more than the status */
} download;

static pier_status refuse(download *self, const char *problem)
{
    snprintf(self->problem, sizeof self->problem, "%s", problem);
    return PIER_BAD_FRAME;
}

static bool is_number(const char *text)
{
    size_t digits = strspn(text, "0123456789");
    return digits >= 1 && digits <= 18 && !text[digits];
}

static pier_status send_request(pier_task *task, const download *self, pier_stream *stream)
{
    char request[MAX_HOST + MAX_TARGET + 128];
    bool is_ipv6 = strchr(self->host, ':') != NULL;
    int size =
        snprintf(request, sizeof request,
                 "GET %s HTTP/1.0\r\nHost: %s%s%s:%d\r\nAccept-Encoding: identity\r\n\r\n",
                 self->target, is_ipv6 ? "[" : "", self->host, is_ipv6 ? "]" : "", self->port);
    return PIER_AWAIT_WITHIN(task, self->timeout, pier_write, stream, request, (size_t)size)
        ->status;
}

/* Reads one line of the reply's head, as a string in lower case without spaces at its end. */
static pier_status read_line(pier_task *task, const download *self, pier_stream *stream,
                             char line[MAX_LINE + 1])
{
    const pier_framing *framing =
        PIER_FRAMING(PIER_FRAME_LINE, .flags = PIER_FRAME_NEED_END, .limit = MAX_LINE);
    const pier_result *result =
        PIER_AWAIT_WITHIN(task, self->timeout, pier_read_frame, stream, framing);
    if (result->status != PIER_OK)
        return result->status == PIER_END ? PIER_TRUNCATED : result->status;
    const unsigned char *bytes = result->data;
    size_t size = (size_t)result->bytes;
    while (size > 1 && isblank(bytes[size - 1]))
        size--;
    for (size_t i = 0; i < size; i++)
        line[i] = (char)(bytes[i] ? tolower(bytes[i]) : '?');
    line[size] = '\0';
    return PIER_OK;
}

static pier_status check_status_line(download *self, const char *line)
{
    bool is_http = strncmp(line, "http/1.0 ", 9) == 0 || strncmp(line, "http/1.1 ", 9) == 0;
    if (!is_http || strspn(line + 9, "0123456789") != 3)
        return refuse(self, "the reply is not HTTP");
    if (strncmp(line + 9, "200", 3) == 0)
        return PIER_OK;
    snprintf(self->problem, sizeof self->problem, "the server answered with status %.3s", line + 9);
    return PIER_REJECTED;
}

static pier_status check_header(download *self, const char *line, uint64_t *length)
{
    if (strncmp(line, "transfer-encoding:", 18) == 0)
        return refuse(self, "the reply has a transfer encoding");
    if (strncmp(line, "content-length:", 15) != 0)
        return PIER_OK;
    const char *value = line + 15 + strspn(line + 15, " \t");
    uint64_t stated = strtoull(value, NULL, 10);
    if (!is_number(value) || (*length != UNKNOWN_LENGTH && *length != stated))
        return refuse(self, "the reply has a bad Content-Length");
    *length = stated;
    return PIER_OK;
}

static pier_status read_head(pier_task *task, download *self, pier_stream *stream, uint64_t *length)
{
    char line[MAX_LINE + 1] = "";
    pier_status status = read_line(task, self, stream, line);
    if (status == PIER_OK)
        status = check_status_line(self, line);
    for (int count = 0; status == PIER_OK; count++) {
        status = read_line(task, self, stream, line);
        if (status != PIER_OK || !*line)
            break;
        status = count < MAX_HEADERS ? check_header(self, line, length)
                                     : refuse(self, "the reply has too many headers");
    }
    return status;
}

/* Nothing is read while a write is pending, so a slow disk slows the server down. */
static pier_status copy_body(pier_task *task, download *self, pier_stream *stream, pier_file *file,
                             uint64_t length)
{
    for (uint64_t offset = 0; offset < length;) {
        const pier_result *result = PIER_AWAIT_WITHIN(task, self->timeout, pier_recv, stream);
        if (result->status == PIER_END) /* over TLS, only the real server can cause this status */
            return length == UNKNOWN_LENGTH ? PIER_OK : PIER_TRUNCATED;
        if (result->status != PIER_OK)
            return result->status;
        size_t size = (size_t)(result->bytes < length - offset ? result->bytes : length - offset);
        result = PIER_AWAIT(task, pier_file_write, file, result->data, size, offset);
        if (result->status != PIER_OK) {
            self->subject = self->path;
            return result->status;
        }
        offset += size;
    }
    return PIER_OK;
}

static pier_status fetch(pier_task *task, download *self, pier_file *file)
{
    self->subject = self->host;
    const pier_result *result =
        PIER_AWAIT_WITHIN(task, self->timeout, pier_tls_connect, pier_task_loop(task), self->tls,
                          self->host, self->port, NULL);
    pier_stream *stream = pier_task_own(task, result->stream);
    uint64_t length = UNKNOWN_LENGTH;
    pier_status status = result->status;
    if (status == PIER_OK)
        status = send_request(task, self, stream);
    if (status == PIER_OK)
        status = read_head(task, self, stream, &length);
    if (status == PIER_OK)
        status = copy_body(task, self, stream, file, length);
    if (status == PIER_OK)
        self->subject = self->path;
    return status;
}

/* Creates the temporary file beside the final one, because a rename cannot cross file systems. */
static pier_status create_temporary(pier_task *task, download *self, pier_file **file)
{
    pier_loop *loop = pier_task_loop(task);
    const pier_result *old = PIER_AWAIT(task, pier_fs_lstat, loop, self->path);
    if (old->status != PIER_OK && old->status != PIER_NOT_FOUND)
        return old->status;
    if (old->status == PIER_OK && old->stat->type != PIER_TYPE_FILE)
        return refuse(self, "not a regular file"); /* the rename would replace a device or a link */
    bool replaces = old->status == PIER_OK;
    uint32_t old_mode = replaces ? old->stat->mode & 0777 : 0;

    unsigned long long bits;
    pier_status status = pier_random(loop, &bits, sizeof bits);
    size_t size = strlen(self->path) + 32;
    if (status != PIER_OK || !(self->temporary = malloc(size)))
        return status != PIER_OK ? status : PIER_NO_MEMORY;
    snprintf(self->temporary, size, "%s.%016llx.part", self->path, bits);
    const pier_file_opts *opts = PIER_OPTS(pier_file_opts, .mode = replaces ? 0600 : 0666);
    const pier_result *result = PIER_AWAIT(task, pier_file_open, loop, self->temporary,
                                           PIER_FILE_WRITE | PIER_FILE_EXCLUSIVE, opts);
    if (result->status != PIER_OK)
        return result->status;
    *file = result->file;
    /* The umask does not apply to this call. If it fails, the file only stays private. */
    if (replaces)
        PIER_AWAIT(task, pier_file_chmod, *file, old_mode);
    return PIER_OK;
}

static pier_status save(pier_task *task, void *argument)
{
    download *self = argument;
    pier_loop *loop = pier_task_loop(task);
    pier_file *file = NULL;
    self->subject = self->path;
    pier_status status = create_temporary(task, self, &file);
    if (status != PIER_OK)
        return status;
    status = fetch(task, self, file);
    if (status == PIER_OK)
        status = PIER_AWAIT(task, pier_file_sync, file)->status;
    PIER_AWAIT(task, pier_file_close, file);
    if (status == PIER_OK)
        status = PIER_AWAIT(task, pier_fs_rename, loop, self->temporary, self->path, 0)->status;
    if (status == PIER_OK)
        return PIER_OK;
    pier_task_shield(task, true); /* the failure may be a cancellation */
    if (PIER_AWAIT_WITHIN(task, 5 * PIER_SECOND, pier_fs_unlink, loop, self->temporary)->status)
        fprintf(stderr, "pier-download: %s: could not be removed\n", self->temporary);
    return status;
}

/* Stopping the loop cancels the operation that PIER_RUN() waits for. */
static void on_signal(void *user, const pier_result *result)
{
    (void)user;
    if (result->status == PIER_OK)
        pier_loop_stop(result->loop);
}

static pier_result run(download *self)
{
    static const int signals[] = {PIER_SIGNAL_INTERRUPT, PIER_SIGNAL_TERMINATE};
    const pier_tls_opts *opts =
        PIER_OPTS(pier_tls_opts, .trust.path = self->ca, .reason = self->problem);
    pier_loop *loop = NULL;
    pier_trap *trap = NULL;
    pier_status status = pier_tls_client_new(opts, &self->tls);
    if (status == PIER_OK)
        status = pier_loop_new(NULL, &loop);
    if (status == PIER_OK)
        status = pier_trap_open(loop, signals, 2, &trap);
    pier_op waiting = status == PIER_OK ? pier_trap_wait(trap, on_signal, NULL) : status;
    pier_result result = waiting > 0 ? *PIER_RUN(loop, pier_task_start, loop, NULL, save, self)
                                     : (pier_result){.status = (pier_status)waiting};
    pier_loop_free(loop);
    pier_tls_free(self->tls);
    free(self->temporary);
    return result;
}

/* A space or a line break in the host or the path would let it add words to the request. */
static bool is_one_word(const char *text, size_t limit)
{
    size_t size = 0;
    while (text[size] > ' ' && text[size] <= '~')
        size++;
    return size >= 1 && size <= limit && !text[size];
}

/* Returns the decimal number in `text`, or 0 if it is not a number from 1 to `most`. */
static long number(const char *text, long most)
{
    long value = is_number(text) ? strtol(text, NULL, 10) : 0;
    return value <= most ? value : 0;
}

static bool parse_arguments(download *self, int count, char **argument)
{
    for (; count >= 6; count -= 2, argument += 2) {
        if (strcmp(argument[0], "--ca") == 0)
            self->ca = argument[1];
        else if (strcmp(argument[0], "--timeout") == 0)
            self->timeout = number(argument[1], 86400) * PIER_SECOND;
        else
            return false;
    }
    if (count != 4)
        return false;
    self->host = argument[0];
    self->port = (uint16_t)number(argument[1], 65535);
    self->target = argument[2];
    self->path = argument[3];
    return self->port && self->timeout && *self->path;
}

int main(int argc, char **argv)
{
    download self = {.timeout = 30 * PIER_SECOND, .subject = "starting"};
    if (!parse_arguments(&self, argc - 1, argv + 1)) {
        bool help = argc == 2 && strcmp(argv[1], "--help") == 0;
        fputs(usage, help ? stdout : stderr);
        return help ? 0 : 2;
    }
    if (!is_one_word(self.host, MAX_HOST) || !is_one_word(self.target, MAX_TARGET) ||
        *self.target != '/') {
        fprintf(stderr,
                "pier-download: HOST and PATH must be printable ASCII without spaces, of at most "
                "%d and %d bytes, and PATH must begin with /\n",
                MAX_HOST, MAX_TARGET);
        return 2;
    }
    pier_result result = run(&self);
    if (result.status == PIER_OK)
        return 0;
    if (!*self.problem)
        pier_format_result(&result, self.problem, sizeof self.problem);
    fprintf(stderr, "pier-download: %s: %s\n", self.subject, self.problem);
    return 1;
}
