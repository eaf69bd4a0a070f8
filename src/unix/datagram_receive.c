/* Receiving datagrams without blocking, in batches (recvmmsg) and with UDP GRO. */
#include "base/memory.h"
#include "unix/ancillary.h"
#include "unix/datagram.h"
#include "unix/error.h"
#include "unix/kernel.h"

/* Returns the number of messages received, or -1 with errno set. */
static int receive(pier__udp_socket *self, struct iovec *spaces, unsigned count,
                   pier_datagram *datagrams)
{
    pier__message messages[PIER__MAX_GRO_PACKETS];
    pier__message_storage storage[PIER__MAX_GRO_PACKETS];
    for (unsigned i = 0; i < count; i++) {
        storage[i].peer = (pier__sockaddr){.v6 = {0}};
        messages[i].header = (struct msghdr){
            .msg_name = &storage[i].peer,
            .msg_namelen = sizeof storage[i].peer,
            .msg_iov = &spaces[i],
            .msg_iovlen = 1,
            .msg_control = storage[i].control,
            .msg_controllen = sizeof storage[i].control,
        };
    }
    int got;
    do
        got = pier__receive_messages(self->descriptor.fd, messages, count);
    while (got < 0 && errno == EINTR);
    self->descriptor.drained = got < 0 && errno == EAGAIN;

    for (unsigned i = 0; got > 0 && i < count && i < (unsigned)got; i++) {
        struct msghdr *header = &messages[i].header;
        int segment = 0;
        if (self->may_receive_gro)
            pier__cmsg_read(header, IPPROTO_UDP, pier__kernel.gro_option, &segment, sizeof segment);
        datagrams[i] = (pier_datagram){
            .data = spaces[i].iov_base,
            .size = messages[i].size,
            .peer = pier__addr_from(&storage[i].peer),
            .flags = header->msg_flags & MSG_TRUNC ? PIER_DATAGRAM_TRUNCATED : 0,
            .reserved = (uint64_t)segment,
        };
        pier__datagram_read_destination(self, header, &datagrams[i]);
    }
    return got;
}

/* Each message needs a buffer for the largest possible datagram. So a socket asks for more messages
 * per call only after it has proved to be busy. */
static int receive_pooled(pier__udp_socket *self, pier__buffers *buffers, pier_datagram *datagrams,
                          size_t limit)
{
    pier_buf *areas[PIER__MAX_GRO_PACKETS];
    struct iovec spaces[PIER__MAX_GRO_PACKETS];
    unsigned count = 0;
    for (; count < limit && count <= self->extra_messages &&
           (areas[count] = pier__buf_new(buffers, PIER__BUF_MAX));
         count++)
        spaces[count] = (struct iovec){pier_buf_data(areas[count]), PIER__BUF_MAX};
    errno = ENOMEM;
    int got = count > 0 ? receive(self, spaces, count, datagrams) : -1;
    int error = errno;

    for (unsigned i = 0; i < count; i++) {
        if ((int)i < got) {
            datagrams[i].buf = pier__buf_fit(areas[i], datagrams[i].size);
            datagrams[i].data = pier_buf_data(datagrams[i].buf);
        } else {
            pier_buf_release(areas[i]);
        }
    }
    errno = error;
    return got;
}

static void enable_gro(pier__udp_socket *self)
{
    if (!self->may_receive_gro && pier__kernel.gro_option) {
        pier__socket_set(self->descriptor.fd, IPPROTO_UDP, pier__kernel.gro_option, 1);
        self->may_receive_gro = true;
    }
}

/* Adds `count` received datagrams to the request's result. Returns whether any of them is a GRO
 * packet. */
static bool add_to_result(pier__large_request *request, int count)
{
    const pier_datagram *datagrams = request->request.data;
    bool has_gro_packet = false;
    for (; count > 0; count--, request->count++) {
        request->request.bytes += (uint32_t)datagrams[request->count].size;
        has_gro_packet |= datagrams[request->count].reserved != 0;
    }
    return has_gro_packet;
}

static bool load_local_address(pier__udp_socket *self)
{
    pier__control call = {.kind = PIER__GET_LOCAL};
    if (!self->bound.family && pier__socket_control(self->descriptor.fd, &call))
        self->bound = call.addr;
    return self->bound.family != 0;
}

bool pier__datagram_try_receive(pier__descriptor *descriptor, pier__large_request *request,
                                pier__buffers *buffers)
{
    pier__udp_socket *self = (pier__udp_socket *)descriptor;
    pier_datagram *datagrams = request->request.data;
    size_t limit = request->request.size;
    struct iovec into = {request->into.data, request->into.size};
    request->count = 0;
    if (!load_local_address(self))
        return pier__fail_unless_would_block(&request->request);
    if (limit > 1)
        enable_gro(self);

    int got;
    do
        got =
            request->request.kind == PIER__READ_FROM
                ? receive(self, &into, 1, datagrams)
                : receive_pooled(self, buffers, datagrams + request->count, limit - request->count);
    while (got > 0 && !add_to_result(request, got) && request->count < limit);

    if (request->count == 0)
        return pier__fail_unless_would_block(&request->request);
    self->extra_messages = (uint8_t)(pier__min_size(request->count, PIER__MAX_GRO_PACKETS) - 1);
    /* The request completes with the datagrams that it has, and does not wait for more. */
    if (got < 0 && errno != EAGAIN && errno != ENOMEM)
        pier__set_result(&request->request, errno);
    return true;
}
