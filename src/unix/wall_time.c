/* The wall clock of POSIX. */
#include "unix/tables.h"

#include <time.h>

int64_t pier__unix_wall_time(const pier__backend *backend)
{
    (void)backend;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * PIER_SECOND + now.tv_nsec;
}
