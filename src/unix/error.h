/* Converting errno values to statuses and to the results of requests. */
#ifndef PIER_UNIX_ERROR_H
#define PIER_UNIX_ERROR_H

#include "backend/system.h"

#include <errno.h>

pier_status pier__status_of(int error);

/* Sets errno and returns -1, as a failed system call does. */
static inline int pier__fail_with(int error)
{
    errno = error;
    return -1;
}

static inline void pier__set_result(pier__request *request, int error)
{
    pier__request_set_status(request, pier__status_of(error), error);
}

/* Call this function after a non-blocking call has failed. If errno is EAGAIN, it returns false,
 * and the request must wait. Otherwise it fails the request with errno and returns true. After
 * EINTR, the request succeeds with no bytes instead, so the portable code submits it again. */
static inline bool pier__fail_unless_would_block(pier__request *request)
{
    if (errno == EAGAIN)
        return false;
    if (errno != EINTR)
        pier__set_result(request, errno);
    return true;
}

/* Translates errno after poll() has failed. poll() reports EINVAL if it has more entries than the
 * limit on descriptors, and EAGAIN if the kernel is short of memory. */
static inline int pier__poll_error(void)
{
    if (errno == EINVAL)
        return EMFILE;
    return errno == EAGAIN ? ENOMEM : errno;
}

/* Stores errno in `caller`, and returns the corresponding status. */
static inline pier_status pier__failure(pier__caller *caller)
{
    caller->os_error = errno;
    return pier__status_of(caller->os_error);
}

/* Returns the status of a call that returns -1 and sets errno on failure. */
static inline pier_status pier__checked(pier__caller *caller, int result)
{
    return result < 0 ? pier__failure(caller) : PIER_OK;
}

#endif
