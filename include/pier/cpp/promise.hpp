/** @file
 * C++: how coroutines are resumed, and the scopes that they run in. Nothing here is public. */
#ifndef PIER_CPP_PROMISE_HPP
#define PIER_CPP_PROMISE_HPP

#include <pier/cpp/frame.hpp>
#include <pier/cpp/loop.hpp>

namespace pier::detail
{

struct promise_base;

/* The settings that tasks and operations have in common. */
struct limits {
    std::optional<pier_time> after, at;
    bool is_shielded = false;

    /* A function may return work that has a limit already, and its caller must not lift that. */
    static void shorten(std::optional<pier_time> &limit, duration time) noexcept
    {
        if (!limit || time.count() < *limit)
            limit = time.count();
    }

    /* If there is both a timeout and a deadline, the earlier one applies. */
    void apply(pier_loop *raw, pier_op id) const noexcept
    {
        if (at && (!after || *at <= 0 || *at - pier_now(raw) < *after))
            pier_deadline(raw, id, *at);
        else if (after)
            pier_timeout(raw, id, *after);
    }
};

/* A C scope, and the coroutines that report to it. C ends a scope when its operations have
 * completed, but a shielded coroutine may still be running then. So they are counted here. */
struct scope_state {
    loop_ptr loop;
    pier_scope *raw = nullptr;   /* null once the C scope has ended */
    pier_status ended = PIER_OK; /* the status that the C scope had when it ended */
    size_t running = 0;
    std::exception_ptr failure;
    bool is_abandoned = false;      /* nobody can join the scope any more */
    promise_base *joiner = nullptr; /* is resumed when the scope is done */
    pier_op alarm = 0;              /* is cancelled when the scope is done */
    std::shared_ptr<void> payload;  /* is released when the C scope ends */
    std::shared_ptr<scope_state> self;

    /* If the C scope cannot be opened, the state has ended with the reason. */
    static std::shared_ptr<scope_state> open(const loop_ptr &home, const scope_state *parent)
    {
        auto made = std::make_shared<scope_state>();
        made->loop = home;
        if (!home->raw || (parent && !parent->get()))
            made->ended = parent ? parent->refusal() : PIER_CLOSED;
        else
            made->ended = pier_scope_open(home->raw, parent ? parent->get() : nullptr, on_closed,
                                          made.get(), &made->raw);
        if (made->raw)
            made->self = made;
        return made;
    }

    pier_scope *get() const noexcept { return loop->raw ? raw : nullptr; }
    bool is_done() const noexcept { return !raw && running == 0; }

    /* Returns PIER_OK if work may start in the scope. */
    pier_status refusal() const noexcept
    {
        return get() ? pier_scope_status(raw) : ended != PIER_OK ? ended : PIER_CLOSED;
    }

    /* If a callback frees the loop, get() is null at once, but the C scope still has its status. */
    bool was_ended_by(pier_status status) const noexcept
    {
        return status == refusal() || (raw && status == pier_scope_status(raw));
    }

    /* Keeps the first failure for the join. As in C, later failures of pier are dropped. */
    void fail(std::exception_ptr exception) noexcept
    {
        if (!is_abandoned && !failure)
            failure = std::move(exception);
        else if (is_abandoned || status_of(exception) == PIER_OK)
            loop->fail(std::move(exception));
    }

    inline void notify() noexcept;

    static void on_closed(void *user, const pier_result *) noexcept
    {
        const auto state = std::move(static_cast<scope_state *>(user)->self);
        state->ended = pier_scope_status(std::exchange(state->raw, nullptr));
        state->payload.reset();
        state->notify();
    }
};

using scope_ptr = std::shared_ptr<scope_state>;

/* The part of a task's promise that does not depend on its value.
 *
 * Tasks that await each other form a chain, whose first task is the root. Control passes along the
 * chain through the loop in resume(). Returning a handle from await_suspend() would do the same,
 * but GCC turns that into a jump only when it optimises, and otherwise the stack grows. */
struct promise_base : frame {
    promise_base *root = this, *caller = nullptr;
    scope_state *scope = nullptr; /* what the awaits are members of, or null in a shield */
    scope_ptr own_scope;
    limits limit;
    std::exception_ptr failure;

    /* Only a root uses these. */
    loop_ptr loop;
    scope_ptr parent; /* may be null */
    promise_base *next = nullptr;
    bool is_resuming = false;

    /* Joins the chain of `first`, inside the scope `outer`. */
    void enter(promise_base &first, scope_state *outer, bool needs_scope)
    {
        root = &first;
        scope = limit.is_shielded ? nullptr : outer;
        if (!needs_scope && !limit.after && !limit.at)
            return;
        own_scope = scope_state::open(root->loop, scope);
        scope = own_scope.get();
        if (scope->get())
            limit.apply(root->loop->raw, pier_scope_id(scope->get()));
    }

    /* Makes this task a root, which owns its frame and reports to `reports_to`. */
    void detach(scope_ptr reports_to) noexcept
    {
        parent = std::move(reports_to);
        if (parent)
            parent->running++;
    }

    /* Returns PIER_OK if the task may start an operation. */
    pier_status refusal() const noexcept
    {
        return scope ? scope->refusal() : root->loop->is_ending() ? PIER_CLOSED : PIER_OK;
    }

    /* Continues this task. Any frame of the chain may have been destroyed on return. */
    void resume() noexcept // NOLINT(misc-no-recursion): see end_root()

    {
        promise_base &first = *root;
        first.next = this;
        if (std::exchange(first.is_resuming, true))
            return;
        while (promise_base *current = std::exchange(first.next, nullptr))
            current->run();
        first.is_resuming = false;
        if (first.is_done())
            first.end_root();
    }

    /* A task that unwinds because somebody cancelled it has not failed. A root has a scope. */
    bool was_cancelled() const noexcept
    {
        pier_status status = status_of(failure);
        return status != PIER_OK && ((parent && parent->was_ended_by(status)) ||
                                     (status != PIER_TIMED_OUT && scope->was_ended_by(status)));
    }

    /* As in C, success lets the remaining members of the task's scope finish, and a failure cancels
     * them. */
    void end_own_scope() const noexcept
    {
        if (own_scope)
            (failure ? pier_scope_close : pier_scope_finish)(own_scope->get());
    }

    /* The parameters are destroyed as the local variables were, so a stream among them is reset. */
    void destroy_while_unwinding() noexcept
    {
        try {
            const std::unique_ptr<frame, void (*)(frame *)> ended(
                this, [](frame *self) { self->destroy(); });
            throw std::exception();
        } catch (...) { // NOLINT(bugprone-empty-catch): it was thrown only to unwind
        }
    }

    /* If its scope has already ended, this resumes the joiner. That nests once for each join. */
    void end_root() noexcept // NOLINT(misc-no-recursion)
    {
        const scope_ptr joined = parent;
        const bool has_failed = failure != nullptr;
        const bool is_reported = has_failed && !was_cancelled();
        end_own_scope();
        if (is_reported)
            joined ? joined->fail(std::move(failure)) : loop->fail(std::move(failure));
        has_failed ? destroy_while_unwinding() : destroy();
        if (joined) {
            joined->running--;
            joined->notify();
        }
    }

    struct final_awaiter : std::suspend_always {
        template <class P> void await_suspend(std::coroutine_handle<P> ended) const noexcept
        {
            promise_base &promise = promise_of(ended);
            if (promise.caller) {
                promise.end_own_scope();
                promise.caller->resume();
            } else if (!promise.is_resuming) { /* an awaitable of the application resumed it */
                promise.end_root();
            }
        }
    };

    final_awaiter final_suspend() const noexcept { return {}; }
    void unhandled_exception() noexcept { failure = std::current_exception(); }
};

inline void scope_state::notify() noexcept // NOLINT(misc-no-recursion): see end_root()

{
    if (!is_done())
        return;
    pier_cancel(loop->raw, alarm);
    if (joiner)
        std::exchange(joiner, nullptr)->resume();
}

template <class P>
concept task_promise = std::is_base_of_v<promise_base, P>;

/* Gives `get(promise)` for the awaiting task, without suspending it. */
template <class T, T (*Get)(promise_base &)> struct query : std::suspend_always {
    promise_base *promise = nullptr;

    template <task_promise P> bool await_suspend(std::coroutine_handle<P> asking) noexcept
    {
        promise = &P::promise_of(asking);
        return false;
    }

    T await_resume() const { return Get(*promise); }
};

/* Ends a scope when its members have ended, and waits for that. Nothing interrupts the wait. */
class scope_end
{
  public:
    explicit scope_end(scope_state &state) noexcept : state_(&state) {}
    bool await_ready() const noexcept { return state_->is_done(); }
    void await_resume() const noexcept {}

    template <task_promise P> void await_suspend(std::coroutine_handle<P> waiting) const noexcept
    {
        state_->joiner = &P::promise_of(waiting);
        pier_scope_finish(state_->get());
    }

  private:
    scope_state *state_;
};

} // namespace pier::detail

#endif
