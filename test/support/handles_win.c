/* Keeps the list of open handles, by wrapping the calls that make and close them. */
#include "handles_win.h"

#include "check.h"
#include "imports_win.h"

#include <string.h>

/* How a call opens or closes a handle. OUT means that the handle is returned through a pointer
 * argument. */
typedef enum effect {
    RETURNS,
    RETURNS_PORT,    /* it is new only if no port was passed in */
    OUT_IF_TRUE,     /* the result is a BOOL */
    OUT_IF_SUCCESS,  /* the result is an NTSTATUS */
    OUT_PIPE,        /* two handles */
    OUT_PROCESS,     /* a PROCESS_INFORMATION */
    OUT_DUPLICATE,   /* perhaps in another process, and perhaps the original is closed */
    CLOSES,          /* whatever the result */
    CLOSES_IF_TRUE,  /* the result is a BOOL */
    CLOSES_IF_ZERO,  /* the result is an NTSTATUS, or Winsock's */
    LOOKS_UP_A_CALL, /* which may be one of these */
} effect;

/* Each call, its effect, and the index of the argument that the effect is about. */
#define EACH_CALL(X)                                                                               \
    X(CertDuplicateStore, RETURNS, 0)                                                              \
    X(CertOpenStore, RETURNS, 0)                                                                   \
    X(CertOpenSystemStoreW, RETURNS, 0)                                                            \
    X(CreateEventW, RETURNS, 0)                                                                    \
    X(CreateFileA, RETURNS, 0)                                                                     \
    X(CreateFileMappingW, RETURNS, 0)                                                              \
    X(CreateFileW, RETURNS, 0)                                                                     \
    X(CreateJobObjectW, RETURNS, 0)                                                                \
    X(CreateNamedPipeA, RETURNS, 0)                                                                \
    X(CreateNamedPipeW, RETURNS, 0)                                                                \
    X(CreateThread, RETURNS, 0)                                                                    \
    X(CreateWaitableTimerExW, RETURNS, 0)                                                          \
    X(CreateWaitableTimerW, RETURNS, 0)                                                            \
    X(FindFirstFileW, RETURNS, 0)                                                                  \
    X(OpenProcess, RETURNS, 0)                                                                     \
    X(OpenThread, RETURNS, 0)                                                                      \
    X(ReOpenFile, RETURNS, 0)                                                                      \
    X(WSASocketW, RETURNS, 0)                                                                      \
    X(_beginthreadex, RETURNS, 0)                                                                  \
    X(accept, RETURNS, 0)                                                                          \
    X(socket, RETURNS, 0)                                                                          \
    X(CreateIoCompletionPort, RETURNS_PORT, 1)                                                     \
    X(CertCreateCertificateChainEngine, OUT_IF_TRUE, 1)                                            \
    X(OpenProcessToken, OUT_IF_TRUE, 2)                                                            \
    X(OpenThreadToken, OUT_IF_TRUE, 3)                                                             \
    X(RegisterWaitForSingleObject, OUT_IF_TRUE, 0)                                                 \
    X(NtCreateFile, OUT_IF_SUCCESS, 0)                                                             \
    X(NtCreateNamedPipeFile, OUT_IF_SUCCESS, 0)                                                    \
    X(NtCreateWaitCompletionPacket, OUT_IF_SUCCESS, 0)                                             \
    X(NtOpenFile, OUT_IF_SUCCESS, 0)                                                               \
    X(CreatePipe, OUT_PIPE, 0)                                                                     \
    X(CreateProcessW, OUT_PROCESS, 9)                                                              \
    X(DuplicateHandle, OUT_DUPLICATE, 3)                                                           \
    X(CertCloseStore, CLOSES, 0)                                                                   \
    X(CertFreeCertificateChainEngine, CLOSES, 0)                                                   \
    X(UnregisterWait, CLOSES, 0)                                                                   \
    X(UnregisterWaitEx, CLOSES, 0)                                                                 \
    X(CloseHandle, CLOSES_IF_TRUE, 0)                                                              \
    X(FindClose, CLOSES_IF_TRUE, 0)                                                                \
    X(NtClose, CLOSES_IF_ZERO, 0)                                                                  \
    X(closesocket, CLOSES_IF_ZERO, 0)                                                              \
    X(GetProcAddress, LOOKS_UP_A_CALL, 1)

/* One function type serves for all the calls. On 64-bit Windows each integer or pointer argument
 * has a slot of 8 bytes, and the caller removes the slots. So it is harmless to pass more arguments
 * than a call takes. */
_Static_assert(sizeof(void *) == 8, "the wrappers rely on the 64-bit calling convention");
#define PARAMETERS                                                                                 \
    void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i, void *j,      \
        void *k, void *l, void *m, void *n
typedef uintptr_t any_call(PARAMETERS);

typedef struct tracked_call {
    const char *name;
    effect effect;
    size_t index;
    any_call *wrapper;
    any_call *_Atomic real;
} tracked_call;

static struct {
    SRWLOCK lock;
    size_t count;
    HANDLE handles[1 << 16];
} opened = {SRWLOCK_INIT};

static void remember(HANDLE handle)
{
    if (!handle || handle == INVALID_HANDLE_VALUE)
        return;
    AcquireSRWLockExclusive(&opened.lock);
    if (opened.count == COUNT_OF(opened.handles))
        abort();
    opened.handles[opened.count++] = handle;
    ReleaseSRWLockExclusive(&opened.lock);
}

/* Returns whether the handle was in the list. */
static bool forget(HANDLE handle)
{
    AcquireSRWLockExclusive(&opened.lock);
    size_t place = opened.count;
    while (place > 0 && opened.handles[place - 1] != handle)
        place--;
    if (place > 0)
        opened.handles[place - 1] = opened.handles[--opened.count];
    ReleaseSRWLockExclusive(&opened.lock);
    return place > 0;
}

size_t find_handles(bool (*matches)(void *handle, void *what), void *what)
{
    size_t count = 0;
    AcquireSRWLockShared(&opened.lock);
    for (size_t i = 0; i < opened.count; i++)
        count += !matches || matches(opened.handles[i], what);
    ReleaseSRWLockShared(&opened.lock);
    return count;
}

static bool is_this_process(HANDLE process)
{
    return process == GetCurrentProcess();
}

static void note_duplicate(void *const *arguments, bool has_succeeded)
{
    if (is_this_process(arguments[0]) && ((uintptr_t)arguments[6] & DUPLICATE_CLOSE_SOURCE))
        forget(arguments[1]);
    if (has_succeeded && is_this_process(arguments[2]) && arguments[3])
        remember(*(HANDLE *)arguments[3]);
}

/* Remembers the handles that a call has just made. */
static void note_result(const tracked_call *call, void *const *arguments, uintptr_t result)
{
    void *argument = arguments[call->index];
    int32_t status = (int32_t)result; /* above a BOOL or an NTSTATUS, the bits are undefined */
    if (call->effect == RETURNS || (call->effect == RETURNS_PORT && !argument)) {
        remember((HANDLE)result);
    } else if ((call->effect == OUT_IF_TRUE && status) ||
               (call->effect == OUT_IF_SUCCESS && status >= 0)) {
        remember(*(HANDLE *)argument);
    } else if (call->effect == OUT_PIPE && status) {
        remember(*(HANDLE *)arguments[0]);
        remember(*(HANDLE *)arguments[1]);
    } else if (call->effect == OUT_PROCESS && status) {
        remember(((PROCESS_INFORMATION *)argument)->hProcess);
        remember(((PROCESS_INFORMATION *)argument)->hThread);
    } else if (call->effect == OUT_DUPLICATE) {
        note_duplicate(arguments, status != 0);
    }
}

static any_function *wrapper_or(const char *name, any_function *real);

static uintptr_t forward(const tracked_call *call, void *const *with)
{
    void *argument = with[call->index];
    bool closes =
        call->effect == CLOSES || call->effect == CLOSES_IF_TRUE || call->effect == CLOSES_IF_ZERO;
    /* Forget the handle before the call, because another thread may get the same value as soon as
     * it is free. */
    bool was_open = closes && forget(argument);

    uintptr_t result =
        call->real(with[0], with[1], with[2], with[3], with[4], with[5], with[6], with[7], with[8],
                   with[9], with[10], with[11], with[12], with[13]);

    if (was_open && call->effect == ((int32_t)result ? CLOSES_IF_ZERO : CLOSES_IF_TRUE))
        remember(argument); /* the close has failed */
    if (call->effect == LOOKS_UP_A_CALL && result && !IS_INTRESOURCE(argument))
        return (uintptr_t)wrapper_or(argument, (any_function *)result);
    note_result(call, with, result);
    return result;
}

#define DEFINE(name, effect, index)                                                                \
    static any_call name##_wrapper;                                                                \
    static tracked_call name##_call = {#name, effect, index, name##_wrapper};                      \
    static uintptr_t name##_wrapper(PARAMETERS)                                                    \
    {                                                                                              \
        return forward(&name##_call, (void *[]){a, b, c, d, e, f, g, h, i, j, k, l, m, n});        \
    }
EACH_CALL(DEFINE)

#define LIST(name, effect, index) &name##_call,
static tracked_call *const calls[] = {EACH_CALL(LIST)};

static tracked_call *find_call(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (strcmp(calls[i]->name, name) == 0)
            return calls[i];
    }
    return NULL;
}

bool is_tracked_call(const char *name)
{
    return find_call(name) != NULL;
}

static any_function *wrapper_or(const char *name, any_function *real)
{
    tracked_call *call = find_call(name);
    if (!call)
        return real;
    call->real = (any_call *)real;
    return (any_function *)call->wrapper;
}

static void track(const char *name, any_function **entry, void *context)
{
    (void)context;
    if (is_tracked_call(name))
        replace_import(entry, wrapper_or(name, *entry));
}

__attribute__((constructor)) static void track_handles(void)
{
    visit_imports(NULL, track, NULL);
    visit_piers_imports(track, NULL);
}
