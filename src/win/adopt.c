/* Adopting native handles that other code created: finding out what kind of object a handle refers
 * to, and taking ownership of the handle. */
#include "backend/sockets/sockets.h"
#include "win/blocking.h"
#include "win/drivers.h"
#include "win/error.h"
#include "win/nt.h"
#include "win/socket.h"
#include "win/system.h"

#include <pier/stdio.h>

static bool is_bound(SOCKET socket)
{
    pier__control local = {.kind = PIER__GET_LOCAL};
    return pier__socket_control(socket, &local) && local.addr.port != 0;
}

static bool is_listening(SOCKET socket)
{
    int32_t value;
    return pier__socket_get(socket, SOL_SOCKET, SO_ACCEPTCONN, &value) && value;
}

static bool is_connected(SOCKET socket)
{
    struct sockaddr_storage peer;
    int size = sizeof peer;
    return getpeername(socket, (struct sockaddr *)&peer, &size) == 0;
}

static pier_status examine_socket(SOCKET socket, const WSAPROTOCOL_INFOW *provider,
                                  pier__handle_info *info)
{
    bool is_ip = provider->iAddressFamily == AF_INET || provider->iAddressFamily == AF_INET6;
    bool is_stream = provider->iSocketType == SOCK_STREAM;
    *info = (pier__handle_info){.readable = true, .writable = true};
    /* An overlapped call on a synchronous socket would block the loop. */
    if (pier__nt_is_synchronous((HANDLE)socket, false) ||
        (!is_ip && provider->iAddressFamily != AF_UNIX))
        return PIER_INVALID;
    if (is_stream && is_listening(socket)) {
        info->kind = PIER__KIND_TCP_LISTENER;
        return is_ip ? PIER_OK : PIER_UNSUPPORTED;
    }
    if (is_stream) {
        info->kind = is_ip ? PIER__KIND_TCP : PIER__KIND_LOCAL;
        return is_connected(socket) ? PIER_OK : PIER_INVALID;
    }
    info->kind = PIER__KIND_UDP;
    return provider->iSocketType == SOCK_DGRAM && is_bound(socket) ? PIER_OK : PIER_INVALID;
}

static pier_status refuse_directory(pier__caller *caller, HANDLE handle)
{
    FILE_STANDARD_INFO info;
    if (GetFileInformationByHandleEx(handle, FileStandardInfo, &info, sizeof info))
        return info.Directory ? PIER_INVALID : PIER_OK;
    DWORD error = GetLastError();
    return pier__is_shortage_error(error) ? pier__call_result(caller, error) : PIER_OK;
}

static pier_status examine_handle(pier__caller *caller, HANDLE handle, pier__handle_info *info)
{
    DWORD type = GetFileType(handle);
    if (type == FILE_TYPE_UNKNOWN)
        return PIER_INVALID;
    pier_status status = type == FILE_TYPE_DISK ? refuse_directory(caller, handle) : PIER_OK;
    if (status != PIER_OK)
        return status;
    ACCESS_MASK access = pier__nt_granted_access(handle);
    /* On a pipe, the FILE_APPEND_DATA bit means FILE_CREATE_PIPE_INSTANCE instead. */
    bool writable = access & (FILE_WRITE_DATA | (type == FILE_TYPE_DISK ? FILE_APPEND_DATA : 0));
    *info = (pier__handle_info){
        type == FILE_TYPE_DISK ? PIER__KIND_FILE : PIER__KIND_BLOCKING, access & FILE_READ_DATA,
        writable, .allows_positioned_writes = access & FILE_WRITE_DATA, .allows_appends = writable};
    return PIER_OK;
}

static pier_status examine(pier__caller *caller, pier_native native, pier__handle_info *info)
{
    /* Negative values are pseudo-handles, such as those for this process and its standard
     * streams. */
    if (native <= 0)
        return PIER_INVALID;
    WSAPROTOCOL_INFOW provider;
    if (pier__may_be_socket((HANDLE)native) && pier__socket_describe((SOCKET)native, &provider))
        return examine_socket((SOCKET)native, &provider, info);
    return examine_handle(caller, (HANDLE)native, info);
}

static pier_status adopt_by_kind(pier__caller *caller, pier__endpoint *endpoint, pier_native native,
                                 pier__handle_kind kind)
{
    pier__object *object = pier__object_of(endpoint);
    switch (kind) {
    case PIER__KIND_FILE:
        /* A file needs no check, and is not associated with the port. Its I/O runs on the thread
         * pool, which can use a synchronous handle, an overlapped handle, or a handle that belongs
         * to another completion port. */
        *object = (pier__object){.handle = (HANDLE)native};
        return PIER_OK;
    case PIER__KIND_BLOCKING:
        return pier__blocking_init(caller, (pier__large_endpoint *)endpoint, (HANDLE)native);
    case PIER__KIND_PIPE:
        *object = (pier__object){.handle = (HANDLE)native, .role = PIER__AS_PIPE, .one_way = true};
        return PIER_OK;
    case PIER__KIND_UDP:
        return pier__call_result(caller, pier__datagram_adopt(object, (SOCKET)native));
    default:
        return pier__call_result(caller, pier__socket_adopt(object, (SOCKET)native));
    }
}

static pier_status adopt(pier__caller *caller, pier__endpoint *endpoint, pier_native native,
                         pier__handle_info info)
{
    pier_status status = adopt_by_kind(caller, endpoint, native, info.kind);
    /* This fails only for a layered provider's socket, which is not an inheritable handle
     * anyway. */
    if (status == PIER_OK)
        SetHandleInformation((HANDLE)native, HANDLE_FLAG_INHERIT, 0);
    return status;
}

/* If the endpoint has no handle, it stores INVALID_HANDLE_VALUE, which equals PIER_NO_NATIVE. */
static pier_native native_of(const pier__endpoint *endpoint)
{
    return (pier_native)((const pier__object *)endpoint)->handle;
}

static pier_status duplicate_standard(pier__caller *caller, int which, pier_native *native)
{
    static const DWORD names[] = {[PIER_STDIN] = STD_INPUT_HANDLE,
                                  [PIER_STDOUT] = STD_OUTPUT_HANDLE,
                                  [PIER_STDERR] = STD_ERROR_HANDLE};
    HANDLE process = GetCurrentProcess();
    HANDLE standard = GetStdHandle(names[which]);
    HANDLE duplicate;
    if (!standard || standard == INVALID_HANDLE_VALUE)
        return PIER_CLOSED;
    if (!DuplicateHandle(process, standard, process, &duplicate, 0, FALSE, DUPLICATE_SAME_ACCESS)) {
        pier_status status = pier__call_result(caller, GetLastError());
        return status == PIER_INVALID ? PIER_CLOSED : status;
    }
    *native = (pier_native)duplicate;
    return PIER_OK;
}

static pier_status make_pipe(pier__caller *caller, pier_native ends[2])
{
    HANDLE reader;
    HANDLE writer;
    if (!CreatePipe(&reader, &writer, NULL, PIER__BUF_MAX))
        return pier__call_result(caller, GetLastError());
    ends[0] = (pier_native)reader;
    ends[1] = (pier_native)writer;
    return PIER_OK;
}

/* A socket must be closed through Winsock, which keeps its own state for each socket. However,
 * Winsock may have been shut down when the last loop was freed. */
static void close_native(pier_native native)
{
    DWORD error = pier__may_be_socket((HANDLE)native)
                      ? pier__error_unless(pier__socket_close((SOCKET)native))
                      : WSAENOTSOCK;
    if (error == WSAENOTSOCK || error == WSANOTINITIALISED)
        CloseHandle((HANDLE)native);
}

static void close_blocking(pier__large_endpoint *stream)
{
    pier_native native = native_of(&stream->endpoint);
    if (native != PIER_NO_NATIVE)
        close_native(native);
}

static void forget_blocking(pier__large_endpoint *stream)
{
    pier__object_of(&stream->endpoint)->handle = INVALID_HANDLE_VALUE;
}

static bool retain_sockets(void *machine)
{
    (void)machine;
    return pier__sockets_begin();
}

static void release_sockets(void *machine)
{
    (void)machine;
    pier__sockets_end();
}

const pier__native_calls pier__win_natives = {
    .examine = examine,
    .adopt = adopt,
    .native_of = native_of,
    .duplicate_standard = duplicate_standard,
    .pipe = make_pipe,
    .close = close_native,
    .close_blocking = close_blocking,
    .forget_blocking = forget_blocking,
    .retain_sockets = retain_sockets,
    .release_sockets = release_sockets,
    .interrupt = pier__blocking_interrupt,
    .terminals = &pier__win_terminals,
};
