/* Reading and writing extensible structs, which begin with their own size. */
#include "base/opts.h"

#include <string.h>

/* No release will have a larger struct of options, so a larger size means that the size field was
 * never set. */
enum { MAX_OPTS_SIZE = 4096 };

pier_status pier__opts_read(void *opts, size_t size, const void *given)
{
    memset(opts, 0, size);
    if (!given)
        return PIER_OK;

    uint32_t given_size;
    memcpy(&given_size, given, sizeof given_size);
    if (given_size < sizeof given_size || given_size > MAX_OPTS_SIZE)
        return PIER_INVALID;
    for (size_t i = size; i < given_size; i++) {
        if (((const unsigned char *)given)[i])
            return PIER_UNSUPPORTED;
    }
    memcpy(opts, given, given_size < size ? given_size : size);
    return PIER_OK;
}

pier_status pier__stats_write(void *given, const void *stats, size_t size)
{
    uint64_t *given_size = given;
    if (!given_size || *given_size < sizeof *given_size)
        return PIER_INVALID;
    uint64_t filled = *given_size < size ? *given_size : size;
    memcpy(given, stats, (size_t)filled);
    *given_size = filled;
    return PIER_OK;
}

static int lower_case(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

int pier__compare_ignoring_case(const char *one, const char *other)
{
    while (*one && lower_case(*one) == lower_case(*other)) {
        one++;
        other++;
    }
    return lower_case(*one) - lower_case(*other);
}
