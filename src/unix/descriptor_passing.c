/* Passing descriptors over a Unix socket. */
#include "unix/descriptor_passing.h"

#include "unix/ancillary.h"
#include "unix/error.h"

#include <pier/local.h>

#include "unix/musl.h"

#ifndef MSG_CMSG_CLOEXEC
#define MSG_CMSG_CLOEXEC 0 /* macOS */
#endif

/* Twice the room, for the credentials that a socket may have been told to put first. */
typedef struct envelope {
    _Alignas(struct cmsghdr) char room[sizeof(int[2][PIER_MAX_NATIVES])];
} envelope;

bool pier__parcel_try_send(const pier__descriptor *socket, pier__request *request)
{
    pier__parcel *parcel = request->data;
    int fds[PIER_MAX_NATIVES];
    for (size_t i = 0; i < parcel->count; i++)
        fds[i] = parcel->natives[i] == (int)parcel->natives[i] ? (int)parcel->natives[i] : -1;

    envelope control;
    struct msghdr message = {.msg_iov = (struct iovec *)&parcel->piece, .msg_iovlen = 1};
    if (parcel->count > 0) { /* the BSDs refuse a control buffer with nothing in it */
        message.msg_control = &control;
        pier__attach(&message, SOL_SOCKET, SCM_RIGHTS, fds,
                     (uint16_t)(parcel->count * sizeof *fds));
    }
    ssize_t sent = sendmsg(socket->fd, &message, MSG_NOSIGNAL);
    if (sent >= 0)
        request->bytes = (uint32_t)sent;
    else if (errno == ETOOMANYREFS) /* more are in flight than a process may have open */
        pier__request_fail(request, PIER_NO_DESCRIPTORS, errno);
    else
        return pier__fail_unless_waiting(request);
    return true;
}

static void unpack(struct msghdr *message, pier__parcel *parcel)
{
    struct cmsghdr *header = pier__attached(message, SOL_SOCKET, SCM_RIGHTS);
    size_t count = header ? (header->cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
    parcel->count = 0;
    for (size_t i = 0; i < count; i++) {
        int fd;
        memcpy(&fd, CMSG_DATA(header) + i * sizeof fd, sizeof fd);
        if (i < PIER_MAX_NATIVES) {
            fcntl(fd, F_SETFD, FD_CLOEXEC);
            parcel->natives[parcel->count++] = fd;
        } else {
            close(fd);
            message->msg_flags |= MSG_CTRUNC;
        }
    }
}

static bool receive_into(pier__parcel *parcel, pier__descriptor *socket, pier__request *request,
                         pier__buffers *buffers)
{
    struct iovec landing = {pier__buffers_landing(buffers, request->size), request->size};
    if (!landing.iov_base || !parcel) {
        request->status = PIER_NO_MEMORY;
        return true;
    }
    envelope control;
    struct msghdr message = {.msg_iov = &landing,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t got = recvmsg(socket->fd, &message, MSG_CMSG_CLOEXEC);
    socket->drained = got < 0 && errno == EAGAIN;
    if (got < 0)
        return pier__fail_unless_waiting(request);
    if (got == 0) {
        request->status = PIER_END;
        return true;
    }

    request->data = parcel;
    request->bytes = (uint32_t)got;
    parcel->buf = pier__buffers_claim(buffers, request->bytes);
    unpack(&message, parcel);
    parcel->is_cut_short = message.msg_flags & MSG_CTRUNC;
    return true;
}

bool pier__parcel_try_receive(pier__descriptor *socket, pier__request *request,
                              pier__buffers *buffers)
{
    pier__parcel *parcel =
        pier__borrow(buffers, sizeof *parcel + PIER_MAX_NATIVES * sizeof(pier_native));
    bool is_answered = receive_into(parcel, socket, request, buffers);
    if (request->bytes == 0)
        pier__give_back(parcel);
    return is_answered;
}
