/* pier_memory_pair(): two streams that are connected in memory, like a socket pair. */
#include "base/memory.h"
#include "stream/lifecycle.h"

#include <pier/flow.h>

enum { CAPACITY = 64 * 1024 };

typedef struct end {
    pier__transport transport;
    struct pair *pair;
    struct end *peer;
    pier__span input;
    pier__request *read, *send; /* the pending requests, or NULL */
    bool has_ended, is_closed;  /* `has_ended`: its output has ended, by a shutdown or a close */
    bool dropped_input;         /* this end was closed with unread input */
} end;

typedef struct pair {
    pier_loop *loop;
    end ends[2];
} pair;

static void complete_request(end *self, pier__request **waiting, pier_status status)
{
    pier__request_set_status(*waiting, status, 0);
    pier__request_complete(self->pair->loop, *waiting);
    *waiting = NULL;
}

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
        if (pier__span_append(self->pair->loop->buffers, held, pieces[i].data, share, CAPACITY))
            send->bytes += (uint32_t)share;
        else
            status = PIER_NO_MEMORY;
    }
    complete_request(self, &self->send, status);
}

static void try_read(end *self)
{
    if (self->read && self->input.size > 0)
        complete_request(self, &self->read,
                         pier__transport_fill(self->pair->loop, self->read, &self->input));
    else if (self->read && self->peer->has_ended)
        complete_request(self, &self->read, self->peer->dropped_input ? PIER_RESET : PIER_END);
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
        pier__request_complete(self->pair->loop, request);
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
        complete_request(self, &self->read, PIER_CANCELLED);
    else if (request == self->send)
        complete_request(self, &self->send, PIER_CANCELLED);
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
    pair *made = streams[0] && streams[1] ? pier__pooled_alloc(loop->buffers, sizeof *made) : NULL;
    for (size_t i = 0; made && i < 2; i++) {
        made->loop = loop;
        made->ends[i] = (end){{&transport_type}, made, &made->ends[1 - i]};
        streams[i]->transport = &made->ends[i].transport;
    }
    pier_status status = made ? PIER_OK : PIER_NO_MEMORY;
    *first = pier__stream_open_or_free(streams[0], status);
    *second = pier__stream_open_or_free(streams[1], status);
    return status;
}
