/* What the Windows back end keeps in an endpoint, and in a request. */
#ifndef PIER_WIN_OBJECT_H
#define PIER_WIN_OBJECT_H

#include "native.h"

#include "backend/backend.h"

#include <assert.h>

/* Which driver serves an object's requests. */
typedef enum pier__role {
    PIER__AS_PLAIN, /* a file, a blocking stream, or whatever gets only PIER__WAIT_EVENT */
    PIER__AS_SOCKET,
    PIER__AS_DATAGRAMS,
    PIER__AS_READINESS_WAIT,
    PIER__AS_PIPE,
    PIER__AS_PIPE_LISTENER,
} pier__role;

/* Pool threads read `handle`; once it is open, the rest is the loop's alone. */
typedef struct pier__object {
    union {
        SOCKET socket;
        HANDLE handle;
    };
    uint16_t family;     /* of a listener, for the sockets that it accepts into */
    uint16_t keep_alive; /* likewise */
    uint8_t role;
    bool no_delay : 1, sized_send : 1, sized_receive : 1; /* a listener's, as `family` is */
    bool bound : 1;
    bool associated : 1;       /* with the port */
    bool skips_port : 1;       /* once it is, a call that succeeds at once queues no packet */
    bool has_more : 1;         /* the last receive left input behind */
    bool never_blocks : 1;     /* a file whose overlapped reads never block the caller */
    bool has_messages : 1;     /* a pipe on which an empty message ends the stream */
    bool may_have_ended : 1;   /* and such a message may have been read */
    bool has_small_buffer : 1; /* another program's pipe, with less than PIER__PIPE_BUFFER */
    bool one_way : 1;          /* a pipe that ends the stream by closing */
} pier__object;

static_assert(sizeof(pier__object) <= sizeof(pier__endpoint), "an object fits an endpoint");
static_assert(sizeof(OVERLAPPED) <= sizeof((pier__request){0}.scratch), "an OVERLAPPED fits");

static inline pier__object *pier__object_of(pier__endpoint *endpoint)
{
    return (pier__object *)endpoint;
}

static inline OVERLAPPED *pier__overlapped_of(pier__request *request)
{
    return (OVERLAPPED *)request->scratch;
}

static inline OVERLAPPED pier__overlapped_at(uint64_t offset)
{
    OVERLAPPED overlapped = {0};
    overlapped.Offset = (DWORD)offset;
    overlapped.OffsetHigh = (DWORD)(offset >> 32);
    return overlapped;
}

#endif
