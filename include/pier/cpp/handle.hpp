/** @file
 * C++: the base classes of the objects that own a C object. */
#ifndef PIER_CPP_HANDLE_HPP
#define PIER_CPP_HANDLE_HPP

#include <pier/cpp/loop.hpp>

namespace pier
{

/** Owns a C object that may outlive its loop, and frees it with `Free`. It can only be moved. */
template <class C, void (*Free)(C *)> class owner
{
  public:
    /** Creates an empty object. */
    owner() noexcept = default;
    /** Takes over a C object, which may be NULL. */
    explicit owner(C *raw) noexcept : raw_(raw) {}

    /** Returns the C object, or NULL if this object is empty. */
    C *get() const noexcept { return raw_.get(); }
    /** Gives up the C object, which the caller must free. */
    [[nodiscard]] C *release() noexcept { return raw_.release(); }
    /** Returns whether this object is not empty. */
    explicit operator bool() const noexcept { return get() != nullptr; }

  private:
    struct deleter {
        void operator()(C *raw) const noexcept { Free(raw); }
    };
    std::unique_ptr<C, deleter> raw_;
};

/** Owns a handle of a loop. It can only be moved.
 *
 * The destructor, and an assignment, start to close the handle and do not wait. If the loop is
 * freed first, the loop closes the handle and this object becomes empty. Operations then fail with
 * PIER_CLOSED. On any other empty object they fail with PIER_INVALID.
 *
 * Do not close the C handle yourself, or pass it to pier_scope_own(), without release(). */
template <class C, pier_status (*Close)(C *, pier_cb *, void *)> class handle
{
  public:
    /** Creates an empty object. */
    handle() noexcept = default;
    /** Takes over a C handle of the loop `home`. The handle may be NULL. */
    handle(loop_ref home, C *raw) noexcept : loop_(std::move(home)), raw_(raw) {}
    /** Takes the handle of `other`. Pending operations continue. */
    handle(handle &&other) noexcept : loop_(std::move(other.loop_)), raw_(other.raw_)
    {
        other.raw_ = nullptr;
    }

    /** Closes this object's handle, and takes the handle of `other`. */
    handle &operator=(handle &&other) noexcept
    {
        handle taken(std::move(other));
        std::swap(loop_, taken.loop_);
        std::swap(raw_, taken.raw_);
        return *this;
    }

    /** Starts to close the handle. */
    ~handle()
    {
        if (get())
            Close(raw_, nullptr, nullptr);
    }

    /** Returns the C handle, or NULL if this object is empty. */
    C *get() const noexcept { return loop_ ? raw_ : nullptr; }
    /** Returns whether this object is not empty. */
    explicit operator bool() const noexcept { return get() != nullptr; }
    /** Returns the handle's loop. */
    const loop_ref &loop() const noexcept { return loop_; }

    /** Gives up the C handle, which the caller must close. */
    [[nodiscard]] C *release() noexcept
    {
        C *raw = get();
        raw_ = nullptr;
        return raw;
    }

  private:
    loop_ref loop_;
    C *raw_ = nullptr;
};

namespace detail
{

/* Calls a C function whose last parameter receives a value, and returns that value. */
template <class T, class F, class... Args>
T fetch(const loop_ref &home, F *function, Args... arguments)
{
    T value{};
    home.check(function(arguments..., &value));
    return value;
}

/* Calls a C function that opens a handle on a loop. */
template <class Handle, class F, class... Args>
Handle open_handle(const loop_ref &home, F *function, Args... arguments)
{
    using pointer = decltype(Handle().get());
    return Handle(home, fetch<pointer>(home, function, home.get(), arguments...));
}

} // namespace detail

/** A thread pool that loops can share through pier_loop_opts.pool. */
class pool : public owner<pier_pool, pier_pool_free>
{
  public:
    using owner::owner;

    /** Creates a pool. See pier_pool_new(). */
    static pool create(pier_pool_opts opts = {})
    {
        pier_pool *made = nullptr;
        detail::check(pier_pool_new(detail::sized(opts), &made));
        return pool(made);
    }
};

/** Owns a simulation from pier_sim_new(). */
using sim = owner<pier_sim, pier_sim_free>;
/** Owns a rate limiter from pier_limiter_new(). */
using limiter = owner<pier_limiter, pier_limiter_free>;
/** Owns a chain from pier_chain_new(). */
using chain = owner<pier_chain, pier_chain_free>;
/** Owns a growing buffer from pier_bytebuf_new(). */
using bytebuf = owner<pier_bytebuf, pier_bytebuf_free>;
/** Owns a frame decoder from pier_decoder_new(). */
using decoder = owner<pier_decoder, pier_decoder_free>;

} // namespace pier

#endif
