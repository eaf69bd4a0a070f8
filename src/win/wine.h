/* Workarounds for Wine, where its behaviour would break pier's contract. They have no effect on
 * Windows. */
#ifndef PIER_WIN_WINE_H
#define PIER_WIN_WINE_H

#include "win/object.h"
#include "win/path.h"

bool pier__is_wine(void);

/* Wine does not report changes in subdirectories that existed before the watch, or the removal of
 * the watched directory itself. This is the value for `prefers_scans`. */
static inline bool pier__wine_misses_changes(void)
{
    return pier__is_wine();
}

/* Wine reports success for creating a symbolic link, but creates no link. */
static inline bool pier__wine_fakes_links(void)
{
    return pier__is_wine();
}

/* Disconnecting a datagram socket releases its port, and Wine does not let the socket be bound
 * again. */
static inline bool pier__wine_cannot_disconnect(void)
{
    return pier__is_wine();
}

/* Returns whether a TCP connection was in fact reset, after a read has reported the end of the
 * stream. */
bool pier__wine_hides_reset(SOCKET socket);

/* Wine's TransmitFile never completes if the connection is reset, or the call is cancelled, while
 * the call is making progress. */
static inline bool pier__wine_loses_file_sends(void)
{
    return pier__is_wine();
}

/* In versions after Wine 8, a non-blocking send that does not fit in the send buffer reports that
 * everything was sent, and sends the rest in the background. The rest is lost if the peer
 * half-closes or the process exits. */
bool pier__wine_overstates_sends(void);

/* A non-blocking send that reports the true byte count, for use if pier__wine_overstates_sends() is
 * true. Sets `*sent` even after a failure. `event` must be from pier__port_event(). Returns 0,
 * WSAEWOULDBLOCK or another error code. */
DWORD pier__wine_send(SOCKET socket, WSABUF *buffers, DWORD count, HANDLE event, DWORD *sent);

/* On Wine, an overlapped file read blocks its caller, even if the file is unbuffered. */
static inline bool pier__wine_blocks_on_direct_reads(void)
{
    return pier__is_wine();
}

/* Tracks refusals on a connected UDP socket. The first time that a datagram is refused, wineserver
 * consumes the error. Afterwards wineserver checks that socket only when a wait begins, so waits
 * must be short. */
typedef enum pier__refusal_watch {
    PIER__NO_WATCH, /* the socket is not connected, or this is not Wine */
    PIER__NEVER_REFUSED,
    PIER__ONCE_REFUSED,
} pier__refusal_watch;

/* Returns true if the socket's first refusal has happened since the last call. */
bool pier__refusal_watch_check(pier__refusal_watch *watch, SOCKET socket);

/* Returns the maximum duration of a wait on the socket in milliseconds, or 0 for no limit. */
uint16_t pier__refusal_watch_timeout(pier__refusal_watch watch);

/* Returns the access to request for changing a file's attributes. Wine needs none. If it were given
 * FILE_WRITE_ATTRIBUTES, Wine would open the Unix file for writing, which fails for a read-only
 * file. */
static inline ACCESS_MASK pier__wine_attribute_access(void)
{
    return pier__is_wine() ? 0 : FILE_WRITE_ATTRIBUTES;
}

/* Wine silently follows Unix symbolic links. Returns `refusal` if Wine may have followed a link
 * when it opened `file` as `path` relative to `directory`. If `directory` is NULL, `path` is
 * absolute and only its last component is checked. A `directory` that has been renamed since it
 * was opened is refused too. Otherwise returns 0, or an error code for lack of resources. */
DWORD pier__wine_refuse_link(HANDLE directory, const pier__path *path, HANDLE file, DWORD refusal);

/* Wine 8 gives the child of a pseudoconsole no standard handles for it. This opens a handle that
 * the child can inherit instead, which leads to the console of whichever process uses it. On
 * Windows,
 * `*handle` is not changed. Returns 0 or an error code. */
DWORD pier__wine_open_console(bool is_input, HANDLE *handle);

/* Starts Wine's desktop process if it is not running, and keeps it running while this process runs.
 * Otherwise the host of a pseudoconsole would start the desktop for the first key. The desktop
 * would then keep the console's output pipe open, and it would never end if the host exited during
 * that start. This function blocks, and returns 0 or an error code. */
DWORD pier__wine_start_desktop(void);

/* If the object has just been signalled, the blocking form of UnregisterWaitEx can crash, or can
 * return before the callback runs. The form that sets an event is safe. */
static inline bool pier__wine_races_with_unregistering(void)
{
    return pier__is_wine();
}

/* Gets the final path of `file` on Wine, whose GetFinalPathNameByHandleW fails for a long path.
 * Returns true if it has set `path`, and always false on Windows. */
bool pier__wine_final_path(HANDLE file, pier__path *path);

#endif
