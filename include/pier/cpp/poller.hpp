/** @file
 * C++: pollers, which wait for sockets that other code owns. */
#ifndef PIER_CPP_POLLER_HPP
#define PIER_CPP_POLLER_HPP

#include <pier/cpp/net.hpp>

namespace pier
{

/** A poller. It does not own its socket. */
class poller : public handle<pier_poller, pier_poller_close>
{
  public:
    using handle::handle;

    /** Returns a poller for `socket`, with an interest of 0. See pier_poller_open(). */
    static poller open(const loop_ref &home, pier_native socket)
    {
        return detail::open_handle<poller>(home, pier_poller_open, socket);
    }

    /** Replaces the interest, also that of a pending wait. See pier_poller_set(). */
    void set(uint32_t events) const { loop().check(pier_poller_set(get(), events)); }

    /** Gives the events of the interest that are ready. See pier_poller_wait(). */
    operation<uint32_t> wait() const
    {
        return detail::on_handle(detail::to_field<uint32_t, &pier_result::events>, *this,
                                 pier_poller_wait);
    }

    /** Closes the poller, which makes this object empty. See pier_poller_close(). */
    operation<> close()
    {
        return detail::on_handle(detail::to_nothing, std::move(*this), pier_poller_close);
    }
};

} // namespace pier

#endif
