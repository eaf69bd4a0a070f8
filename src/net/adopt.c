/* Adopting native handles as streams, listeners, UDP sockets and files, and getting native handles:
 * of a listener, of a UDP socket, and from socket activation. */
#include "fs/file.h"
#include "net/listener.h"
#include "net/tcp.h"
#include "net/udp.h"
#include "stream/native.h"

#include <pier/native.h>

static pier_status adopt(pier_loop *loop, pier__endpoint *endpoint, pier_native native,
                         pier__handle_info info)
{
    pier__caller caller = {loop->backend};
    pier_status status = pier__save_os_error(
        loop, &caller, loop->system->natives->adopt(&caller, endpoint, native, info));
    bool listens_on_tcp = info.kind == PIER__KIND_TCP_LISTENER;
    return status == PIER_OK && listens_on_tcp ? pier__tcp_apply_defaults(loop, endpoint) : status;
}

pier_status pier_adopt_stream(pier_loop *loop, pier_native native, pier_stream **stream)
{
    if (!stream)
        return PIER_INVALID;
    pier_status status = pier__stream_adopt(loop, native, stream);
    if (status == PIER_OK && (*stream)->handle.kind == PIER__KIND_TCP)
        status = pier__tcp_apply_defaults(loop, &(*stream)->endpoint);
    *stream = pier__handle_open_or_free(*stream, status);
    return status;
}

pier_status pier_adopt_listener(pier_loop *loop, pier_native native, pier_listener **listener)
{
    if (!listener)
        return PIER_INVALID;
    *listener = NULL;
    pier__handle_info info;
    pier_status status = pier__native_examine(loop, native, &info);
    if (status == PIER_OK && info.kind != PIER__KIND_TCP_LISTENER &&
        info.kind != PIER__KIND_LOCAL_LISTENER)
        status = PIER_INVALID;
    if (status == PIER_OK)
        status = pier__listener_new(loop, info.kind, listener);
    if (status != PIER_OK)
        return status;
    (*listener)->is_adopted_tcp = info.kind == PIER__KIND_TCP_LISTENER;
    status = adopt(loop, &(*listener)->base.large.endpoint, native, info);
    *listener = pier__handle_open_or_free(*listener, status);
    return status;
}

pier_status pier_adopt_udp(pier_loop *loop, pier_native native, pier_udp **udp)
{
    if (!udp)
        return PIER_INVALID;
    *udp = NULL;
    pier__handle_info info;
    pier_status status = pier__native_examine(loop, native, &info);
    if (status == PIER_OK)
        status = info.kind == PIER__KIND_UDP ? pier__udp_new(loop, udp) : PIER_INVALID;
    if (status != PIER_OK)
        return status;
    status = adopt(loop, &(*udp)->base.large.endpoint, native, info);
    if (status == PIER_OK)
        status = pier__udp_query_addresses(*udp);
    if (status == PIER_OK)
        status = pier__udp_reclaim(*udp);
    *udp = pier__handle_open_or_free(*udp, status);
    return status;
}

pier_status pier_adopt_file(pier_loop *loop, pier_native native, uint32_t flags, pier_file **file)
{
    if (!file)
        return PIER_INVALID;
    *file = NULL;
    pier__handle_info info;
    pier_status status = pier__native_examine(loop, native, &info);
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
    *file = pier__handle_open_or_free(made, status);
    return status;
}

static pier_native native_of(const pier__handle *handle, const pier__endpoint *endpoint)
{
    return handle->closing ? PIER_NO_NATIVE : handle->loop->system->natives->native_of(endpoint);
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

pier_status pier_activation_take(pier_loop *loop, const char *name, pier_native *native)
{
    if (native)
        *native = PIER_NO_NATIVE;
    if (!loop || !native)
        return PIER_INVALID;
    const pier__native_calls *natives = loop->system->natives;
    return natives->take_activated ? natives->take_activated(name, native) : PIER_NOT_FOUND;
}
