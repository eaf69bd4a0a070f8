/* Socket activation, as systemd defines it: the process whose id is in LISTEN_PID has inherited
 * LISTEN_FDS file descriptors, from number 3 on. LISTEN_FDNAMES has their names, separated by
 * colons. */
#include "unix/activation.h"

#include "unix/descriptor.h"

#include <pier/native.h>

#include <stdlib.h>
#include <string.h>

enum { FIRST_DESCRIPTOR = 3 };

/* The variables stay set, because changing the environment is not thread-safe. So this array is
 * what gives each descriptor only one owner. */
static atomic_bool is_taken[PIER_MAX_ACTIVATED];

/* Returns the value of a variable that holds a decimal number, or -1. */
static long number_in(const char *text)
{
    return text && *text && !text[strspn(text, "0123456789")] ? strtol(text, NULL, 10) : -1;
}

/* Returns whether the first name in `*names` is `wanted`, and advances `*names` to the next. */
static bool is_next_name(const char **names, const char *wanted)
{
    if (!*names)
        return false;
    size_t length = strcspn(*names, ":");
    bool matches = length == strlen(wanted) && memcmp(*names, wanted, length) == 0;
    *names = (*names)[length] ? *names + length + 1 : NULL;
    return matches;
}

pier_status pier__activation_take(const char *name, pier_native *native)
{
    const char *count_text = getenv("LISTEN_FDS");
    if (!count_text || number_in(getenv("LISTEN_PID")) != getpid())
        return PIER_NOT_FOUND;
    long count = number_in(count_text);
    if (count < 0 || count > PIER_MAX_ACTIVATED)
        return count < 0 ? PIER_INVALID : PIER_LIMIT;

    const char *names = getenv("LISTEN_FDNAMES");
    for (int i = 0; i < count; i++) {
        if ((name && !is_next_name(&names, name)) || atomic_exchange(&is_taken[i], true))
            continue;
        int fd = FIRST_DESCRIPTOR + i;
        if (!pier__has_standard_stream(fd))
            return PIER_INVALID;
        fcntl(fd, F_SETFD, FD_CLOEXEC);
        *native = fd;
        return PIER_OK;
    }
    return PIER_NOT_FOUND;
}
