/* A pipe by which a thread or a signal handler makes a descriptor readable. */
#include "unix/self_pipe.h"

#include "unix/kernel.h"

#include <errno.h>

bool pier__bell_open(pier__bell *bell)
{
    int ends[2];
    if (pier__new_pipe(ends) != 0)
        return false;
    pier__set_blocking(ends[0], false);
    pier__set_blocking(ends[1], false);
    *bell = (pier__bell){ends[0], ends[1]};
    return true;
}

void pier__bell_close(const pier__bell *bell)
{
    close(bell->rope);
    close(bell->ear);
}

void pier__bell_ring(const pier__bell *bell)
{
    int before = errno;
    while (write(bell->rope, "", 1) < 0 && errno == EINTR) { /* a full pipe is ringing already */
    }
    errno = before;
}

void pier__bell_silence(const pier__bell *bell)
{
    char rings[256];
    ssize_t got;
    do
        got = read(bell->ear, rings, sizeof rings);
    while (got == sizeof rings || (got < 0 && errno == EINTR));
}
