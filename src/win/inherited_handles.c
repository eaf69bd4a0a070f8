/* Prepares the Windows handles that a child process inherits. The child's streams are
 * temporary handles that exist for one spawn, so pier never changes the inheritance flag of the
 * application's own handles. */
#include "win/inherited_handles.h"

#include "win/error.h"
#include "win/path.h"
#include "win/pipe.h"
#include "win/wine.h"

#include <string.h>

static bool is_handle(HANDLE handle)
{
    DWORD flags;
    /* Small negative values are the pseudo-handles for the current process and thread. */
    return (intptr_t)handle > 0 && GetHandleInformation(handle, &flags);
}

static DWORD duplicate(HANDLE handle, HANDLE *copy)
{
    if (!is_handle(handle))
        return ERROR_INVALID_HANDLE;
    HANDLE self = GetCurrentProcess();
    return pier__error_unless(
        DuplicateHandle(self, handle, self, copy, 0, TRUE, DUPLICATE_SAME_ACCESS));
}

/* If this process lacks a standard stream, the child does not get that stream either. */
static DWORD duplicate_if_valid(HANDLE handle, HANDLE *copy)
{
    return is_handle(handle) ? duplicate(handle, copy) : 0;
}

/* Opens an inheritable handle. The handle is synchronous, because programs expect that of a
 * standard stream. */
static DWORD open_wide(const WCHAR *path, DWORD access, DWORD disposition, HANDLE *handle)
{
    SECURITY_ATTRIBUTES inheritable = {sizeof inheritable, NULL, TRUE};
    HANDLE file = CreateFileW(path, access | FILE_READ_ATTRIBUTES,
                              FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, &inheritable,
                              disposition, FILE_ATTRIBUTE_NORMAL, NULL);
    if (file != INVALID_HANDLE_VALUE) {
        *handle = file;
        return 0;
    }
    DWORD error = GetLastError();
    DWORD attributes = error == ERROR_ACCESS_DENIED ? GetFileAttributesW(path) : 0;
    return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY)
               ? ERROR_DIRECTORY_NOT_SUPPORTED
               : error;
}

static DWORD open_file(const pier_redirect *redirect, bool reads, HANDLE *handle)
{
    pier__path path;
    DWORD error = pier__path_absolute(&path, redirect->path);
    if (error)
        return error;
    pier__path_for_win32(&path);
    if (reads)
        return open_wide(path.text, GENERIC_READ, OPEN_EXISTING, handle);
    /* Without FILE_WRITE_DATA the handle can only append, so every write goes to the end of the
     * file. */
    if (redirect->to == PIER_TO_FILE_END)
        return open_wide(path.text, FILE_GENERIC_WRITE & ~(DWORD)FILE_WRITE_DATA, OPEN_ALWAYS,
                         handle);
    /* This opens and then truncates the file. CREATE_ALWAYS would fail on a hidden file, and would
     * discard the file's attributes and named streams. */
    error = open_wide(path.text, GENERIC_WRITE, OPEN_ALWAYS, handle);
    return error || GetFileType(*handle) != FILE_TYPE_DISK
               ? error
               : pier__error_unless(SetEndOfFile(*handle));
}

static DWORD open_pipe(const pier__command *command, size_t which, DWORD direction,
                       pier__inherited_handles *inherited)
{
    DWORD error =
        pier__pipe_for_child(command->pipes[which], &inherited->streams[which], direction);
    if (error)
        return error;
    inherited->piped[which] = true;
    return pier__error_unless(
        SetHandleInformation(inherited->streams[which], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT));
}

static DWORD open_stream(const pier__command *command, size_t which,
                         pier__inherited_handles *inherited)
{
    static const DWORD ids[] = {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
    const pier_redirect *redirect = &command->redirects[which];
    HANDLE *handle = &inherited->streams[which];
    bool reads = which == PIER_STDIN;
    switch (redirect->to) {
    case PIER_TO_PARENT:
        return duplicate_if_valid(GetStdHandle(ids[which]), handle);
    case PIER_TO_NOTHING:
        return open_wide(L"NUL", GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING, handle);
    case PIER_TO_PIPE:
        return open_pipe(command, which, reads ? PIPE_ACCESS_OUTBOUND : PIPE_ACCESS_INBOUND,
                         inherited);
    case PIER_TO_DUPLEX_PIPE:
        return open_pipe(command, which, PIPE_ACCESS_DUPLEX, inherited);
    case PIER_TO_NATIVE:
        return duplicate((HANDLE)redirect->native, handle);
    case PIER_TO_OUTPUT:
        return duplicate_if_valid(inherited->streams[PIER_STDOUT], handle);
    case PIER__TO_TERMINAL: /* Windows connects a null standard handle to the child's console */
        return pier__wine_open_console(reads, handle);
    default:
        return open_file(redirect, reads, handle);
    }
}

/* The table has a count, then a byte of flags for each descriptor, and then a handle for each,
 * without padding. The C runtime takes the standard handles for descriptors that are not open in
 * the table. */
static void fill_table(pier__inherited_handles *inherited, size_t count)
{
    enum { IS_OPEN = 0x01, IS_PIPE = 0x08, IS_DEVICE = 0x40 };
    BYTE *flags = inherited->table + sizeof(int);
    BYTE *handles = flags + count;
    memcpy(inherited->table, &(int){(int)count}, sizeof(int));
    for (size_t which = 0; which < count; which++) {
        HANDLE handle = INVALID_HANDLE_VALUE;
        if (which > PIER_STDERR) {
            handle = inherited->streams[which];
            DWORD type = GetFileType(handle);
            flags[which] = IS_OPEN | (type == FILE_TYPE_PIPE ? IS_PIPE : 0) |
                           (type == FILE_TYPE_CHAR ? IS_DEVICE : 0);
        }
        memcpy(handles + which * sizeof handle, &handle, sizeof handle);
    }
    inherited->table_size = (WORD)(sizeof(int) + count * (1 + sizeof(HANDLE)));
}

/* Windows rejects a handle list that contains the same handle twice. */
static void add_unique(pier__inherited_handles *inherited, HANDLE handle)
{
    for (size_t i = 0; i < inherited->count; i++) {
        if (inherited->all[i] == handle)
            return;
    }
    inherited->all[inherited->count++] = handle;
}

pier_status pier__inherited_handles_begin(pier__caller *caller, const pier__command *command,
                                          pier__inherited_handles *inherited)
{
    *inherited = (pier__inherited_handles){0};
    for (size_t i = 0; i < command->extra_count; i++) {
        HANDLE extra = (HANDLE)command->extras[i];
        DWORD flags;
        if ((intptr_t)extra <= 0 || !GetHandleInformation(extra, &flags) ||
            !(flags & HANDLE_FLAG_INHERIT))
            return pier__call_result(caller, ERROR_INVALID_HANDLE);
        add_unique(inherited, extra);
    }
    DWORD error = 0;
    for (size_t which = 0; !error && which < command->stream_count; which++) {
        error = open_stream(command, which, inherited);
        if (inherited->streams[which])
            add_unique(inherited, inherited->streams[which]);
    }
    if (!error && command->stream_count > PIER__STANDARD_STREAMS)
        fill_table(inherited, command->stream_count);
    return pier__call_result(caller, error);
}

void pier__inherited_handles_end(pier__inherited_handles *inherited, const pier__command *command,
                                 bool started)
{
    for (size_t which = 0; which < command->stream_count; which++) {
        pier__close_if_open(inherited->streams[which]);
        if (inherited->piped[which] && !started)
            pier__pipe_close(command->pipes[which]);
    }
}
