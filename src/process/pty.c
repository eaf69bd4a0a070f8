/* The transports of the two streams of a child's pseudo-terminal.
 *
 * The endpoints cannot be the streams' own, because closing one has effects that closing a pipe
 * does not have. On Windows, closing the input ends the child. On POSIX, the child is hung up when
 * the last of them closes. So both endpoints close together, with the output stream. */
#include "process/pty.h"

#include "base/memory.h"
#include "loop/fork.h"
#include "loop/timer.h"
#include "stream/lifecycle.h"

#include <string.h>

/* The OS does not report that the child has consumed its input, that it has opened the terminal
 * again, or that only its descendants keep the output open. So pier checks at intervals, which
 * double while nothing happens. */
#define FIRST_INTERVAL (4 * PIER_MILLISECOND)
#define LAST_INTERVAL (512 * PIER_MILLISECOND)

/* A terminal accepts about this many bytes at a time. */
enum { MAX_SEND = 4096 };

typedef struct side {
    pier__transport transport;
    pier__child_terminal *owner;
    pier__endpoint *endpoint;
    pier__request request;  /* the request to the back end */
    pier__request *waiting; /* the stream's request, or NULL */
    pier__timer timer;
    pier_time interval;
    bool is_cancelled; /* the stream has cancelled its request */
} side;

struct pier__child_terminal {
    pier_loop *loop;
    const pier__pty_calls *calls;
    pier__pty pty;
    side input, output;
    int references;

    bool has_ended;    /* the output has reached its end, or has been closed */
    bool has_exited;   /* the child had exited before the current read began */
    bool is_exhausted; /* the read was cancelled, because the child can add nothing */
    pier_time reopen_interval;

    size_t line_size; /* the bytes that were sent since the last line ending */
    bool sends_keys;  /* `unsent` has pier's own keys, and not the stream's bytes */
    bool has_typed_end;
    pier_bytes unsent;
    char bytes[MAX_SEND];
};

static side *side_of(pier__transport *transport)
{
    return PIER__CONTAINER_OF(transport, side, transport);
}

void pier__child_terminal_release(pier__child_terminal *self)
{
    if (!self || --self->references > 0)
        return;
    if (self->calls->release)
        self->calls->release(&self->pty);
    pier__pooled_free(self);
}

static void stop_input(pier__child_terminal *self)
{
    self->has_ended = true;
    pier__timer_stop(self->loop, &self->input.timer);
    pier__request_cancel(self->loop, self->input.endpoint, &self->input.request);
}

static void send_unsent(pier__child_terminal *self)
{
    pier__request *send = &self->input.request;
    send->kind = PIER__SEND;
    send->source = &self->unsent;
    send->size = 1;
    pier__request_submit(self->loop, self->input.endpoint, send);
}

/* Starts to type the keys for `purpose`. Returns false if no key is needed. */
static bool type_keys(pier__child_terminal *self, pier__key_purpose purpose)
{
    self->unsent =
        (pier_bytes){self->bytes, self->calls->keys_for(&self->pty, purpose, self->bytes)};
    self->sends_keys = true;
    self->line_size = 0;
    if (self->unsent.size > 0)
        send_unsent(self);
    return self->unsent.size > 0;
}

static void check_after(side *self, pier_time interval)
{
    self->interval = interval < LAST_INTERVAL ? interval : LAST_INTERVAL;
    pier__timer_start(self->owner->loop, &self->timer, self->interval);
}

/* A program consumes the end-of-file key, whereas every read of a pipe finds its end. So the key is
 * typed again. */
static void check_input(pier__timer *timer)
{
    side *input = PIER__CONTAINER_OF(timer, side, timer);
    bool has_typed = !input->request.in_flight && type_keys(input->owner, PIER__REPEAT_END);
    check_after(input, has_typed ? FIRST_INTERVAL : 2 * input->interval);
}

static void complete_input(pier__child_terminal *self, pier_status status, int32_t os_error)
{
    pier__transport_complete(self->loop, &self->input.waiting, status, os_error);
}

static void continue_shutdown(pier__child_terminal *self)
{
    if (self->line_size > 0 && type_keys(self, PIER__END_LINE))
        return;
    if (!self->has_typed_end) {
        self->has_typed_end = true;
        if (type_keys(self, PIER__END_INPUT))
            return;
    }
    if (self->calls->repeats_end)
        check_after(&self->input, FIRST_INTERVAL);
    complete_input(self, PIER_OK, 0);
}

/* A terminal that edits lines discards the end of a line that is too long. So a send stops where
 * the line could be full, and a full line is passed on before it continues. */
static void continue_send(pier__child_terminal *self)
{
    if (self->line_size == self->calls->max_line && type_keys(self, PIER__PASS_LINE))
        return;
    const pier__request *send = self->input.waiting;
    const pier_bytes *pieces = send->source;
    size_t room = pier__min_size(MAX_SEND, self->calls->max_line - self->line_size);
    size_t size = 0;
    for (uint32_t i = 0; i < send->size && size < room; i++) {
        size_t share = pier__min_size(pieces[i].size, room - size);
        memcpy(self->bytes + size, pieces[i].data, share);
        size += share;
    }
    self->unsent = (pier_bytes){self->bytes, size};
    self->sends_keys = false;
    send_unsent(self);
}

/* As on a pipe, a shutdown succeeds if the other side has gone. */
static void fail_input(pier__child_terminal *self, pier_status status, int32_t os_error)
{
    bool is_gone = self->has_ended || status == PIER_IO_ERROR || status == PIER_RESET;
    if (is_gone && self->input.waiting->kind == PIER__SHUTDOWN)
        complete_input(self, PIER_OK, 0);
    else
        complete_input(self, is_gone ? PIER_RESET : status, os_error);
}

static void continue_input(pier__child_terminal *self)
{
    if (self->has_ended || self->input.is_cancelled)
        fail_input(self, PIER_CANCELLED, 0);
    else if (self->sends_keys && self->unsent.size > 0)
        send_unsent(self);
    else if (self->input.waiting->kind == PIER__SHUTDOWN)
        continue_shutdown(self);
    else
        continue_send(self);
}

static void count_sent(pier__child_terminal *self, uint32_t size)
{
    const char *sent = self->unsent.data;
    self->unsent = (pier_bytes){sent + size, self->unsent.size - size};
    if (self->sends_keys)
        return;
    self->input.waiting->bytes = size;
    for (uint32_t i = 0; i < size; i++)
        self->line_size = sent[i] == '\r' || sent[i] == '\n' ? 0 : self->line_size + 1;
}

static void hang_up(pier__child_terminal *self)
{
    pier__control_do(self->loop, &self->pty.output, PIER__DISCARD);
    pier__control_do(self->loop, &self->pty.input, PIER__DISCARD);
    if (self->calls->hang_up)
        self->calls->hang_up(&self->pty);
}

/* A repeated key is sent for no stream, so the output's close waits for any send. */
static void close_side(side *closed)
{
    pier__child_terminal *self = closed->owner;
    if (closed == &self->output) {
        if (!self->has_ended)
            stop_input(self);
        if (self->input.request.in_flight)
            return;
        hang_up(self);
    }
    pier__transport_complete(self->loop, &closed->waiting, PIER_OK, 0);
    pier__child_terminal_release(self);
}

static void on_sent(pier__request *send)
{
    pier__child_terminal *self = PIER__CONTAINER_OF(send, pier__child_terminal, input.request);
    count_sent(self, send->bytes);
    if (self->input.waiting && send->status != PIER_OK)
        fail_input(self, send->status, send->os_error);
    else if (self->input.waiting && self->sends_keys)
        continue_input(self);
    else if (self->input.waiting)
        complete_input(self, PIER_OK, 0);
    if (self->output.waiting && self->output.waiting->kind == PIER__CLOSE)
        close_side(&self->output);
}

static void start_read(pier__child_terminal *self)
{
    side *output = &self->output;
    output->request.kind = output->waiting->kind;
    output->request.data = output->waiting->data;
    output->request.size = output->waiting->size;
    self->is_exhausted = false;
    self->has_exited = self->calls->has_exited && self->calls->has_exited(&self->pty);
    if (self->has_exited)
        self->calls->stop_output(&self->pty);
    pier__request_submit(self->loop, output->endpoint, &output->request);
    if (self->calls->has_exited)
        check_after(output, FIRST_INTERVAL);
}

/* Runs while the stream has a read pending. The order of the checks matters: after its exit, the
 * child can add no output. */
static void check_output(pier__timer *timer)
{
    side *output = PIER__CONTAINER_OF(timer, side, timer);
    pier__child_terminal *self = output->owner;
    if (!output->request.in_flight) {
        start_read(self);
    } else if (self->calls->has_exited(&self->pty) && self->calls->is_output_empty(&self->pty)) {
        self->is_exhausted = true;
        pier__request_cancel(self->loop, output->endpoint, &output->request);
    } else {
        check_after(output, 2 * output->interval);
    }
}

/* Nobody had the terminal open. That is the end only for a read that began after the child's exit,
 * because a child can open its terminal again, as /dev/tty. Returns false if the read is cancelled
 * instead. */
static bool read_again(pier__child_terminal *self)
{
    side *output = &self->output;
    if (self->calls->has_exited(&self->pty)) {
        start_read(self);
        if (output->is_cancelled)
            pier__request_cancel(self->loop, output->endpoint, &output->request);
        return true;
    }
    if (output->is_cancelled)
        return false;
    check_after(output, self->reopen_interval);
    self->reopen_interval = 2 * output->interval;
    return true;
}

static void on_read(pier__request *read)
{
    pier__child_terminal *self = PIER__CONTAINER_OF(read, pier__child_terminal, output.request);
    pier__timer_stop(self->loop, &self->output.timer);
    bool is_closed = read->status == PIER_END || read->status == PIER_IO_ERROR;
    if (is_closed && self->calls->has_exited && !self->has_exited) {
        if (read_again(self))
            return;
        pier__request_set_status(read, PIER_CANCELLED, 0);
    } else if (is_closed || (read->status == PIER_CANCELLED && self->is_exhausted)) {
        pier__request_set_status(read, PIER_END, 0);
    }
    if (read->status == PIER_END)
        stop_input(self);
    self->reopen_interval = FIRST_INTERVAL;
    self->output.waiting->data = read->data;
    self->output.waiting->bytes = read->bytes;
    pier__transport_complete(self->loop, &self->output.waiting, read->status, read->os_error);
}

static void submit(pier__transport *transport, pier__request *request)
{
    side *self = side_of(transport);
    pier__request_begin(request);
    self->waiting = request;
    self->is_cancelled = false;
    if (request->kind == PIER__CLOSE)
        close_side(self);
    else if (self == &self->owner->input)
        continue_input(self->owner);
    else
        start_read(self->owner);
}

static void cancel(pier__transport *transport, pier__request *request)
{
    side *self = side_of(transport);
    if (request != self->waiting)
        return;
    self->is_cancelled = true;
    if (self == &self->owner->output && !self->request.in_flight)
        start_read(self->owner); /* output may have arrived in time */
    self->request.is_input_unwanted = request->is_input_unwanted;
    pier__request_cancel(self->owner->loop, self->endpoint, &self->request);
}

static const pier__endpoint *endpoint_of(pier__transport *transport)
{
    return side_of(transport)->endpoint;
}

static void close_after_fork(pier__transport *transport)
{
    pier__child_terminal *self = side_of(transport)->owner;
    if (transport != &self->output.transport)
        return;
    pier__endpoint_close_after_fork(self->loop, &self->pty.input);
    pier__endpoint_close_after_fork(self->loop, &self->pty.output);
}

static const pier__transport_type transport_type = {submit, cancel, endpoint_of,
                                                    .close_after_fork = close_after_fork};

pier__child_terminal *pier__child_terminal_new(pier_loop *loop, pier__command *command,
                                               pier_stream *streams[2])
{
    pier_stream *input = streams[PIER_STDIN] = pier__stream_new(loop, PIER__KIND_PTY);
    pier_stream *output = streams[PIER_STDOUT] = pier__stream_new(loop, PIER__KIND_PTY);
    pier__child_terminal *self =
        input && output ? pier__pooled_alloc(loop->buffers, sizeof *self) : NULL;
    if (!self)
        return NULL;
    *self = (pier__child_terminal){
        .loop = loop,
        .calls = loop->system->processes->ptys,
        .input = {{&transport_type}, self, &self->pty.input, {.on_complete = on_sent}},
        .output = {{&transport_type}, self, &self->pty.output, {.on_complete = on_read}},
        .references = 3,
        .reopen_interval = FIRST_INTERVAL,
    };
    self->input.timer = pier__timer_for(check_input);
    self->output.timer = pier__timer_for(check_output);
    input->transport = &self->input.transport;
    output->transport = &self->output.transport;
    input->read_status = output->write_status = PIER_INVALID;
    command->pty = &self->pty;
    command->pipes[PIER_STDIN] = &self->pty.input;
    command->pipes[PIER_STDOUT] = &self->pty.output;
    return self;
}

void pier__child_terminal_discard(pier__child_terminal *self)
{
    pier__pooled_free(self);
}

pier_status pier__child_terminal_resize(pier__child_terminal *self, pier__terminal_size size)
{
    if (self->has_ended)
        return PIER_OK;
    pier__caller caller = {self->loop->backend};
    return pier__save_os_error(self->loop, &caller, self->calls->resize(&caller, &self->pty, size));
}
