/* Receiving datagrams without blocking, in batches (recvmmsg) and with UDP GRO. */
#include "backend/datagram_flags.h"
#include "base/memory.h"
#include "unix/ancillary.h"
#include "unix/datagram.h"
#include "unix/error.h"
#include "unix/kernel.h"

/* The two queues of a socket. */
typedef enum queue { DATAGRAMS, REPORTS } queue;

/* How many calls in one attempt may give nothing, although the socket was not empty. */
enum { MAX_EMPTY_CALLS = 64 };

/* Returns the number of messages received, or -1 with errno set. For REPORTS, `count` must be 1,
 * and the result may be 0. */
static int receive(const pier__udp_socket *self, queue from, struct iovec *spaces, unsigned count,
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
    int fd = self->descriptor.fd;
    uint32_t report = 0;
    int got;
    do
        got = from == REPORTS
                  ? pier__datagram_receive_report(fd, &messages->header, &messages->size, &report)
                  : pier__receive_messages(fd, messages, count);
    while (got < 0 && errno == EINTR);

    for (unsigned i = 0; got > 0 && i < count && i < (unsigned)got; i++) {
        struct msghdr *header = &messages[i].header;
        int segment = 0;
        pier__cmsg_read(header, IPPROTO_UDP, pier__kernel.gro_option, &segment, sizeof segment);
        datagrams[i] = (pier_datagram){
            .data = spaces[i].iov_base,
            .size = messages[i].size,
            .peer = pier__addr_from(&storage[i].peer),
            .flags = header->msg_flags & MSG_TRUNC ? PIER_DATAGRAM_TRUNCATED : 0,
            .reserved = (uint64_t)segment,
        };
        datagrams[i].flags |=
            from == REPORTS ? report : pier__flags_for_class(pier__datagram_read_class(header));
        pier__datagram_read_destination(self, header, &datagrams[i]);
    }
    return got;
}

/* Each message needs a buffer for the largest possible datagram. So a socket asks for more messages
 * per call only after it has proved to be busy. */
static int receive_pooled(const pier__udp_socket *self, queue from, pier__buffers *buffers,
                          pier_datagram *datagrams, size_t limit)
{
    pier_buf *areas[PIER__MAX_GRO_PACKETS];
    struct iovec spaces[PIER__MAX_GRO_PACKETS];
    unsigned count = 0;
    for (; count < limit && count <= self->extra_messages &&
           (areas[count] = pier__buf_new(buffers, PIER__BUF_MAX));
         count++)
        spaces[count] = (struct iovec){pier_buf_data(areas[count]), PIER__BUF_MAX};
    errno = ENOMEM;
    int got = count > 0 ? receive(self, from, spaces, count, datagrams) : -1;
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

/* Receives from one queue into the unused datagrams of the request. */
static int receive_from(const pier__udp_socket *self, queue from,
                        const pier__large_request *request, pier__buffers *buffers)
{
    pier_datagram *next = (pier_datagram *)request->request.data + request->count;
    if (request->request.kind == PIER__READ_FROM)
        return receive(self, from, &(struct iovec){request->into.data, request->into.size}, 1,
                       next);
    return receive_pooled(self, from, buffers, next,
                          from == REPORTS ? 1 : request->request.size - request->count);
}

/* Returns the number of messages received, or -1 with errno set, or 0 if the call must be repeated.
 * The two queues take turns, so that a flood in one does not starve the other. */
static int receive_next(pier__udp_socket *self, const pier__large_request *request,
                        pier__buffers *buffers)
{
    self->prefers_reports = self->reports_errors && !self->prefers_reports;
    int got = receive_from(self, self->prefers_reports ? REPORTS : DATAGRAMS, request, buffers);
    if (got < 0 && errno == EAGAIN && self->reports_errors)
        got = receive_from(self, self->prefers_reports ? DATAGRAMS : REPORTS, request, buffers);
    self->descriptor.drained = got < 0 && errno == EAGAIN;
    return got < 0 && pier__datagram_may_be_icmp(self, errno) ? 0 : got;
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
    size_t limit = request->request.size;
    request->count = 0;
    self->blocked_sends = 0;
    if (!load_local_address(self))
        return pier__fail_unless_would_block(&request->request);
    if (limit > 1)
        enable_gro(self);

    int got;
    int empty_calls = 0;
    do
        got = receive_next(self, request, buffers);
    while (got > 0 ? !add_to_result(request, got) && request->count < limit
                   : got == 0 && ++empty_calls < MAX_EMPTY_CALLS);

    if (request->count == 0 && got == 0) {
        request->request.status = PIER__AGAIN;
        return true;
    }
    if (request->count == 0)
        return pier__fail_unless_would_block(&request->request);
    self->extra_messages = (uint8_t)(pier__min_size(request->count, PIER__MAX_GRO_PACKETS) - 1);
    /* The request completes with the datagrams that it has, and does not wait for more. */
    if (got < 0 && errno != EAGAIN && errno != ENOMEM)
        pier__set_result(&request->request, errno);
    return true;
}
