/* The messages of socket passing on Windows. They have the same layout in 32-bit and 64-bit
 * processes. The sender's reply to a request is a WSAPROTOCOL_INFOW. */
#ifndef PIER_WIN_SOCKET_PASSING_H
#define PIER_WIN_SOCKET_PASSING_H

#include <stdint.h>

/* The bytes of a pier__offer. */
typedef struct pier__pipe_offer {
    uint64_t mark;
    uint64_t id[2]; /* the numbers in the private name of the channel's pipe */
    /* Any process can list the names of pipes, so the name does not prove who got the offer. */
    uint64_t secret[2];
} pier__pipe_offer;

typedef struct pier__socket_request {
    uint64_t secret[2];
    uint64_t permit; /* a handle of the receiver's process */
} pier__socket_request;

#endif
