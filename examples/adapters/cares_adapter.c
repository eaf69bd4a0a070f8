/* c-ares opens its sockets and does their I/O. Each socket has a poller with one pending wait,
 * whose callback frees the socket's state. One timer is always pending: it runs the retries of
 * c-ares, and its callback destroys the channel. Cancelling the timer runs that callback early. */
#include "cares_adapter.h"

#include <stdlib.h>

typedef struct cares_socket {
    cares_adapter *adapter; /* NULL after the poller has been closed */
    ares_socket_t socket;
    pier_poller *poller;
    struct cares_socket *next;
} cares_socket;

ares_channel cares_adapter_use(cares_adapter *self)
{
    pier_cancel(self->loop, pier_background(self->loop, self->timer, false));
    return self->channel;
}

static void end(cares_adapter *self, pier_status status)
{
    if (!self->is_ending)
        self->end_status = status;
    self->is_ending = true;
    cares_adapter_use(self);
}

static cares_socket **find(cares_adapter *self, ares_socket_t socket)
{
    cares_socket **link = &self->sockets;
    while (*link && (*link)->socket != socket)
        link = &(*link)->next;
    return link;
}

static void forget(cares_socket *entry)
{
    *find(entry->adapter, entry->socket) = entry->next;
    entry->adapter = NULL;
    pier_poller_close(entry->poller, NULL, NULL);
}

static pier_cb on_ready;

/* Starts the next wait, unless `status` is a failure. */
static void wait_or_fail(cares_socket *entry, pier_status status)
{
    pier_op wait = status == PIER_OK ? pier_poller_wait(entry->poller, on_ready, entry) : status;
    if (pier_background(entry->adapter->loop, wait, true) < 0) {
        end(entry->adapter, (pier_status)wait);
        forget(entry);
        free(entry);
    }
}

static void on_ready(void *user, const pier_result *result)
{
    cares_socket *entry = user;
    if (entry->adapter && result->status == PIER_OK)
        ares_process_fd(cares_adapter_use(entry->adapter),
                        result->events & PIER_READABLE ? entry->socket : ARES_SOCKET_BAD,
                        result->events & PIER_WRITABLE ? entry->socket : ARES_SOCKET_BAD);
    if (entry->adapter)
        wait_or_fail(entry, result->status);
    else
        free(entry);
}

static void on_socket_change(void *user, ares_socket_t socket, int readable, int writable)
{
    cares_adapter *self = user;
    uint32_t events = (readable ? PIER_READABLE : 0U) | (writable ? PIER_WRITABLE : 0U);
    cares_socket **link = find(self, socket);
    if (*link && events) {
        pier_poller_set((*link)->poller, events);
    } else if (*link) {
        forget(*link);
    } else if (events && (*link = malloc(sizeof **link))) {
        **link = (cares_socket){self, socket};
        pier_status status = pier_poller_open(self->loop, (pier_native)socket, &(*link)->poller);
        wait_or_fail(*link, status == PIER_OK ? pier_poller_set((*link)->poller, events) : status);
    } else if (events) {
        end(self, PIER_NO_MEMORY);
    }
}

static pier_cb on_timer;

static pier_status start_timer(cares_adapter *self)
{
    struct timeval left;
    pier_time after = PIER_FOREVER;
    if (ares_timeout(self->channel, NULL, &left)) /* some versions round down to a millisecond */
        after = left.tv_sec * PIER_SECOND + left.tv_usec * PIER_MICROSECOND + PIER_MILLISECOND;
    self->timer = pier_timer(self->loop, after, on_timer, self);
    pier_background(self->loop, self->timer, after == PIER_FOREVER);
    return self->timer < 0 ? (pier_status)self->timer : PIER_OK;
}

static void on_timer(void *user, const pier_result *result)
{
    cares_adapter *self = user;
    pier_status status = result->status == PIER_CANCELLED ? PIER_OK : result->status;
    if (status == PIER_OK && !self->is_ending)
        ares_process_fd(self->channel, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
    if (status == PIER_OK && !self->is_ending && (status = start_timer(self)) == PIER_OK)
        return;
    end(self, status);
    ares_destroy(self->channel);
    self->on_end(self, self->end_status);
}

int cares_adapter_open(cares_adapter *self, struct ares_options options, int mask)
{
    *self = (cares_adapter){self->loop, self->on_end};
    options.sock_state_cb = on_socket_change;
    options.sock_state_cb_data = self;
    int status = ares_init_options(&self->channel, &options, mask | ARES_OPT_SOCK_STATE_CB);
    if (status != ARES_SUCCESS || start_timer(self) == PIER_OK)
        return status;
    ares_destroy(self->channel);
    return self->timer == PIER_NO_MEMORY ? ARES_ENOMEM : ARES_EDESTRUCTION;
}

void cares_adapter_close(cares_adapter *self)
{
    end(self, PIER_OK);
}
