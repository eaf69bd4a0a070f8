/* pier_random(): random bytes from the back end, which usually gets them from the OS. */
#include "base/memory.h"
#include "loop/request.h"

/* The most bytes that one call of getentropy() returns. */
enum { BYTES_PER_CALL = 256 };

pier_status pier_random(pier_loop *loop, void *into, size_t size)
{
    if (!loop || (size && !into))
        return PIER_INVALID;
    pier__caller caller = {loop->backend};
    pier_status status = PIER_OK;
    for (size_t done = 0, part; status == PIER_OK && done < size; done += part) {
        part = pier__min_size(size - done, BYTES_PER_CALL);
        status = loop->system->random(&caller, (char *)into + done, part);
    }
    return pier__save_os_error(loop, &caller, status);
}
