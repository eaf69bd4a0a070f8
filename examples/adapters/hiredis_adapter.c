/* hiredis does its own I/O, and tells the adapter what to wait for. One wait is always pending. Its
 * deadline is the timeout of hiredis, and its callback frees the adapter. */
#include "hiredis_adapter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct adapter {
    redisAsyncContext *context; /* NULL after hiredis has detached it */
    pier_loop *loop;
    pier_poller *poller;
    uint32_t events;
    pier_op wait;
    pier_time deadline;
} adapter;

static void change_interest(adapter *self, uint32_t added, uint32_t removed)
{
    self->events = (self->events | added) & ~removed;
    pier_poller_set(self->poller, self->events);
}

static void add_read(void *self)
{
    change_interest(self, PIER_READABLE, 0);
}

static void remove_read(void *self)
{
    change_interest(self, 0, PIER_READABLE);
}

static void add_write(void *self)
{
    change_interest(self, PIER_WRITABLE, 0);
}

static void remove_write(void *self)
{
    change_interest(self, 0, PIER_WRITABLE);
}

static void detach(void *user)
{
    adapter *self = user;
    pier_poller_close(self->poller, NULL, NULL);
    memset(&self->context->ev, 0, sizeof self->context->ev); /* hiredis may keep the context */
    self->context = NULL;
}

#if HIREDIS_MAJOR >= 1 /* earlier versions have no timeouts */
static void set_timeout(void *user, struct timeval after)
{
    adapter *self = user;
    self->deadline =
        pier_now(self->loop) + after.tv_sec * PIER_SECOND + after.tv_usec * PIER_MICROSECOND;
    pier_deadline(self->loop, self->wait, self->deadline);
}
#endif

/* hiredis has no function that fails a connection, but a read finds the stored error. Without
 * REDIS_CONNECTED, hiredis would not tell the program that it frees the context. */
static void fail(redisAsyncContext *context, pier_status status)
{
    context->c.err = REDIS_ERR_OTHER;
    snprintf(context->c.errstr, sizeof context->c.errstr, "%s", pier_status_message(status));
    context->c.flags |= REDIS_CONNECTED;
    redisAsyncHandleRead(context);
}

static void on_ready(void *user, const pier_result *result)
{
    adapter *self = user;
    pier_status status = result->status == PIER_TIMED_OUT ? PIER_OK : result->status;
#if HIREDIS_MAJOR >= 1
    /* A new command may have moved the deadline since the wait timed out. */
    if (self->context && result->status == PIER_TIMED_OUT &&
        pier_now(self->loop) >= self->deadline) {
        self->deadline = PIER_FOREVER;
        redisAsyncHandleTimeout(self->context);
    }
#endif
    if (self->context && result->events & PIER_READABLE)
        redisAsyncHandleRead(self->context);
    if (self->context && result->events & PIER_WRITABLE)
        redisAsyncHandleWrite(self->context);
    if (self->context && status == PIER_OK) {
        self->wait = pier_poller_wait(self->poller, on_ready, self);
        status = self->wait < 0 ? (pier_status)self->wait : PIER_OK;
        /* If the callbacks were slow, a timeout of 0 still lets a reply that has arrived win. */
        pier_time left = self->deadline - pier_now(self->loop);
        if (self->deadline != PIER_FOREVER)
            pier_timeout(self->loop, self->wait, left > 0 ? left : 0);
    }
    if (self->context && status != PIER_OK)
        fail(self->context, status);
    if (!self->context)
        free(self);
}

pier_status hiredis_adapter_attach(redisAsyncContext *context, pier_loop *loop)
{
    if (!context || context->err || context->ev.data)
        return PIER_INVALID;
    adapter *self = malloc(sizeof *self);
    if (!self)
        return PIER_NO_MEMORY;
    *self = (adapter){context, loop, .deadline = PIER_FOREVER};
    pier_status status = pier_poller_open(loop, (pier_native)context->c.fd, &self->poller);
    self->wait = status == PIER_OK ? pier_poller_wait(self->poller, on_ready, self) : status;
    if (self->wait < 0) {
        status = (pier_status)self->wait;
        pier_poller_close(self->poller, NULL, NULL);
        free(self);
        return status;
    }
    add_write(self); /* the socket becomes writable when the connect has finished */
    context->ev.data = self;
    context->ev.addRead = add_read;
    context->ev.delRead = remove_read;
    context->ev.addWrite = add_write;
    context->ev.delWrite = remove_write;
    context->ev.cleanup = detach;
#if HIREDIS_MAJOR >= 1
    context->ev.scheduleTimer = set_timeout;
#endif
    return PIER_OK;
}
