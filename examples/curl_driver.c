/* libcurl owns its sockets and does their I/O. It tells the driver what to wait for. The driver
 * waits with one poller for each socket and one pier_timer(), and calls libcurl when a wait
 * completes. */
#include "curl_driver.h"

#include <stdlib.h>

/* One of libcurl's sockets. A wait is always pending on its poller, and the callback of the last
 * wait frees this struct. */
typedef struct polled_socket {
    curl_driver *driver;
    curl_socket_t socket;
    pier_poller *poller; /* NULL after it has been closed */
} polled_socket;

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

static void forget(polled_socket *self)
{
    curl_multi_assign(self->driver->multi, self->socket, NULL);
    pier_poller_close(self->poller, NULL, NULL); /* libcurl may now close the socket at once */
    self->poller = NULL;
}

static void on_ready(void *user, const pier_result *result)
{
    polled_socket *self = user;
    if (self->poller) {
        socket_action(self->driver, self->socket,
                      (result->events & PIER_READABLE ? CURL_CSELECT_IN : 0) |
                          (result->events & PIER_WRITABLE ? CURL_CSELECT_OUT : 0) |
                          (result->status != PIER_OK ? CURL_CSELECT_ERR : 0));
    }
    if (self->poller && pier_poller_wait(self->poller, on_ready, self) < 0) {
        forget(self);
        give_up(self->driver);
    }
    if (!self->poller)
        free(self);
}

static polled_socket *start_polling(curl_driver *driver, curl_socket_t socket)
{
    pier_poller *poller = NULL;
    polled_socket *self = malloc(sizeof *self);
    if (!self || pier_poller_open(driver->loop, (pier_native)socket, &poller) != PIER_OK ||
        pier_poller_wait(poller, on_ready, self) < 0) {
        pier_poller_close(poller, NULL, NULL);
        free(self);
        return NULL;
    }
    *self = (polled_socket){driver, socket, poller};
    curl_multi_assign(driver->multi, socket, self);
    return self;
}

static int on_socket_change(CURL *transfer, curl_socket_t socket, int what, void *user, void *known)
{
    (void)transfer;
    if (what == CURL_POLL_REMOVE) {
        if (known)
            forget(known);
        return 0;
    }
    polled_socket *self = known ? known : start_polling(user, socket);
    if (!self)
        return give_up(user);
    pier_poller_set(self->poller, (what & CURL_POLL_IN ? PIER_READABLE : 0U) |
                                      (what & CURL_POLL_OUT ? PIER_WRITABLE : 0U));
    return 0;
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
