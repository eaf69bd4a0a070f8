/** @file
 * C++: making an operation from any C start function. */
#ifndef PIER_CPP_CALL_HPP
#define PIER_CPP_CALL_HPP

#include <pier/cpp/net.hpp>
#include <pier/cpp/process.hpp>

namespace pier
{

/** What call() gives: the numbers of a pier_result, and the things in it that need an owner.
 *
 * A handle is set only if the operation created it, and not if it was an argument. */
struct completion {
    bool is_end;             /**< The status was PIER_END. */
    uint64_t bytes;          /**< See pier_result.bytes. */
    uint64_t bytes_back;     /**< See pier_result.bytes_back. */
    size_t count;            /**< See pier_result.count. */
    int64_t exit_code;       /**< See pier_result.exit_code. */
    int32_t signal;          /**< See pier_result.signal. */
    uint32_t events;         /**< See pier_result.events. */
    pier::buf buf;           /**< A reference to pier_result.buf. */
    pier::buf text;          /**< A copy of pier_result.text. */
    pier::stream stream;     /**< A new stream. */
    pier::listener listener; /**< A new listener. */
    pier::file file;         /**< A new file. */
    pier::dir dir;           /**< A new directory. */
    pier::watch watch;       /**< A new watch. */
    pier::process process;   /**< A new process, with its pipes. */
    list<native> natives;    /**< The file descriptors that arrived. */
};

namespace detail
{

inline completion complete(context &plan, const pier_result &from)
{
    auto created = [&](auto *raw) { return plan.has_used(raw) ? nullptr : raw; };
    completion made{from.status == PIER_END,
                    from.bytes,
                    from.bytes_back,
                    from.count,
                    from.exit_code,
                    from.signal,
                    from.events,
                    retain_buf(plan, from),
                    {},
                    {plan.loop, created(from.stream)},
                    {plan.loop, created(from.listener)},
                    {plan.loop, created(from.file)},
                    {plan.loop, created(from.dir)},
                    {plan.loop, created(from.watch)},
                    from.pipes ? process::adopt(plan, from) : process(),
                    {}};
    if (from.natives)
        made.natives = adopt_parcel(plan, from).natives;
    else if (from.status == PIER_NO_DESCRIPTORS)
        throw error(from.status, from.os_error);
    if (from.text)
        made.text = copy_text(plan, from);
    return made;
}

template <class Start> constexpr void check_start() noexcept
{
    static_assert(
        !std::is_same_v<Start, decltype(pier_job_start)>,
        "The job would receive pier's own pointer. Use pier::job or pier_job_start_with.");
}

} // namespace detail

/** Makes an operation from any C start function or close function, including your own.
 *
 * Write the function, and then all of its arguments except the last two:
 *
 *     pier::completion done = co_await pier::call(loop, pier_recv, stream);
 *
 * An argument of a C type is passed as it is, so what it points to must last until the operation
 * starts. These arguments are converted:
 *
 * - A loop, a buffer or a handle becomes its C pointer. If the function closes or takes over a
 *   handle, pass `std::move(handle)`. The handle becomes empty only if the operation starts.
 * - A std::string, a std::string_view, an option struct or a pier_addr is copied, and passed by its
 *   address. The `size` field of an option struct is set.
 * - A std::chrono::duration becomes a pier_time.
 *
 * At most three arguments can be strings or buffers. More fail with PIER_LIMIT.
 *
 * The pier::completion owns each handle in the result that was not an argument. If your own start
 * function reports a handle that it neither created nor received, use the other call().
 *
 * @param home  The loop on which the function starts its operation. */
template <class Start, class... Args>
operation<completion> call(const loop_ref &home, Start *function, Args &&...arguments)
{
    detail::check_start<Start>();
    return detail::make<completion>({detail::complete, PIER_END, PIER_NO_DESCRIPTORS}, home,
                                    function, std::forward<Args>(arguments)...);
}

/** Does what the other call() does, but gives what `Convert(loop, result)` returns.
 *
 * `Convert` takes a `const pier::loop_ref &` and a `const pier_result &`. It runs inside the C
 * callback if the status is PIER_OK or PIER_END. It must copy what it needs from the result, and
 * take over any new handle. An exception that leaves it is treated as that of a pier::job(). */
template <auto Convert, class Start, class... Args>
auto call(const loop_ref &home, Start *function, Args &&...arguments)
{
    detail::check_start<Start>();
    using T = decltype(Convert(home, pier_result{}));
    auto convert = [](detail::context &plan, const pier_result &from) {
        return Convert(plan.loop, from);
    };
    return detail::make<T>({convert, PIER_END}, home, function, std::forward<Args>(arguments)...);
}

} // namespace pier

#endif
