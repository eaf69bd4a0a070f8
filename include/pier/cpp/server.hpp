/** @file
 * C++: servers, and the groups of loops that they can run on. */
#ifndef PIER_CPP_SERVER_HPP
#define PIER_CPP_SERVER_HPP

#include <pier/cpp/net.hpp>
#include <pier/cpp/scope.hpp>

#include <vector>

namespace pier
{
namespace detail
{

/* Other threads use the state of a server or a group until its close has finished. So the handle
 * belongs to a C scope, which releases the state only then, even if the loop is being freed. A
 * close that the application starts holds a reference of its own. */
template <class State> class kept_handle
{
  public:
    kept_handle() noexcept = default;
    kept_handle(kept_handle &&other) noexcept = default;

    kept_handle &operator=(kept_handle &&other) noexcept
    {
        kept_handle taken(std::move(other));
        std::swap(loop_, taken.loop_);
        std::swap(state_, taken.state_);
        std::swap(keeper_, taken.keeper_);
        return *this;
    }

    ~kept_handle()
    {
        if (get())
            state_->abandon();
    }

    auto *get() const noexcept { return keeper_.status() == PIER_OK ? state_->get() : nullptr; }
    explicit operator bool() const noexcept { return get() != nullptr; }
    const loop_ref &loop() const noexcept { return loop_; }

    /* The scope stays open, so the state lasts until the loop is freed. */
    [[nodiscard]] auto *release() noexcept
    {
        auto *raw = get();
        static_cast<void>(keeper_.release());
        return raw;
    }

  protected:
    template <class Open>
    kept_handle(const loop_ref &home, std::shared_ptr<State> state, Open open)
        : loop_(home), state_(std::move(state)), keeper_(home)
    {
        home.check(open(&state_->raw));
        keeper_.state()->payload = state_;
        pier_scope_own(keeper_.get(), state_->raw);
    }

    template <auto Close> operation<> end() const
    {
        auto held = make_pooled<reference>(loop_.get(), state_);
        plan call(loop_, &start_end<Close>, this);
        call.shared.refusal = held ? PIER_OK : PIER_NO_MEMORY;
        call.shared.state = std::move(held);
        return {std::move(call), to_nothing};
    }

    const std::shared_ptr<State> &state() const noexcept { return state_; }

  private:
    struct reference final : pooled {
        explicit reference(std::shared_ptr<State> held) noexcept : state(std::move(held)) {}
        std::shared_ptr<State> state;
    };

    template <auto Close> static auto start_end(const kept_handle *self, pier_cb *cb, void *user)
    {
        auto id = Close(self->get(), cb, user);
        if (id >= 0)
            self->state_->raw = nullptr;
        return id;
    }

    loop_ref loop_;
    std::shared_ptr<State> state_;
    scope keeper_;
};

struct group_state {
    pier_group *raw = nullptr;  /* null once it is closing; only for the home loop's thread */
    pier_group *open = nullptr; /* valid as long as the group's threads run */
    pier_loop *home = nullptr;
    std::shared_ptr<exception_queue> exceptions;
    std::vector<loop_ref> loops; /* each is made, and used, on its own thread */
    std::vector<std::shared_ptr<void>> servers;

    pier_group *get() const noexcept { return raw; }
    void abandon() noexcept { raw = nullptr; }

    /* A server that the group closes is in use until the group has closed. The group is open here,
     * so a server that nothing else refers to has finished a close of its own. */
    void keep(std::shared_ptr<void> server)
    {
        std::erase_if(servers, [](const auto &each) { return each.use_count() == 1; });
        servers.push_back(std::move(server));
    }

    loop_state state_for(pier_loop *member) const noexcept
    {
        loop_state made;
        made.raw = member;
        made.home = home;
        made.exceptions = exceptions;
        return made;
    }

    /* The reference is empty if the loop is being freed. */
    loop_ref enter(pier_loop *member)
    {
        loop_ref &known = loops[pier_group_index(open, member)];
        if (known.state())
            return known;
        auto made = std::make_shared<loop_state>(state_for(member));
        pier_status status = watch_for_free(made);
        if (status == PIER_CLOSED) {
            made->begin_to_free();
            made->raw = nullptr;
        } else {
            check(status);
        }
        return known = loop_ref(made);
    }

    /* Calls `function(loop)` on the thread of a loop of the group. */
    template <class F> void run_on(pier_loop *member, F &&function) noexcept
    {
        state_for(member).guard([&] {
            const loop_ref entered = enter(member);
            entered.state()->guard([&] { function(entered); });
        });
    }
};

struct server_state : std::enable_shared_from_this<server_state> {
    virtual ~server_state() = default;
    virtual void handle(stream connection) = 0;

    pier_server *raw = nullptr; /* null once it is closing; only for the home loop's thread */
    std::atomic<bool> is_abandoned = false;
    loop_ref home;
    group_state *loops = nullptr; /* it outlives every call of the handler */
    std::weak_ptr<group_state> group;

    /* Closing a group closes and frees its servers. */
    pier_server *get() const noexcept
    {
        const auto alive = group.lock();
        return !loops || (alive && alive->raw) ? raw : nullptr;
    }

    void abandon() noexcept { is_abandoned = true; }

    static void on_connection(void *user, pier_stream *accepted) noexcept
    {
        auto &self = *static_cast<server_state *>(user);
        auto serve = [&](const loop_ref &own) {
            stream connection(own, std::exchange(accepted, nullptr));
            if (!self.is_abandoned)
                self.handle(std::move(connection));
        };
        if (self.loops)
            self.loops->run_on(pier_stream_loop(accepted), serve);
        else
            self.home.state()->guard([&] { serve(self.home); });
        if (accepted)
            pier_close(accepted, nullptr, nullptr);
    }
};

template <class F> struct server_with final : server_state {
    F handler;

    explicit server_with(F given) : handler(std::move(given)) {}

    void handle(stream connection) override
    {
        if constexpr (std::is_void_v<std::invoke_result_t<F &, stream>>) {
            handler(std::move(connection));
        } else {
            const loop_ref own = connection.loop();
            auto argument = std::make_unique<stream>(std::move(connection));
            auto work = handler(std::move(*argument));
            own.spawn(keep_handler(shared_from_this(), std::move(argument), std::move(work)));
        }
    }

    /* A lambda's coroutine uses the captures in place, and may outlive the server. A handler
     * that takes a reference uses the argument in place too. */
    template <class T>
    static task<> keep_handler([[maybe_unused]] std::shared_ptr<server_state> self,
                               [[maybe_unused]] std::unique_ptr<stream> argument, task<T> work)
    {
        co_await std::move(work);
    }
};

} // namespace detail

/** A group of loops, each on its own thread. It can only be moved.
 *
 * It has get(), release(), loop() and a conversion to bool, as pier::handle has. The destructor
 * starts to close the group. An exception on one of its loops goes to the home loop. */
class group : public detail::kept_handle<detail::group_state>
{
  public:
    /** Creates an empty object. */
    group() noexcept = default;

    /** Starts `count` loops, or one for each core if `count` is 0. See pier_group_open(). */
    explicit group(const loop_ref &home, size_t count = 0)
        : kept_handle(home, std::make_shared<detail::group_state>(),
                      [&](pier_group **made) { return pier_group_open(home.get(), count, made); })
    {
        state()->open = get();
        state()->home = home.state()->home ? home.state()->home : home.get();
        state()->exceptions = home.state()->exceptions;
        state()->loops.resize(size());
    }

    /** Returns the number of loops. See pier_group_size(). */
    size_t size() const noexcept { return pier_group_size(get()); }

    /** Calls `function(pier::loop_ref)` on the thread of the loop at `index`.
     *
     * Call this function on the home loop's thread. It stores `function` with `new`. */
    template <class F> void post(size_t index, F function) const
    {
        using letter = std::pair<detail::group_state *, F>;
        auto deliver = [](void *user, const pier_result *from) noexcept {
            std::unique_ptr<letter> arrived(static_cast<letter *>(user));
            arrived->first->run_on(from->loop, arrived->second);
        };
        auto sent = std::make_unique<letter>(state().get(), std::move(function));
        loop().check(pier_post(pier_group_loop(get(), index), deliver, sent.get()));
        static_cast<void>(sent.release());
    }

    /** Closes the group and its servers, which makes them empty. See pier_group_close(). */
    operation<> close() { return end<pier_group_close>(); }
    /** Shuts the servers down, and then closes as close() does. See pier_group_shutdown(). */
    operation<> shutdown() { return end<pier_group_shutdown>(); }

  private:
    friend class server;
};

/** A server, which calls a handler for each connection. It can only be moved.
 *
 * It has get(), release(), loop() and a conversion to bool, as pier::handle has. The destructor
 * starts to close the server.
 *
 * The handler takes a pier::stream. If it returns a task, the task is spawned on the stream's loop.
 * The handler and its argument are kept until that task has ended. So the handler may be a lambda
 * that has captures and is a coroutine, and it may take the stream by const reference. An exception
 * that leaves the handler or its task goes to the loop and stops it, so catch the failures that a
 * client can cause. */
class server : public detail::kept_handle<detail::server_state>
{
  public:
    /** Creates an empty object. */
    server() noexcept = default;

    /** Serves a numeric address on one loop. See pier_serve().
     *
     * @param opts  Its `group` must be NULL. The other constructor takes a group. */
    template <class F>
    server(const loop_ref &home, std::string_view host, uint16_t port, F handler,
           pier_server_opts opts = {})
        : server(home, nullptr, state_for(std::move(handler)), opts, at{home, host, port})
    {
    }

    /** Serves a numeric address on the loops of a group, whose threads all call the one handler. */
    template <class F>
    server(const group &loops, std::string_view host, uint16_t port, F handler,
           pier_server_opts opts = {})
        : server(loops.loop(), &loops, state_for(std::move(handler)), opts,
                 at{loops.loop(), host, port})
    {
    }

    /** Serves a listener on its loop, which makes `source` empty. See pier_serve_listener(). */
    template <class F>
    server(listener &&source, F handler, pier_server_opts opts = {})
        : server(source.loop(), nullptr, state_for(std::move(handler)), opts, on{source})
    {
    }

    /** Serves a listener on the loops of a group, which makes `source` empty. */
    template <class F>
    server(const group &loops, listener &&source, F handler, pier_server_opts opts = {})
        : server(loops.loop(), &loops, state_for(std::move(handler)), opts, on{source})
    {
    }

    /** Returns the address that the server is bound to. See pier_server_addr(). */
    pier_addr addr() const { return detail::fetch<pier_addr>(loop(), pier_server_addr, get()); }
    /** Closes the server, which makes this object empty. See pier_server_close(). */
    operation<> close() { return end<pier_server_close>(); }
    /** Waits for the connections, and then closes as close() does. See pier_server_shutdown(). */
    operation<> shutdown() { return end<pier_server_shutdown>(); }

  private:
    /* These two structs start a server. They take the arguments that both C functions have. */
    struct at {
        const loop_ref &home;
        std::string_view host;
        uint16_t port;

        template <class... Args> pier_status operator()(Args... arguments) const
        {
            return pier_serve(home.get(), detail::terminated(host).c_str(), port, arguments...);
        }
    };

    struct on {
        listener &source;

        template <class... Args> pier_status operator()(Args... arguments) const
        {
            const pier_status status = pier_serve_listener(source.get(), arguments...);
            if (status == PIER_OK)
                static_cast<void>(source.release());
            return status;
        }
    };

    template <class F> static std::shared_ptr<detail::server_state> state_for(F handler)
    {
        return std::make_shared<detail::server_with<F>>(std::move(handler));
    }

    template <class Start>
    server(const loop_ref &home, const group *loops,
           const std::shared_ptr<detail::server_state> &made, pier_server_opts opts, Start start)
        : kept_handle(home, made, [&](pier_server **raw) -> pier_status {
              if (opts.group || (loops && !*loops))
                  return PIER_INVALID;
              made->home = home;
              if (loops) {
                  opts.group = loops->get();
                  made->group = loops->state();
                  made->loops = loops->state().get();
                  made->loops->keep(made);
              }
              return start(detail::sized(opts), detail::server_state::on_connection, made.get(),
                           raw);
          })
    {
    }
};

} // namespace pier

#endif
