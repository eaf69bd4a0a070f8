/* errno as a status. */
#ifndef PIER_UNIX_ERROR_H
#define PIER_UNIX_ERROR_H

#include "backend/system.h"

#include <errno.h>

pier_status pier__status_of(int error);

static inline void pier__fail(pier__request *request, int error)
{
    pier__request_set_status(request, pier__status_of(error), error);
}

/* Answers with errno and returns true, unless that says to wait. EINTR makes an empty attempt. */
static inline bool pier__fail_unless_would_block(pier__request *request)
{
    if (errno == EAGAIN)
        return false;
    if (errno != EINTR)
        pier__fail(request, errno);
    return true;
}

/* errno after poll() has failed. EINVAL is for more entries than the limit on descriptors, and
 * EAGAIN for a kernel without memory. */
static inline int pier__poll_error(void)
{
    if (errno == EINVAL)
        return EMFILE;
    return errno == EAGAIN ? ENOMEM : errno;
}

/* Notes errno for the caller, and returns its status. */
static inline pier_status pier__failure(pier__caller *caller)
{
    caller->os_error = errno;
    return pier__status_of(caller->os_error);
}

/* The status of a call that returns -1 on failure. */
static inline pier_status pier__checked(pier__caller *caller, int result)
{
    return result < 0 ? pier__failure(caller) : PIER_OK;
}

#endif
