/* libcurl owns its sockets and does their I/O. It tells the driver what to wait for. The driver
 * waits with one pier_poll() for each socket and one pier_timer(), and calls libcurl when a wait
 * completes. */
#include "curl_driver.h"

#include <stdlib.h>

/* The events that libcurl wants on one socket. The callback of the readiness wait frees this
 * struct, which is safe because that callback always runs. */
typedef struct socket_interest {
    curl_driver *driver;
    curl_socket_t socket;
    uint32_t events;
    pier_op poll;
    bool withdrawn;
} socket_interest;

/* Stops the loop after a failure. Returns the error value of libcurl's callbacks. */
static int give_up(curl_driver *self)
{
    self->failed = true;
    pier_loop_stop(self->loop);
    return -1;
}

static void socket_action(curl_driver *self, curl_socket_t socket, int events)
{
    int count;
    if (curl_multi_socket_action(self->multi, socket, events, &count) != CURLM_OK)
        give_up(self);
    for (const CURLMsg *message; (message = curl_multi_info_read(self->multi, &count));) {
        CURLMsg done = *message; /* a copy, because removing the transfer frees the original */
        if (done.msg == CURLMSG_DONE) {
            curl_multi_remove_handle(self->multi, done.easy_handle);
            self->on_done(done.easy_handle, done.data.result);
        }
    }
}

static pier_cb on_ready;

static int await_socket(socket_interest *self)
{
    curl_driver *driver = self->driver;
    self->poll = pier_poll(driver->loop, (pier_native)self->socket, self->events, on_ready, self);
    if (self->poll > 0)
        return 0;
    curl_multi_assign(driver->multi, self->socket, NULL);
    free(self);
    return give_up(driver);
}

static void on_ready(void *user, const pier_result *result)
{
    socket_interest *self = user;
    /* In one turn, a wait can succeed and then be withdrawn, and the socket's number can be
     * reused. */
    if (!self->withdrawn) {
        bool broken = result->status != PIER_OK;
        socket_action(self->driver, self->socket,
                      (result->events & PIER_READABLE ? CURL_CSELECT_IN : 0) |
                          (result->events & PIER_WRITABLE ? CURL_CSELECT_OUT : 0) |
                          (broken ? CURL_CSELECT_ERR : 0));
    }
    if (self->withdrawn)
        free(self);
    else
        await_socket(self); /* a wait completes once, but libcurl still wants the events */
}

static int on_socket_change(CURL *transfer, curl_socket_t socket, int what, void *user, void *last)
{
    (void)transfer;
    curl_driver *driver = user;
    socket_interest *self = last;
    if (self) {
        self->withdrawn = true;
        pier_cancel(driver->loop, self->poll); /* libcurl may now close the socket at once */
        curl_multi_assign(driver->multi, socket, NULL);
    }
    if (what == CURL_POLL_REMOVE || what == CURL_POLL_NONE)
        return 0;

    self = malloc(sizeof *self);
    if (!self)
        return give_up(driver);
    *self = (socket_interest){driver, socket,
                              (what & CURL_POLL_IN ? PIER_READABLE : 0U) |
                                  (what & CURL_POLL_OUT ? PIER_WRITABLE : 0U)};
    curl_multi_assign(driver->multi, socket, self);
    return await_socket(self);
}

static void on_timer(void *user, const pier_result *result)
{
    curl_driver *self = user;
    if (result->status == PIER_OK && result->op == self->timer)
        socket_action(self, CURL_SOCKET_TIMEOUT, 0);
}

static int on_timer_change(CURLM *multi, long ms, void *user)
{
    (void)multi;
    curl_driver *self = user;
    pier_cancel(self->loop, self->timer);
    self->timer = ms < 0 ? 0 : pier_timer(self->loop, ms * PIER_MILLISECOND, on_timer, self);
    return self->timer < 0 ? give_up(self) : 0;
}

bool curl_driver_open(curl_driver *self)
{
    self->multi = curl_multi_init();
    if (!self->multi)
        return false;
    curl_multi_setopt(self->multi, CURLMOPT_SOCKETFUNCTION, on_socket_change);
    curl_multi_setopt(self->multi, CURLMOPT_SOCKETDATA, self);
    curl_multi_setopt(self->multi, CURLMOPT_TIMERFUNCTION, on_timer_change);
    curl_multi_setopt(self->multi, CURLMOPT_TIMERDATA, self);
    return true;
}

void curl_driver_close(curl_driver *self)
{
    curl_multi_cleanup(self->multi);
    on_timer_change(NULL, -1, self);
}
