// The Asio contestant. It uses callbacks, concrete executors and no locks in the server, and it
// tries each write immediately.
extern "C" {
#include "contestant.h"
#include "measure.h"
#include "settings.h"
#include "sockets.h"
}

#include <asio.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace
{
using asio::ip::tcp;
using executor = asio::io_context::executor_type;
using stream = tcp::socket::rebind_executor<executor>::other;
using timer = asio::steady_timer::rebind_executor<executor>::other;

std::optional<asio::io_context> loop;
std::optional<tcp::acceptor::rebind_executor<executor>::other> listener;
std::vector<timer> timers;
const service *how;

// A connection is fastest with its own buffer. Without a buffer, it waits until the socket is
// readable, which uses the least memory.
class connection
{
  public:
    connection(stream accepted, size_t buffer_size)
        : socket(std::move(accepted)), buffer(buffer_size)
    {
        socket.non_blocking(true);
    }

    void receive()
    {
        if (!buffer.empty()) {
            socket.async_read_some(
                asio::buffer(buffer),
                [this](std::error_code error, size_t size) { reply(error, buffer.data(), size); });
            return;
        }
        socket.async_wait(stream::wait_read, [this](std::error_code error) {
            static char shared[READ_SIZE];
            size_t size = error ? 0 : socket.read_some(asio::buffer(shared), error);
            reply(error == asio::error::would_block ? std::error_code() : error, shared, size);
        });
    }

  private:
    void reply(std::error_code error, const char *data, size_t size)
    {
        size_t piece = how->reply_size && !how->by_hand ? how->reply_size : size;
        size_t sent = 0;
        while (!error && sent < size)
            sent +=
                socket.write_some(asio::buffer(data + sent, std::min(piece, size - sent)), error);
        if (error == asio::error::would_block)
            write_rest(std::make_unique<std::string>(data + sent, size - sent));
        else
            go_on(error);
    }

    void write_rest(std::unique_ptr<std::string> rest)
    {
        auto bytes = asio::buffer(*rest);
        asio::async_write(
            socket, bytes,
            [this, kept = std::move(rest)](std::error_code error, size_t) { go_on(error); });
    }

    void go_on(std::error_code error)
    {
        if (error)
            delete this;
        else
            receive();
    }

    stream socket;
    std::vector<char> buffer;
};

const char *open_loop()
{
    static std::string version = std::to_string(ASIO_VERSION / 100000) + "." +
                                 std::to_string(ASIO_VERSION / 100 % 1000) + "." +
                                 std::to_string(ASIO_VERSION % 100);
    loop.emplace(setting("threaded") ? 1 : ASIO_CONCURRENCY_HINT_UNSAFE);
    loop->get_executor().on_work_started();
    return version.c_str();
}

void run()
{
    loop->restart();
    loop->run();
}

void accept_next(size_t buffer_size)
{
    listener->async_accept([buffer_size](std::error_code error, stream accepted) {
        require(!error, "accepting");
        if (!how->hangs_up)
            (new connection(std::move(accepted), buffer_size))->receive();
        accept_next(buffer_size);
    });
}

uint16_t start_server(const service *chosen)
{
    uint16_t port = 0;
    how = chosen;
    listener.emplace(loop->get_executor(), tcp::v4(), open_listener(&port, how));
    // The buffer has spare room, because a read that fills it is followed by a read that finds
    // nothing.
    size_t roomy = setting("flood") ? size_t{READ_SIZE} : 2 * setting("size");
    accept_next(setting("lean") ? 0 : roomy);
    return port;
}

void make_timers(size_t count)
{
    timers.reserve(count);
    while (timers.size() < count)
        timers.emplace_back(loop->get_executor());
}

// Asio reschedules a timer by cancelling the wait and starting another.
void start_timer(size_t index, uint32_t after_us)
{
    timers[index].expires_after(std::chrono::microseconds(after_us));
    timers[index].async_wait([](std::error_code error) {
        if (!error)
            timer_fired();
    });
}
} // namespace

const contestant library = {
    .open = open_loop,
    .run = run,
    .step = [] { loop->poll(); },
    .stop = [] { loop->stop(); },
    .listen = start_server,
    .make_timers = make_timers,
    .start_timer = start_timer,
    .move_timer = start_timer,
    .post = [](void *token) { asio::post(*loop, [token] { post_arrived(token); }); },
};
