/* Includes the Windows headers in the order that they require, and defines what the shared socket
 * code in backend/sockets needs from Winsock. */
#ifndef PIER_WIN_NATIVE_H
#define PIER_WIN_NATIVE_H

#include <winsock2.h>

#include <mstcpip.h>
#include <mswsock.h>
#include <windows.h>
#include <ws2tcpip.h>

#include <stdbool.h>

typedef SOCKET pier__socket;

/* The option that lets a listener's port be bound again after a restart, but not while the port is
 * in use. Windows always allows binding again after a restart. On Windows, SO_REUSEADDR would let
 * any other socket take over the port. */
#define PIER__SO_LISTEN_REUSE SO_EXCLUSIVEADDRUSE

/* Initialises Winsock. On failure, returns false and sets the thread's last error. Winsock keeps a
 * reference count, so code that may outlive a loop must call this for itself. */
static inline bool pier__sockets_begin(void)
{
    WSADATA unused;
    int error = WSAStartup(MAKEWORD(2, 2), &unused);
    SetLastError((DWORD)error);
    return error == 0;
}

static inline void pier__sockets_end(void)
{
    WSACleanup();
}

/* Closes `handle`, unless it is NULL. */
static inline void pier__close_if_open(HANDLE handle)
{
    if (handle)
        CloseHandle(handle);
}

/* Returns `error`, the result of preparing a newly opened `handle`. If `error` is not 0, this also
 * closes the handle. */
static inline DWORD pier__close_on_error(HANDLE handle, DWORD error)
{
    if (error)
        CloseHandle(handle);
    return error;
}

#endif
