/** @file
 * C++: the names and credentials of local streams, and passing sockets. */
#ifndef PIER_CPP_LOCAL_HPP
#define PIER_CPP_LOCAL_HPP

#include <pier/cpp/net.hpp>

namespace pier
{

/** Returns the name of a local listener. See pier_local_listener_name(). */
inline pier_local_name local_name(const listener &door)
{
    return detail::fetch<pier_local_name>(door.loop(), pier_local_listener_name, door.get());
}

/** Returns the name of this end of a local stream. See pier_local_own_name(). */
inline pier_local_name local_name(const stream &end)
{
    return detail::fetch<pier_local_name>(end.loop(), pier_local_own_name, end.get());
}

/** Returns the name of the other end of a local stream. See pier_local_peer_name(). */
inline pier_local_name local_peer_name(const stream &end)
{
    return detail::fetch<pier_local_name>(end.loop(), pier_local_peer_name, end.get());
}

/** Returns the credentials of a local stream's peer. See pier_local_peer_credentials(). */
inline pier_credentials local_peer_credentials(const stream &end)
{
    return detail::fetch<pier_credentials>(end.loop(), pier_local_peer_credentials, end.get());
}

namespace detail
{

/* The name is passed as bytes, because it may contain a NUL. */
template <class T, class Start>
operation<T> open_by_name(converter<T> convert, const loop_ref &home, Start *function,
                          const pier_local_name &name, pier_local_opts opts)
{
    opts.flags |= name.flags;
    opts.name_length = name.length < sizeof name.text ? name.length : UINT32_MAX;
    return on_loop(convert, home, function, std::span<const char>(name.text), opts);
}

inline native adopt_socket(context &plan, const pier_result &from)
{
    return {plan.loop, from.count ? from.natives[0] : PIER_NO_NATIVE};
}

} // namespace detail

/** Gives a listener on a name that may contain a NUL. See pier_local_listen(). */
inline operation<listener> local_listen(const loop_ref &home, const pier_local_name &name,
                                        pier_local_opts opts = {})
{
    return detail::open_by_name(detail::to_handle<listener, &pier_result::listener>, home,
                                pier_local_listen, name, opts);
}

/** Gives a connection to a name that may contain a NUL. See pier_local_connect(). */
inline operation<stream> local_connect(const loop_ref &home, const pier_local_name &name,
                                       pier_local_opts opts = {})
{
    return detail::open_by_name(detail::to_stream, home, pier_local_connect, name, opts);
}

/** Gives a duplicate of a socket to the peer. See pier_send_socket(). */
inline operation<> send_socket(const stream &channel, pier_native socket)
{
    return detail::on_handle(detail::to_nothing, channel, pier_send_socket, socket);
}

/** Gives a socket from the peer, or PIER_NO_NATIVE at the end. See pier_recv_socket(). */
inline operation<native> recv_socket(const stream &channel)
{
    return detail::on_handle<native>({detail::adopt_socket, PIER_END}, channel, pier_recv_socket);
}

} // namespace pier

#endif
