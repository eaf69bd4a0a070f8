/** @file
 * C++: operations, which can be awaited, given a callback, or run from `main`. */
#ifndef PIER_CPP_OPERATION_HPP
#define PIER_CPP_OPERATION_HPP

#include <pier/cpp/plan.hpp>
#include <pier/cpp/task.hpp>

namespace pier
{
namespace detail
{

/* Turns a C result into a result that owns its data. It runs inside the callback. */
template <class T> struct converter {
    T (*convert)(context &plan, const pier_result &from);
    /* The statuses that `convert` also turns into a value, such as PIER_END. */
    pier_status tolerated = PIER_OK, also_tolerated = PIER_OK;

    /* `thrown` receives what `convert` throws. Only a job or the application's own conversion
     * throws anything but a pier::error. */
    result<T> operator()(context &plan, const pier_result &from, std::exception_ptr &thrown) const
    {
        try {
            if (from.status != PIER_OK && from.status != tolerated && from.status != also_tolerated)
                return result<T>(from.status, from.os_error, from.bytes);
            if constexpr (std::is_void_v<T>) {
                convert(plan, from);
                return {std::in_place, std::monostate(), from.bytes};
            } else {
                return {std::in_place, convert(plan, from), from.bytes};
            }
        } catch (const error &failure) {
            thrown = std::current_exception();
            return result<T>(failure.status(), failure.os_error(), from.bytes);
        } catch (...) {
            thrown = std::current_exception();
            return result<T>(PIER_ABORTED);
        }
    }
};

template <class T, class F> struct callback final : pooled {
    context plan;
    converter<T> convert;
    F function;

    template <class Given>
    callback(context &&from, converter<T> how, Given &&given)
        : plan(std::move(from)), convert(how), function(std::forward<Given>(given))
    {
    }

    static void run(void *user, const pier_result *from) noexcept
    {
        const pooled_ptr<callback> self(static_cast<callback *>(user));
        loop_state &home = *self->plan.loop.state();
        std::exception_ptr thrown;
        result<T> outcome = self->convert(self->plan, *from, thrown);
        if (thrown && status_of(thrown) == PIER_OK)
            home.fail(std::move(thrown));
        home.guard([&] { self->function(std::move(outcome)); });
    }
};

} // namespace detail

/** An operation that has not started yet, and that gives a value of type T.
 *
 * It starts when it is awaited, given a callback with then(), or passed to loop_ref::run(),
 * when_all() or when_any(). Until then it refers to the C++ handles that it was made from, and to
 * whatever the fields of its options point to. It has its own copy of every other argument, except
 * for the memory that pier::bytes and pier::space borrow.
 *
 * A failure is thrown as a pier::error. After nothrow(), `Throws` is false and a failure is given
 * as a pier::result. The C function's reference lists the failures. */
template <class T = void, bool Throws = true> class [[nodiscard]] operation
{
  public:
    /** What `co_await` gives. */
    using value_type = std::conditional_t<Throws, T, result<T>>;

    /** Gives the operation a timeout, counted from its start. See pier_timeout().
     *
     * If the timeout expires, only this operation fails. A close has no timeout. */
    operation timeout(duration after) &&noexcept
    {
        detail::limits::shorten(plan_.limit.after, after);
        return std::move(*this);
    }

    /** Gives the operation a deadline on the loop's clock. See pier_deadline(). */
    operation deadline(instant<clock> at) &&noexcept
    {
        detail::limits::shorten(plan_.limit.at, at);
        return std::move(*this);
    }

    /** Shields the operation from the cancellation and the deadline of the task that awaits it. */
    operation shielded() &&noexcept
    {
        plan_.limit.is_shielded = true;
        return std::move(*this);
    }

    /** Lets loop_ref::run() return while the operation is pending. See pier_background(). */
    operation background() &&noexcept
    {
        plan_.is_background = true;
        return std::move(*this);
    }

    /** Returns the form of the operation that does not throw pier::error. */
    operation<T, false> nothrow() &&noexcept { return {std::move(plan_), convert_}; }

    /** Starts the operation, and calls `function(pier::result<T>)` once when it has completed.
     *
     * The function is stored in one of the loop's pooled buffers, whatever its size. An exception
     * that leaves the function goes to the loop.
     *
     * @return The operation's id, or 0 for a close. If the operation is refused, the function is
     *     never called, and the status is thrown. After nothrow(), the status is returned. */
    template <class F> pier_op then(F &&function) &&
    {
        static_assert(std::is_void_v<std::invoke_result_t<std::decay_t<F> &, result<T>>>,
                      "A callback returns nothing. To start a task, spawn it.");
        using stored_type = detail::callback<T, std::decay_t<F>>;
        const loop_ref &home = plan_.shared.loop;
        pier_op id = home ? PIER_NO_MEMORY : home.absence();
        auto stored = detail::make_pooled<stored_type>(home.get(), std::move(plan_.shared),
                                                       convert_, std::forward<F>(function));
        if (stored)
            id = plan_.start(stored->plan, stored_type::run, stored.get());
        if (id >= 0)
            static_cast<void>(stored.release());
        else if (Throws)
            detail::check(id);
        return id;
    }

    /** Starts the operation as then() does, and discards its result. */
    pier_op detach() &&
    {
        return std::move(*this).then([](const result<T> &) {});
    }

    /** Starts the operation in the scope of the awaiting task, and gives its value.
     *
     * In a task that has been cancelled, the operation does not start and fails with the task's
     * status. A close starts even then. An operation of another loop fails with PIER_INVALID. */
    auto operator co_await() &&noexcept { return awaiter(*this); }

    /** @cond */
    operation(detail::plan &&call, detail::converter<T> convert) noexcept
        : plan_(std::move(call)), convert_(convert)
    {
    }

    value_type run_on(const loop_ref &home) &&
    {
        awaiter waiting(*this);
        pier_op id = waiting.start(home.get(), PIER_OK);
        if (id >= 0)
            waiting.note_failure(pier_loop_run_until(home.get(), id)->status);
        waiting.rethrow_unless_error();
        home.rethrow();
        return waiting.await_resume();
    }
    /** @endcond */

  private:
    /* It lives in the coroutine's frame, as the operation does, so an await allocates nothing. */
    class awaiter
    {
      public:
        explicit awaiter(operation &awaited) noexcept : awaited_(&awaited) {}
        bool await_ready() const noexcept { return false; }

        template <detail::task_promise P>
        bool await_suspend(std::coroutine_handle<P> waiting) noexcept
        {
            waiting_ = &P::promise_of(waiting);
            bool is_member = !awaited_->plan_.is_close && !awaited_->plan_.limit.is_shielded;
            pier_op id = start(waiting_->root->loop->raw, is_member ? waiting_->refusal() : 0);
            if (is_member && waiting_->scope)
                pier_in(waiting_->scope->get(), id);
            return id >= 0;
        }

        value_type await_resume()
        {
            if (Throws && thrown_) /* a pier::error keeps its type and its text */
                std::rethrow_exception(thrown_);
            rethrow_unless_error();
            if constexpr (Throws)
                return std::move(*result_).value();
            else
                return std::move(*result_);
        }

        pier_op start(pier_loop *expected, pier_status refusal) noexcept
        {
            detail::plan &call = awaited_->plan_;
            if (refusal == PIER_OK && call.shared.loop && call.shared.loop.get() != expected)
                refusal = PIER_INVALID;
            pier_op id = refusal != PIER_OK ? refusal : call.start(call.shared, complete, this);
            if (id < 0)
                note_failure(static_cast<pier_status>(id));
            return id;
        }

        void note_failure(pier_status status) noexcept
        {
            if (!result_)
                result_.emplace(status);
        }

        void rethrow_unless_error() const
        {
            if (thrown_ && detail::status_of(thrown_) == PIER_OK)
                std::rethrow_exception(thrown_);
        }

      private:
        static void complete(void *user, const pier_result *from) noexcept
        {
            auto &self = *static_cast<awaiter *>(user);
            detail::context ended = std::move(self.awaited_->plan_.shared);
            try {
                self.result_.emplace(self.awaited_->convert_(ended, *from, self.thrown_));
            } catch (...) { /* moving the value threw */
                self.thrown_ = std::current_exception();
                self.note_failure(PIER_ABORTED);
            }
            ended = {};
            if (self.waiting_)
                self.waiting_->resume();
        }

        operation *awaited_;
        detail::promise_base *waiting_ = nullptr;
        std::optional<result<T>> result_;
        std::exception_ptr thrown_;
    };

    detail::plan plan_;
    detail::converter<T> convert_;
};

namespace detail
{

template <class T, class Start, class... Args>
operation<T> make(converter<T> convert, const loop_ref &home, Start *function,
                  Args &&...arguments) noexcept
{
    return {plan(home, function, std::forward<Args>(arguments)...), convert};
}

/* Makes an operation whose first argument is the loop. */
template <class T, class Start, class... Args>
operation<T> on_loop(converter<T> convert, const loop_ref &home, Start *function,
                     Args &&...arguments) noexcept
{
    return make(convert, home, function, home.get(), std::forward<Args>(arguments)...);
}

/* Makes an operation whose first argument is a handle. It takes over an rvalue if it starts. */
template <class T, class Handle, class Start, class... Args>
operation<T> on_handle(converter<T> convert, Handle &&target, Start *function,
                       Args &&...arguments) noexcept
{
    const loop_ref &home = target.loop();
    return make(convert, home, function, std::forward<Handle>(target),
                std::forward<Args>(arguments)...);
}

inline void ignore(context &, const pier_result &)
{
}

inline size_t count_bytes(context &, const pier_result &from)
{
    return static_cast<size_t>(from.bytes);
}

inline buf retain_buf(context &, const pier_result &from)
{
    return buf(pier_buf_retain(from.buf));
}

inline buf copy_text(context &, const pier_result &from)
{
    /* The NUL stays after the end, so that the text is also a C string. */
    size_t size = std::strlen(from.text);
    buf copy(pier_buf_copy(from.loop, from.text, size + 1));
    check(copy ? PIER_OK : PIER_NO_MEMORY);
    pier_buf_truncate(copy.get(), size);
    return copy;
}

template <class T, T pier_result::*Field> T read_field(context &, const pier_result &from)
{
    return from.*Field;
}

template <class Handle, auto Field> Handle adopt_field(context &plan, const pier_result &from)
{
    return Handle(plan.loop, from.*Field);
}

inline constexpr converter<void> to_nothing{ignore};
inline constexpr converter<size_t> to_size_or_end{count_bytes, PIER_END};
inline constexpr converter<buf> to_buf_or_end{retain_buf, PIER_END};
inline constexpr converter<buf> to_text{copy_text};
template <class T, T pier_result::*Field>
inline constexpr converter<T> to_field{read_field<T, Field>};
template <class Handle, auto Field>
inline constexpr converter<Handle> to_handle{adopt_field<Handle, Field>};

} // namespace detail

/** Waits for a time. See pier_timer(). */
inline operation<> sleep(const loop_ref &home, duration after)
{
    return detail::on_loop(detail::to_nothing, home, pier_timer, after.count());
}

/** Waits until a time on the loop's clock. See pier_timer_at(). */
inline operation<> sleep_until(const loop_ref &home, instant<clock> at)
{
    return detail::on_loop(detail::to_nothing, home, pier_timer_at, at.count());
}

/** Runs a C task, whose function must not throw. See pier_task_start(). */
inline operation<> c_task(const loop_ref &home, pier_task_fn *function, void *argument,
                          pier_task_opts opts = {})
{
    return detail::on_loop(detail::to_nothing, home, pier_task_start, opts, function, argument);
}

} // namespace pier

#endif
