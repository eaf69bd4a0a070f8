/* The socket calls of a server, for the libraries that leave those calls to the application. */
#include "sockets.h"

#include "measure.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct remainder_to_send {
    size_t sent, size;
    char data[];
} remainder_to_send;

/* On Linux, connections inherit TCP_NODELAY. */
int open_listener(uint16_t *port, const service *how)
{
    struct sockaddr_in addr = {AF_INET, htons(*port), {htonl(INADDR_LOOPBACK)}};
    int shared = how->loops > 1;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    require(fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0 &&
                setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &shared, sizeof shared) == 0 &&
                bind(fd, (struct sockaddr *)&addr, sizeof addr) == 0 &&
                listen(fd, SOMAXCONN) == 0 &&
                getsockname(fd, (struct sockaddr *)&addr, &(socklen_t){sizeof addr}) == 0,
            "listening");
    *port = ntohs(addr.sin_port);
    return fd;
}

int next_connection(int listener, const service *how)
{
    int fd;
    while ((fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0 && how->hangs_up)
        close(fd);
    return fd;
}

static size_t send_replies(int fd, const char *data, size_t size, const service *how)
{
    size_t piece = how->reply_size && !how->by_hand ? how->reply_size : size;
    size_t sent = 0;
    while (sent < size) {
        ssize_t taken = send(fd, data + sent, size - sent < piece ? size - sent : piece, 0);
        if (taken < 0)
            break;
        sent += (size_t)taken;
    }
    return sent;
}

static interest send_remainder(int fd, void **unsent)
{
    remainder_to_send *rest = *unsent;
    ssize_t taken = send(fd, rest->data + rest->sent, rest->size - rest->sent, 0);
    rest->sent += taken > 0 ? (size_t)taken : 0;
    if (taken < 0 ? errno == EAGAIN : rest->sent < rest->size)
        return WRITABLE;
    free(rest);
    *unsent = NULL;
    return taken < 0 ? NOTHING : READABLE;
}

interest attend(int fd, void **unsent, const service *how)
{
    static char input[READ_SIZE];
    if (*unsent)
        return send_remainder(fd, unsent);
    ssize_t size = recv(fd, input, sizeof input, 0);
    if (size <= 0)
        return size < 0 && errno == EAGAIN ? READABLE : NOTHING;

    size_t sent = how->asks_first ? 0 : send_replies(fd, input, (size_t)size, how);
    size_t left = (size_t)size - sent;
    if (!left)
        return READABLE;
    remainder_to_send *rest = allocate(1, sizeof *rest + left);
    rest->size = left;
    memcpy(rest->data, input + sent, left);
    *unsent = rest;
    return WRITABLE;
}
