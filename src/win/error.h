/* Converts Windows and Winsock error codes, which share one range of numbers, to statuses. */
#ifndef PIER_WIN_ERROR_H
#define PIER_WIN_ERROR_H

#include "native.h"

#include "backend/system.h"

/* MinGW-w64 10 lacks these definitions. */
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

/* Returns whether a call failed for lack of memory or handles. Such a failure says nothing about
 * the object that the call was made on. */
static inline bool pier__is_shortage_error(DWORD error)
{
    return error && pier__is_shortage(pier__status_of(error));
}

/* Returns 0 if `succeeded` is true. Otherwise returns the calling thread's last error, which is
 * also where Winsock stores its errors. */
static inline DWORD pier__error_unless(bool succeeded)
{
    return succeeded ? 0 : GetLastError();
}

/* Stores `error` in `caller`, and returns the matching status. An `error` of 0 means success. */
static inline pier_status pier__call_result(pier__caller *caller, DWORD error)
{
    caller->os_error = (int32_t)error;
    return error ? pier__status_of(error) : PIER_OK;
}

/* Sets a request's status and OS error from `error`. An `error` of 0 means success, and clears any
 * earlier failure. */
static inline void pier__set_result(pier__request *request, DWORD error)
{
    pier_status status = error ? pier__status_of(error) : PIER_OK;
    pier__request_set_status(request, status, status == PIER_END ? 0 : (int32_t)error);
}

#endif
