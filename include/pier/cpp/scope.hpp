/** @file
 * C++: scopes, which run tasks and operations under one cancellation and one deadline. */
#ifndef PIER_CPP_SCOPE_HPP
#define PIER_CPP_SCOPE_HPP

#include <pier/cpp/operation.hpp>

namespace pier
{
namespace detail
{

inline pier_op start_alarm(scope_state *state, pier_cb *cb, void *user)
{
    return state->alarm = pier_timer(state->loop->raw, PIER_FOREVER, cb, user);
}

/* The scope need not be inside the scope of the task that joins it. So the task waits on a timer,
 * which either its own cancellation or the end of the scope interrupts. */
inline task<> join(scope_ptr state)
{
    check(!state || state->alarm || state->joiner ? PIER_INVALID : PIER_OK);
    const loop_ref home = co_await current_loop();
    check(state->loop->raw && state->loop->raw != home.get() ? PIER_INVALID : PIER_OK);
    pier_status interruption = PIER_OK;
    pier_scope_finish(state->get());
    if (!state->is_done()) {
        const result<> woken = co_await make(to_nothing, home, start_alarm, state.get()).nothrow();
        state->alarm = 0;
        interruption = state->is_done() ? PIER_OK : woken.status();
        pier_scope_close(state->get());
        co_await scope_end(*state);
    }
    if (state->failure)
        std::rethrow_exception(std::exchange(state->failure, nullptr));
    const pier_status own = co_await current_status();
    check(own);
    check(state->ended == PIER_TIMED_OUT ? PIER_TIMED_OUT : interruption);
}

} // namespace detail

/** Owns a scope: a set of tasks and operations with one cancellation. It can only be moved.
 *
 * The destructor cancels the members, but cannot wait for them. If a member uses a local variable,
 * await join() first, or use with_scope(), which also waits after an exception.
 *
 * A member's failure does not cancel the other members. join() throws the first failure. If the
 * scope is destroyed instead, its failures go to the loop. After the first failure, a further
 * pier::error is dropped, as for C tasks, and any other exception goes to the loop. A task that
 * ends with the pier::error of its cancellation has not failed. */
class scope
{
  public:
    /** Creates an empty object. */
    scope() noexcept = default;

    /** Opens a scope that has no parent. See pier_scope_open(), and also open_scope(). */
    explicit scope(const loop_ref &home)
    {
        home.open();
        state_ = opened(detail::scope_state::open(home.state(), nullptr));
    }

    /** Takes the scope of `other`. */
    scope(scope &&other) noexcept = default;

    /** Closes this object's scope, and takes the scope of `other`. */
    scope &operator=(scope &&other) noexcept
    {
        scope taken(std::move(other));
        std::swap(state_, taken.state_);
        return *this;
    }

    /** Cancels the members, and ends the scope when they have completed. */
    ~scope() { pier_scope_close(release()); }

    /** Opens a scope that is a member of this scope. */
    scope open_child() const
    {
        return scope(opened(detail::scope_state::open(state()->loop, state_.get())));
    }

    /** Starts a task in a scope of its own inside this scope, and discards its value.
     *
     * The task begins later, from the loop, even if it has been cancelled by then. If the scope has
     * ended, the call throws and the task never begins.
     *
     * @return The task's id, for loop_ref::cancel() and the C functions that accept an id. */
    template <class T> pier_op spawn(task<T> work) const
    {
        return std::move(work).spawn_in(loop_ref(state()->loop), state_);
    }

    /** Makes an operation a member, as in `scope.add(stream.recv().then(...))`. See pier_in().
     *
     * If the scope has ended, the operation is cancelled.
     *
     * @return `id`, unchanged. */
    pier_op add(pier_op id) const
    {
        if (!state()->get())
            pier_cancel(state_->loop->raw, id);
        return pier_in(get(), id);
    }

    /** Waits until the scope has no members, which ends the scope.
     *
     * If the awaiting task is cancelled, the members are cancelled, and the join still waits. It
     * throws the first failure of a member. Otherwise it throws the status of the awaiting task if
     * that was cancelled, or PIER_TIMED_OUT if the scope's deadline passed. It does not throw
     * because of cancel(). A second join at the same time throws PIER_INVALID. */
    task<> join() const { return detail::join(state_); }

    /** Cancels the members, and those that are added later. See pier_scope_cancel(). */
    void cancel() const noexcept { pier_scope_cancel(get()); }
    /** Sets the scope's deadline, relative to now. See pier_scope_timeout(). */
    void timeout(duration after) const noexcept { pier_scope_timeout(get(), after.count()); }
    /** Sets the scope's deadline on the loop's clock. See pier_scope_deadline(). */
    void deadline(instant<clock> at) const noexcept { pier_scope_deadline(get(), at.count()); }

    /** Returns why the scope was cancelled, or else PIER_OK, or PIER_CLOSED once it has ended. */
    pier_status status() const noexcept { return state_ ? state_->refusal() : PIER_INVALID; }
    /** Returns the C scope, or NULL if this object is empty or the scope has ended. */
    pier_scope *get() const noexcept { return state_ ? state_->get() : nullptr; }
    /** Returns whether get() is not NULL. */
    explicit operator bool() const noexcept { return get() != nullptr; }

    /** Gives up the C scope, which the caller must close or finish. Failures go to the loop. */
    [[nodiscard]] pier_scope *release() noexcept
    {
        const detail::scope_ptr left = std::move(state_);
        if (!left)
            return nullptr;
        left->is_abandoned = true;
        if (left->failure)
            left->loop->fail(std::exchange(left->failure, nullptr));
        return left->get();
    }

    /** @cond */
    explicit scope(detail::scope_ptr made) noexcept : state_(std::move(made)) {}

    const detail::scope_ptr &state() const
    {
        if (!state_)
            throw error(PIER_INVALID);
        return state_;
    }

    static detail::scope_ptr opened(detail::scope_ptr made)
    {
        detail::check(made->ended);
        return made;
    }
    /** @endcond */

  private:
    detail::scope_ptr state_;
};

namespace detail
{

inline scope open_scope_in(promise_base &promise)
{
    return scope(scope::opened(scope_state::open(promise.root->loop, promise.scope)));
}

template <class T, class F> task<T> with_scope(F body)
{
    scope children = co_await query<scope, open_scope_in>();
    const scope_ptr state = children.state();
    task<> joining = join(state); /* allocated now, because the wait must not fail later */
    std::optional<value_of<T>> value;
    std::exception_ptr other;
    try {
        co_await store(body(children), value);
    } catch (...) {
        other = std::current_exception();
    }
    if (other) {
        if (!state->failure || status_of(other) == PIER_OK)
            std::swap(other, state->failure);
        if (other)
            state->fail(std::move(other));
        pier_scope_close(state->get());
    }
    co_await std::move(joining);
    co_return static_cast<T>(std::move(*value));
}

} // namespace detail

/** `co_await pier::open_scope()` gives a new pier::scope inside the scope of the awaiting task.
 *
 * The task's cancellation and deadline then apply to the members of the new scope. The new scope
 * must not outlive that task. */
[[nodiscard]] inline auto open_scope() noexcept
{
    return detail::query<scope, detail::open_scope_in>();
}

/** Returns a task that opens a scope, awaits `body(scope)`, and then joins the scope.
 *
 * If the body throws, the members are cancelled, and the exception is thrown after they have ended.
 * So the members may use the caller's variables. They must not use the body's own variables. If
 * the body throws a pier::error after a member has failed, the member's failure is thrown instead.
 *
 * @param body  A function that takes a `pier::scope &` and returns a task. It is kept until the
 *     join has ended, so it may be a lambda that has captures and is a coroutine. */
template <class F> auto with_scope(F &&body)
{
    detail::check_temporary_lambda<F>();
    using value_type = typename std::invoke_result_t<F &, scope &>::value_type;
    return detail::with_scope<value_type, std::decay_t<F>>(std::forward<F>(body));
}

} // namespace pier

#endif
