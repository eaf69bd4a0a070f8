/* Conversions between streams and native handles: opening the standard streams, adopting a native
 * handle, and creating a native pipe. */
#include "stream/native.h"

#include "stream/blocking.h"
#include "stream/stack.h"

pier_status pier__native_examine(pier_loop *loop, pier_native native, pier__handle_info *info)
{
    if (pier__loop_check(loop) != PIER_OK)
        return pier__loop_check(loop);
    pier__caller caller = {loop->backend};
    return pier__save_os_error(loop, &caller,
                               loop->system->natives->examine(&caller, native, info));
}

pier_status pier__stream_open_native(pier_stream *stream, pier_native native,
                                     pier__handle_info info)
{
    pier_loop *loop = stream->handle.loop;
    pier__caller caller = {loop->backend};
    pier_status status =
        info.kind == PIER__KIND_BLOCKING
            ? pier__blocking_adopt(stream, &caller, native, info)
            : loop->system->natives->adopt(&caller, &stream->endpoint, native, info);
    return pier__save_os_error(loop, &caller, status);
}

pier_status pier__stream_of_native(pier_loop *loop, pier_native native, pier__handle_info info,
                                   pier_stream **stream)
{
    pier_stream *made = *stream = pier__stream_new(loop, info.kind);
    if (!made)
        return PIER_NO_MEMORY;
    made->read_status = info.readable ? PIER_OK : PIER_INVALID;
    made->write_status = info.writable ? PIER_OK : PIER_INVALID;
    return pier__stream_open_native(made, native, info);
}

pier_status pier__stream_adopt(pier_loop *loop, pier_native native, pier_stream **stream)
{
    *stream = NULL;
    pier__handle_info info;
    pier_status status = pier__native_examine(loop, native, &info);
    if (status != PIER_OK)
        return status;
    if (info.kind == PIER__KIND_FILE)
        info.kind = PIER__KIND_BLOCKING;
    if (info.kind != PIER__KIND_TCP && info.kind != PIER__KIND_LOCAL &&
        info.kind != PIER__KIND_BLOCKING)
        return PIER_INVALID;
    return pier__stream_of_native(loop, native, info, stream);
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
    status = pier__stream_of_native(loop, native, info, stream);
    *stream = pier__handle_open_or_free(*stream, status);
    if (status != PIER_OK)
        pier_native_close(loop, native);
    return status;
}

pier_native pier_stream_native(const pier_stream *stream)
{
    if (stream && !stream->handle.closing && pier__stream_below(stream))
        stream = pier__stream_bottom(pier__stream_below(stream));
    if (!stream || stream->handle.closing || stream->handle.kind == PIER__KIND_FORCE_CLOSED)
        return PIER_NO_NATIVE;
    const pier__native_calls *natives = stream->handle.loop->system->natives;
    if (!pier__stream_has_transport(stream))
        return natives->native_of(&stream->endpoint);
    const pier__transport_type *type = stream->transport->type;
    return type->endpoint ? natives->native_of(type->endpoint(stream->transport)) : PIER_NO_NATIVE;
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
