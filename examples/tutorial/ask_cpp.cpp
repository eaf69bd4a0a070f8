/* Sends one line to a server and prints the reply, under one deadline. This is the C++ form. */
#include <pier.hpp>

#include <charconv>
#include <iostream>

using namespace std::chrono_literals;

static pier::task<> ask(pier::loop &loop, std::string host, uint16_t port, std::string request)
{
    pier::stream server = co_await pier::connect(loop, host, port);
    co_await server.write_line(request);
    pier::buf reply = co_await server.read_line(4096, PIER_FRAME_NEED_END);
    if (!reply)
        throw pier::error(PIER_END);
    pier::stream output = pier::stdio(loop, PIER_STDOUT);
    co_await output.write_line(reply.text());
}

int main(int argc, char **argv)
try {
    bool wants_help = argc == 2 && std::string_view(argv[1]) == "--help";
    std::string_view digits = argc == 4 ? argv[2] : "";
    const char *end = digits.data() + digits.size();
    uint16_t port = 0;
    if (std::from_chars(digits.data(), end, port).ptr != end || port == 0) {
        (wants_help ? std::cout : std::cerr) << "usage: pier-ask-cpp HOST PORT REQUEST\n";
        return wants_help ? 0 : 2;
    }
    pier::loop loop;
    loop.run(ask(loop, argv[1], port, argv[3]).timeout(5s));
} catch (const pier::error &failure) {
    std::cerr << "pier-ask-cpp: " << failure.describe() << '\n';
    return 1;
} catch (const std::exception &failure) {
    std::cerr << "pier-ask-cpp: " << failure.what() << '\n';
    return 1;
}
