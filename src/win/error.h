/* Windows' and Winsock's error codes, which share one range, as a status. */
#ifndef PIER_WIN_ERROR_H
#define PIER_WIN_ERROR_H

#include "native.h"

#include "backend/system.h"

/* MinGW-w64 10 lacks these. */
#ifndef ERROR_DIRECTORY_NOT_SUPPORTED
#define ERROR_DIRECTORY_NOT_SUPPORTED 336L
#endif
#ifndef ERROR_FILE_SYSTEM_LIMITATION
#define ERROR_FILE_SYSTEM_LIMITATION 665L
#endif
#ifndef ERROR_ELEVATION_REQUIRED
#define ERROR_ELEVATION_REQUIRED 740L
#endif
#ifndef ERROR_DISK_QUOTA_EXCEEDED
#define ERROR_DISK_QUOTA_EXCEEDED 1295L
#endif

pier_status pier__status_of(DWORD error);

/* Whether a call failed for want of memory or handles, and so has told nothing of its subject. */
static inline bool pier__ran_short(DWORD error)
{
    return error && pier__is_shortage(pier__status_of(error));
}

/* 0, or the calling thread's last error, which is Winsock's too. */
static inline DWORD pier__error_unless(bool succeeded)
{
    return succeeded ? 0 : GetLastError();
}

/* Answers a plain call with an error; 0 is a success. */
static inline pier_status pier__answer(pier__caller *caller, DWORD error)
{
    caller->os_error = (int32_t)error;
    return error ? pier__status_of(error) : PIER_OK;
}

/* Answers a request with an error; 0 leaves it a success. */
static inline void pier__fail(pier__request *request, DWORD error)
{
    pier_status status = error ? pier__status_of(error) : PIER_OK;
    pier__request_set_status(request, status, status == PIER_END ? 0 : (int32_t)error);
}

#endif
