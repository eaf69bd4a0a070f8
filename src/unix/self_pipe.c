/* The self-pipe, with which a thread or a signal handler wakes a wait for descriptors. */
#include "unix/self_pipe.h"

#include "unix/kernel.h"

#include <errno.h>

bool pier__self_pipe_open(pier__self_pipe *self_pipe)
{
    int ends[2];
    if (pier__new_pipe(ends) != 0)
        return false;
    pier__set_blocking(ends[0], false);
    pier__set_blocking(ends[1], false);
    *self_pipe = (pier__self_pipe){ends[0], ends[1]};
    return true;
}

void pier__self_pipe_close(const pier__self_pipe *self_pipe)
{
    close(self_pipe->write_end);
    close(self_pipe->read_end);
}

void pier__self_pipe_signal(const pier__self_pipe *self_pipe)
{
    int before = errno;
    while (write(self_pipe->write_end, "", 1) < 0 &&
           errno == EINTR) { /* a full pipe is already readable */
    }
    errno = before;
}

void pier__self_pipe_drain(const pier__self_pipe *self_pipe)
{
    char bytes[256];
    ssize_t got;
    do
        got = read(self_pipe->read_end, bytes, sizeof bytes);
    while (got == sizeof bytes || (got < 0 && errno == EINTR));
}
