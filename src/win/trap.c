/* Signal traps, which deliver console control events as signals. Windows calls the console control
 * handler on a new thread for each event, and passes no context pointer. The list of traps is
 * therefore global to the process. */
#include "win/trap.h"

#include "win/error.h"
#include "win/object_wait.h"
#include "win/system.h"

#include <signal.h>
#include <winternl.h>

typedef struct trap {
    pier__awaitable awaitable;
    pier__link link;
    uint64_t wanted;
    uint64_t caught; /* guarded by `traps.lock` */
} trap;

static_assert(sizeof(trap) <= sizeof(pier__large_endpoint), "a trap fits a large endpoint");

static struct {
    /* Guards adding and removing handlers. Windows may hold an internal lock while it calls a
     * handler, and it acquires the same lock to add or remove a handler. To avoid a deadlock, the
     * handlers never acquire `install_lock`. */
    SRWLOCK install_lock;
    bool installed;
    size_t ctrl_c_users;
    atomic_bool has_enabled_ctrl_c; /* pier has cleared the attribute that ignores Ctrl-C */

    SRWLOCK lock; /* guards the fields below */
    pier__list list;
    atomic_bool is_exiting; /* a handler is blocking until the process exits */
} traps = {.install_lock = SRWLOCK_INIT, .lock = SRWLOCK_INIT};

/* Returns whether any trap catches the signal. The caller must hold `traps.lock`. */
static bool deliver(int signal)
{
    bool wanted = false;
    for (pier__link *link = traps.list.first; link; link = pier__list_next(&traps.list, link)) {
        trap *each = PIER__CONTAINER_OF(link, trap, link);
        if (each->wanted & pier__signal_bit(signal)) {
            each->caught |= pier__signal_bit(signal);
            SetEvent(each->awaitable.signal);
            wanted = true;
        }
    }
    return wanted;
}

void pier__trap_raise(int signal)
{
    AcquireSRWLockExclusive(&traps.lock);
    deliver(signal);
    ReleaseSRWLockExclusive(&traps.lock);
}

static BOOL WINAPI on_event(DWORD event)
{
    if (event == CTRL_LOGOFF_EVENT) /* only services receive it, when any user logs off */
        return FALSE;
    bool is_key = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
    AcquireSRWLockExclusive(&traps.lock);
    bool caught = is_key ? deliver(event == CTRL_C_EVENT ? PIER_SIGNAL_INTERRUPT : PIER_SIGNAL_QUIT)
                         : (event == CTRL_CLOSE_EVENT && deliver(PIER_SIGNAL_HANGUP)) ||
                               deliver(PIER_SIGNAL_TERMINATE);
    bool delays_exit = caught && !is_key;
    traps.is_exiting = traps.is_exiting || delays_exit;
    ReleaseSRWLockExclusive(&traps.lock);
    /* After a close or shutdown event, Windows ends the process when the handler returns, or after
     * a few seconds at the latest. Blocking here gives the application those seconds. */
    if (delays_exit)
        Sleep(INFINITE);
    return caught;
}

/* Returns whether the process has the attribute that ignores Ctrl-C. No API reads this attribute.
 * It is the lowest bit of ConsoleFlags in the process parameters. */
static bool ignores_ctrl_c(void)
{
    PROCESS_BASIC_INFORMATION process;
    NTSTATUS status = NtQueryInformationProcess(GetCurrentProcess(), ProcessBasicInformation,
                                                &process, sizeof process, NULL);
    return NT_SUCCESS(status) &&
           ((uintptr_t)process.PebBaseAddress->ProcessParameters->Reserved2[1] & 1);
}

/* If the application ignores Ctrl-C, this handler delivers the event to traps only. It hides the
 * event from the application's own handlers and from the default handler. */
static BOOL WINAPI on_ignored_event(DWORD event)
{
    if (event != CTRL_C_EVENT || !(traps.has_enabled_ctrl_c || ignores_ctrl_c()))
        return FALSE;
    pier__trap_raise(PIER_SIGNAL_INTERRUPT);
    return TRUE;
}

/* on_ignored_event() is removed and added again, so that Windows calls it first. It is never
 * removed permanently, because an event that occurred just before the attribute was restored may
 * not have been delivered yet. */
void pier__ctrl_c_enable(void)
{
    AcquireSRWLockExclusive(&traps.install_lock);
    traps.ctrl_c_users++;
    if (ignores_ctrl_c() && !traps.is_exiting) {
        SetConsoleCtrlHandler(on_ignored_event, FALSE);
        traps.has_enabled_ctrl_c = true;
        if (SetConsoleCtrlHandler(on_ignored_event, TRUE))
            SetConsoleCtrlHandler(NULL, FALSE);
    }
    ReleaseSRWLockExclusive(&traps.install_lock);
}

void pier__ctrl_c_restore(void)
{
    AcquireSRWLockExclusive(&traps.install_lock);
    if (--traps.ctrl_c_users == 0 && traps.has_enabled_ctrl_c && !traps.is_exiting) {
        SetConsoleCtrlHandler(NULL, TRUE);
        traps.has_enabled_ctrl_c = false;
    }
    ReleaseSRWLockExclusive(&traps.install_lock);
}

static bool wants_ctrl_c(const trap *self)
{
    return self->wanted & pier__signal_bit(PIER_SIGNAL_INTERRUPT);
}

static pier_status open_trap(pier__caller *caller, pier__large_endpoint *endpoint, uint64_t signals)
{
    uint64_t known = pier__signal_bit(PIER_SIGNAL_HANGUP) |
                     pier__signal_bit(PIER_SIGNAL_INTERRUPT) | pier__signal_bit(PIER_SIGNAL_QUIT) |
                     pier__signal_bit(PIER_SIGNAL_TERMINATE) | pier__signal_bit(PIER_SIGNAL_RESIZE);
    if (signals & (pier__signal_bit(SIGILL) | pier__signal_bit(SIGFPE) | pier__signal_bit(SIGSEGV)))
        return PIER_INVALID;
    if (signals & ~known)
        return PIER_UNSUPPORTED;
    trap *self = (trap *)endpoint;
    self->wanted = signals;
    self->awaitable.signal = CreateEventW(NULL, TRUE, FALSE, NULL);
    if (!self->awaitable.signal)
        return pier__call_result(caller, GetLastError());

    AcquireSRWLockExclusive(&traps.install_lock);
    DWORD error = pier__error_unless(traps.installed || SetConsoleCtrlHandler(on_event, TRUE));
    if (!error) {
        traps.installed = true;
        AcquireSRWLockExclusive(&traps.lock);
        pier__list_push(&traps.list, &self->link);
        ReleaseSRWLockExclusive(&traps.lock);
    }
    ReleaseSRWLockExclusive(&traps.install_lock);
    if (error)
        CloseHandle(self->awaitable.signal);
    else if (wants_ctrl_c(self))
        pier__ctrl_c_enable();
    return pier__call_result(caller, error);
}

static uint64_t take_caught(pier__large_endpoint *endpoint)
{
    trap *self = (trap *)endpoint;
    AcquireSRWLockExclusive(&traps.lock);
    uint64_t caught = self->caught;
    self->caught = 0;
    ResetEvent(self->awaitable.signal);
    ReleaseSRWLockExclusive(&traps.lock);
    return caught;
}

static void close_trap(pier__large_endpoint *endpoint)
{
    trap *self = (trap *)endpoint;
    if (wants_ctrl_c(self))
        pier__ctrl_c_restore();
    AcquireSRWLockExclusive(&traps.install_lock);
    AcquireSRWLockExclusive(&traps.lock);
    pier__list_remove(&traps.list, &self->link);
    /* If a handler is blocking until the process exits, it stays installed, because removing it
     * would wait for it to return. */
    traps.installed = !pier__list_empty(&traps.list) || traps.is_exiting;
    ReleaseSRWLockExclusive(&traps.lock);
    if (!traps.installed)
        SetConsoleCtrlHandler(on_event, FALSE);
    ReleaseSRWLockExclusive(&traps.install_lock);
    CloseHandle(self->awaitable.signal);
}

const pier__trap_calls pier__win_traps = {open_trap, take_caught, close_trap};
