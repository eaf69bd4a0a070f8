/* Handles made of the OS's own objects, and the objects behind handles. */
#include "fs/file.h"
#include "net/listener.h"
#include "net/tcp.h"
#include "net/udp.h"
#include "stream/blocking.h"

#include <pier/native.h>

static pier_status examine(pier_loop *loop, pier_native native, pier__handle_info *info)
{
    if (!loop)
        return PIER_INVALID;
    if (pier__loop_check(loop) != PIER_OK)
        return pier__loop_check(loop);
    pier__caller caller = {loop->backend};
    return pier__save_os_error(loop, &caller,
                               loop->system->natives->examine(&caller, native, info));
}

static pier_status adopt(pier_loop *loop, pier__endpoint *endpoint, pier_native native,
                         pier__handle_info info)
{
    pier__caller caller = {loop->backend};
    pier_status status = pier__save_os_error(
        loop, &caller, loop->system->natives->adopt(&caller, endpoint, native, info));
    bool is_tcp = info.kind == PIER__KIND_TCP || info.kind == PIER__KIND_TCP_LISTENER;
    return status == PIER_OK && is_tcp ? pier__tcp_apply_defaults(loop, endpoint) : status;
}

static pier_status make_stream(pier_loop *loop, pier_native native, pier__handle_info info,
                               pier_stream **stream)
{
    pier_stream *made = pier__stream_new(loop, info.kind);
    if (!made)
        return PIER_NO_MEMORY;
    made->read_end = info.readable ? PIER_OK : PIER_INVALID;
    made->write_end = info.writable ? PIER_OK : PIER_INVALID;
    pier__caller caller = {loop->backend};
    pier_status status =
        info.kind == PIER__KIND_BLOCKING
            ? pier__save_os_error(loop, &caller, pier__blocking_adopt(made, &caller, native, info))
            : adopt(loop, &made->endpoint, native, info);
    *stream = pier__stream_open_or_free(made, status);
    return status;
}

pier_status pier_adopt_stream(pier_loop *loop, pier_native native, pier_stream **stream)
{
    if (!stream)
        return PIER_INVALID;
    *stream = NULL;
    pier__handle_info info;
    pier_status status = examine(loop, native, &info);
    if (status != PIER_OK)
        return status;
    if (info.kind == PIER__KIND_FILE)
        info.kind = PIER__KIND_BLOCKING;
    if (info.kind != PIER__KIND_TCP && info.kind != PIER__KIND_LOCAL &&
        info.kind != PIER__KIND_BLOCKING)
        return PIER_INVALID;
    return make_stream(loop, native, info, stream);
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
        return pier__save_os_error(loop, &caller, status);

    pier__handle_info info = {PIER__KIND_BLOCKING, which == PIER_STDIN, which != PIER_STDIN};
    status = make_stream(loop, native, info, stream);
    if (status != PIER_OK)
        pier_native_close(loop, native);
    return status;
}

pier_status pier_adopt_listener(pier_loop *loop, pier_native native, pier_listener **listener)
{
    if (!listener)
        return PIER_INVALID;
    *listener = NULL;
    pier__handle_info info;
    pier_status status = examine(loop, native, &info);
    if (status == PIER_OK && info.kind != PIER__KIND_TCP_LISTENER &&
        info.kind != PIER__KIND_LOCAL_LISTENER)
        status = PIER_INVALID;
    if (status == PIER_OK)
        status = pier__listener_new(loop, info.kind, listener);
    if (status != PIER_OK)
        return status;
    (*listener)->is_adopted_tcp = info.kind == PIER__KIND_TCP_LISTENER;
    status = adopt(loop, &(*listener)->base.large.endpoint, native, info);
    *listener = pier__queued_handle_open_or_free(&(*listener)->base, status);
    return status;
}

pier_status pier_adopt_udp(pier_loop *loop, pier_native native, pier_udp **udp)
{
    if (!udp)
        return PIER_INVALID;
    *udp = NULL;
    pier__handle_info info;
    pier_status status = examine(loop, native, &info);
    if (status == PIER_OK)
        status = info.kind == PIER__KIND_UDP ? pier__udp_new(loop, udp) : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    status = adopt(loop, &(*udp)->base.large.endpoint, native, info);
    (*udp)->may_get_gro_packets = true;
    if (status == PIER_OK)
        status = pier__udp_learn_addresses(*udp);
    *udp = pier__queued_handle_open_or_free(&(*udp)->base, status);
    return status;
}

pier_status pier_adopt_file(pier_loop *loop, pier_native native, uint32_t flags, pier_file **file)
{
    if (!file)
        return PIER_INVALID;
    *file = NULL;
    pier__handle_info info;
    pier_status status = examine(loop, native, &info);
    if (status == PIER_OK)
        status = info.kind == PIER__KIND_FILE ? pier__file_check_flags(flags) : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    if (((flags & PIER_FILE_READ) && !info.readable) ||
        ((flags & PIER_FILE_WRITE) && !info.allows_positioned_writes) ||
        ((flags & PIER_FILE_APPEND) && !info.allows_appends))
        return PIER_INVALID;
    pier_file *made = pier__file_new(loop, flags);
    if (!made)
        return PIER_NO_MEMORY;
    status = adopt(loop, &made->endpoint, native, info);
    *file = pier__file_open_or_free(made, status);
    return status;
}

static pier_native native_of(const pier__handle *handle, const pier__endpoint *endpoint)
{
    return handle->closing ? PIER_NO_NATIVE : handle->loop->system->natives->native_of(endpoint);
}

pier_native pier_stream_native(const pier_stream *stream)
{
    if (stream && !stream->handle.closing && stream->handle.kind == PIER__KIND_LAYERED)
        stream = pier__stream_bottom(pier__stream_below(stream));
    if (!stream || stream->handle.closing || stream->handle.kind == PIER__KIND_MEMORY ||
        stream->handle.kind == PIER__KIND_FORCE_CLOSED)
        return PIER_NO_NATIVE;
    return native_of(&stream->handle, stream->handle.kind == PIER__KIND_BLOCKING
                                          ? pier__blocking_endpoint(stream)
                                          : &stream->endpoint);
}

pier_native pier_listener_native(const pier_listener *listener)
{
    return listener ? native_of(&listener->base.handle, &listener->base.large.endpoint)
                    : PIER_NO_NATIVE;
}

pier_native pier_udp_native(const pier_udp *udp)
{
    return udp ? native_of(&udp->base.handle, &udp->base.large.endpoint) : PIER_NO_NATIVE;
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
    return pier__save_os_error(loop, &caller, status);
}

void pier_native_close(pier_loop *loop, pier_native native)
{
    if (loop && native != PIER_NO_NATIVE)
        loop->system->natives->close(native);
}
