/* The libev contestant. It uses a watcher for each socket, and ev_timer_again, which reschedules a
 * timer in place. */
#include "mailbox.h"
#include "measure.h"
#include "sockets.h"

#include <ev.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct ev_loop *loop;
static ev_async wake_up;
static const service *how;
static ev_timer *timers;

static void on_woken(struct ev_loop *unused, ev_async *watcher, int events)
{
    (void)unused, (void)watcher, (void)events;
    mailbox_deliver();
}

static const char *open_loop(void)
{
    static char version[32];
    loop = ev_loop_new(EVBACKEND_EPOLL);
    require(loop != NULL, "making a loop");
    ev_async_init(&wake_up, on_woken);
    ev_async_start(loop, &wake_up);
    snprintf(version, sizeof version, "%d.%d", ev_version_major(), ev_version_minor());
    return version;
}

static void run(void)
{
    ev_run(loop, 0);
}

static void step(void)
{
    ev_run(loop, EVRUN_NOWAIT);
}

static void stop(void)
{
    ev_break(loop, EVBREAK_ALL);
}

static void on_ready(struct ev_loop *unused, ev_io *watcher, int events)
{
    (void)unused;
    interest next = attend(watcher->fd, &watcher->data, how);
    int wanted = next == READABLE ? EV_READ : EV_WRITE;
    if (next == NOTHING) {
        ev_io_stop(loop, watcher);
        close(watcher->fd);
        free(watcher);
    } else if (!(events & wanted)) {
        ev_io_stop(loop, watcher);
        ev_io_set(watcher, watcher->fd, wanted);
        ev_io_start(loop, watcher);
    }
}

static void watch(int fd, void (*callback)(struct ev_loop *, ev_io *, int))
{
    ev_io *watcher = allocate(1, sizeof *watcher);
    ev_io_init(watcher, callback, fd, EV_READ);
    ev_io_start(loop, watcher);
}

static void on_connections(struct ev_loop *unused, ev_io *listener, int events)
{
    (void)unused, (void)events;
    for (int fd; (fd = next_connection(listener->fd, how)) >= 0;)
        watch(fd, on_ready);
}

static uint16_t start_server(const service *chosen)
{
    uint16_t port = 0;
    how = chosen;
    watch(open_listener(&port, how), on_connections);
    return port;
}

static void on_timer(struct ev_loop *unused, ev_timer *timer, int events)
{
    (void)unused, (void)timer, (void)events;
    timer_fired();
}

static void make_timers(size_t count)
{
    timers = allocate(count, sizeof *timers);
    for (size_t i = 0; i < count; i++)
        ev_init(&timers[i], on_timer);
}

static void start_timer(size_t index, uint32_t after_us)
{
    ev_timer_set(&timers[index], after_us / 1e6, 0);
    ev_timer_start(loop, &timers[index]);
}

static void move_timer(size_t index, uint32_t after_us)
{
    timers[index].repeat = after_us / 1e6;
    ev_timer_again(loop, &timers[index]);
}

static void post(void *token)
{
    if (mailbox_put(post_arrived, token))
        ev_async_send(loop, &wake_up);
}

const contestant library = {
    .open = open_loop,
    .run = run,
    .step = step,
    .stop = stop,
    .listen = start_server,
    .make_timers = make_timers,
    .start_timer = start_timer,
    .move_timer = move_timer,
    .post = post,
};
