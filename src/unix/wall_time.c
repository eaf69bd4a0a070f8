/* The wall clock of POSIX. */
#include "unix/kernel.h"
#include "unix/tables.h"

#include <time.h>

int64_t pier__unix_wall_time(const pier__backend *backend)
{
    (void)backend;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return pier__nanoseconds_of(now.tv_sec, now.tv_nsec);
}
