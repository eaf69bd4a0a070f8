/* The libevent contestant, with locking off. It uses plain events, which are libevent's fastest
 * interface, except where bufferevents reduce the number of sends. */
#include "mailbox.h"
#include "measure.h"
#include "settings.h"
#include "sockets.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/event_struct.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

typedef struct watcher {
    struct event event;
    void *unsent;
} watcher;

static struct event_base *base;
static int wake_up;
static const service *how;
static struct event *timers;

static void watch(watcher *self, int fd, short what, event_callback_fn callback)
{
    require(event_assign(&self->event, base, fd, (short)(what | EV_PERSIST), callback, self) == 0 &&
                event_add(&self->event, NULL) == 0,
            "adding an event");
}

static void on_woken(int fd, short what, void *unused)
{
    (void)fd, (void)what, (void)unused;
    mailbox_deliver();
}

static const char *open_loop(void)
{
    static watcher woken;
    struct event_config *config = event_config_new();
    /* Precise timers cost a system call in each loop iteration, so only the row that benefits
     * enables them. */
    if (setting("precise"))
        event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
    base = event_base_new_with_config(config);
    event_config_free(config);
    require(base != NULL, "making a loop");
    wake_up = eventfd(0, EFD_NONBLOCK);
    watch(&woken, wake_up, EV_READ | EV_ET, on_woken);
    return event_get_version();
}

static void run(void)
{
    event_base_dispatch(base);
}

static void step(void)
{
    event_base_loop(base, EVLOOP_ONCE | EVLOOP_NONBLOCK);
}

static void stop(void)
{
    event_base_loopbreak(base);
}

static void on_ready(int fd, short what, void *user)
{
    watcher *self = user;
    interest next = attend(fd, &self->unsent, how);
    short wanted = next == READABLE ? EV_READ : EV_WRITE;
    if (next == NOTHING) {
        event_del(&self->event);
        close(fd);
        free(self);
    } else if (!(what & wanted)) {
        event_del(&self->event);
        watch(self, fd, wanted, on_ready);
    }
}

static void on_buffered(struct bufferevent *stream, void *unused)
{
    (void)unused;
    struct evbuffer *input = bufferevent_get_input(stream);
    size_t size = evbuffer_get_length(input);
    const unsigned char *data = evbuffer_pullup(input, -1);
    for (size_t sent = 0, piece = how->reply_size; sent < size; sent += piece)
        bufferevent_write(stream, data + sent, size - sent < piece ? size - sent : piece);
    evbuffer_drain(input, size);
}

static void on_ended(struct bufferevent *stream, short what, void *unused)
{
    (void)what, (void)unused;
    bufferevent_free(stream);
}

static void serve_buffered(int fd)
{
    struct bufferevent *stream = bufferevent_socket_new(base, fd, BEV_OPT_CLOSE_ON_FREE);
    require(stream != NULL, "making a bufferevent");
    bufferevent_setcb(stream, on_buffered, NULL, on_ended, NULL);
    bufferevent_enable(stream, EV_READ);
}

static void on_connections(int listener, short what, void *unused)
{
    (void)what, (void)unused;
    for (int fd; (fd = next_connection(listener, how)) >= 0;) {
        if (how->reply_size && !how->by_hand)
            serve_buffered(fd);
        else
            watch(allocate(1, sizeof(watcher)), fd, EV_READ, on_ready);
    }
}

static uint16_t start_server(const service *chosen)
{
    static watcher listener;
    uint16_t port = 0;
    how = chosen;
    watch(&listener, open_listener(&port, how), EV_READ, on_connections);
    return port;
}

static void on_timer(int fd, short what, void *unused)
{
    (void)fd, (void)what, (void)unused;
    timer_fired();
}

static void make_timers(size_t count)
{
    timers = allocate(count, sizeof *timers);
    for (size_t i = 0; i < count; i++)
        evtimer_assign(&timers[i], base, on_timer, NULL);
}

static void start_timer(size_t index, uint32_t after_us)
{
    struct timeval after = {after_us / 1000000, after_us % 1000000};
    require(evtimer_add(&timers[index], &after) == 0, "starting a timer");
}

static void post(void *token)
{
    if (mailbox_put(post_arrived, token))
        eventfd_write(wake_up, 1);
}

const contestant library = {
    .open = open_loop,
    .run = run,
    .step = step,
    .stop = stop,
    .listen = start_server,
    .make_timers = make_timers,
    .start_timer = start_timer,
    .move_timer = start_timer,
    .post = post,
};
