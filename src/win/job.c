/* The job objects in which children are created. */
#include "win/job.h"

#include "win/error.h"

#include <stdatomic.h>

/* Without JOB_OBJECT_LIMIT_BREAKAWAY_OK, a descendant that uses CREATE_BREAKAWAY_FROM_JOB would
 * fail to start. */
static DWORD make_job(DWORD flags, HANDLE *job)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       flags | JOB_OBJECT_LIMIT_BREAKAWAY_OK};
    HANDLE made = CreateJobObjectW(NULL, NULL);
    if (!made)
        return GetLastError();
    DWORD error = pier__error_unless(
        SetInformationJobObject(made, JobObjectExtendedLimitInformation, &limits, sizeof limits));
    *job = error ? NULL : made;
    return pier__close_on_error(made, error);
}

DWORD pier__job_for_tree(HANDLE *job)
{
    return make_job(0, job);
}

/* Only the end of this process closes the job's handle. As on POSIX, the members' own children do
 * not become members, unless they are in a tree. */
DWORD pier__job_of_this_process(HANDLE *job)
{
    static _Atomic(HANDLE) shared;
    if (!shared) {
        HANDLE made = NULL;
        DWORD error = make_job(
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK, &made);
        if (error)
            return error;
        if (!atomic_compare_exchange_strong(&shared, &(HANDLE){NULL}, made))
            CloseHandle(made);
    }
    *job = shared;
    return 0;
}
