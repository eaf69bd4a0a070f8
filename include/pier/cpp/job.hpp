/** @file
 * C++: jobs, which run a function on the thread pool. */
#ifndef PIER_CPP_JOB_HPP
#define PIER_CPP_JOB_HPP

#include <pier/cpp/operation.hpp>

#include <tuple>

namespace pier
{

/** Tells a running job whether it should stop early. It is valid until the job returns. */
class job_token
{
  public:
    /** Refers to a running job. */
    explicit job_token(const pier_job *running) noexcept : job_(running) {}
    /** Returns whether the job should stop early. See pier_job_cancelled(). */
    bool cancelled() const noexcept { return pier_job_cancelled(job_); }
    /** Ends the job if it should stop early. The operation then fails with the actual reason. */
    void throw_if_cancelled() const { detail::check(cancelled() ? PIER_CANCELLED : PIER_OK); }

  private:
    const pier_job *job_;
};

namespace detail
{

template <class F, class... Args> struct job_state final : pooled {
    static auto invoke(job_token token, F &work, Args &...values)
    {
        if constexpr (std::is_invocable_v<F &, job_token, Args...>)
            return work(token, std::move(values)...);
        else
            return work(std::move(values)...);
    }

    using value_type =
        decltype(invoke(job_token(nullptr), std::declval<F &>(), std::declval<Args &>()...));

    F function;
    std::tuple<Args...> arguments;
    std::optional<value_of<value_type>> value;
    std::exception_ptr failure;

    job_state(F work, std::tuple<Args...> values)
        : function(std::move(work)), arguments(std::move(values))
    {
    }

    // NOLINTNEXTLINE(bugprone-exception-escape): `call` is called only in the try block
    static pier_status run(void *user, const pier_job *running) noexcept
    {
        auto &self = *static_cast<job_state *>(user);
        auto call = [&](Args &...values) {
            return invoke(job_token(running), self.function, values...);
        };
        try {
            if constexpr (std::is_void_v<value_type>) {
                std::apply(call, self.arguments);
                self.value.emplace();
            } else {
                self.value.emplace(std::apply(call, self.arguments));
            }
        } catch (...) {
            self.failure = std::current_exception();
        }
        const bool has_given_up = self.failure && status_of(self.failure) == PIER_CANCELLED;
        return has_given_up && pier_job_cancelled(running) ? PIER_CANCELLED : PIER_OK;
    }

    static value_type take(context &plan, const pier_result &)
    {
        auto &self = static_cast<job_state &>(*plan.state);
        if (self.failure)
            std::rethrow_exception(std::exchange(self.failure, nullptr));
        return static_cast<value_type>(std::move(*self.value));
    }
};

} // namespace detail

/** Calls `function(arguments...)` on the thread pool, and gives what it returns. See
 * pier_job_start().
 *
 * The function may take a pier::job_token before the arguments. The function and the arguments are
 * moved or copied into a pooled buffer. The function must not use the loop, or its handles or
 * buffers. A job that has begun is always waited for, so it may refer to the variables of the task
 * that awaits it.
 *
 * A pier::error that leaves the function is the operation's failure. Any other exception is thrown
 * by `co_await`, even after nothrow(). With then(), it goes to the loop, and the callback receives
 * PIER_ABORTED. */
template <class F, class... Args> auto job(const loop_ref &home, F &&function, Args &&...arguments)
{
    detail::check_temporary_lambda<F>();
    using state = detail::job_state<std::decay_t<F>, std::decay_t<Args>...>;
    auto stored = detail::make_pooled<state>(
        home.get(), std::forward<F>(function),
        std::tuple<std::decay_t<Args>...>(std::forward<Args>(arguments)...));
    detail::plan call(home, pier_job_start_with, home.get(), &state::run,
                      static_cast<void *>(stored.get()));
    call.shared.refusal = stored ? PIER_OK : PIER_NO_MEMORY;
    call.shared.state = std::move(stored);
    return operation<typename state::value_type>(std::move(call), {state::take});
}

} // namespace pier

#endif
