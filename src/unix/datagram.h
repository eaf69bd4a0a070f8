/* Sending and receiving datagrams without blocking. */
#ifndef PIER_UNIX_DATAGRAM_H
#define PIER_UNIX_DATAGRAM_H

#include "backend/sockets/sockets.h"
#include "unix/descriptor.h"

typedef struct pier__udp_socket {
    pier__descriptor descriptor;
    pier_addr bound;        /* the local address; set by the first receive */
    bool may_receive_gro;   /* GRO may be enabled, so pier does not enable it again */
    uint8_t extra_messages; /* the number of messages to ask for in one call, minus one */
    bool has_probed_gso;
    uint32_t largest_segment; /* the largest datagram to try to send by GSO; 0 for no GSO */
} pier__udp_socket;
PIER__FITS_LARGE_ENDPOINT(pier__udp_socket);

/* Storage for the control messages and the peer address of one message. `control` has room for the
 * packet information, and for other control messages that the socket's owner may have enabled. */
typedef struct pier__message_storage {
    _Alignas(struct cmsghdr) char control[256];
    pier__sockaddr peer;
} pier__message_storage;

void pier__datagram_set_source(struct msghdr *message, const pier_addr *source);
void pier__datagram_read_destination(const pier__udp_socket *socket, struct msghdr *message,
                                     pier_datagram *datagram);

/* Makes the socket report the destination address of each datagram, if the system supports that.
 * Returns false and sets errno if the system is short of memory. */
bool pier__datagram_prepare(int fd, int family);

/* These functions set the request's result and return true, or return false if the request must
 * wait for readiness. `descriptor` is in a large endpoint. */
bool pier__datagram_try_receive(pier__descriptor *descriptor, pier__large_request *request,
                                pier__buffers *buffers);
bool pier__datagram_try_send(pier__descriptor *descriptor, pier__large_request *request);

#endif
