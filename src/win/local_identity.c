/* The names of local streams and the credentials of their peers: the Windows pier__identity_calls.
 * A local stream is a named pipe, unless the application has adopted a Unix socket.
 *
 * The peer's user never comes from its process id, because another process may have that id now. */
#include "win/blocking.h"
#include "win/error.h"
#include "win/local.h"
#include "win/utf16.h"

#include <stdio.h>
#include <string.h>
#include <wchar.h>

/* MinGW-w64 10 lacks this definition. */
#ifndef SIO_AF_UNIX_GETPEERPID
#define SIO_AF_UNIX_GETPEERPID _WSAIOR(IOC_VENDOR, 256)
#endif

static_assert(PIER__PIPE_PREFIX_LENGTH + PIER__NARROW_SIZE(PIER__MAX_PIPE_NAME) <=
                  PIER_LOCAL_NAME_SIZE,
              "every name fits");

/* `text` has no prefix. */
static void set_name(pier_local_name *name, const WCHAR *text, size_t length)
{
    memcpy(name->text, "\\\\.\\pipe\\", PIER__PIPE_PREFIX_LENGTH + 1);
    size_t size = pier__narrow_into(name->text + PIER__PIPE_PREFIX_LENGTH, text, length);
    name->length = (uint32_t)(PIER__PIPE_PREFIX_LENGTH + size);
}

/* As with a Unix socket, only the server's end has the name. */
static DWORD get_pipe_name(HANDLE pipe, bool of_peer, pier_local_name *name)
{
    DWORD flags;
    DWORD instances;
    if (!GetNamedPipeInfo(pipe, &flags, NULL, NULL, &instances))
        return GetLastError();
    if (of_peer == ((flags & PIPE_SERVER_END) != 0))
        return 0;
    /* The name begins with a backslash. The last element stays zero. */
    struct {
        DWORD size;
        WCHAR text[1 + PIER__MAX_PIPE_NAME + 1];
    } found = {0};
    DWORD room = sizeof found.size + sizeof found.text - sizeof(WCHAR);
    if (!GetFileInformationByHandleEx(pipe, FileNameInfo, &found, room))
        return GetLastError() == ERROR_MORE_DATA ? ERROR_FILENAME_EXCED_RANGE : GetLastError();
    size_t length = wcslen(found.text + 1);
    if (length > 0 && !(instances == 1 && pier__pipe_is_private(found.text + 1, length)))
        set_name(name, found.text + 1, length);
    return 0;
}

static DWORD get_socket_name(SOCKET socket, bool of_peer, pier_local_name *name)
{
    union {
        struct sockaddr any;
        struct {
            ADDRESS_FAMILY family;
            char path[sizeof(struct sockaddr_storage)];
        };
    } addr = {.path = ""};
    int size = sizeof addr - 1;
    if ((of_peer ? getpeername(socket, &addr.any, &size) : getsockname(socket, &addr.any, &size)))
        return GetLastError();
    name->length = (uint32_t)strlen(addr.path);
    memcpy(name->text, addr.path, name->length);
    return 0;
}

static pier_status get_name(pier__caller *caller, const pier__endpoint *endpoint, bool of_peer,
                            pier_local_name *name)
{
    const pier__object *object = (const pier__object *)endpoint;
    if (object->role == PIER__AS_SOCKET)
        return pier__call_result(caller, get_socket_name(object->socket, of_peer, name));
    if (object->role != PIER__AS_PIPE_LISTENER)
        return pier__call_result(caller, get_pipe_name(object->handle, of_peer, name));
    const WCHAR *text =
        ((const pier__pipe_listener *)endpoint)->config->name + PIER__PIPE_PREFIX_LENGTH;
    set_name(name, text, wcslen(text));
    return PIER_OK;
}

/* Windows reveals the client's token only to a thread that impersonates the client. The thread may
 * already be impersonating another user, so its token is put back afterwards. */
static DWORD get_client_user(HANDLE pipe, pier__user *user)
{
    HANDLE thread = GetCurrentThread();
    HANDLE before = NULL;
    if (!OpenThreadToken(thread, TOKEN_IMPERSONATE, TRUE, &before) &&
        GetLastError() != ERROR_NO_TOKEN)
        return GetLastError();
    DWORD error = pier__error_unless(ImpersonateNamedPipeClient(pipe));
    if (!error) {
        HANDLE token;
        error = OpenThreadToken(thread, TOKEN_QUERY, TRUE, &token)
                    ? pier__user_of_token(token, user)
                    : GetLastError();
        /* The application must never continue as the client. */
        while (!SetThreadToken(NULL, before) && pier__is_shortage_error(GetLastError()))
            Sleep(1);
    }
    pier__close_if_open(before);
    return error;
}

/* Without the privilege to restore files, a server can only make itself or one of its groups the
 * owner of a pipe. */
static DWORD get_owner(HANDLE pipe, pier__user *user)
{
    union {
        SECURITY_DESCRIPTOR descriptor;
        BYTE room[sizeof(SECURITY_DESCRIPTOR) + sizeof *user];
    } found;
    DWORD size;
    PSID owner = NULL;
    BOOL is_default;
    return pier__error_unless(
        GetKernelObjectSecurity(pipe, OWNER_SECURITY_INFORMATION, &found, sizeof found, &size) &&
        GetSecurityDescriptorOwner(&found, &owner, &is_default) &&
        (!owner || CopySid(sizeof *user, user, owner)));
}

static bool is_server_end(HANDLE pipe)
{
    DWORD flags;
    return !GetNamedPipeInfo(pipe, &flags, NULL, NULL, NULL) || (flags & PIPE_SERVER_END);
}

DWORD pier__pipe_peer_user(HANDLE pipe, pier__user *user)
{
    *user = (pier__user){0};
    DWORD error = is_server_end(pipe) ? get_client_user(pipe, user) : get_owner(pipe, user);
    return pier__is_shortage_error(error) ? error : 0;
}

static void format_user(const pier__user *user, char text[PIER_SID_SIZE])
{
    unsigned long long authority = 0;
    for (size_t i = 0; i < sizeof user->sid.IdentifierAuthority.Value; i++)
        authority = authority << 8 | user->sid.IdentifierAuthority.Value[i];
    int length =
        snprintf(text, PIER_SID_SIZE, authority >> 32 ? "S-1-0x%012llX" : "S-1-%llu", authority);
    for (size_t i = 0; i < user->sid.SubAuthorityCount; i++) {
        DWORD part;
        memcpy(&part, user->room + offsetof(SID, SubAuthority) + i * sizeof part, sizeof part);
        length += snprintf(text + length, PIER_SID_SIZE - (size_t)length, "-%lu", part);
    }
}

static int64_t peer_process(const pier__object *stream)
{
    ULONG id = 0;
    DWORD size;
    if (stream->role == PIER__AS_SOCKET)
        WSAIoctl(stream->socket, SIO_AF_UNIX_GETPEERPID, NULL, 0, &id, sizeof id, &size, NULL,
                 NULL);
    else if (is_server_end(stream->handle))
        GetNamedPipeClientProcessId(stream->handle, &id);
    else
        GetNamedPipeServerProcessId(stream->handle, &id);
    return id ? (int64_t)id : -1;
}

static pier_status get_credentials(pier__caller *caller, const pier__endpoint *endpoint,
                                   pier_credentials *peer)
{
    const pier__object *stream = (const pier__object *)endpoint;
    peer->process_id = peer_process(stream);
    if (stream->role == PIER__AS_SOCKET)
        return PIER_OK;
    pier__user user;
    pier__user own;
    DWORD error = pier__pipe_peer_user(stream->handle, &user);
    if (!error)
        error = pier__user_of_process(&own);
    if (!error && user.sid.Revision != 0) {
        format_user(&user, peer->sid);
        peer->is_same_user = EqualSid(&user, &own);
    }
    return pier__call_result(caller, error);
}

const pier__identity_calls pier__win_identities = {pier__blocking_is_local, get_name,
                                                   get_credentials};
