/* Waits that the system's wait threads perform. */
#include "win/registered_wait.h"

#include "win/wine.h"

DWORD pier__registered_wait_start(pier__registered_wait *wait, HANDLE object, ULONG flags,
                                  WAITORTIMERCALLBACK callback, void *argument)
{
    HANDLE ended = NULL;
    if (pier__wine_races_with_unregistering()) {
        ended = CreateEventW(NULL, TRUE, FALSE, NULL);
        if (!ended)
            return GetLastError();
    }
    HANDLE registration;
    if (!RegisterWaitForSingleObject(&registration, object, callback, argument, INFINITE,
                                     flags | WT_EXECUTEINWAITTHREAD)) {
        DWORD error = GetLastError();
        pier__close_if_open(ended);
        return error;
    }
    *wait = (pier__registered_wait){registration, ended};
    return 0;
}

void pier__registered_wait_end(pier__registered_wait *wait)
{
    if (!wait->registration)
        return;
    UnregisterWaitEx(wait->registration, wait->ended ? wait->ended : INVALID_HANDLE_VALUE);
    if (wait->ended) {
        WaitForSingleObject(wait->ended, INFINITE);
        CloseHandle(wait->ended);
    }
    *wait = (pier__registered_wait){0};
}
