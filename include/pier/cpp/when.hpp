/** @file
 * C++: waiting for all, or for the first, of several tasks and operations. */
#ifndef PIER_CPP_WHEN_HPP
#define PIER_CPP_WHEN_HPP

#include <pier/cpp/task.hpp>

#include <tuple>
#include <vector>

namespace pier
{
namespace detail
{

template <class Work>
concept work = requires(Work awaited)
{
    typename Work::value_type;
    std::move(awaited).shielded();
};

template <class Work> using work_value = value_of<typename Work::value_type>;
template <class R>
using range_work = std::remove_reference_t<decltype(*std::begin(std::declval<R &>()))>;

template <class R>
concept work_range = work<range_work<R>>;

inline scope_ptr open_race_in(promise_base &promise)
{
    return scope_state::open(promise.root->loop, promise.scope);
}

/* Runs branches in one scope, which the first failure cancels. With `ends_at_first`, the first
 * success cancels it too. */
class race
{
  public:
    explicit race(bool ends_at_first) noexcept : ends_at_first_(ends_at_first) {}

    /* No branch begins until all have been allocated, so a failure here leaves nothing running. */
    template <class Work, class V> void add(Work &awaited, std::optional<V> &value)
    {
        branches_.push_back(branch(store(std::move(awaited), value), branches_.size()));
    }

    /* Gives the index of the branch that decided the race. */
    task<size_t> run()
    {
        check(ends_at_first_ && branches_.empty() ? PIER_INVALID : PIER_OK);
        scope_ = co_await query<scope_ptr, open_race_in>();
        for (task<> &each : branches_)
            std::move(each).begin_in(scope_);
        co_await scope_end(*scope_);
        if (failure_)
            std::rethrow_exception(failure_);
        co_return first_.value_or(0);
    }

  private:
    task<> branch(task<> awaited, size_t index)
    {
        std::exception_ptr thrown;
        try {
            co_await std::move(awaited);
            if (ends_at_first_)
                decide(index);
        } catch (...) {
            thrown = std::current_exception();
        }
        if (thrown && decide(index))
            failure_ = std::move(thrown);
        else if (thrown && status_of(thrown) == PIER_OK)
            scope_->loop->fail(std::move(thrown));
    }

    bool decide(size_t index) noexcept
    {
        if (first_)
            return false;
        first_ = index;
        pier_scope_cancel(scope_->get());
        return true;
    }

    bool ends_at_first_;
    std::vector<task<>> branches_;
    scope_ptr scope_;
    std::optional<size_t> first_;
    std::exception_ptr failure_;
};

template <class Values, class... Work> void add_each(race &all, Values &values, Work &...awaited)
{
    std::apply([&](auto &...value) { (all.add(awaited, value), ...); }, values);
}

template <class R> auto add_range(race &all, R &range)
{
    std::vector<std::optional<work_value<range_work<R>>>> values(std::size(range));
    auto value = values.begin();
    for (auto &awaited : range)
        all.add(awaited, *value++);
    return values;
}

} // namespace detail

/** Returns a task that runs tasks and operations concurrently, and waits for all of them.
 *
 * They begin in order. The first failure cancels the others, and is thrown when they have all
 * ended. Their values are then destroyed, which closes any handles. A later pier::error is dropped,
 * and any other later exception goes to the loop. To keep every outcome, use nothrow() on each.
 *
 * @return A task that gives a tuple of the values, with std::monostate in place of `void`. */
template <detail::work... Work>
task<std::tuple<detail::work_value<Work>...>> when_all(Work... awaited)
{
    std::tuple<std::optional<detail::work_value<Work>>...> values;
    detail::race all(false);
    detail::add_each(all, values, awaited...);
    co_await all.run();
    co_return std::apply(
        [](auto &...value) {
            return std::tuple<detail::work_value<Work>...>(std::move(*value)...);
        },
        values);
}

/** Does what the variadic when_all() does, for a container of tasks or of operations.
 *
 * @return A task that gives a vector of the values, in the order of the container. */
template <detail::work_range R>
task<std::vector<detail::work_value<detail::range_work<R>>>> when_all(R range)
{
    detail::race all(false);
    auto values = detail::add_range(all, range);
    co_await all.run();
    std::vector<detail::work_value<detail::range_work<R>>> taken;
    taken.reserve(values.size());
    for (auto &value : values)
        taken.push_back(std::move(*value));
    co_return taken;
}

/** Returns a task that runs tasks and operations concurrently until the first of them ends. It
 * then cancels the others, and waits for them.
 *
 * If the first to end failed, its exception is thrown. The exceptions of the others are treated as
 * in when_all().
 *
 * @return A task that gives a tuple: the index of the first to end, and then a std::optional for
 *     each argument. Another argument may succeed before its cancellation takes effect. Its value
 *     is then there too, so no received byte or connection is lost. */
template <detail::work... Work>
task<std::tuple<size_t, std::optional<detail::work_value<Work>>...>> when_any(Work... awaited)
{
    std::tuple<std::optional<detail::work_value<Work>>...> values;
    detail::race any(true);
    detail::add_each(any, values, awaited...);
    const size_t first = co_await any.run();
    co_return std::tuple_cat(std::tuple(first), std::move(values));
}

/** Does what the variadic when_any() does, for a container of tasks or of operations.
 *
 * @return A task that gives a pair: the index of the first to end, and a vector with a
 *     std::optional for each element. For an empty container, the task throws PIER_INVALID. */
template <detail::work_range R>
task<std::pair<size_t, std::vector<std::optional<detail::work_value<detail::range_work<R>>>>>>
when_any(R range)
{
    detail::race any(true);
    auto values = detail::add_range(any, range);
    const size_t first = co_await any.run();
    co_return std::pair(first, std::move(values));
}

} // namespace pier

#endif
