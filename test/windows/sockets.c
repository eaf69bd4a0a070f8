/* Sending, connecting and closing, with Winsock's calls as Microsoft documents them. */
#include "imports_win.h"

#include "foreign.h"
#include "network.h"

#include <mstcpip.h>
#include <ws2tcpip.h>

static int WSAAPI find_no_room(SOCKET socket, WSABUF *buffers, DWORD count, DWORD *sent,
                               DWORD flags, OVERLAPPED *overlapped,
                               LPWSAOVERLAPPED_COMPLETION_ROUTINE routine)
{
    (void)socket, (void)buffers, (void)count, (void)sent, (void)flags, (void)overlapped;
    (void)routine;
    SetLastError(WSAEWOULDBLOCK);
    return SOCKET_ERROR;
}

TEST(a_write_ends_if_its_poll_tells_of_a_reset_and_the_socket_still_seems_full)
{
    pair ends = connect_pair();
    pier_op receive = pier_recv(ends.client, RECORD);
    reset_stream(ends.server);
    await_status(receive, PIER_RESET);
    WRAP_IMPORT(WSASend, find_no_room);
    await_status(pier_write(ends.client, "x", 1, RECORD), PIER_RESET);
}

TEST(an_adopted_socket_without_a_send_buffer_gets_one)
{
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    pier_native native = give_away(foreign_client(port_of(listener)));
    assert_int_equal(setsockopt((SOCKET)native, SOL_SOCKET, SO_SNDBUF, (char *)&(int){0}, 4), 0);
    pier_stream *stream;
    assert_status(pier_adopt_stream(loop, native, &stream), PIER_OK);
    uint32_t size;
    assert_status(pier_tcp_get(stream, PIER_TCP_SEND_BUFFER, &size), PIER_OK);
    assert_int_equal(size, 64 * KIB);
}

/* As on a non-blocking socket with unsent bytes. */
static int WSAAPI refuse_to_linger(SOCKET socket)
{
    struct linger linger = {0};
    getsockopt(socket, SOL_SOCKET, SO_LINGER, (char *)&linger, &(int){sizeof linger});
    if (!linger.l_onoff || !linger.l_linger)
        return closesocket(socket);
    SetLastError(WSAEWOULDBLOCK);
    return SOCKET_ERROR;
}

TEST(a_socket_that_other_code_has_told_to_linger_is_still_closed)
{
    WRAP_IMPORT(closesocket, refuse_to_linger);
    pair ends = connect_pair();
    const struct linger linger = {1, 30};
    assert_int_equal(setsockopt((SOCKET)pier_stream_native(ends.client), SOL_SOCKET, SO_LINGER,
                                (const char *)&linger, sizeof linger),
                     0);
    await_ok(pier_write(ends.client, patterned(KIB), KIB, RECORD));
    close_stream(ends.client);
    assert_int_equal(expect_pattern_until(ends.server, 0, PIER_END), KIB);
}

static size_t connects_without_retries;

static int WSAAPI note_retries(SOCKET socket, DWORD code, void *input, DWORD input_size,
                               void *output, DWORD output_size, DWORD *size, OVERLAPPED *overlapped,
                               LPWSAOVERLAPPED_COMPLETION_ROUTINE routine)
{
    const TCP_INITIAL_RTO_PARAMETERS *asked = input;
    connects_without_retries +=
        code == SIO_TCP_INITIAL_RTO && input_size == sizeof *asked &&
        asked->Rtt == TCP_INITIAL_RTO_UNSPECIFIED_RTT &&
        asked->MaxSynRetransmissions == TCP_INITIAL_RTO_NO_SYN_RETRANSMISSIONS;
    return WSAIoctl(socket, code, input, input_size, output, output_size, size, overlapped,
                    routine);
}

TEST(a_refused_connect_on_loopback_sends_no_second_syn)
{
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    uint16_t port = port_of(listener);
    close_listener(listener);
    WRAP_IMPORT(WSAIoctl, note_retries);
    const char *const hosts[] = {"127.0.0.1", "127.1.2.3", "::ffff:127.0.0.1", "0.0.0.0", "::1"};
    size_t count = COUNT_OF(hosts) - !is_local("::1");
    for (size_t i = 0; i < count; i++)
        await_status(pier_connect(loop, hosts[i], port, NULL, RECORD), PIER_REFUSED);
    assert_int_equal(connects_without_retries, count);
}

static int last_backlog;

static int WSAAPI note_backlog(SOCKET socket, int backlog)
{
    last_backlog = backlog;
    return listen(socket, backlog);
}

/* Windows caps a plain backlog at 200. SOMAXCONN_HINT negates a larger one. */
TEST(a_backlog_above_200_is_passed_as_a_hint)
{
    WRAP_IMPORT(listen, note_backlog);
    listen_on("127.0.0.1", PIER_OPTS(pier_tcp_opts, .backlog = 200));
    assert_int_equal(last_backlog, 200);
    listen_on("127.0.0.1", PIER_OPTS(pier_tcp_opts, .backlog = 201));
    assert_int_equal(last_backlog, -201);
    listen_on("127.0.0.1", NULL);
    assert_int_equal(last_backlog, -65535);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_write_ends_if_its_poll_tells_of_a_reset_and_the_socket_still_seems_full),
        FOREIGN_CASE(an_adopted_socket_without_a_send_buffer_gets_one),
        CASE(a_socket_that_other_code_has_told_to_linger_is_still_closed),
        CASE(a_refused_connect_on_loopback_sends_no_second_syn),
        CASE(a_backlog_above_200_is_passed_as_a_hint),
    };
    return cmocka_run_group_tests(tests, warm_up_network, NULL);
}
