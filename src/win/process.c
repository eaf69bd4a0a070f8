/* Spawns and kills child processes. For PIER_SPAWN_TREE, the child is created inside a job object,
 * which represents the process tree. */
#include "win/command.h"
#include "win/error.h"
#include "win/inherited_handles.h"
#include "win/object_wait.h"
#include "win/system.h"
#include "win/trap.h"
#include "win/utf16.h"

#include <stdlib.h>
#include <wchar.h>

/* A killed child exits with this value plus the signal number, which is how a shell reports it. */
enum { SIGNAL_EXIT_BASE = 128 };

typedef struct process {
    pier__awaitable awaitable; /* its `signal` is the process handle */
    HANDLE job;                /* NULL without PIER_SPAWN_TREE */
    uint64_t signals_sent;     /* the signals that were sent while the child was running */
} process;

static_assert(sizeof(process) <= sizeof(pier__large_endpoint), "a process fits a large endpoint");

static pier_status copy_environment(pier__caller *caller, char **block)
{
    WCHAR *variables = GetEnvironmentStringsW();
    if (!variables)
        return pier__call_result(caller, ERROR_NOT_ENOUGH_MEMORY);
    size_t length = 0;
    while (variables[length])
        length += wcslen(variables + length) + 1;
    *block = pier__narrow(variables, length);
    FreeEnvironmentStringsW(variables);
    return *block ? PIER_OK : PIER_NO_MEMORY;
}

/* Compares the names of two environment variables. Windows ignores the case of all letters, not
 * only ASCII, and requires a child's environment to be sorted that way. A name that cannot be
 * converted to UTF-16 compares as empty, and setting such a variable makes the spawn fail. */
static int compare_names(const char *one, size_t one_size, const char *other, size_t other_size)
{
    enum { CAPACITY = 32768 };
    WCHAR wide[2][CAPACITY];
    size_t lengths[2] = {0, 0};
    pier__widen_into(wide[0], CAPACITY, one, one_size, &lengths[0]);
    pier__widen_into(wide[1], CAPACITY, other, other_size, &lengths[1]);
    return CompareStringOrdinal(wide[0], (int)lengths[0], wide[1], (int)lengths[1], TRUE) -
           CSTR_EQUAL;
}

static DWORD creation_flags(uint32_t flags)
{
    DWORD result = CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
    /* CREATE_NO_WINDOW gives the child its own console. It is therefore used only if this process
     * has no console to share, in which case a console window would appear. */
    if (flags & PIER_SPAWN_DETACHED)
        result |= DETACHED_PROCESS;
    else if ((flags & PIER_SPAWN_HIDDEN) && GetConsoleCP() == 0)
        result |= CREATE_NO_WINDOW;
    return result;
}

/* The `handles` array must stay valid for as long as the list. Windows rejects an attribute with no
 * handles. */
static bool add_handles(LPPROC_THREAD_ATTRIBUTE_LIST list, DWORD_PTR attribute, HANDLE *handles,
                        size_t count)
{
    return count == 0 || UpdateProcThreadAttribute(list, 0, attribute, handles,
                                                   count * sizeof *handles, NULL, NULL);
}

/* The handle list stops the child from inheriting any other inheritable handle, such as the handles
 * of a concurrent spawn on another thread. The job list creates the child directly inside the job.
 * The alternative is to keep the child suspended until it has joined the job, but the child would
 * stay suspended for ever if this process died in between. `job` may be NULL. */
static DWORD create(const pier__wide_command *wide, uint32_t flags,
                    pier__inherited_handles *inherited, HANDLE job, PROCESS_INFORMATION *info)
{
    enum { ATTRIBUTES = 2 };
    STARTUPINFOEXW start = {.StartupInfo = {
                                .cb = sizeof start,
                                .dwFlags = STARTF_USESTDHANDLES |
                                           (flags & PIER_SPAWN_HIDDEN ? STARTF_USESHOWWINDOW : 0),
                                .wShowWindow = SW_HIDE,
                                .hStdInput = inherited->standard[PIER_STDIN],
                                .hStdOutput = inherited->standard[PIER_STDOUT],
                                .hStdError = inherited->standard[PIER_STDERR],
                            }};
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, ATTRIBUTES, 0, &size);
    start.lpAttributeList = malloc(size);
    if (!start.lpAttributeList ||
        !InitializeProcThreadAttributeList(start.lpAttributeList, ATTRIBUTES, 0, &size)) {
        free(start.lpAttributeList);
        return ERROR_NOT_ENOUGH_MEMORY;
    }

    bool inherits = inherited->count > 0;
    DWORD error = pier__error_unless(
        add_handles(start.lpAttributeList, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited->all,
                    inherited->count) &&
        add_handles(start.lpAttributeList, PROC_THREAD_ATTRIBUTE_JOB_LIST, &job, job ? 1 : 0));
    if (!error) {
        /* If the program cannot be loaded, Windows must return an error and not show a message
         * box. */
        DWORD error_mode = 0;
        SetThreadErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX, &error_mode);
        pier__ctrl_c_enable();
        error = pier__error_unless(CreateProcessW(wide->program, wide->line, NULL, NULL, inherits,
                                                  creation_flags(flags), wide->environment,
                                                  wide->directory, &start.StartupInfo, info));
        pier__ctrl_c_restore();
        SetThreadErrorMode(error_mode, NULL);
    }
    DeleteProcThreadAttributeList(start.lpAttributeList);
    free(start.lpAttributeList);
    return error;
}

/* If the job object was created, it is stored in `*job` even after a failure, and the caller must
 * close it. */
static DWORD make_job(HANDLE *job)
{
    *job = CreateJobObjectW(NULL, NULL);
    /* Without this flag, a descendant that uses CREATE_BREAKAWAY_FROM_JOB would fail to start. */
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_BREAKAWAY_OK};
    return pier__error_unless(
        *job &&
        SetInformationJobObject(*job, JobObjectExtendedLimitInformation, &limits, sizeof limits));
}

static void release(pier__large_endpoint *endpoint)
{
    const process *self = (process *)endpoint;
    CloseHandle(self->awaitable.signal);
    pier__close_if_open(self->job);
}

static pier_status start(pier__caller *caller, pier__large_endpoint *endpoint,
                         const pier__command *command, const pier__wide_command *wide, int64_t *id)
{
    process *self = (process *)endpoint;
    pier__inherited_handles inherited;
    PROCESS_INFORMATION info = {0};
    pier_status status = pier__inherited_handles_begin(caller, command, &inherited);
    if (status == PIER_OK && (command->flags & PIER_SPAWN_TREE))
        status = pier__call_result(caller, make_job(&self->job));
    if (status == PIER_OK) {
        status =
            pier__call_result(caller, create(wide, command->flags, &inherited, self->job, &info));
        if (status == PIER_NOT_FOUND && caller->os_error != ERROR_DIRECTORY)
            status = PIER_NO_PROGRAM; /* it was removed after the search found it */
    }
    if (status == PIER_OK) {
        self->awaitable.signal = info.hProcess;
        *id = info.dwProcessId;
        CloseHandle(info.hThread);
    } else {
        pier__close_if_open(self->job);
    }
    pier__inherited_handles_end(&inherited, command, status == PIER_OK);
    return status;
}

static pier_status spawn(pier__caller *caller, pier__large_endpoint *endpoint,
                         const pier__command *command, int64_t *id)
{
    pier__wide_command wide = {0};
    pier_status status = pier__command_widen(caller, command, &wide);
    if (status == PIER_OK)
        status = start(caller, endpoint, command, &wide, id);
    pier__command_free(&wide);
    return status;
}

/* This does not test the exit code, because a process can exit with the value STILL_ACTIVE. */
static bool has_exited(const process *self)
{
    return WaitForSingleObject(self->awaitable.signal, 0) == WAIT_OBJECT_0;
}

static pier_status get_exit_status(pier__caller *caller, pier__large_endpoint *endpoint,
                                   pier__exit *exit)
{
    const process *self = (process *)endpoint;
    DWORD code;
    if (!has_exited(self))
        return PIER__AGAIN;
    if (!GetExitCodeProcess(self->awaitable.signal, &code))
        return pier__call_result(caller, GetLastError());
    exit->code = code;
    if (code > SIGNAL_EXIT_BASE && code <= SIGNAL_EXIT_BASE + PIER_MAX_SIGNAL &&
        (self->signals_sent & pier__signal_bit((int)code - SIGNAL_EXIT_BASE)))
        exit->signal = (int32_t)code - SIGNAL_EXIT_BASE;
    return PIER_OK;
}

static pier_status send_signal(pier__caller *caller, pier__large_endpoint *endpoint, int signal,
                               bool tree)
{
    process *self = (process *)endpoint;
    if (signal != PIER_SIGNAL_KILL && signal != PIER_SIGNAL_TERMINATE)
        return PIER_UNSUPPORTED;
    if (!has_exited(self))
        self->signals_sent |= pier__signal_bit(signal);
    UINT code = (UINT)(SIGNAL_EXIT_BASE + signal);
    if (tree)
        return pier__call_result(caller, pier__error_unless(TerminateJobObject(self->job, code)));
    /* The handle has all access rights, so ERROR_ACCESS_DENIED means that the child is already
     * exiting. */
    DWORD error = pier__error_unless(TerminateProcess(self->awaitable.signal, code));
    return pier__call_result(caller, error == ERROR_ACCESS_DENIED ? 0 : error);
}

const pier__process_calls pier__win_processes = {
    .search_separator = ";",
    .default_search_path = "",
    .program_extensions = (const char *const[]){".com", ".exe", ".bat", ".cmd", NULL},
    .essential_variable = "SystemRoot", /* Winsock and much else fail without it */
    .compare_names = compare_names,
    .environment = copy_environment,
    .spawn = spawn,
    .get_exit = get_exit_status,
    .kill = send_signal,
    .release = release,
};
