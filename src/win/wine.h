/* Where Wine would break the contract. On Windows none of this does anything. */
#ifndef PIER_WIN_WINE_H
#define PIER_WIN_WINE_H

#include "win/object.h"
#include "win/path.h"

bool pier__is_wine(void);

/* Wine reports no changes in subdirectories that were there first, nor the removal of the watched
 * directory itself. The value for `prefers_scans`. */
static inline bool pier__wine_misses_changes(void)
{
    return pier__is_wine();
}

/* Wine reports that it has made a symbolic link, and has not. */
static inline bool pier__wine_fakes_links(void)
{
    return pier__is_wine();
}

/* Disconnecting a datagram socket gives up its port, and Wine does not let it be bound again. */
static inline bool pier__wine_cannot_disconnect(void)
{
    return pier__is_wine();
}

/* Whether a TCP socket that a read has found at its end was in fact reset. */
bool pier__wine_hides_reset(SOCKET socket);

/* Wine's TransmitFile never ends if a reset or a cancel comes while it is making progress. */
static inline bool pier__wine_loses_file_sends(void)
{
    return pier__is_wine();
}

/* After Wine 8, a non-blocking send that does not fit claims to have sent everything, and sends the
 * rest in the background. That rest is dropped if the peer half-closes, or the process exits. */
bool pier__wine_overstates_sends(void);

/* For such a Wine, a non-blocking send with a true count, which is set after a failure too. `event`
 * is from pier__port_event(). Returns 0, WSAEWOULDBLOCK or another error. */
DWORD pier__wine_send(SOCKET socket, WSABUF *buffers, DWORD count, HANDLE event, DWORD *sent);

/* Wine's overlapped read of a file blocks its caller, also without buffering. */
static inline bool pier__wine_blocks_on_direct_reads(void)
{
    return pier__is_wine();
}

/* When a connected socket's datagram is first refused, Wine's server takes the error for itself.
 * From then on it looks at that socket only when a wait begins, so waits have to be short. */
typedef enum pier__refusal_watch {
    PIER__NO_WATCH, /* not connected, or not under Wine */
    PIER__NEVER_REFUSED,
    PIER__ONCE_REFUSED,
} pier__refusal_watch;

/* Whether there has been a first refusal since the last call. */
bool pier__refusal_watch_check(pier__refusal_watch *watch, SOCKET socket);

/* How many milliseconds a wait for the socket may last; 0 for no limit. */
uint16_t pier__refusal_watch_timeout(pier__refusal_watch watch);

/* The right to change a file's attributes. Wine does not need it, and would open its host's file
 * for writing, which a read-only one forbids. */
static inline ACCESS_MASK pier__wine_attribute_access(void)
{
    return pier__is_wine() ? 0 : FILE_WRITE_ATTRIBUTES;
}

/* Wine follows its host's symbolic links without a word. Returns `refusal` if it may have done
 * so to open `path` from `directory`; or, if that is NULL, for the last name of an absolute `path`.
 * Otherwise 0, or a shortage. */
DWORD pier__wine_refuse_link(HANDLE directory, const pier__path *path, HANDLE file, DWORD refusal);

/* Wine's GetFinalPathNameByHandleW fails on a long path. Whether this has done its work. */
bool pier__wine_final_path(HANDLE file, pier__path *path);

#endif
