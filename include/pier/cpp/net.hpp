/** @file
 * C++: connecting, listening, name look-ups and UDP. A name that contains a NUL is refused with
 * PIER_INVALID. */
#ifndef PIER_CPP_NET_HPP
#define PIER_CPP_NET_HPP

#include <pier/cpp/stream.hpp>

namespace pier
{

/** Parses a numeric address. See pier_addr_parse(). */
inline pier_addr parse_addr(std::string_view host, uint16_t port)
{
    pier_addr parsed{};
    detail::check(pier_addr_parse(detail::terminated(host).c_str(), port, &parsed));
    return parsed;
}

/** Formats an address and its port. See pier_addr_format(). */
inline std::string to_string(const pier_addr &addr)
{
    char text[PIER_ADDR_TEXT_SIZE];
    return pier_addr_format(&addr, text);
}

/** A handle that accepts connections. */
class listener : public handle<pier_listener, pier_listener_close>
{
  public:
    using handle::handle;

    /** Takes over a native listening socket. See pier_adopt_listener(). */
    static listener adopt(const loop_ref &home, pier_native raw)
    {
        return detail::open_handle<listener>(home, pier_adopt_listener, raw);
    }

    /** Gives the next connection. See pier_accept(). */
    operation<stream> accept() const
    {
        return detail::on_handle(detail::to_stream, *this, pier_accept);
    }
    /** Returns the address of a TCP listener. See pier_listener_addr(). */
    pier_addr addr() const { return detail::fetch<pier_addr>(loop(), pier_listener_addr, get()); }
    /** Closes the listener, which makes this object empty. See pier_listener_close(). */
    operation<> close()
    {
        return detail::on_handle(detail::to_nothing, std::move(*this), pier_listener_close);
    }
};

/** Returns a TCP listener on a numeric address. See pier_listen(). */
inline listener listen(const loop_ref &home, std::string_view host, uint16_t port,
                       pier_tcp_opts opts = {})
{
    return detail::open_handle<listener>(home, pier_listen, detail::terminated(host).c_str(), port,
                                         detail::sized(opts));
}

/** Gives a TCP connection to a host name or a numeric address. See pier_connect(). */
inline operation<stream> connect(const loop_ref &home, std::string_view host, uint16_t port,
                                 pier_tcp_opts opts = {})
{
    return detail::on_loop(detail::to_stream, home, pier_connect, host, port, opts);
}

/** Gives a TCP connection to one address. See pier_connect_addr(). */
inline operation<stream> connect(const loop_ref &home, const pier_addr &addr,
                                 pier_tcp_opts opts = {})
{
    return detail::on_loop(detail::to_stream, home, pier_connect_addr, addr, opts);
}

/** Connects as connect() does, and retries after a failure. See pier_connect_retry(). */
inline operation<stream> connect_retry(const loop_ref &home, std::string_view host, uint16_t port,
                                       pier_retry_opts retry = {}, pier_tcp_opts opts = {})
{
    return detail::on_loop(detail::to_stream, home, pier_connect_retry, host, port, opts, retry);
}

/** Connects as connect() does, and then wraps as stream::wrap() does. See pier_connect_wrap(). */
inline operation<stream> connect_wrap(const loop_ref &home, std::string_view host, uint16_t port,
                                      pier_layer layer, void *state, pier_tcp_opts opts = {})
{
    return detail::on_loop(detail::to_stream, home, pier_connect_wrap, host, port, opts, layer,
                           state);
}

/** Gives a listener on a Unix socket or a named pipe. See pier_local_listen(). */
inline operation<listener> local_listen(const loop_ref &home, std::string_view name,
                                        pier_local_opts opts = {})
{
    return detail::on_loop(detail::to_handle<listener, &pier_result::listener>, home,
                           pier_local_listen, name, opts);
}

/** Gives a connection to a Unix socket or a named pipe. See pier_local_connect(). */
inline operation<stream> local_connect(const loop_ref &home, std::string_view name,
                                       pier_local_opts opts = {})
{
    return detail::on_loop(detail::to_stream, home, pier_local_connect, name, opts);
}

/** A datagram that was received. It can be passed to udp::send_batch() as a pier_datagram. */
struct datagram : pier_datagram {
    /** Owns the bytes that `data` points to, unless they are in the memory given to udp::read(). */
    pier::buf payload;
};

namespace detail
{

template <class T, const T *pier_result::*Field>
list<T> copy_array(context &, const pier_result &from)
{
    return copy_list(from.loop, from.*Field, from.count);
}

inline datagram retain_datagram(const pier_datagram &from) noexcept
{
    return {from, buf(pier_buf_retain(from.buf))};
}

inline datagram first_datagram(context &, const pier_result &from)
{
    return retain_datagram(from.datagrams[0]);
}

inline list<datagram> all_datagrams(context &, const pier_result &from)
{
    return {from.loop, from.count, 0,
            [&](size_t index) { return retain_datagram(from.datagrams[index]); }};
}

} // namespace detail

/** Gives the addresses of a host name. See pier_resolve(). */
inline operation<list<pier_addr>> resolve(const loop_ref &home, std::string_view host,
                                          uint16_t port, uint32_t family = 0)
{
    return detail::on_loop<list<pier_addr>>({detail::copy_array<pier_addr, &pier_result::addrs>},
                                            home, pier_resolve, host, port, family);
}

/** Gives the host name of an address. See pier_resolve_reverse(). */
inline operation<buf> resolve_reverse(const loop_ref &home, const pier_addr &addr)
{
    return detail::on_loop(detail::to_text, home, pier_resolve_reverse, addr);
}

/** Gives the canonical name of a host. See pier_resolve_canonical(). */
inline operation<buf> resolve_canonical(const loop_ref &home, std::string_view host)
{
    return detail::on_loop(detail::to_text, home, pier_resolve_canonical, host);
}

/** Gives the addresses of this machine's network interfaces. See pier_interfaces(). */
inline operation<list<pier_interface>> interfaces(const loop_ref &home)
{
    return detail::on_loop<list<pier_interface>>(
        {detail::copy_array<pier_interface, &pier_result::interfaces>}, home, pier_interfaces);
}

/** Waits until a native socket is ready, and gives the ready events. See pier_poll(). */
inline operation<uint32_t> poll(const loop_ref &home, pier_native socket, uint32_t events)
{
    return detail::on_loop(detail::to_field<uint32_t, &pier_result::events>, home, pier_poll,
                           socket, events);
}

/** A UDP socket. */
class udp : public handle<pier_udp, pier_udp_close>
{
  public:
    using handle::handle;

    /** Returns a socket that is bound to a numeric address. See pier_udp_open(). */
    static udp open(const loop_ref &home, std::string_view host, uint16_t port,
                    pier_udp_opts opts = {})
    {
        return detail::open_handle<udp>(home, pier_udp_open, detail::terminated(host).c_str(), port,
                                        detail::sized(opts));
    }

    /** Takes over a native UDP socket. See pier_adopt_udp(). */
    static udp adopt(const loop_ref &home, pier_native raw)
    {
        return detail::open_handle<udp>(home, pier_adopt_udp, raw);
    }
    /** Connects the socket to one peer. See pier_udp_connect(). */
    void connect(const pier_addr &peer) const { loop().check(pier_udp_connect(get(), &peer)); }
    /** Removes the socket's peer. See pier_udp_disconnect(). */
    void disconnect() const { loop().check(pier_udp_disconnect(get())); }
    /** Returns the address that the socket is bound to. See pier_udp_local_addr(). */
    pier_addr local_addr() const
    {
        return detail::fetch<pier_addr>(loop(), pier_udp_local_addr, get());
    }

    /** Sends one datagram to the connected peer. See pier_udp_send(). */
    operation<> send(bytes data) const
    {
        return detail::on_handle(detail::to_nothing, *this, pier_udp_send, data, data.size(),
                                 nullptr);
    }

    /** Sends one datagram to `peer`. See pier_udp_send(). */
    operation<> send(bytes data, const pier_addr &peer) const
    {
        return detail::on_handle(detail::to_nothing, *this, pier_udp_send, data, data.size(), peer);
    }

    /** Sends several pieces of memory as one datagram to the connected peer. See
     * pier_udp_sendv(). */
    operation<> sendv(std::span<const pier_bytes> pieces) const
    {
        return detail::on_handle(detail::to_nothing, *this, pier_udp_sendv, pieces, pieces.size(),
                                 nullptr);
    }

    /** Sends several pieces of memory as one datagram to `peer`. See pier_udp_sendv(). */
    operation<> sendv(std::span<const pier_bytes> pieces, const pier_addr &peer) const
    {
        return detail::on_handle(detail::to_nothing, *this, pier_udp_sendv, pieces, pieces.size(),
                                 peer);
    }

    /** Sends several datagrams, whose payloads are borrowed. See pier_udp_send_batch(). */
    operation<> send_batch(std::span<const pier_datagram> datagrams) const
    {
        return detail::on_handle(detail::to_nothing, *this, pier_udp_send_batch, datagrams,
                                 datagrams.size());
    }

    /** Gives one datagram, whose payload is stored in `into`. See pier_udp_read(). */
    operation<datagram> read(space into) const
    {
        return detail::on_handle<datagram>({detail::first_datagram}, *this, pier_udp_read,
                                           into.data(), into.size());
    }

    /** Gives one datagram in a pooled buffer. See pier_udp_recv(). */
    operation<datagram> recv() const
    {
        return detail::on_handle<datagram>({detail::first_datagram}, *this, pier_udp_recv,
                                           size_t{1});
    }

    /** Gives between 1 and `max_count` datagrams in pooled buffers. See pier_udp_recv(). */
    operation<list<datagram>> recv(size_t max_count) const
    {
        return detail::on_handle<list<datagram>>({detail::all_datagrams}, *this, pier_udp_recv,
                                                 max_count);
    }

    /** Closes the socket, which makes this object empty. See pier_udp_close(). */
    operation<> close()
    {
        return detail::on_handle(detail::to_nothing, std::move(*this), pier_udp_close);
    }
};

} // namespace pier

#endif
