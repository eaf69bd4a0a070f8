/** @file
 * C++: child processes and signal traps. */
#ifndef PIER_CPP_PROCESS_HPP
#define PIER_CPP_PROCESS_HPP

#include <pier/cpp/stream.hpp>

namespace pier
{

/** What process::wait() gives. */
struct exit_status {
    int64_t code;   /**< The exit code, or 128 plus `signal`. */
    int32_t signal; /**< The signal that ended the child, or 0. */
};

namespace detail
{

/* One argument of a child. A null pointer becomes a NUL, which is refused. */
struct child_argument {
    std::string_view text;

    child_argument(const char *given) noexcept
        : text(given ? std::string_view(given) : std::string_view("\0", 1))
    {
    }
    template <class S, class = std::enable_if_t<!std::is_convertible_v<const S &, const char *>>>
    child_argument(const S &given) : text(given)
    {
    }
};

} // namespace detail

/** A child process, with the pipes to it. Closing the handle does not end the child. */
class process : public handle<pier_process, pier_process_close>
{
  public:
    using handle::handle;

    stream input;  /**< The child's standard input, if it is a pipe or a terminal. */
    stream output; /**< The child's standard output, if it is a pipe or a terminal. */
    stream errors; /**< The child's standard error, if it is a pipe. */
    /** The pipes of pier_spawn_opts.extra_streams, in the same order. */
    list<stream> extra_streams;

    /** Starts a child process. See pier_spawn().
     *
     * @param arguments  An array or a container of strings, which are copied. A string that
     *     contains a NUL, or a null pointer, is refused with PIER_INVALID. */
    template <class R = std::initializer_list<detail::child_argument>>
    static operation<process> spawn(const loop_ref &home, const R &arguments,
                                    pier_spawn_opts opts = {})
    {
        size_t count = 1, size = 0;
        for (const auto &argument : arguments) {
            count++;
            size += detail::child_argument(argument).text.size() + 1;
        }
        buf memory(pier_buf_new(home.get(), count * sizeof(char *) + size));
        auto **pointers = static_cast<char **>(pier_buf_data(memory.get()));
        detail::plan call(home, pier_spawn, home.get(), pointers, opts);
        if (call.shared.keep(memory.release())) {
            auto *next = reinterpret_cast<char *>(pointers + count);
            for (const auto &argument : arguments)
                next =
                    call.shared.put_text(*pointers++ = next, detail::child_argument(argument).text);
            *pointers = nullptr;
        }
        return {std::move(call), {adopt}};
    }

    /** Waits until the child has exited. See pier_process_wait(). */
    operation<exit_status> wait() const
    {
        auto convert = [](detail::context &, const pier_result &from) {
            return exit_status{from.exit_code, from.signal};
        };
        return detail::on_handle<exit_status>({convert}, *this, pier_process_wait);
    }

    /** Sends a signal to the child. See pier_process_kill(). */
    void kill(int signal) const { loop().check(pier_process_kill(get(), signal)); }
    /** Sends a signal to the child and its descendants. See pier_process_kill_tree(). */
    void kill_tree(int signal) const { loop().check(pier_process_kill_tree(get(), signal)); }
    /** Changes the size of the child's terminal. See pier_process_resize(). */
    void resize(uint32_t columns, uint32_t rows) const
    {
        loop().check(pier_process_resize(get(), columns, rows));
    }
    /** Returns the OS's process id, or 0 if this object is empty. See pier_process_id(). */
    int64_t id() const noexcept { return pier_process_id(get()); }
    /** Closes the process handle, but not the pipes. See pier_process_close(). */
    operation<> close()
    {
        return detail::on_handle(detail::to_nothing, std::move(*this), pier_process_close);
    }

    /** @cond */
    static process adopt(detail::context &plan, const pier_result &from)
    {
        process made(plan.loop, from.process);
        made.input = stream(plan.loop, from.pipes[PIER_STDIN]);
        made.output = stream(plan.loop, from.pipes[PIER_STDOUT]);
        made.errors = stream(plan.loop, from.pipes[PIER_STDERR]);
        const size_t count = from.count - (PIER_STDERR + 1);
        auto take = [&](size_t index) {
            return stream(plan.loop, from.pipes[PIER_STDERR + 1 + index]);
        };
        try {
            if (count > 0)
                made.extra_streams = list<stream>(from.loop, count, 0, take);
        } catch (...) {
            for (size_t index = 0; index < count; index++)
                take(index); /* its destructor closes the stream */
            throw;
        }
        return made;
    }
    /** @endcond */
};

/** Sends a signal to any one process, by its process id. See pier_kill(). */
inline void kill(const loop_ref &home, int64_t id, int signal)
{
    home.check(pier_kill(home.get(), id, signal));
}

/** A signal trap, which catches a set of signals while it is open. */
class trap : public handle<pier_trap, pier_trap_close>
{
  public:
    using handle::handle;

    /** Returns a trap for the given signals. See pier_trap_open(). */
    static trap open(const loop_ref &home, std::span<const int> signals)
    {
        return detail::open_handle<trap>(home, pier_trap_open, signals.data(), signals.size());
    }

    /** Returns a trap for the signals in a braced list. */
    static trap open(const loop_ref &home, std::initializer_list<int> signals)
    {
        return open(home, std::span(signals.begin(), signals.size()));
    }

    /** Gives the number of the next signal. See pier_trap_wait(). */
    operation<int32_t> wait() const
    {
        return detail::on_handle(detail::to_field<int32_t, &pier_result::signal>, *this,
                                 pier_trap_wait);
    }

    /** Closes the trap, which makes this object empty. See pier_trap_close(). */
    operation<> close()
    {
        return detail::on_handle(detail::to_nothing, std::move(*this), pier_trap_close);
    }
};

} // namespace pier

#endif
