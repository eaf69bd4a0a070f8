/* Creates and connects named pipes. Anonymous pipes on Windows do not support overlapped I/O, so a
 * pipe pair is a named pipe too, with a name that no other program can use. */
#include "win/pipe.h"

#include "win/error.h"
#include "win/wine.h"

#include <wchar.h>

enum { NAMES_TO_TRY = 16 };

/* The access that a public pipe grants to other users. Other programs' clients ask for GENERIC_READ
 * and GENERIC_WRITE. This mask has all of those rights except the right to create instances, which
 * would let a client pose as the server. Windows ignores that right when it checks a client's
 * request. */
#define CLIENT_ACCESS (FILE_GENERIC_READ | (FILE_GENERIC_WRITE & ~(DWORD)FILE_CREATE_PIPE_INSTANCE))

/* pier's own client asks only for the access that it needs, because another program's server may
 * grant no more. */
#define LEAST_ACCESS (FILE_GENERIC_READ | FILE_WRITE_DATA | FILE_WRITE_ATTRIBUTES)

typedef union user {
    TOKEN_USER token;
    BYTE room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
} user;

static DWORD get_user(user *self)
{
    HANDLE token;
    DWORD size;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return GetLastError();
    DWORD error =
        pier__error_unless(GetTokenInformation(token, TokenUser, self, sizeof *self, &size));
    CloseHandle(token);
    return error;
}

/* The default access list would let everyone read, even anonymous users. */
DWORD pier__pipe_restrict(pier__pipe_config *config, bool is_public)
{
    SID everyone = {SID_REVISION, 1, {SECURITY_WORLD_SID_AUTHORITY}, {SECURITY_WORLD_RID}};
    ACL *acl = &config->access.acl;
    user self = {0};
    DWORD error = get_user(&self);
    if (error)
        return error;
    return pier__error_unless(
        InitializeAcl(acl, sizeof config->access, ACL_REVISION) &&
        AddAccessAllowedAce(acl, ACL_REVISION, FILE_ALL_ACCESS, self.token.User.Sid) &&
        (!is_public || AddAccessAllowedAce(acl, ACL_REVISION, CLIENT_ACCESS, &everyone)));
}

/* Wine 8 ignores FILE_FLAG_FIRST_PIPE_INSTANCE. */
static bool has_other_instances(HANDLE server)
{
    DWORD count;
    return pier__is_wine() && GetNamedPipeHandleStateW(server, NULL, &count, NULL, NULL, NULL, 0) &&
           count > 1;
}

DWORD pier__pipe_create(pier__pipe_config *config, bool first, HANDLE *server)
{
    SECURITY_DESCRIPTOR descriptor;
    SECURITY_ATTRIBUTES security = {sizeof security, &descriptor, FALSE};
    if (!InitializeSecurityDescriptor(&descriptor, SECURITY_DESCRIPTOR_REVISION) ||
        !SetSecurityDescriptorDacl(&descriptor, TRUE, &config->access.acl, FALSE))
        return GetLastError();

    DWORD flags = FILE_FLAG_OVERLAPPED | (first ? FILE_FLAG_FIRST_PIPE_INSTANCE : 0);
    DWORD type = config->direction == PIPE_ACCESS_DUPLEX ? PIPE_TYPE_MESSAGE | PIPE_READMODE_MESSAGE
                                                         : PIPE_TYPE_BYTE;
    HANDLE handle =
        CreateNamedPipeW(config->name, config->direction | flags, type | PIPE_REJECT_REMOTE_CLIENTS,
                         config->instances, PIER__PIPE_BUFFER, PIER__PIPE_BUFFER, 0, &security);
    if (handle == INVALID_HANDLE_VALUE) {
        DWORD error = GetLastError();
        bool taken = error == ERROR_ACCESS_DENIED || error == ERROR_PIPE_BUSY;
        return first && taken ? ERROR_ALREADY_EXISTS : error;
    }
    if (first && config->instances > 1 && has_other_instances(handle)) {
        CloseHandle(handle);
        return ERROR_ALREADY_EXISTS;
    }
    *server = handle;
    return 0;
}

/* With SECURITY_IDENTIFICATION, the server can identify the client but cannot impersonate it. */
static DWORD open_client(const WCHAR *name, DWORD access, DWORD flags, HANDLE *client)
{
    *client = CreateFileW(name, access, 0, NULL, OPEN_EXISTING,
                          flags | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION, NULL);
    return pier__error_unless(*client != INVALID_HANDLE_VALUE);
}

/* A client starts in byte read mode even on a message pipe, and would then miss an empty
 * message. */
static DWORD match_read_mode(pier__object *stream)
{
    DWORD kind;
    DWORD out;
    DWORD in;
    DWORD mode = PIPE_READMODE_MESSAGE;
    if (!GetNamedPipeInfo(stream->handle, &kind, &out, &in, NULL))
        return GetLastError();
    stream->has_small_buffer = out < PIER__PIPE_BUFFER || in < PIER__PIPE_BUFFER;
    stream->has_messages = kind & PIPE_TYPE_MESSAGE;
    return pier__error_unless(!stream->has_messages ||
                              SetNamedPipeHandleState(stream->handle, &mode, NULL, NULL));
}

DWORD pier__pipe_connect(const WCHAR *name, pier__object *stream)
{
    *stream = (pier__object){.role = PIER__AS_PIPE};
    DWORD error = open_client(name, LEAST_ACCESS, FILE_FLAG_OVERLAPPED, &stream->handle);
    if (error)
        return error;
    return pier__close_on_error(stream->handle, match_read_mode(stream));
}

static WCHAR *append_number(WCHAR *text, uint64_t number)
{
    *text++ = L'-';
    for (int shift = 60; shift >= 0; shift -= 4)
        *text++ = L"0123456789abcdef"[number >> shift & 0xf];
    return text;
}

static void generate_name(pier__pipe_config *config)
{
    static const WCHAR start[] = L"\\\\?\\pipe\\pier";
    static atomic_uint count;
    LARGE_INTEGER ticks;
    QueryPerformanceCounter(&ticks);
    WCHAR *end = wcscpy(config->name, start) + wcslen(start);
    end = append_number(end, (uint64_t)GetCurrentProcessId() << 32 | atomic_fetch_add(&count, 1));
    *append_number(end, (uint64_t)ticks.QuadPart) = L'\0';
}

/* A one-way end also gets access to attributes, because programs query a standard stream and set
 * its mode regardless of its direction. */
static DWORD open_other_end(const pier__pipe_config *config, DWORD flags, pier__object *client)
{
    if (config->direction == PIPE_ACCESS_DUPLEX)
        return pier__pipe_connect(config->name, client);
    DWORD access = config->direction == PIPE_ACCESS_INBOUND ? GENERIC_WRITE | FILE_READ_ATTRIBUTES
                                                            : GENERIC_READ | FILE_WRITE_ATTRIBUTES;
    *client = (pier__object){.role = PIER__AS_PIPE, .one_way = true};
    return open_client(config->name, access, flags, &client->handle);
}

/* The pipe has only one instance. If both ends open, no other program can have connected to it. */
static DWORD try_pair(pier__pipe_config *config, DWORD flags, pier__object *server,
                      pier__object *client)
{
    HANDLE handle = NULL;
    generate_name(config);
    DWORD error = pier__pipe_create(config, true, &handle);
    if (error)
        return error;
    error = open_other_end(config, flags, client);
    if (error) {
        CloseHandle(handle);
        return error;
    }
    *server = *client;
    server->handle = handle;
    return 0;
}

static DWORD make_pair(DWORD direction, DWORD flags, pier__object *server, pier__object *client)
{
    pier__pipe_config config = {.direction = direction, .instances = 1};
    DWORD error = pier__pipe_restrict(&config, false);
    if (error)
        return error;
    for (int i = 0; i < NAMES_TO_TRY; i++) {
        error = try_pair(&config, flags, server, client);
        if (error != ERROR_ALREADY_EXISTS && error != ERROR_PIPE_BUSY)
            break;
    }
    return error;
}

pier_status pier__pipe_pair(pier__caller *caller, pier__endpoint *const ends[2], bool duplex)
{
    return pier__call_result(caller, make_pair(duplex ? PIPE_ACCESS_DUPLEX : PIPE_ACCESS_INBOUND,
                                               FILE_FLAG_OVERLAPPED, pier__object_of(ends[0]),
                                               pier__object_of(ends[1])));
}

DWORD pier__pipe_for_child(pier__endpoint *ours, HANDLE *theirs, bool child_reads)
{
    pier__object client = {0};
    DWORD error = make_pair(child_reads ? PIPE_ACCESS_OUTBOUND : PIPE_ACCESS_INBOUND, 0,
                            pier__object_of(ours), &client);
    if (!error)
        *theirs = client.handle;
    return error;
}

void pier__pipe_close(pier__endpoint *end)
{
    pier__object *pipe = pier__object_of(end);
    if (pipe->role == PIER__AS_PIPE && pipe->handle != INVALID_HANDLE_VALUE)
        CloseHandle(pipe->handle);
    pipe->handle = INVALID_HANDLE_VALUE;
}
