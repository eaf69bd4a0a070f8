/* Sending and receiving datagrams without blocking. */
#ifndef PIER_UNIX_DATAGRAM_H
#define PIER_UNIX_DATAGRAM_H

#include "backend/sockets/sockets.h"
#include "unix/descriptor.h"

typedef struct pier__udp_socket {
    pier__descriptor descriptor;
    pier_addr bound;        /* from the first receive on */
    bool may_receive_gro;   /* or may do so; it is not asked to again */
    uint8_t extra_messages; /* how many messages one call is to ask for, less one */
    bool has_probed_gso;
    uint32_t largest_segment; /* that it may be able to send in a bundle; 0 if it sends none */
} pier__udp_socket;
PIER__FITS_LARGE_ENDPOINT(pier__udp_socket);

/* What a message has beside its bytes. The room is for the packet information, and for what the
 * owner of the socket may have asked for. */
typedef struct pier__message_storage {
    _Alignas(struct cmsghdr) char control[256];
    pier__sockaddr peer;
} pier__message_storage;

void pier__datagram_set_source(struct msghdr *message, const pier_addr *source);
void pier__datagram_read_destination(const pier__udp_socket *socket, struct msghdr *message,
                                     pier_datagram *datagram);

/* Has a socket tell where each datagram was sent to, as far as this system can. Returns false,
 * with errno set, if it was short of memory. */
bool pier__datagram_prepare(int fd, int family);

/* These answer the request and return true, or return false if it has to wait for readiness. The
 * descriptor is a wide endpoint's. */
bool pier__datagram_try_receive(pier__descriptor *descriptor, pier__large_request *request,
                                pier__buffers *buffers);
bool pier__datagram_try_send(pier__descriptor *descriptor, pier__large_request *request);

#endif
