/* A bare epoll server, which shows the best that epoll can do. It has no callbacks, cancellation or
 * backpressure. */
#include "measure.h"
#include "sockets.h"

#include <sys/epoll.h>
#include <unistd.h>

static int poller, listener;
static const service *how;

static const char *open_loop(void)
{
    poller = epoll_create1(0);
    return "by hand";
}

static void watch(int fd)
{
    struct epoll_event event = {EPOLLIN | EPOLLET, {.fd = fd}};
    require(epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event) == 0, "watching a socket");
}

static uint16_t start_server(const service *chosen)
{
    uint16_t port = 0;
    how = chosen;
    listener = open_listener(&port, how);
    watch(listener);
    return port;
}

/* One read is enough for each edge-triggered event, because no message fills the buffer. */
static void on_ready(int fd)
{
    void *unsent = NULL;
    if (fd == listener) {
        while ((fd = next_connection(listener, how)) >= 0)
            watch(fd);
    } else if (attend(fd, &unsent, how) != READABLE) {
        close(fd);
    }
}

static void run(void)
{
    static struct epoll_event events[1024];
    for (;;) {
        int count = epoll_wait(poller, events, sizeof events / sizeof *events, -1);
        for (int i = 0; i < count; i++)
            on_ready(events[i].data.fd);
    }
}

const contestant library = {.open = open_loop, .run = run, .listen = start_server};
