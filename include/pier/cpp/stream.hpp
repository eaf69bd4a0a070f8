/** @file
 * C++: streams. */
#ifndef PIER_CPP_STREAM_HPP
#define PIER_CPP_STREAM_HPP

#include <pier/cpp/file.hpp>

namespace pier
{

/** Owns a native handle that a stream received or released, and closes it. It can only be moved.
 *
 * Closing needs the loop, so destroy or release this object before the loop is freed. */
class native
{
  public:
    /** Takes over a native handle. */
    native(loop_ref home, pier_native raw) noexcept : loop_(std::move(home)), raw_(raw) {}
    /** Takes the native handle of `other`. */
    native(native &&other) noexcept : loop_(std::move(other.loop_)), raw_(other.release()) {}
    /** Closes the native handle. See pier_native_close(). */
    ~native() { pier_native_close(loop_.get(), raw_); }

    /** Returns the native handle, or PIER_NO_NATIVE. */
    pier_native get() const noexcept { return raw_; }
    /** Gives up the native handle, which the caller must adopt or close. */
    [[nodiscard]] pier_native release() noexcept { return std::exchange(raw_, PIER_NO_NATIVE); }

  private:
    loop_ref loop_;
    pier_native raw_;
};

/** What stream::recv_natives() gives. */
struct parcel {
    buf data;             /**< The bytes. It is empty at the end of the stream. */
    list<native> natives; /**< The file descriptors that arrived with the bytes. */
    bool is_truncated;    /**< The process had no room for some of the file descriptors. */
};

/** What stream::release_native() gives. */
struct released {
    native handle; /**< The stream's native handle. */
    buf unread;    /**< The input that was read ahead. It is empty if there is none. */
};

/** Owns a stream that belongs to no loop, and closes it. It may be moved to any thread. */
using detached_stream = owner<pier_detached, pier_detached_close>;

/** What relay() gives. */
struct relayed {
    uint64_t forth; /**< The number of bytes that were forwarded to the second stream. */
    uint64_t back;  /**< The number of bytes that were forwarded to the first stream. */
};

namespace detail
{

inline bool check_whole(context &, const pier_result &from)
{
    check(from.status == PIER_END && from.bytes > 0 ? PIER_TRUNCATED : PIER_OK);
    return from.status == PIER_OK;
}

inline parcel adopt_parcel(context &plan, const pier_result &from)
{
    auto adopt = [&](size_t index) { return native(plan.loop, from.natives[index]); };
    try {
        list<native> natives(from.loop, from.count, 0, adopt);
        return {retain_buf(plan, from), std::move(natives), from.status == PIER_NO_DESCRIPTORS};
    } catch (...) {
        for (size_t index = 0; index < from.count; index++)
            pier_native_close(from.loop, from.natives[index]);
        throw;
    }
}

inline relayed count_relayed(context &, const pier_result &from)
{
    return {from.bytes, from.bytes_back};
}

} // namespace detail

/** A stream of bytes in each direction.
 *
 * The end of the stream is not a failure. Each read reports it with a value that converts to false.
 * The destructor does not send queued writes. To send them, await flush_close().
 *
 * If an exception destroys the object, the stream is reset, as by a C task that fails. So no peer
 * mistakes truncated data for complete data. */
class stream : public handle<pier_stream, pier_close>
{
  public:
    using handle::handle;

    /** Creates an empty object. */
    stream() noexcept = default;
    /** Takes the stream of `other`. Pending operations continue. */
    stream(stream &&other) noexcept = default;
    /** Closes this object's stream, and takes the stream of `other`. */
    stream &operator=(stream &&other) noexcept = default;

    /** Starts to close the stream, or to reset it if an exception is unwinding the stack. */
    ~stream()
    {
        if (get() && std::uncaught_exceptions() > exceptions_at_first_)
            pier_reset(release(), nullptr, nullptr);
    }

    /** Takes over a native socket, pipe, terminal or file. See pier_adopt_stream(). */
    static stream adopt(const loop_ref &home, pier_native raw)
    {
        return detail::open_handle<stream>(home, pier_adopt_stream, raw);
    }

    /** Gives a detached stream to a loop. See pier_stream_attach().
     *
     * On success, `source` becomes empty. Otherwise it is unchanged. */
    static stream attach(const loop_ref &home, detached_stream &&source)
    {
        stream made = detail::open_handle<stream>(home, pier_stream_attach, source.get());
        static_cast<void>(source.release());
        return made;
    }

    /** Takes the stream out of its loop. See pier_stream_detach().
     *
     * On success, this object becomes empty. Otherwise it is unchanged. */
    [[nodiscard]] detached_stream detach()
    {
        detached_stream made(detail::fetch<pier_detached *>(loop(), pier_stream_detach, get()));
        static_cast<void>(release());
        return made;
    }

    /** Closes the stream, but not its native handle. See pier_stream_release().
     *
     * On success, this object becomes empty. Otherwise it is unchanged. */
    [[nodiscard]] released release_native()
    {
        pier_native raw = PIER_NO_NATIVE;
        buf input(detail::fetch<pier_buf *>(loop(), pier_stream_release, get(), &raw));
        static_cast<void>(release());
        return {native(loop(), raw), std::move(input)};
    }

    /** Gives the number of bytes read, which is 0 at the end. See pier_read(). */
    operation<size_t> read(space into) const
    {
        return detail::on_handle(detail::to_size_or_end, *this, pier_read, into.data(),
                                 into.size());
    }

    /** Fills all of `into`, and gives true. See pier_read_exactly().
     *
     * It gives false if the stream ended before the first byte, and fails with PIER_TRUNCATED if
     * the stream ended later. */
    operation<bool> read_exactly(space into) const
    {
        return detail::on_handle<bool>({detail::check_whole, PIER_END}, *this, pier_read_exactly,
                                       into.data(), into.size());
    }

    /** Gives the available input, or an empty object at the end. See pier_recv(). */
    operation<buf> recv() const
    {
        return detail::on_handle(detail::to_buf_or_end, *this, pier_recv);
    }

    /** Puts bytes back, so that the next read receives them first. See pier_unread(). */
    void unread(bytes content) const
    {
        loop().check(pier_unread(get(), content.data(), content.size()));
    }

    /** Gives one frame, or an empty object at the end. See pier_read_frame(). */
    operation<buf> read_frame(pier_framing framing) const
    {
        return detail::on_handle(detail::to_buf_or_end, *this, pier_read_frame, framing);
    }

    /** Gives one line without its LF or CRLF, or an empty object at the end.
     *
     * @param limit  A line of more bytes fails with PIER_TOO_LARGE.
     * @param flags  A combination of PIER_FRAME_ flags. */
    operation<buf> read_line(uint32_t limit = PIER_DEFAULT_FRAME_LIMIT, uint32_t flags = 0) const
    {
        pier_framing line{};
        line.kind = PIER_FRAME_LINE;
        line.flags = flags;
        line.limit = limit;
        return read_frame(line);
    }

    /** Gives the available input with its file descriptors. See pier_recv_natives(). */
    operation<parcel> recv_natives() const
    {
        return detail::on_handle<parcel>({detail::adopt_parcel, PIER_END, PIER_NO_DESCRIPTORS},
                                         *this, pier_recv_natives);
    }

    /** Writes bytes. See pier_write(). */
    operation<> write(bytes data) const { return act(pier_write, data, data.size()); }
    /** Writes a buffer, to which the write keeps a reference. See pier_write_buf(). */
    operation<> write(const buf &data) const { return act(pier_write_buf, data); }
    /** Writes the bytes of a chain. See pier_write_chain(). */
    operation<> write(const chain &data) const { return act(pier_write_chain, data); }
    /** Writes the bytes of a growing buffer, and empties it. See pier_write_bytebuf(). */
    operation<> write(bytebuf &data) const { return act(pier_write_bytebuf, data); }
    /** Writes bytes that are copied when the write starts. See pier_write_copy(). */
    operation<> write_copy(bytes data) const { return act(pier_write_copy, data, data.size()); }
    /** Writes several pieces of memory as one write. See pier_writev(). */
    operation<> writev(std::span<const pier_bytes> pieces) const
    {
        return act(pier_writev, pieces, pieces.size());
    }
    /** Writes bytes as one frame. See pier_write_frame(). */
    operation<> write_frame(pier_framing framing, bytes data) const
    {
        return act(pier_write_frame, framing, data, data.size());
    }
    /** Writes bytes and a line feed. Bytes that contain a line feed are refused, because the peer
     * would read them as two lines. If the bytes end with a carriage return, the line ends with
     * CRLF. The limit is PIER_DEFAULT_FRAME_LIMIT. See pier_write_frame(). */
    operation<> write_line(bytes data) const
    {
        pier_framing line{};
        line.kind = PIER_FRAME_DELIMITED;
        line.delimiter = "\n";
        return write_frame(line, data);
    }
    /** Writes a buffer as one frame. See pier_write_frame_buf(). */
    operation<> write_frame(pier_framing framing, const buf &data) const
    {
        return act(pier_write_frame_buf, framing, data);
    }
    /** Writes a copy of bytes as one frame. See pier_write_frame_copy(). */
    operation<> write_frame_copy(pier_framing framing, bytes data) const
    {
        return act(pier_write_frame_copy, framing, data, data.size());
    }

    /** Writes bytes, and sends file descriptors with them. See pier_write_natives(). */
    operation<> write_natives(bytes data, std::span<const pier_native> natives) const
    {
        return act(pier_write_natives, data, data.size(), natives, natives.size());
    }

    /** Writes a range of a file. See pier_send_file(). */
    operation<> send_file(const file &source, uint64_t offset, uint64_t size) const
    {
        return act(pier_send_file, source, offset, size);
    }
    /** Ends the write side. See pier_shutdown(). */
    operation<> shutdown() const { return act(pier_shutdown); }
    /** Waits until at most `low` bytes are queued. See pier_drain(). */
    operation<> drain(uint64_t low = 0) const { return act(pier_drain, low); }
    /** Waits until the stream has been idle for a time. See pier_idle(). */
    operation<> idle(uint32_t directions, duration after) const
    {
        return act(pier_idle, directions, after.count());
    }
    /** Waits until the stream's server begins to shut down. See pier_wait_for_shutdown(). */
    operation<> wait_for_shutdown() const { return act(pier_wait_for_shutdown); }

    /** Gives a stream that wraps this stream in a layer. See pier_wrap().
     *
     * If the operation starts, it takes over `state`, and this object becomes empty. Otherwise both
     * are unchanged. The layer's functions must not throw. */
    operation<stream> wrap(pier_layer layer, void *state)
    {
        return detail::on_handle(detail::to_handle<stream, &pier_result::stream>, std::move(*this),
                                 pier_wrap, layer, state);
    }

    /** Sends the queued writes, and closes the stream. See pier_flush_close().
     *
     * If the operation starts, this object becomes empty. Otherwise it is unchanged. */
    operation<> flush_close() { return end(pier_flush_close); }
    /** Closes the stream, which makes this object empty. See pier_close(). */
    operation<> close() { return end(pier_close); }
    /** Closes the stream abortively, which makes this object empty. See pier_reset(). */
    operation<> reset() { return end(pier_reset); }

    /** Returns the number of bytes in the write queue. See pier_stream_queued(). */
    uint64_t queued() const noexcept { return pier_stream_queued(get()); }
    /** Sets the cap on the write queue. See pier_stream_set_cap(). */
    void set_cap(uint64_t cap) const { loop().check(pier_stream_set_cap(get(), cap)); }
    /** Returns the local address of a TCP stream. See pier_tcp_local_addr(). */
    pier_addr local_addr() const
    {
        return detail::fetch<pier_addr>(loop(), pier_tcp_local_addr, get());
    }
    /** Returns the peer's address of a TCP stream. See pier_tcp_peer_addr(). */
    pier_addr peer_addr() const
    {
        return detail::fetch<pier_addr>(loop(), pier_tcp_peer_addr, get());
    }

  private:
    template <class Start, class... Args>
    operation<> act(Start *function, const Args &...arguments) const
    {
        return detail::on_handle(detail::to_nothing, *this, function, arguments...);
    }

    template <class Start> operation<> end(Start *function)
    {
        return detail::on_handle(detail::to_nothing, std::move(*this), function);
    }

    int exceptions_at_first_ = std::uncaught_exceptions();
};

namespace detail
{

inline constexpr converter<stream> to_stream = to_handle<stream, &pier_result::stream>;

template <class F> std::pair<stream, stream> open_pair(const loop_ref &home, F *function)
{
    pier_stream *first = nullptr, *second = nullptr;
    home.check(function(home.get(), &first, &second));
    return {stream(home, first), stream(home, second)};
}

} // namespace detail

/** Forwards data between two streams until both have ended. See pier_relay(). */
inline operation<relayed> relay(const stream &first, const stream &second,
                                pier_relay_opts opts = {})
{
    return detail::on_handle<relayed>({detail::count_relayed}, first, pier_relay, second, opts);
}

/** Returns two streams that are connected in memory. See pier_memory_pair(). */
inline std::pair<stream, stream> memory_pair(const loop_ref &home)
{
    return detail::open_pair(home, pier_memory_pair);
}

/** Returns two streams that the OS connects. See pier_local_pair(). */
inline std::pair<stream, stream> local_pair(const loop_ref &home)
{
    return detail::open_pair(home, pier_local_pair);
}

/** Returns the read end and the write end of a new pipe. See pier_pipe(). */
inline std::pair<stream, stream> pipe(const loop_ref &home)
{
    return detail::open_pair(home, pier_pipe);
}

/** Opens PIER_STDIN, PIER_STDOUT or PIER_STDERR. See pier_stdio(). */
inline stream stdio(const loop_ref &home, int which)
{
    return detail::open_handle<stream>(home, pier_stdio, which);
}

} // namespace pier

#endif
