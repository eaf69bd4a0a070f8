/** @file
 * C++: tasks, which are coroutines that await operations and other tasks. */
#ifndef PIER_CPP_TASK_HPP
#define PIER_CPP_TASK_HPP

#include <pier/cpp/promise.hpp>

namespace pier
{
namespace detail
{

template <class T> struct promise : promise_base {
    std::optional<T> value;

    task<T> get_return_object() noexcept { return task<T>(*this); }
    void return_value(T returned) { value.emplace(std::move(returned)); }
    T take() { return std::move(*value); }
};

template <> struct promise<void> : promise_base {
    inline task<void> get_return_object() noexcept;
    void return_void() const noexcept {}
    void take() const noexcept {}
};

/* Awaits a task or an operation, and stores its value. */
template <class Work, class V> task<> store(Work work, std::optional<V> &value);

template <class T> task<result<T>> catch_error(task<T> work);

inline loop_ref loop_of(promise_base &promise)
{
    return loop_ref(promise.root->loop);
}

inline pier_status status_of_task(promise_base &promise)
{
    return promise.refusal();
}

} // namespace detail

/** A coroutine that gives a value of type T. It can only be moved.
 *
 * A task begins when it is awaited, spawned or passed to loop_ref::run(). An awaited task runs in
 * the scope of its caller, so a cancellation or a deadline reaches whatever it awaits. Every later
 * await then fails with the same status, unless it is shielded. pier never ends a task by force.
 *
 * An exception that leaves an awaited task is thrown in its caller. Awaits may nest to any depth,
 * and use no more of the thread's stack when they do. when_all() and when_any() are the exception.
 *
 * As in any coroutine, a parameter that is a reference or a view must outlive the task. So must a
 * lambda that is a coroutine and has captures. */
template <class T> class [[nodiscard]] task
{
  public:
    using value_type = T;                    /**< What `co_await` gives. */
    using promise_type = detail::promise<T>; /**< Makes a function with this type a coroutine. */

    /** Takes the coroutine of `other`. Using `other` afterwards throws PIER_INVALID. */
    task(task &&other) noexcept : promise_(std::exchange(other.promise_, nullptr)) {}

    /** Discards this object's coroutine, and takes the coroutine of `other`. */
    task &operator=(task &&other) noexcept
    {
        task taken(std::move(other));
        std::swap(promise_, taken.promise_);
        return *this;
    }

    /** Discards the coroutine if it has not begun. */
    ~task()
    {
        if (promise_)
            promise_->destroy();
    }

    /** Gives the task a timeout, counted from when it is awaited, spawned or run.
     *
     * When the timeout expires, the task's awaits fail with PIER_TIMED_OUT. The caller is not
     * cancelled. */
    task timeout(duration after) &&
    {
        detail::limits::shorten(promise().limit.after, after);
        return std::move(*this);
    }

    /** Gives the task a deadline on the loop's clock. See timeout(). */
    task deadline(instant<clock> at) &&
    {
        detail::limits::shorten(promise().limit.at, at);
        return std::move(*this);
    }

    /** Shields the task from the cancellation and the deadline of its caller, for clean-up.
     *
     * The task's own timeout still applies. No shield lets an operation start while the loop is
     * being freed. */
    task shielded() &&
    {
        promise().limit.is_shielded = true;
        return std::move(*this);
    }

    /** Returns a task that gives a pier::error as a result. Other exceptions are still thrown. */
    auto nothrow() &&
    {
        /* A shield that stayed on the inner task would keep a later timeout() out. */
        const detail::limits limit = std::exchange(promise().limit, {});
        task<result<T>> outer = detail::catch_error(std::move(*this));
        outer.promise().limit = limit;
        return outer;
    }

    /** Runs the task, and gives its value. Only another task can await a task. */
    auto operator co_await() && { return awaiter(std::move(*this)); }

    /** @cond */
    explicit task(promise_type &made) noexcept : promise_(&made)
    {
        made.attach(std::coroutine_handle<promise_type>::from_promise(made));
    }

    /* Makes the task a root that begins now, in `scope` itself. The task must have no timeout. */
    void begin_in(const detail::scope_ptr &scope) &&
    {
        promise_type &root = promise();
        root.loop = scope->loop;
        root.scope = scope.get();
        root.detach(scope);
        std::exchange(promise_, nullptr)->resume();
    }

    /* Makes the task a root that begins from the loop, in a scope of its own. */
    pier_op spawn_in(const loop_ref &home, const detail::scope_ptr &parent) &&
    {
        auto begin = [](void *user, const pier_result *) noexcept {
            static_cast<promise_type *>(user)->resume();
        };
        pier_loop *raw = home.open();
        promise_type &root = promise();
        root.loop = home.state();
        root.enter(root, parent.get(), true);
        pier_scope *own = root.own_scope->get();
        pier_op timer = own ? pier_in(own, pier_timer(raw, 0, begin, &root)) : root.refusal();
        if (timer < 0)
            pier_scope_close(own);
        detail::check(timer);
        std::exchange(promise_, nullptr)->detach(parent);
        return pier_scope_id(own);
    }

    T run_on(const loop_ref &home) &&
    {
        std::optional<detail::value_of<T>> value;
        std::exception_ptr failure;
        pier_op id = home.spawn(keep_failure(detail::store(std::move(*this), value), failure));
        pier_status status = pier_loop_run_until(home.get(), id)->status;
        /* A stop closes the scope, which does not wait for a shielded await. */
        while (!value && !failure && status != PIER_FORKED && home)
            status = pier_loop_step(home.get(), PIER_FOREVER) == PIER_FORKED ? PIER_FORKED : status;
        if (failure && detail::status_of(failure) == PIER_OK)
            std::rethrow_exception(failure);
        home.rethrow(); /* which is the cause, if the task was cancelled */
        if (failure)
            std::rethrow_exception(failure);
        if (!value)
            throw error(status);
        return static_cast<T>(std::move(*value));
    }
    /** @endcond */

  private:
    template <class> friend class task;
    class awaiter;

    promise_type &promise() const
    {
        if (!promise_)
            throw error(PIER_INVALID);
        return *promise_;
    }

    template <class Work> static Work keep_failure(Work work, std::exception_ptr &failure)
    {
        try {
            co_await std::move(work);
        } catch (...) {
            failure = std::current_exception();
        }
    }

    promise_type *promise_;
};

/** @cond */
template <class T> class task<T>::awaiter
{
  public:
    explicit awaiter(task &&awaited) noexcept : awaited_(std::move(awaited)) {}
    bool await_ready() const noexcept { return false; }

    template <detail::task_promise P> void await_suspend(std::coroutine_handle<P> waiting)
    {
        detail::promise_base &caller = P::promise_of(waiting), &callee = awaited_.promise();
        callee.enter(*caller.root, caller.scope, false);
        callee.caller = &caller;
        callee.resume();
    }

    T await_resume()
    {
        const task ended = std::move(awaited_);
        if (ended.promise().failure)
            std::rethrow_exception(ended.promise().failure);
        return ended.promise().take();
    }

  private:
    task awaited_;
};

inline task<void> detail::promise<void>::get_return_object() noexcept
{
    return task<void>(*this);
}

template <class Work, class V> task<> detail::store(Work work, std::optional<V> &value)
{
    if constexpr (std::is_void_v<typename Work::value_type>) {
        co_await std::move(work);
        value.emplace();
    } else {
        value.emplace(co_await std::move(work));
    }
}

template <class T> task<result<T>> detail::catch_error(task<T> work)
{
    std::optional<value_of<T>> value;
    try {
        co_await store(std::move(work), value);
    } catch (const error &failure) {
        co_return result<T>(failure.status(), failure.os_error());
    }
    co_return result<T>(std::in_place, std::move(*value));
}

template <class T> pier_op loop_ref::spawn(task<T> work) const
{
    return std::move(work).spawn_in(*this, nullptr);
}
/** @endcond */

/** `co_await pier::current_loop()` gives a loop_ref for the loop that runs the task. */
[[nodiscard]] inline auto current_loop() noexcept
{
    return detail::query<loop_ref, detail::loop_of>();
}

/** `co_await pier::current_status()` gives the status with which the task's next await would fail,
 * or PIER_OK if the task has not been cancelled. See pier_scope_status(). */
[[nodiscard]] inline auto current_status() noexcept
{
    return detail::query<pier_status, detail::status_of_task>();
}

} // namespace pier

#endif
