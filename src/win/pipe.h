/* Making the ends of named pipes. Any thread. */
#ifndef PIER_WIN_PIPE_H
#define PIER_WIN_PIPE_H

#include "backend/system.h"
#include "win/object.h"

/* The most that one write gives a pipe, and the buffer that each direction of pier's pipes has.
 *
 * Windows does not say how much the peer has read of a write that is cancelled. But a write is
 * pending only until it fits the buffer beside the unread bytes ahead of it. With these sizes it
 * has therefore succeeded well before the peer gets to it, and one that is cancelled sent nothing.
 */
enum { PIER__MAX_PIPE_WRITE = 64 * 1024, PIER__PIPE_BUFFER = 2 * PIER__MAX_PIPE_WRITE };

/* Makes a pipe between a stream and a child process. `*theirs` is synchronous, as
 * programs expect of a standard stream, and not yet inheritable. */
pier_status pier__pipe_for_child(pier__caller *caller, pier__endpoint *ours, HANDLE *theirs,
                                 bool child_reads);

/* Closes an end that never reached the loop. */
void pier__pipe_close(pier__endpoint *end);

/* The seam's `pair`. */
pier_status pier__pipe_pair(pier__caller *caller, pier__endpoint *const ends[2], bool duplex);

/* The rest return 0 or an error. */

/* What Windows allows: 256 characters with the prefix, and a terminator. */
enum { PIER__PIPE_PREFIX_LENGTH = 9, PIER__MAX_PIPE_NAME = 247 };

/* What every instance of one pipe is made from. */
typedef struct pier__pipe_config {
    WCHAR name[PIER__PIPE_PREFIX_LENGTH + PIER__MAX_PIPE_NAME + 1];
    DWORD direction; /* a PIPE_ACCESS_ value. Both ways it carries messages, and else bytes. */
    DWORD instances;
    union {
        ACL acl;
        DWORD room[64];
    } access;
} pier__pipe_config;

/* Gives a plan its access list: this user, and if `is_public` any other as a client. */
DWORD pier__pipe_restrict(pier__pipe_config *config, bool is_public);

/* Makes an overlapped instance. ERROR_ALREADY_EXISTS: it was to be the first, and is not. */
DWORD pier__pipe_create(pier__pipe_config *config, bool first, HANDLE *server);

/* Opens a stream on a pipe that goes both ways, and may be any program's. */
DWORD pier__pipe_connect(const WCHAR *name, pier__object *stream);

#endif
