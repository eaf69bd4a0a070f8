/* The pseudoconsole (ConPTY) of a child process: the Windows pier__pty_calls.
 *
 * A pseudoconsole keeps its output pipe open after the child has exited, until ClosePseudoConsole.
 * That call and ResizePseudoConsole can both wait until the output has been read, which the loop
 * may never do. So each pseudoconsole has a thread for them, which depends on no loop and no
 * handle. */
#include "win/pseudo_console.h"

#include "base/thread.h"
#include "win/error.h"
#include "win/pipe.h"
#include "win/version.h"
#include "win/wine.h"

#include <stdlib.h>

/* Windows has these functions and this attribute since Windows 10 version 1809. */
typedef HRESULT WINAPI create_call(COORD size, HANDLE input, HANDLE output, DWORD flags,
                                   void **console);
typedef HRESULT WINAPI resize_call(void *console, COORD size);
typedef void WINAPI close_call(void *console);
enum { PSEUDOCONSOLE_ATTRIBUTE = 22 | PROC_THREAD_ATTRIBUTE_INPUT };

typedef struct pseudo_console {
    pier__thread thread;
    atomic_int references; /* one for the thread, and one for the pier__pty */
    void *console;
    resize_call *resize;
    close_call *close;
    DWORD resize_error; /* why this system cannot resize, or 0 */
    /* The event tells the thread that one of the fields after it has changed. */
    HANDLE changed;
    _Atomic(HANDLE) child;
    _Atomic uint32_t new_size; /* the columns and the rows in the two words, or 0 */
    atomic_bool is_hung_up;
} pseudo_console;

static pseudo_console *console_of(const pier__pty *pty)
{
    return (pseudo_console *)pty->state;
}

static void destroy(pseudo_console *self)
{
    pier__close_if_open(self->child);
    pier__close_if_open(self->changed);
    free(self);
}

static void drop_reference(pseudo_console *self)
{
    if (atomic_fetch_sub(&self->references, 1) == 1)
        destroy(self);
}

/* Returns false if the child has exited. */
static bool await_change(pseudo_console *self)
{
    const HANDLE handles[] = {self->changed, self->child};
    return WaitForMultipleObjects(handles[1] ? 2 : 1, handles, FALSE, INFINITE) == WAIT_OBJECT_0;
}

static void serve(pier__thread *thread)
{
    pseudo_console *self = PIER__CONTAINER_OF(thread, pseudo_console, thread);
    while (await_change(self) && !self->is_hung_up) {
        uint32_t size = atomic_exchange(&self->new_size, 0);
        if (size)
            self->resize(self->console, (COORD){(SHORT)LOWORD(size), (SHORT)HIWORD(size)});
    }
    self->close(self->console);
    drop_reference(self);
}

static pier__any_function *kernel_function(const char *name)
{
    return (pier__any_function *)GetProcAddress(GetModuleHandleW(L"kernel32.dll"), name);
}

static DWORD error_of(HRESULT result)
{
    if (SUCCEEDED(result))
        return 0;
    if (result == E_NOTIMPL)
        return ERROR_CALL_NOT_IMPLEMENTED;
    return HRESULT_FACILITY(result) == FACILITY_WIN32 ? (DWORD)HRESULT_CODE(result) : (DWORD)result;
}

static DWORD create(pseudo_console *self, pier__pty *pty, COORD size)
{
    create_call *create_console = (create_call *)kernel_function("CreatePseudoConsole");
    self->resize = (resize_call *)kernel_function("ResizePseudoConsole");
    self->close = (close_call *)kernel_function("ClosePseudoConsole");
    if (!create_console || !self->resize || !self->close)
        return ERROR_CALL_NOT_IMPLEMENTED;
    HANDLE input = NULL;
    HANDLE output = NULL;
    DWORD error = pier__wine_start_desktop();
    if (!error)
        error = pier__pipe_for_child(&pty->input, &input, PIPE_ACCESS_OUTBOUND);
    if (!error)
        error = pier__pipe_for_child(&pty->output, &output, PIPE_ACCESS_INBOUND);
    if (!error)
        error = error_of(create_console(size, input, output, 0, &self->console));
    pier__close_if_open(input);
    pier__close_if_open(output);
    /* Wine's function may be a stub. The thread could not report that later. */
    if (!error && pier__is_wine())
        self->resize_error = error_of(self->resize(self->console, size));
    return error;
}

static void close_endpoints(pier__pty *pty)
{
    pier__pipe_close(&pty->output);
    pier__pipe_close(&pty->input);
}

DWORD pier__pseudo_console_open(pier__pty *pty, pier__terminal_size size)
{
    pseudo_console *self = malloc(sizeof *self);
    if (!self)
        return ERROR_NOT_ENOUGH_MEMORY;
    *self = (pseudo_console){{.main = serve, .has_small_stack = true}, .references = 2};
    self->changed = CreateEventW(NULL, FALSE, FALSE, NULL);
    DWORD error = self->changed ? create(self, pty, (COORD){(SHORT)size.columns, (SHORT)size.rows})
                                : GetLastError();
    if (!error)
        error = (DWORD)pier__thread_start(&self->thread);
    if (!error) {
        pier__thread_detach(&self->thread);
        pty->state = (uintptr_t)self;
        return 0;
    }
    close_endpoints(pty); /* first, so that the close does not wait for a reader */
    if (self->console)
        self->close(self->console);
    destroy(self);
    return error;
}

bool pier__pseudo_console_add_to(const pier__pty *pty, LPPROC_THREAD_ATTRIBUTE_LIST list)
{
    void *console = console_of(pty)->console;
    return UpdateProcThreadAttribute(list, 0, PSEUDOCONSOLE_ATTRIBUTE, console, sizeof console,
                                     NULL, NULL);
}

void pier__pseudo_console_watch(pier__pty *pty, HANDLE child)
{
    console_of(pty)->child = child;
    SetEvent(console_of(pty)->changed);
}

static void hang_up(pier__pty *pty)
{
    console_of(pty)->is_hung_up = true;
    SetEvent(console_of(pty)->changed);
}

static void release(pier__pty *pty)
{
    drop_reference(console_of(pty));
}

void pier__pseudo_console_discard(pier__pty *pty)
{
    close_endpoints(pty);
    hang_up(pty);
    release(pty);
}

/* A console has no end of input. By convention, programs take a line that begins with Ctrl-Z for
 * one. */
static size_t keys_for(pier__pty *pty, pier__key_purpose purpose, char keys[PIER__MAX_KEYS])
{
    (void)pty;
    size_t count = 0;
    if (purpose == PIER__END_INPUT)
        keys[count++] = '\x1a';
    if (purpose == PIER__END_INPUT || purpose == PIER__END_LINE)
        keys[count++] = '\r';
    return count;
}

static pier_status resize(pier__caller *caller, pier__pty *pty, pier__terminal_size size)
{
    pseudo_console *self = console_of(pty);
    self->new_size = (uint32_t)size.rows << 16 | size.columns;
    SetEvent(self->changed);
    return pier__call_result(caller, self->resize_error);
}

const pier__pty_calls pier__win_ptys = {SIZE_MAX, .keys_for = keys_for, resize, .hang_up = hang_up,
                                        release};
