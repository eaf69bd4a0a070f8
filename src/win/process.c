/* Spawns and kills child processes. */
#include "win/command.h"
#include "win/error.h"
#include "win/inherited_handles.h"
#include "win/job.h"
#include "win/object_wait.h"
#include "win/pseudo_console.h"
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
    bool has_console;          /* the process handle belongs to a pseudoconsole */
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
    if (flags & PIER_SPAWN_TERMINAL)
        return result; /* either flag below would take the pseudoconsole away */
    /* CREATE_NO_WINDOW gives the child its own console. It is therefore used only if this process
     * has no console to share, in which case a console window would appear. */
    if (flags & PIER_SPAWN_DETACHED)
        result |= DETACHED_PROCESS;
    else if ((flags & (PIER_SPAWN_HIDDEN | PIER_SPAWN_HIDDEN_CONSOLE)) && GetConsoleCP() == 0)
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

/* What a child is created with, besides its command line. */
typedef struct attachments {
    pier__inherited_handles inherited;
    HANDLE jobs[2]; /* the outermost first */
    size_t job_count;
    pier__pty *pty; /* NULL unless a pseudoconsole is open */
} attachments;

/* The handle list stops the child from inheriting any other inheritable handle, such as the handles
 * of a concurrent spawn on another thread. The job list creates the child directly inside its jobs.
 * The alternative is to keep the child suspended until it has joined them, but the child would stay
 * suspended for ever if this process died in between. */
static bool add_attributes(LPPROC_THREAD_ATTRIBUTE_LIST list, attachments *with)
{
    return add_handles(list, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, with->inherited.all,
                       with->inherited.count) &&
           add_handles(list, PROC_THREAD_ATTRIBUTE_JOB_LIST, with->jobs, with->job_count) &&
           (!with->pty || pier__pseudo_console_add_to(with->pty, list));
}

static DWORD create(const pier__wide_command *wide, uint32_t flags, attachments *with,
                    PROCESS_INFORMATION *info)
{
    enum { ATTRIBUTES = 3 };
    pier__inherited_handles *inherited = &with->inherited;
    STARTUPINFOEXW start = {.StartupInfo = {
                                .cb = sizeof start,
                                .dwFlags = STARTF_USESTDHANDLES |
                                           (flags & PIER_SPAWN_HIDDEN ? STARTF_USESHOWWINDOW : 0),
                                .wShowWindow = SW_HIDE,
                                .cbReserved2 = inherited->table_size,
                                .lpReserved2 = inherited->table_size ? inherited->table : NULL,
                                .hStdInput = inherited->streams[PIER_STDIN],
                                .hStdOutput = inherited->streams[PIER_STDOUT],
                                .hStdError = inherited->streams[PIER_STDERR],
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
    DWORD error = pier__error_unless(add_attributes(start.lpAttributeList, with));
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

static void release(pier__large_endpoint *endpoint)
{
    const process *self = (process *)endpoint;
    if (!self->has_console)
        CloseHandle(self->awaitable.signal);
    pier__close_if_open(self->job);
}

static DWORD open_jobs_and_console(process *self, const pier__command *command, attachments *with)
{
    DWORD error = 0;
    if (command->flags & PIER_SPAWN_KILL_WITH_PARENT)
        error = pier__job_of_this_process(&with->jobs[with->job_count++]);
    if (!error && (command->flags & PIER_SPAWN_TREE)) {
        error = pier__job_for_tree(&self->job);
        with->jobs[with->job_count++] = self->job;
    }
    if (!error && command->pty)
        error = pier__pseudo_console_open(command->pty, command->terminal_size);
    with->pty = error ? NULL : command->pty;
    return error;
}

static pier_status start(pier__caller *caller, pier__large_endpoint *endpoint,
                         const pier__command *command, const pier__wide_command *wide, int64_t *id)
{
    process *self = (process *)endpoint;
    attachments with = {0};
    PROCESS_INFORMATION info = {0};
    pier_status status = pier__inherited_handles_begin(caller, command, &with.inherited);
    if (status == PIER_OK)
        status = pier__call_result(caller, open_jobs_and_console(self, command, &with));
    if (status == PIER_OK) {
        status = pier__call_result(caller, create(wide, command->flags, &with, &info));
        if (status == PIER_NOT_FOUND && caller->os_error != ERROR_DIRECTORY)
            status = PIER_NO_PROGRAM; /* it was removed after the search found it */
    }
    if (status == PIER_OK) {
        self->awaitable.signal = info.hProcess;
        self->has_console = with.pty != NULL;
        *id = info.dwProcessId;
        CloseHandle(info.hThread);
    } else {
        pier__close_if_open(self->job);
    }
    if (with.pty && status == PIER_OK)
        pier__pseudo_console_watch(with.pty, info.hProcess);
    else if (with.pty)
        pier__pseudo_console_discard(with.pty);
    pier__inherited_handles_end(&with.inherited, command, status == PIER_OK);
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
static bool has_exited(HANDLE handle)
{
    return WaitForSingleObject(handle, 0) == WAIT_OBJECT_0;
}

static pier_status get_exit_status(pier__caller *caller, pier__large_endpoint *endpoint,
                                   pier__exit *exit)
{
    const process *self = (process *)endpoint;
    DWORD code;
    if (!has_exited(self->awaitable.signal))
        return PIER__AGAIN;
    if (!GetExitCodeProcess(self->awaitable.signal, &code))
        return pier__call_result(caller, GetLastError());
    exit->code = code;
    if (code > SIGNAL_EXIT_BASE && code <= SIGNAL_EXIT_BASE + PIER_MAX_SIGNAL &&
        (self->signals_sent & pier__signal_bit((int)code - SIGNAL_EXIT_BASE)))
        exit->signal = (int32_t)code - SIGNAL_EXIT_BASE;
    return PIER_OK;
}

static bool can_send(int signal)
{
    return signal == PIER_SIGNAL_KILL || signal == PIER_SIGNAL_TERMINATE;
}

/* The handle has the right to terminate, so ERROR_ACCESS_DENIED means that the process is already
 * exiting. */
static DWORD terminate(HANDLE handle, int signal)
{
    DWORD error = pier__error_unless(TerminateProcess(handle, (UINT)(SIGNAL_EXIT_BASE + signal)));
    return error == ERROR_ACCESS_DENIED ? 0 : error;
}

static pier_status send_signal(pier__caller *caller, pier__large_endpoint *endpoint, int signal,
                               bool tree)
{
    process *self = (process *)endpoint;
    if (!can_send(signal))
        return PIER_UNSUPPORTED;
    if (!has_exited(self->awaitable.signal))
        self->signals_sent |= pier__signal_bit(signal);
    UINT code = (UINT)(SIGNAL_EXIT_BASE + signal);
    return pier__call_result(caller, tree ? pier__error_unless(TerminateJobObject(self->job, code))
                                          : terminate(self->awaitable.signal, signal));
}

static pier_status kill_by_id(pier__caller *caller, int32_t id, int signal)
{
    if (signal != 0 && !can_send(signal))
        return PIER_UNSUPPORTED;
    HANDLE handle = OpenProcess(PROCESS_TERMINATE | PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE,
                                FALSE, (DWORD)id);
    if (!handle) {
        pier_status status = pier__call_result(caller, GetLastError());
        return status == PIER_INVALID ? PIER_NOT_FOUND : status;
    }
    /* OpenProcess ignores the two lowest bits of an id. */
    bool exists = GetProcessId(handle) == (DWORD)id && !has_exited(handle);
    DWORD error = exists && signal != 0 ? terminate(handle, signal) : 0;
    CloseHandle(handle);
    return exists ? pier__call_result(caller, error) : PIER_NOT_FOUND;
}

const pier__process_calls pier__win_processes = {
    .search_separator = ";",
    .default_search_path = "",
    .program_extensions = (const char *const[]){".com", ".exe", ".bat", ".cmd", NULL},
    .essential_variable = "SystemRoot", /* Winsock and much else fail without it */
    .unsupported_flags = PIER_SPAWN_USER,
    .compare_names = compare_names,
    .environment = copy_environment,
    .spawn = spawn,
    .get_exit = get_exit_status,
    .kill = send_signal,
    .kill_by_id = kill_by_id,
    .release = release,
    .ptys = &pier__win_ptys,
};
