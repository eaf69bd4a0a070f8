/* A named pipe, and a thread that writes to it. */
#ifndef TEST_NAMED_PIPE_H
#define TEST_NAMED_PIPE_H

#include "fixture.h"

#include <stdatomic.h>

typedef struct named_pipe {
    const char *path;
    pier_native writer;
} named_pipe;

/* Creates a FIFO in the test's directory, or the server's end of a Windows pipe. */
named_pipe os_make_named_pipe(const char *name);

/* These two block. A write returns false once the reader has closed its end, and raises no
 * signal. */
void os_await_reader(named_pipe *pipe);
bool os_write_to_pipe(named_pipe *pipe, const void *data, size_t size);

/* After the close, the reader still receives all that was written, and then the end of the
 * stream. */
void os_close_pipe(named_pipe *pipe);

typedef struct pipe_writer {
    named_pipe pipe;
    pier_bytes bytes;
    size_t part; /* if not 0, the writer pauses after each `part` bytes */
    bool repeats;
    atomic_bool has_reader;
    os_thread *thread;
} pipe_writer;

static inline void run_pipe_writer(void *argument)
{
    pipe_writer *self = argument;
    os_await_reader(&self->pipe);
    self->has_reader = true;
    for (size_t done = 0; done < self->bytes.size;) {
        size_t rest = self->bytes.size - done;
        size_t size = self->part && self->part < rest ? self->part : rest;
        if (!os_write_to_pipe(&self->pipe, (const char *)self->bytes.data + done, size))
            break;
        done += self->repeats ? 0 : size;
        if (self->part)
            os_sleep(MS);
    }
    os_close_pipe(&self->pipe);
}

/* Starts the writer's thread, which the caller must join. */
static inline pipe_writer *start_pipe_writer(named_pipe pipe, pier_bytes bytes, size_t part,
                                             bool repeats)
{
    pipe_writer *self = scratch(sizeof *self);
    *self = (pipe_writer){pipe, bytes, part, repeats};
    self->thread = os_thread_start(run_pipe_writer, self);
    return self;
}

#endif
