/* The options and addresses of TCP sockets. */
#include "net/tcp.h"

#include "base/addr.h"
#include "base/opts.h"
#include "loop/request.h"
#include "stream/stack.h"

#include <stdio.h>

pier_status pier__tcp_read_opts(pier_tcp_opts *opts, const pier_tcp_opts *given)
{
    pier_status status = pier__opts_read(opts, sizeof *opts, given);
    if (status != PIER_OK)
        return status;
    if (opts->reserved ||
        (opts->flags & ~(uint32_t)(PIER_TCP_DELAY | PIER_TCP_IPV6_ONLY | PIER_TCP_REUSE_PORT)))
        return PIER_UNSUPPORTED;
    if (opts->keep_alive_seconds > PIER_MAX_KEEP_ALIVE || opts->send_buffer > INT32_MAX ||
        opts->receive_buffer > INT32_MAX || opts->backlog > INT32_MAX)
        return PIER_LIMIT;
    if (opts->lead < 0 || !pier__is_family_or_any(opts->family))
        return PIER_INVALID;
    if (opts->source && (!pier__addr_is_valid(opts->source) ||
                         (opts->family && opts->family != opts->source->family)))
        return PIER_INVALID;
    if (opts->source)
        opts->family = opts->source->family;
    return PIER_OK;
}

pier_status pier__tcp_target_read(pier__tcp_target *target, const char *host, uint16_t port,
                                  const pier_tcp_opts *opts)
{
    pier_status status = pier__tcp_read_opts(&target->opts, opts);
    if (status != PIER_OK)
        return status;
    target->opts.size = sizeof target->opts;
    if (target->opts.source) {
        target->source = *target->opts.source;
        target->opts.source = &target->source;
    }
    target->port = port;
    int length = snprintf(target->host, sizeof target->host, "%s", host);
    return (size_t)length < sizeof target->host ? PIER_OK : PIER_BAD_ADDRESS;
}

static pier_status set_option(pier_loop *loop, pier__endpoint *endpoint, pier_tcp_option option,
                              uint32_t value)
{
    pier__control call = {PIER__SET_OPTION, option, .value = (int32_t)value};
    return pier__control_run(loop, endpoint, &call);
}

static pier_status apply(pier_loop *loop, pier__endpoint *endpoint, const pier_addr *addr,
                         const pier_tcp_opts *opts)
{
    /* On a new socket, each of these options is off or has the OS's default, so a value of 0 needs
     * no call. */
    const struct {
        pier_tcp_option option;
        uint32_t value;
    } all[] = {
        {PIER_TCP_NO_DELAY, !(opts->flags & PIER_TCP_DELAY)},
        {PIER_TCP_KEEP_ALIVE, opts->keep_alive_seconds},
        {PIER_TCP_SEND_BUFFER, opts->send_buffer},
        {PIER_TCP_RECEIVE_BUFFER, opts->receive_buffer},
    };
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
        pier_status status =
            all[i].value ? set_option(loop, endpoint, all[i].option, all[i].value) : PIER_OK;
        if (status != PIER_OK)
            return status;
    }
    if (addr->family != PIER_IPV6)
        return PIER_OK;
    pier__control call = {PIER__SET_IPV6_ONLY, .is_ipv6_only = opts->flags & PIER_TCP_IPV6_ONLY};
    return pier__control_run(loop, endpoint, &call);
}

static pier_status prepare_listen(pier_loop *loop, pier__endpoint *endpoint, uint32_t flags)
{
    pier_status status = pier__control_do(loop, endpoint, PIER__PREPARE_LISTEN);
    if (status == PIER_OK && (flags & PIER_TCP_REUSE_PORT))
        status = pier__control_do(loop, endpoint, PIER__REUSE_PORT);
    return status;
}

pier_status pier__socket_run_hook(pier_loop *loop, const pier__endpoint *endpoint,
                                  const pier_addr *addr, pier_socket_hook *hook, void *context)
{
    if (!hook)
        return PIER_OK;
    int status = hook(context, loop->system->natives->native_of(endpoint), addr);
    bool is_status = status <= 0 && status >= INT16_MIN; /* an operation keeps 16 bits */
    return pier__save_os_error(loop, &(pier__caller){0},
                               is_status ? (pier_status)status : PIER_INVALID);
}

pier_status pier__tcp_open(pier_loop *loop, pier__endpoint *endpoint, const pier_addr *addr,
                           const pier_tcp_opts *opts, pier__control *last)
{
    bool listens = last && last->kind == PIER__LISTEN;
    pier__control call = {PIER__OPEN_TCP, .addr = *addr, .connects = !listens};
    pier_status status = pier__control_run(loop, endpoint, &call);
    if (status != PIER_OK)
        return status;
    status = apply(loop, endpoint, addr, opts);
    if (status == PIER_OK && listens)
        status = prepare_listen(loop, endpoint, opts->flags);
    if (status == PIER_OK)
        status = pier__socket_run_hook(loop, endpoint, addr, opts->configure, opts->context);
    if (status == PIER_OK && last)
        status = pier__control_run(loop, endpoint, last);
    if (status != PIER_OK)
        pier__control_do(loop, endpoint, PIER__DISCARD);
    return status;
}

/* Only a shortage is reported as a failure. Some systems refuse to set options on a broken
 * connection, and the first read reports that the connection is broken. */
pier_status pier__tcp_apply_defaults(pier_loop *loop, pier__endpoint *endpoint)
{
    pier_status status = set_option(loop, endpoint, PIER_TCP_NO_DELAY, 1);
    if (!pier__is_shortage(status))
        status = pier__control_do(loop, endpoint, PIER__RESET_OPTIONS);
    return pier__is_shortage(status) ? status : PIER_OK;
}

pier_status pier__socket_address(pier_loop *loop, pier__endpoint *endpoint,
                                 pier__control_kind which, pier_addr *addr)
{
    pier__control call = {.kind = which};
    pier_status status = pier__control_run(loop, endpoint, &call);
    pier__addr_unmap(&call.addr);
    *addr = call.addr;
    return status;
}

/* Checks that `*stream` is an open TCP stream or has such a stream under its layers, and replaces
 * `*stream` by that TCP stream. */
static pier_status find_socket(pier_stream **stream, bool arguments_are_valid)
{
    if (!*stream)
        return PIER_INVALID;
    bool is_closing = (*stream)->handle.closing;
    if (is_closing && (*stream)->handle.kind == PIER__KIND_LAYERED)
        return PIER_CLOSED;
    *stream = pier__stream_bottom(*stream);
    if ((*stream)->handle.kind == PIER__KIND_FORCE_CLOSED)
        return PIER_CLOSED;
    if ((*stream)->handle.kind != PIER__KIND_TCP || !arguments_are_valid)
        return PIER_INVALID;
    return is_closing ? PIER_CLOSED : PIER_OK;
}

static pier_status stream_address(pier_stream *stream, pier__control_kind which, pier_addr *addr)
{
    pier_status status = find_socket(&stream, addr != NULL);
    if (status != PIER_OK)
        return status;
    return pier__socket_address(stream->handle.loop, &stream->endpoint, which, addr);
}

pier_status pier_tcp_local_addr(pier_stream *stream, pier_addr *addr)
{
    return stream_address(stream, PIER__GET_LOCAL, addr);
}

pier_status pier_tcp_peer_addr(pier_stream *stream, pier_addr *addr)
{
    return stream_address(stream, PIER__GET_PEER, addr);
}

static pier_status check_value(pier_tcp_option option, uint32_t value)
{
    switch (option) {
    case PIER_TCP_NO_DELAY:
        return value <= 1 ? PIER_OK : PIER_INVALID;
    case PIER_TCP_KEEP_ALIVE:
        return value <= PIER_MAX_KEEP_ALIVE ? PIER_OK : PIER_LIMIT;
    case PIER_TCP_SEND_BUFFER:
    case PIER_TCP_RECEIVE_BUFFER:
        if (value == 0)
            return PIER_INVALID;
        return value <= INT32_MAX ? PIER_OK : PIER_LIMIT;
    }
    return PIER_UNSUPPORTED;
}

pier_status pier_tcp_set(pier_stream *stream, pier_tcp_option option, uint32_t value)
{
    pier_status status = find_socket(&stream, true);
    if (status == PIER_OK)
        status = check_value(option, value);
    if (status != PIER_OK)
        return status;
    return set_option(stream->handle.loop, &stream->endpoint, option, value);
}

pier_status pier_tcp_get(pier_stream *stream, pier_tcp_option option, uint32_t *value)
{
    pier_status status = find_socket(&stream, value != NULL);
    if (status == PIER_OK)
        status = check_value(option, 1);
    if (status != PIER_OK)
        return status;
    pier__control call = {PIER__GET_OPTION, .option = option};
    status = pier__control_run(stream->handle.loop, &stream->endpoint, &call);
    bool is_boolean = option == PIER_TCP_NO_DELAY || option == PIER_TCP_KEEP_ALIVE;
    *value = is_boolean ? call.value != 0 : (uint32_t)call.value;
    return status;
}
