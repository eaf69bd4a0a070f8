/* Operations on a whole stack of layered streams: recording a failure, counting the unsent bytes,
 * and forcing a close. */
#include "stream/stack.h"

pier_status pier__stack_push(pier_stream *stream, pier_stream *above)
{
    if (!pier__extension_ensure(stream))
        return PIER_NO_MEMORY;
    pier__extension_of(stream)->upper.stream = above;
    stream->handle.is_internal = true;
    return PIER_OK;
}

void pier__stack_pop(pier_stream *stream)
{
    pier__extension_of(stream)->upper.stream = NULL;
    stream->handle.is_internal = false;
}

pier_time pier__stack_grace_period(const pier__handle *below)
{
    const pier__upper_layer *upper =
        &pier__extension_of(PIER__CONST_CONTAINER_OF(below, pier_stream, handle))->upper;
    return upper->holds_completed_write && !upper->is_flush_over ? 5 * PIER_SECOND
                                                                 : 10 * PIER_MILLISECOND;
}

void pier__stream_reset_on_close(pier_stream *stream)
{
    if (stream->handle.kind == PIER__KIND_LAYERED)
        pier__layer_transport_of(stream)->resets = true;
    /* This call fails only if the connection has already ended. */
    if (stream->handle.kind == PIER__KIND_TCP)
        pier__control_do(stream->handle.loop, &stream->endpoint, PIER__RESET_ON_CLOSE);
}

bool pier__stream_force_close(pier_stream *stream)
{
    assert(!pier__stream_has_transport(stream));
    pier_stream *top = stream;
    while (pier__stream_above(top))
        top = pier__stream_above(top);
    /* If the top stream is closing and has written everything, the peer needs no warning, and a
     * reset could destroy the written data. A layer that cannot send its last bytes soon detaches
     * from its top stream, and a later call then resets the connection. */
    if (top->handle.closing && !top->writer) {
        pier__handle_abort(&top->handle);
        if (top != stream)
            return false;
    } else {
        pier__stream_reset_on_close(stream);
    }
    for (pier_stream *each = stream; each; each = pier__stream_above(each))
        pier__handle_abort(&each->handle);
    stream->read_status = PIER_CLOSED;
    stream->write_status = PIER_ABORTED;
    if (stream->handle.closing || stream->request.in_flight || stream->writer)
        return false;
    pier__control_do(stream->handle.loop, &stream->endpoint, PIER__DISCARD);
    stream->handle.kind = PIER__KIND_FORCE_CLOSED;
    return true;
}

int32_t pier__stream_unsent(pier_stream *stream)
{
    uint64_t held = 0;
    for (pier_stream *below; (below = pier__stream_below(stream)); stream = below)
        held += pier_stream_queued(below);
    pier__control call = {.kind = PIER__GET_UNSENT};
    bool known = stream->handle.kind == PIER__KIND_TCP &&
                 pier__control_run(stream->handle.loop, &stream->endpoint, &call) == PIER_OK;
    return known && held <= (uint64_t)(INT32_MAX - call.unsent) ? call.unsent + (int32_t)held : -1;
}

int32_t pier__stream_unsent_payload(const pier_stream *stream, int32_t unsent)
{
    if (unsent <= 0)
        return unsent;
    uint64_t ending = stream->write_status == PIER_CLOSED; /* TCP counts its FIN as a byte */
    ending += stream->handle.is_extended ? pier__extension_of(stream)->upper.mark_bytes : 0;
    return (uint64_t)unsent > ending ? unsent - (int32_t)ending : 0;
}

static bool is_terminal(const pier_stream *stream)
{
    return pier__stream_has_transport(stream) && stream->transport->type->is_terminal &&
           stream->transport->type->is_terminal(stream->transport);
}

static bool ends_connection(const pier_stream *stream, pier_status status)
{
    /* A layer decides which of its own failures are fatal. */
    if (stream->handle.kind == PIER__KIND_LAYERED)
        return status != PIER_OK && status == pier__stream_below(stream)->handle.failure;
    /* A hang-up is the usual end of a terminal's input, so it is not a failure of a terminal. */
    if (stream->handle.kind != PIER__KIND_TCP)
        return pier__is_disconnection(status) && !is_terminal(stream);
    /* Routers and firewalls can end a TCP connection with almost any error. */
    return status != PIER_END && status != PIER_INVALID && status != PIER_ABORTED &&
           status != PIER_CLOSED && !pier__is_transient(status);
}

/* A peer that has received everything and has closed its socket responds to a layer's end mark with
 * a reset. Such a reset does not concern the streams above. Their writes have completed, and the
 * layer knows whether their input was complete. */
static bool may_be_reset_over_mark(const pier_stream *stream, pier_status status)
{
    return status == PIER_RESET && stream->handle.is_extended &&
           pier__extension_of(stream)->upper.mark_bytes > 0;
}

void pier__stream_fail(pier_stream *stream, pier_status status)
{
    for (; stream && stream->handle.failure == PIER_OK; stream = pier__stream_above(stream)) {
        stream->handle.failure = (int16_t)status;
        if (may_be_reset_over_mark(stream, status))
            break;
    }
}

pier_status pier__stream_note_failure(pier_stream *stream, pier_status status)
{
    if (ends_connection(stream, status))
        pier__stream_fail(stream, status);
    bool may_follow_failure = status == PIER_END || ends_connection(stream, status);
    return may_follow_failure && stream->handle.failure != PIER_OK ? stream->handle.failure
                                                                   : status;
}

void pier__stack_read_past_end_marks(pier_stream *top)
{
    for (pier_stream *each = top; pier__stream_below(each); each = pier__stream_below(each)) {
        pier__layer_transport_of(each)->discards = true;
        each->read_status = PIER_OK;
    }
}

bool pier__stack_is_reset_by_own_mark(pier_stream *top, bool had_read_end)
{
    const pier_stream *bottom = pier__stream_bottom(top);
    return bottom != top && bottom->handle.failure == PIER_RESET &&
           (had_read_end || pier__extension_of(bottom)->upper.peer_ended_first);
}

void pier__stack_set_flush_over(pier_stream *top, bool is_over)
{
    for (pier_stream *each = top; (each = pier__stream_below(each));)
        pier__extension_of(each)->upper.is_flush_over = is_over;
}
