/* Creates and connects named pipes. Any thread may call these functions. */
#ifndef PIER_WIN_PIPE_H
#define PIER_WIN_PIPE_H

#include "backend/system.h"
#include "win/object.h"

/* The maximum size of one write to a pipe, and the buffer size for each direction of pier's pipes,
 * in bytes.
 *
 * If a write is cancelled, Windows does not report how much of it the peer has read. However, a
 * write is pending only until it fits in the buffer together with the unread bytes ahead of it.
 * With these sizes, a write succeeds well before the peer reaches its first byte. So a cancelled
 * write has sent nothing. */
enum { PIER__MAX_PIPE_WRITE = 64 * 1024, PIER__PIPE_BUFFER = 2 * PIER__MAX_PIPE_WRITE };

/* Closes a pipe end that has no request in flight. Does nothing if the end is already closed. */
void pier__pipe_close(pier__endpoint *end);

/* Returns whether the other end has closed. On a synchronous pipe, this waits for any call that is
 * in progress. */
bool pier__pipe_is_disconnected(HANDLE pipe);

/* Implements `pair` in pier__local_calls. */
pier_status pier__pipe_pair(pier__caller *caller, pier__endpoint *const ends[2], bool duplex);

/* The remaining functions return 0 or a Windows error code. */

/* Creates a byte pipe between a stream and a child process. `direction` is the PIPE_ACCESS_ value
 * of the stream's end. `*theirs` receives the child's end. That handle is synchronous, as programs
 * expect of a standard stream, and is not yet inheritable. */
DWORD pier__pipe_for_child(pier__endpoint *ours, HANDLE *theirs, DWORD direction);

/* A security identifier of any length. */
typedef union pier__user {
    SID sid;
    BYTE room[SECURITY_MAX_SID_SIZE];
} pier__user;

/* Gets the user of an access token, and closes the token. */
DWORD pier__user_of_token(HANDLE token, pier__user *user);
DWORD pier__user_of_process(pier__user *user);

#define PIER__PIPE_PREFIX L"\\\\?\\pipe\\"

/* Windows allows 256 characters in a pipe name, including the prefix but not the terminator. */
enum { PIER__PIPE_PREFIX_LENGTH = 9, PIER__MAX_PIPE_NAME = 247 };

/* The settings from which every instance of one pipe is created. */
typedef struct pier__pipe_config {
    WCHAR name[PIER__PIPE_PREFIX_LENGTH + PIER__MAX_PIPE_NAME + 1];
    /* A PIPE_ACCESS_ value. A duplex pipe is a message pipe, and a one-way pipe is a byte pipe. */
    DWORD direction;
    bool is_for_child; /* it is a byte pipe in any case, and the client's end is synchronous */
    DWORD instances;
    /* A client learns the server's user from the owner. The default owner may be a group. */
    pier__user owner;
    union {
        ACL acl;
        DWORD room[64];
    } access;
} pier__pipe_config;

/* Sets the owner and builds the access control list in `config`. The current user gets full access.
 * If `guest` is not NULL, that user or group may connect as a client. */
DWORD pier__pipe_restrict(pier__pipe_config *config, SID *guest);

/* Gives `config` a private name, for a pipe that has no name as far as the application knows. */
void pier__pipe_name_privately(pier__pipe_config *config, const uint64_t id[2]);

/* Returns whether a name is private. The name has no prefix, and has a terminator. */
bool pier__pipe_is_private(const WCHAR *name, size_t length);

/* Creates an overlapped instance of the pipe. If `first` is true and the pipe already exists,
 * returns ERROR_ALREADY_EXISTS. */
DWORD pier__pipe_create(pier__pipe_config *config, bool first, HANDLE *server);

/* Connects `stream` to a pipe, which may belong to any program. `flags` has PIER_LOCAL_ flags. */
DWORD pier__pipe_connect(const WCHAR *name, uint32_t flags, pier__object *stream);

#endif
