/** @file
 * C++: TLS. Only a program that uses pier::tls needs to link pier-tls. */
#ifndef PIER_CPP_TLS_HPP
#define PIER_CPP_TLS_HPP

#include <pier/cpp/stream.hpp>

namespace pier
{

/** The settings of a TLS client or server. Any number of loops and threads may share them.
 *
 * The functions that load settings read files and block. If they fail, the text of the exception
 * names the cause, unless `opts.reason` is set. */
class tls : public owner<pier_tls, pier_tls_free>
{
  public:
    using owner::owner;

    /** Returns the settings of a client. See pier_tls_client_new(). */
    static tls client(pier_tls_opts opts = {}) { return create(pier_tls_client_new, opts); }
    /** Returns the settings of a server. See pier_tls_server_new(). */
    static tls server(pier_tls_opts opts) { return create(pier_tls_server_new, opts); }

    /** Replaces all the settings. See pier_tls_update(). */
    void update(pier_tls_opts opts) const
    {
        load(opts, [this](const pier_tls_opts *given) { return pier_tls_update(get(), given); });
    }

    /** Gives a TLS connection to a server. See pier_tls_connect(). */
    operation<stream> connect(const loop_ref &home, std::string_view host, uint16_t port,
                              pier_tcp_opts opts = {}) const
    {
        return detail::on_loop(detail::to_stream, home, pier_tls_connect, *this, host, port, opts);
    }

    /** Gives a TLS stream over `plain`, as the client. See pier_tls_start().
     *
     * @param plain  If the operation starts, this object becomes empty. Otherwise it is unchanged.
     */
    operation<stream> start(stream &plain, std::string_view host) const
    {
        return detail::on_handle(detail::to_stream, std::move(plain), pier_tls_start, *this, host);
    }

    /** Gives a TLS stream over `plain`, as the server. See pier_tls_accept().
     *
     * @param plain  If the operation starts, this object becomes empty. Otherwise it is unchanged.
     */
    operation<stream> accept(stream &plain) const
    {
        return detail::on_handle(detail::to_stream, std::move(plain), pier_tls_accept, *this);
    }

    /** Returns what a handshake negotiated. The stream owns the text. See pier_tls_get_info(). */
    static pier_tls_info info(const stream &secured)
    {
        pier_tls_info negotiated{};
        negotiated.size = sizeof negotiated;
        secured.loop().check(pier_tls_get_info(secured.get(), &negotiated));
        return negotiated;
    }

  private:
    template <class F> static void load(pier_tls_opts opts, F function)
    {
        char reason[PIER_TLS_REASON_SIZE] = "";
        if (!opts.reason)
            opts.reason = reason;
        pier_status status = function(detail::sized(opts));
        if (status != PIER_OK && *reason)
            throw error(status, 0, reason);
        detail::check(status);
    }

    static tls create(pier_status (*function)(const pier_tls_opts *, pier_tls **),
                      pier_tls_opts opts)
    {
        pier_tls *made = nullptr;
        load(opts, [&](const pier_tls_opts *given) { return function(given, &made); });
        return tls(made);
    }
};

} // namespace pier

#endif
