/** @file
 * C++: a call of a start function that has yet to be made. Nothing here is public. */
#ifndef PIER_CPP_PLAN_HPP
#define PIER_CPP_PLAN_HPP

#include <pier/cpp/memory.hpp>
#include <pier/cpp/promise.hpp>

#include <array>

namespace pier::detail
{

/* What an operation needs until it has completed. */
struct context {
    loop_ref loop;
    std::array<buf, 3> kept;            /* copies of arguments */
    std::array<const void *, 3> used{}; /* the handles that were arguments */
    pooled_ptr<pooled> state;
    pier_status refusal = PIER_OK; /* why the arguments could not be kept */

    /* Returns null, and sets `refusal`, on failure. */
    pier_buf *keep(pier_buf *buffer) noexcept
    {
        buf held(buffer);
        for (buf &place : kept) {
            if (held && !place)
                return (place = std::move(held)).get();
        }
        refusal = held ? PIER_LIMIT : PIER_NO_MEMORY;
        return nullptr;
    }

    void *keep_copy(const void *data, size_t size) noexcept
    {
        return pier_buf_data(keep(pier_buf_copy(loop.get(), data, size)));
    }

    /* Copies a text to `place` with a terminating NUL, and returns the end of the copy. */
    char *put_text(char *place, std::string_view text) noexcept
    {
        if (text.find('\0') != text.npos)
            refusal = PIER_INVALID;
        place[text.copy(place, text.size())] = '\0';
        return place + text.size() + 1;
    }

    const char *keep_text(std::string_view text) noexcept
    {
        auto *copy =
            static_cast<char *>(pier_buf_data(keep(pier_buf_new(loop.get(), text.size() + 1))));
        if (copy)
            put_text(copy, text);
        return copy;
    }

    void note_use(const void *raw) noexcept { used = {raw, used[0], used[1]}; }
    bool has_used(const void *raw) const noexcept
    {
        return raw == used[0] || raw == used[1] || raw == used[2];
    }
};

/* An operation starts later than the call that describes it. So hold() turns each argument into a
 * trivially copyable value that lasts, and pass() turns that value into the C argument. */

template <class T>
concept owning = requires(T &object)
{
    object.release();
    object.get();
};

template <class T>
concept option_struct = std::is_class_v<T> && std::is_same_v<decltype(T::size), uint32_t>;

template <class T> struct lent {
    const T *object;
};
template <class T> struct given {
    T *object;
}; /* the operation takes it over if it starts */
template <class T> struct pointed_to {
    T value;
};

template <class T> inline constexpr bool is_span = false;
template <class T, size_t N> inline constexpr bool is_span<std::span<T, N>> = true;

template <class Arg> auto hold(context &plan, Arg &&argument) noexcept
{
    using T = std::remove_cvref_t<Arg>;
    if constexpr (std::is_base_of_v<loop_ref, T>) {
        return argument.get();
    } else if constexpr (std::is_same_v<T, buf>) {
        return argument ? plan.keep(pier_buf_retain(argument.get())) : nullptr;
    } else if constexpr (owning<T> && std::is_lvalue_reference_v<Arg>) {
        return lent<T>{&argument};
    } else if constexpr (owning<T>) {
        return given<T>{&argument};
    } else if constexpr (std::is_same_v<T, bytes>) {
        const void *data = argument.data();
        return argument.is_temporary() ? plan.keep_copy(data, argument.size()) : data;
    } else if constexpr (is_span<T>) {
        return static_cast<const typename T::value_type *>(
            plan.keep_copy(argument.data(), argument.size_bytes()));
    } else if constexpr (std::is_class_v<T> && std::is_convertible_v<T, std::string_view>) {
        return plan.keep_text(argument);
    } else if constexpr (std::is_convertible_v<T, duration>) {
        return duration(argument).count();
    } else if constexpr (option_struct<T>) {
        pointed_to<T> copy{argument};
        sized(copy.value);
        return copy;
    } else if constexpr (std::is_same_v<T, pier_addr>) {
        return pointed_to<T>{argument};
    } else {
        return argument;
    }
}

/* The handles that a result either repeats from the arguments, or has created. */
template <class T>
inline constexpr bool is_result_handle =
    std::is_same_v<T, pier_stream *> || std::is_same_v<T, pier_listener *> ||
    std::is_same_v<T, pier_file *> || std::is_same_v<T, pier_dir *> ||
    std::is_same_v<T, pier_watch *>;

template <class T> T pass(context &plan, const T &held) noexcept
{
    if constexpr (is_result_handle<T>)
        plan.note_use(held);
    return held;
}

template <class T> auto pass(context &plan, const lent<T> &held) noexcept
{
    return pass(plan, held.object->get());
}

/* The result may have a new stream at the same address, so this is not noted as a use. */
template <class T> auto pass(context &, const given<T> &held) noexcept
{
    return held.object->get();
}

template <class T> const T *pass(context &, const pointed_to<T> &held) noexcept
{
    return &held.value;
}

template <class T> void after_start(const T &) noexcept
{
}
template <class T> void after_start(const given<T> &held) noexcept
{
    static_cast<void>(held.object->release());
}

/* A start function and its arguments, stored in place. */
class plan
{
  public:
    context shared;
    limits limit;
    bool is_background = false;
    bool is_close; /* the start function returns a status, and has no id */

    template <class Start, class... Args>
    plan(const loop_ref &home, Start *function, Args &&...arguments) noexcept
    {
        shared.loop = home;
        bind(function, hold(shared, std::forward<Args>(arguments))...);
    }

    /* Returns the id, 0 for a close that has started, or a negative status. The plan's context may
     * have been moved to `owner`. */
    pier_op start(context &owner, pier_cb *cb, void *user) noexcept
    {
        pier_loop *raw = owner.loop.get();
        if (!raw || owner.refusal != PIER_OK)
            return raw ? owner.refusal : owner.loop.absence();
        pier_op id = invoke_(call_, owner, cb, user);
        if (id > 0)
            limit.apply(raw, id);
        return is_background ? pier_background(raw, id, true) : id;
    }

  private:
    template <class Start, class... Held> void bind(Start *function, Held... held) noexcept
    {
        auto call = [function, held...](context &owner, pier_cb *cb, void *user) {
            auto id = function(pass(owner, held)..., cb, user);
            if (id >= 0)
                (after_start(held), ...);
            return id;
        };
        using call_type = decltype(call);
        static_assert(sizeof call <= sizeof call_ && alignof(call_type) <= alignof(uint64_t),
                      "The arguments are too large. Pass pointers to them.");
        static_assert((std::is_trivially_copyable_v<Held> && ...),
                      "A C function cannot take an argument of this type.");
        static_assert((is_result_handle<decltype(pass(shared, held))> + ... + 0) <= 3,
                      "At most three arguments can be handles.");
        is_close = sizeof(call(shared, nullptr, nullptr)) < sizeof(pier_op);
        new (call_) call_type(call);
        invoke_ = [](const void *stored, context &owner, pier_cb *cb, void *user) -> pier_op {
            return (*static_cast<const call_type *>(stored))(owner, cb, user);
        };
    }

    pier_op (*invoke_)(const void *stored, context &owner, pier_cb *cb, void *user);
    alignas(uint64_t) unsigned char call_[192];
};

} // namespace pier::detail

#endif
