/* The OS functions of process_state.h, for Windows. The only such state there is the attribute that
 * ignores Ctrl-C. */
#include "process_state.h"

#include <windows.h>
#include <winternl.h>

const int os_child_signal = 0;
const bool os_unloads_modules = true;

bool os_set_disposition(int signal, os_disposition disposition)
{
    return signal == PIER_SIGNAL_INTERRUPT && disposition <= OS_IGNORED &&
           SetConsoleCtrlHandler(NULL, disposition == OS_IGNORED);
}

os_disposition os_disposition_of(int signal)
{
    PROCESS_BASIC_INFORMATION process;
    NtQueryInformationProcess(GetCurrentProcess(), ProcessBasicInformation, &process,
                              sizeof process, NULL);
    void *console_flags = process.PebBaseAddress->ProcessParameters->Reserved2[1];
    return signal == PIER_SIGNAL_INTERRUPT && ((uintptr_t)console_flags & 1) ? OS_IGNORED
                                                                             : OS_DEFAULT;
}

bool os_block(int signal, bool blocks)
{
    (void)signal, (void)blocks;
    return false;
}

bool os_is_blocked(int signal)
{
    (void)signal;
    return false;
}

int os_reap(int64_t id)
{
    (void)id;
    return -1;
}

int64_t os_fork(int (*main)(void *argument), void *argument)
{
    (void)main, (void)argument;
    return 0;
}

int64_t os_make_zombie(void)
{
    return 0;
}

bool os_keeps_reaped_statuses(void)
{
    return true;
}

size_t os_count_threads(void)
{
    return 0; /* the system starts and ends threads of its own at any time */
}

bool os_limit_descriptors(size_t count)
{
    (void)count;
    return false;
}

bool os_prepend_to_environment(const char *entry)
{
    (void)entry;
    return false;
}

bool os_enter_sandbox(bool as_forbidden)
{
    (void)as_forbidden;
    return false;
}

void os_restore_process_state(void)
{
    SetConsoleCtrlHandler(NULL, FALSE);
}
