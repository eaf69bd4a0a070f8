/* The host of Wine's pseudoconsole starts the desktop process when it translates the first key.
 * That process inherits the console's output pipe and this program's standard error, and keeps both
 * open while any other program runs. If the host exits in the middle of that start, they stay open
 * for ever.
 *
 * Wine starts no desktop for a process in the window station of the services. A new process takes
 * the name of its window station from its parent's process parameters, which no API changes. */
#include "win/wine_desktop.h"

#include "win/nt.h"
#include "win/wine.h"

typedef struct process_parameters {
    RTL_USER_PROCESS_PARAMETERS documented;
    void *environment;
    ULONG window[9];
    UNICODE_STRING title, desktop;
} process_parameters;

static SRWLOCK lock = SRWLOCK_INIT;
static UNICODE_STRING saved;

static UNICODE_STRING *desktop_name(void)
{
    void *parameters = NtCurrentTeb()->ProcessEnvironmentBlock->ProcessParameters;
    return &((process_parameters *)parameters)->desktop;
}

void pier__wine_desktop_hide(void)
{
    static WCHAR name[] = L"__wineservice_winstation\\Default";
    if (!pier__is_wine())
        return;
    AcquireSRWLockExclusive(&lock);
    saved = *desktop_name();
    *desktop_name() = (UNICODE_STRING){sizeof name - sizeof *name, sizeof name, name};
}

void pier__wine_desktop_restore(void)
{
    if (!pier__is_wine())
        return;
    *desktop_name() = saved;
    ReleaseSRWLockExclusive(&lock);
}

void pier__wine_desktop_hold(void)
{
    if (pier__is_wine())
        AcquireSRWLockShared(&lock);
}

void pier__wine_desktop_release(void)
{
    if (pier__is_wine())
        ReleaseSRWLockShared(&lock);
}
