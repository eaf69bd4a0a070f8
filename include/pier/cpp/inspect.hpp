/** @file
 * C++: diagnostics. */
#ifndef PIER_CPP_INSPECT_HPP
#define PIER_CPP_INSPECT_HPP

#include <pier/cpp/loop.hpp>

namespace pier
{

/** Formats an item as one line. See pier_format_item(). */
inline std::string to_string(const pier_item &item)
{
    char line[PIER_LINE_SIZE];
    return pier_format_item(&item, line, sizeof line);
}

/** Calls `visit(const pier_item &)` for each thing that a loop has pending or open. See
 * pier_loop_list().
 *
 * If `visit` throws, the remaining items are skipped, and this function throws the exception. */
template <class F> void for_each_item(const loop_ref &home, F visit)
{
    std::exception_ptr failure;
    std::pair<F *, std::exception_ptr *> shared(&visit, &failure);
    auto call = [](void *user, const pier_item *item) noexcept {
        auto [function, thrown] = *static_cast<decltype(shared) *>(user);
        try {
            if (!*thrown)
                (*function)(*item);
        } catch (...) {
            *thrown = std::current_exception();
        }
    };
    pier_status status = pier_loop_list(home.open(), call, &shared);
    if (failure)
        std::rethrow_exception(failure);
    detail::check(status);
}

/** Calls `hook(const pier_item &)` after each callback that runs for longer than `threshold`. See
 * pier_loop_on_slow().
 *
 * A task runs inside the callback of the operation that it awaited, and is reported as that
 * operation. The hook is stored with `new`, and is kept until it is replaced or the loop is freed.
 * An exception that leaves the hook goes to the loop. */
template <class F> void on_slow(const loop_ref &home, duration threshold, F hook)
{
    // NOLINTNEXTLINE(bugprone-exception-escape): guard() catches what the hook throws
    auto call = [](void *user, const pier_item *item) noexcept {
        /* The hook may replace itself, or free the loop. */
        const detail::loop_ptr state = static_cast<detail::loop_state *>(user)->shared_from_this();
        const std::shared_ptr<F> running = std::static_pointer_cast<F>(state->slow_hook);
        state->guard([&] { (*running)(*item); });
    };
    auto stored = std::make_shared<F>(std::move(hook));
    detail::check(pier_loop_on_slow(home.open(), threshold.count(), call, home.state().get()));
    home.state()->slow_hook = std::move(stored);
}

} // namespace pier

#endif
