/* pier_memory_pair(): two streams that are connected in memory, like a socket pair. */
#include "base/memory.h"
#include "stream/lifecycle.h"

#include <pier/flow.h>

enum { CAPACITY = 64 * 1024 };

typedef struct end {
    pier__transport transport;
    pier_loop *loop;
    struct end *pair; /* the memory of both ends */
    struct end *peer;
    pier__span input;
    pier__request *read, *send; /* the pending requests, or NULL */
    bool has_ended, is_closed;  /* `has_ended`: its output has ended, by a shutdown or a close */
    bool dropped_input;         /* this end was closed with unread input */
} end;

static void try_send(end *self)
{
    pier__request *send = self->send;
    pier__span *held = &self->peer->input;
    if (!send || (held->size == CAPACITY && !self->peer->is_closed))
        return;
    pier_status status = self->peer->is_closed ? PIER_RESET : PIER_OK;
    const pier_bytes *pieces = send->source;
    for (uint32_t i = 0; i < send->size && held->size < CAPACITY && status == PIER_OK; i++) {
        size_t share = pier__min_size(pieces[i].size, CAPACITY - held->size);
        if (pier__span_append(self->loop->buffers, held, pieces[i].data, share, CAPACITY))
            send->bytes += (uint32_t)share;
        else
            status = PIER_NO_MEMORY;
    }
    pier__transport_complete(self->loop, &self->send, status, 0);
}

static void try_read(end *self)
{
    if (self->read && self->input.size > 0)
        pier__transport_complete(self->loop, &self->read,
                                 pier__transport_fill(self->loop, self->read, &self->input), 0);
    else if (self->read && self->peer->has_ended)
        pier__transport_complete(self->loop, &self->read,
                                 self->peer->dropped_input ? PIER_RESET : PIER_END, 0);
}

static void move_bytes(end *from)
{
    try_send(from);
    try_read(from->peer);
    try_send(from);
}

static void submit(pier__transport *transport, pier__request *request)
{
    end *self = PIER__CONTAINER_OF(transport, end, transport);
    pier__request_begin(request);
    if (request->kind == PIER__SEND) {
        self->send = request;
    } else if (request->kind == PIER__READ || request->kind == PIER__RECEIVE) {
        self->read = request;
    } else {
        self->has_ended = true;
        self->is_closed = request->kind == PIER__CLOSE;
        self->dropped_input = self->is_closed && self->input.size > 0;
        pier__request_complete(self->loop, request);
    }
    if (self->is_closed)
        pier__span_clear(&self->input);
    move_bytes(self);
    move_bytes(self->peer);
    if (self->is_closed && self->peer->is_closed)
        pier__pooled_free(self->pair);
}

static void cancel(pier__transport *transport, pier__request *request)
{
    end *self = PIER__CONTAINER_OF(transport, end, transport);
    if (request == self->read)
        pier__transport_complete(self->loop, &self->read, PIER_CANCELLED, 0);
    else if (request == self->send)
        pier__transport_complete(self->loop, &self->send, PIER_CANCELLED, 0);
}

static const pier__transport_type transport_type = {submit, cancel};

pier_status pier_memory_pair(pier_loop *loop, pier_stream **first, pier_stream **second)
{
    if (first)
        *first = NULL;
    if (second)
        *second = NULL;
    if (!loop || !first || !second)
        return PIER_INVALID;
    if (pier__loop_check(loop) != PIER_OK)
        return pier__loop_check(loop);

    pier_stream *streams[] = {pier__stream_new(loop, PIER__KIND_MEMORY),
                              pier__stream_new(loop, PIER__KIND_MEMORY)};
    end *made =
        streams[0] && streams[1] ? pier__pooled_alloc(loop->buffers, 2 * sizeof *made) : NULL;
    for (size_t i = 0; made && i < 2; i++) {
        made[i] = (end){{&transport_type}, loop, made, &made[1 - i]};
        streams[i]->transport = &made[i].transport;
    }
    pier_status status = made ? PIER_OK : PIER_NO_MEMORY;
    *first = pier__handle_open_or_free(streams[0], status);
    *second = pier__handle_open_or_free(streams[1], status);
    return status;
}
