/* Handles made of the OS's own objects, and the objects behind handles. */
#include "fs/file.h"
#include "net/listener.h"
#include "net/tcp.h"
#include "net/udp.h"
#include "stream/stdio/blocking.h"

#include <pier/native.h>

static pier_status examine(pier_loop *loop, pier_native native, pier__nature *nature)
{
    if (!loop)
        return PIER_INVALID;
    if (pier__loop_check(loop) != PIER_OK)
        return pier__loop_check(loop);
    pier__caller caller = {loop->backend};
    return pier__call_ended(loop, &caller, loop->system->natives->examine(&caller, native, nature));
}

static pier_status adopt(pier_loop *loop, pier__endpoint *endpoint, pier_native native,
                         pier__nature nature)
{
    pier__caller caller = {loop->backend};
    pier_status status = pier__call_ended(
        loop, &caller, loop->system->natives->adopt(&caller, endpoint, native, nature));
    bool is_tcp = nature.sort == PIER__TCP || nature.sort == PIER__TCP_LISTENER;
    return status == PIER_OK && is_tcp ? pier__tcp_apply_defaults(loop, endpoint) : status;
}

static pier_status make_stream(pier_loop *loop, pier_native native, pier__nature nature,
                               pier_stream **stream)
{
    pier_stream *made = pier__stream_new(loop, nature.sort);
    if (!made)
        return PIER_NO_MEMORY;
    made->read_end = nature.readable ? PIER_OK : PIER_INVALID;
    made->write_end = nature.writable ? PIER_OK : PIER_INVALID;
    pier__caller caller = {loop->backend};
    pier_status status =
        nature.sort == PIER__BLOCKING
            ? pier__call_ended(loop, &caller, pier__blocking_adopt(made, &caller, native, nature))
            : adopt(loop, &made->endpoint, native, nature);
    *stream = pier__stream_settle(made, status);
    return status;
}

pier_status pier_adopt_stream(pier_loop *loop, pier_native native, pier_stream **stream)
{
    if (!stream)
        return PIER_INVALID;
    *stream = NULL;
    pier__nature nature;
    pier_status status = examine(loop, native, &nature);
    if (status != PIER_OK)
        return status;
    if (nature.sort == PIER__FILE)
        nature.sort = PIER__BLOCKING;
    if (nature.sort != PIER__TCP && nature.sort != PIER__LOCAL && nature.sort != PIER__BLOCKING)
        return PIER_INVALID;
    return make_stream(loop, native, nature, stream);
}

pier_status pier_stdio(pier_loop *loop, int which, pier_stream **stream)
{
    if (stream)
        *stream = NULL;
    if (!loop || !stream || which < PIER_STDIN || which > PIER_STDERR)
        return PIER_INVALID;
    if (pier__loop_check(loop) != PIER_OK)
        return pier__loop_check(loop);
    pier__caller caller = {loop->backend};
    pier_native native;
    pier_status status = loop->system->natives->duplicate_standard(&caller, which, &native);
    if (status != PIER_OK)
        return pier__call_ended(loop, &caller, status);

    pier__nature nature = {PIER__BLOCKING, which == PIER_STDIN, which != PIER_STDIN};
    status = make_stream(loop, native, nature, stream);
    if (status != PIER_OK)
        pier_native_close(loop, native);
    return status;
}

pier_status pier_adopt_listener(pier_loop *loop, pier_native native, pier_listener **listener)
{
    if (!listener)
        return PIER_INVALID;
    *listener = NULL;
    pier__nature nature;
    pier_status status = examine(loop, native, &nature);
    if (status == PIER_OK && nature.sort != PIER__TCP_LISTENER &&
        nature.sort != PIER__LOCAL_LISTENER)
        status = PIER_INVALID;
    if (status == PIER_OK)
        status = pier__listener_new(loop, nature.sort, listener);
    if (status != PIER_OK)
        return status;
    (*listener)->is_adopted_tcp = nature.sort == PIER__TCP_LISTENER;
    status = adopt(loop, &(*listener)->resource.wide.endpoint, native, nature);
    *listener = pier__resource_settle(&(*listener)->resource, status);
    return status;
}

pier_status pier_adopt_udp(pier_loop *loop, pier_native native, pier_udp **udp)
{
    if (!udp)
        return PIER_INVALID;
    *udp = NULL;
    pier__nature nature;
    pier_status status = examine(loop, native, &nature);
    if (status == PIER_OK)
        status = nature.sort == PIER__UDP ? pier__udp_new(loop, udp) : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    status = adopt(loop, &(*udp)->resource.wide.endpoint, native, nature);
    (*udp)->may_get_bundles = true;
    if (status == PIER_OK)
        status = pier__udp_learn_addresses(*udp);
    *udp = pier__resource_settle(&(*udp)->resource, status);
    return status;
}

pier_status pier_adopt_file(pier_loop *loop, pier_native native, uint32_t flags, pier_file **file)
{
    if (!file)
        return PIER_INVALID;
    *file = NULL;
    pier__nature nature;
    pier_status status = examine(loop, native, &nature);
    if (status == PIER_OK)
        status = nature.sort == PIER__FILE ? pier__file_check_flags(flags) : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    if (((flags & PIER_FILE_READ) && !nature.readable) ||
        ((flags & PIER_FILE_WRITE) && !nature.places) ||
        ((flags & PIER_FILE_APPEND) && !nature.appends))
        return PIER_INVALID;
    pier_file *made = pier__file_new(loop, flags);
    if (!made)
        return PIER_NO_MEMORY;
    status = adopt(loop, &made->endpoint, native, nature);
    *file = pier__file_settle(made, status);
    return status;
}

static pier_native native_of(const pier__handle *handle, const pier__endpoint *endpoint)
{
    return handle->closing ? PIER_NO_NATIVE : handle->loop->system->natives->native_of(endpoint);
}

pier_native pier_stream_native(const pier_stream *stream)
{
    if (stream && !stream->handle.closing && stream->handle.sort == PIER__LAYERED)
        stream = pier__stream_bottom(pier__stream_below(stream));
    if (!stream || stream->handle.closing || stream->handle.sort == PIER__MEMORY ||
        stream->handle.sort == PIER__SEVERED)
        return PIER_NO_NATIVE;
    return native_of(&stream->handle, stream->handle.sort == PIER__BLOCKING
                                          ? pier__blocking_endpoint(stream)
                                          : &stream->endpoint);
}

pier_native pier_listener_native(const pier_listener *listener)
{
    return listener ? native_of(&listener->resource.handle, &listener->resource.wide.endpoint)
                    : PIER_NO_NATIVE;
}

pier_native pier_udp_native(const pier_udp *udp)
{
    return udp ? native_of(&udp->resource.handle, &udp->resource.wide.endpoint) : PIER_NO_NATIVE;
}

pier_native pier_file_native(const pier_file *file)
{
    return file ? native_of(&file->handle, &file->endpoint) : PIER_NO_NATIVE;
}

pier_status pier_native_pipe(pier_loop *loop, pier_native *reader, pier_native *writer)
{
    if (!loop || !reader || !writer)
        return PIER_INVALID;
    pier__caller caller = {loop->backend};
    pier_native ends[2];
    pier_status status = loop->system->natives->pipe(&caller, ends);
    *reader = status == PIER_OK ? ends[0] : PIER_NO_NATIVE;
    *writer = status == PIER_OK ? ends[1] : PIER_NO_NATIVE;
    return pier__call_ended(loop, &caller, status);
}

void pier_native_close(pier_loop *loop, pier_native native)
{
    if (loop && native != PIER_NO_NATIVE)
        loop->system->natives->close(native);
}
