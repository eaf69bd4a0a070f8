/* The names of local listeners and streams, and the credentials of a local stream's peer. */
#include "loop/fork.h"
#include "net/listener.h"
#include "stream/stack.h"

#include <pier/local.h>

static const pier__identity_calls *calls_of(const pier_loop *loop)
{
    return loop->system->local->identities;
}

/* Finds the endpoint of the local socket or named pipe under a stream's layers. */
static pier_status find_endpoint(pier_stream *stream, const pier__endpoint **endpoint)
{
    if (!stream)
        return PIER_INVALID;
    if (pier__loop_is_inherited(stream->handle.loop))
        return PIER_FORKED;
    if (stream->handle.closing)
        return PIER_CLOSED;
    stream = pier__stream_bottom(stream);
    if (stream->handle.kind == PIER__KIND_FORCE_CLOSED)
        return PIER_CLOSED;
    *endpoint = pier__stream_endpoint(stream);
    if (stream->handle.kind == PIER__KIND_BLOCKING)
        return calls_of(stream->handle.loop)->is_local(*endpoint) ? PIER_OK : PIER_INVALID;
    if (stream->handle.kind != PIER__KIND_LOCAL)
        return PIER_INVALID;
    /* The shutdown of a write-only Windows pipe closes the pipe. */
    bool is_open = stream->handle.loop->system->natives->native_of(*endpoint) != PIER_NO_NATIVE;
    return is_open ? PIER_OK : PIER_CLOSED;
}

static pier_status ask_name(pier_loop *loop, const pier__endpoint *endpoint, bool of_peer,
                            pier_local_name *name)
{
    pier__caller caller = {loop->backend};
    pier_local_name found = {0};
    pier_status status = calls_of(loop)->name(&caller, endpoint, of_peer, &found);
    if (status == PIER_OK)
        *name = found;
    return pier__save_os_error(loop, &caller, status);
}

pier_status pier_local_listener_name(pier_listener *listener, pier_local_name *name)
{
    if (!name)
        return PIER_INVALID;
    *name = (pier_local_name){0};
    pier_status status = pier__queued_handle_check(
        listener, listener && listener->base.handle.kind == PIER__KIND_LOCAL_LISTENER);
    if (status != PIER_OK)
        return status;
    return ask_name(listener->base.handle.loop, &listener->base.large.endpoint, false, name);
}

static pier_status stream_name(pier_stream *stream, bool of_peer, pier_local_name *name)
{
    if (!name)
        return PIER_INVALID;
    *name = (pier_local_name){0};
    const pier__endpoint *endpoint;
    pier_status status = find_endpoint(stream, &endpoint);
    return status == PIER_OK ? ask_name(stream->handle.loop, endpoint, of_peer, name) : status;
}

pier_status pier_local_own_name(pier_stream *stream, pier_local_name *name)
{
    return stream_name(stream, false, name);
}

pier_status pier_local_peer_name(pier_stream *stream, pier_local_name *name)
{
    return stream_name(stream, true, name);
}

pier_status pier_local_peer_credentials(pier_stream *stream, pier_credentials *credentials)
{
    if (!credentials)
        return PIER_INVALID;
    pier_credentials found = {.process_id = -1, .user_id = -1, .group_id = -1};
    *credentials = found;
    const pier__endpoint *endpoint;
    pier_status status = find_endpoint(stream, &endpoint);
    if (status != PIER_OK)
        return status;
    pier_loop *loop = stream->handle.loop;
    pier__caller caller = {loop->backend};
    status = calls_of(loop)->credentials(&caller, endpoint, &found);
    if (status == PIER_OK)
        *credentials = found;
    return pier__save_os_error(loop, &caller, status);
}
