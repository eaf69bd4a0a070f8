/* The socket hook, and the marks and ICMP errors of datagrams. Wine lacks most of the latter, so
 * the calls are wrapped to behave as Windows does. */
#include "imports_win.h"

#include "received.h"

#include <mswsock.h>
#include <ws2tcpip.h>

#define HOST "127.0.0.1"

typedef struct option {
    int level, name, value;
} option;

static pier_status set_option(void *context, pier_native socket, const pier_addr *addr)
{
    (void)addr;
    const option *wanted = context;
    assert_int_equal(setsockopt((SOCKET)socket, wanted->level, wanted->name,
                                (const char *)&wanted->value, sizeof(int)),
                     0);
    return PIER_OK;
}

#define WITH_OPTION(type, ...)                                                                     \
    PIER_OPTS(type, .configure = set_option, .context = &(option){__VA_ARGS__})

TEST(what_the_hook_sets_replaces_the_defaults_also_on_accepted_connections)
{
    const pier_tcp_opts *delay = WITH_OPTION(pier_tcp_opts, IPPROTO_TCP, TCP_NODELAY, 0);
    pair ends = connect_to(listen_on(HOST, delay), HOST, delay);
    uint32_t no_delay[2];
    assert_status(pier_tcp_get(ends.client, PIER_TCP_NO_DELAY, &no_delay[0]), PIER_OK);
    assert_status(pier_tcp_get(ends.server, PIER_TCP_NO_DELAY, &no_delay[1]), PIER_OK);
    assert_true(!no_delay[0] && !no_delay[1]);
}

TEST(a_received_datagram_has_the_senders_traffic_class)
{
    SKIP_UNLESS(os_is_wine(), "Windows ignores IP_TOS as a socket option");
    pier_udp *receiver = open_udp(HOST, NULL);
    assert_status(pier_udp_set(receiver, PIER_UDP_REPORT_TRAFFIC_CLASS, 1), PIER_OK);
    send_datagram(open_udp(HOST, WITH_OPTION(pier_udp_opts, IPPROTO_IP, IP_TOS, 0x23)), "x", HOST,
                  receiver);
    assert_int_equal(pier_datagram_traffic_class(expect_received(receiver, "x")), 0x23);
}

static size_t connects;

static int WSAAPI count_connect(SOCKET socket, const struct sockaddr *peer, int size)
{
    connects++;
    return connect(socket, peer, size);
}

/* The BSDs refuse in the same way, and there a further connect would lose the address. */
TEST(under_wine_a_disconnect_that_would_lose_the_port_is_unsupported_and_changes_nothing)
{
    SKIP_UNLESS(os_is_wine(), "Windows keeps the port");
    pier_udp *udp = open_udp(HOST, NULL);
    assert_status(pier_udp_connect(udp, addr_of_socket(udp)), PIER_OK);
    WRAP_IMPORT(connect, count_connect);
    assert_status(pier_udp_disconnect(udp), PIER_UNSUPPORTED);
    assert_int_equal(connects, 0);
    await_ok(pier_udp_send(udp, "x", 1, NULL, RECORD));
    expect_received(udp, "x");
}

static struct {
    int refused_type; /* a control message that the system does not know */
    size_t resets;    /* how many sends fail because of an ICMP error */
    size_t calls;
    option mark; /* the control message of the last send */
} sending;

static int WSAAPI note_mark(SOCKET socket, WSAMSG *message, DWORD flags, DWORD *sent,
                            OVERLAPPED *overlapped, LPWSAOVERLAPPED_COMPLETION_ROUTINE routine)
{
    const WSACMSGHDR *header = WSA_CMSG_FIRSTHDR(message);
    sending.calls++;
    sending.mark = (option){0};
    if (header) {
        assert_int_equal(header->cmsg_len, WSA_CMSG_LEN(sizeof(int)));
        sending.mark = (option){header->cmsg_level, header->cmsg_type, *(const int *)(header + 1)};
    }
    bool is_reset = sending.calls <= sending.resets;
    if (!is_reset && (!header || header->cmsg_type != sending.refused_type)) {
        message->Control = (WSABUF){0};
        return WSASendMsg(socket, message, flags, sent, overlapped, routine);
    }
    SetLastError(is_reset ? WSAECONNRESET : WSAEINVAL);
    return SOCKET_ERROR;
}

static void check_send(pier_udp *udp, const char *host, uint8_t traffic_class, option mark,
                       size_t calls)
{
    pier_datagram datagram = {"x", 1, *addr_of(host, udp_port_of(udp))};
    pier_datagram_mark(&datagram, traffic_class);
    sending.calls = 0;
    await_ok(pier_udp_send_batch(udp, &datagram, 1, RECORD));
    assert_memory_equal(&sending.mark, &mark, sizeof mark);
    assert_int_equal(sending.calls, calls);
}

static void wrap_sends(void)
{
    memset(&sending, 0, sizeof sending);
    WRAP_IMPORT(WSASendMsg, note_mark);
}

TEST(a_mark_is_a_control_message_of_the_peers_family)
{
    NEEDS_IPV6();
    wrap_sends();
    pier_udp *udp = open_udp("::", NULL);
    check_send(udp, HOST, PIER_ECN_ECT0, (option){IPPROTO_IP, IP_ECN, 2}, 1);
    check_send(udp, "::1", PIER_ECN_ECT1, (option){IPPROTO_IPV6, IPV6_ECN, 1}, 1);
    check_send(udp, HOST, 0x22, (option){IPPROTO_IP, IP_TOS, 0x22}, 1);
    check_send(udp, "::1", 0x20, (option){IPPROTO_IPV6, IPV6_TCLASS, 0x20}, 1);
}

TEST(a_system_that_refuses_part_of_a_mark_still_sends_the_rest)
{
    wrap_sends();
    pier_udp *udp = open_udp(HOST, NULL);
    sending.refused_type = IP_TOS;
    check_send(udp, HOST, 0x22, (option){IPPROTO_IP, IP_ECN, 2}, 2);
    check_send(udp, HOST, 0x21, (option){IPPROTO_IP, IP_ECN, 1}, 1);
    sending.refused_type = IP_ECN;
    check_send(udp, HOST, 0x22, (option){0}, 2);
}

TEST(with_reports_on_a_send_outlasts_the_errors_of_earlier_datagrams)
{
    wrap_sends();
    pier_udp *udp = open_udp(HOST, NULL);
    assert_status(pier_udp_set(udp, PIER_UDP_REPORT_ERRORS, 1), PIER_OK);
    sending.resets = 3;
    check_send(udp, HOST, 0, (option){0}, 4);
}

/* An ICMP error for the next receive: a failure, or a control message of IP_RECVERR. */
typedef struct icmp_error {
    DWORD failure;
    struct {
        int protocol;
        ULONG mtu;
        uint8_t type, code;
    } message;
    DWORD needed_flags;
} icmp_error;

static const icmp_error *arrived;

static int WSAAPI receive_error(SOCKET socket, WSAMSG *message, DWORD *size, OVERLAPPED *overlapped,
                                LPWSAOVERLAPPED_COMPLETION_ROUTINE routine)
{
    (void)socket, (void)overlapped, (void)routine;
    const icmp_error *error = arrived;
    if (!error || message->dwFlags != error->needed_flags) {
        SetLastError(WSAEWOULDBLOCK);
        return SOCKET_ERROR;
    }
    arrived = NULL;
    struct sockaddr_in peer = {AF_INET, htons(443), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    memcpy(message->name, &peer, sizeof peer);
    SetLastError(error->failure);
    if (error->failure)
        return SOCKET_ERROR;
    int level = error->message.protocol == IPPROTO_ICMP ? IPPROTO_IP : IPPROTO_IPV6;
    WSACMSGHDR header = {WSA_CMSG_LEN(sizeof error->message), level, IP_RECVERR};
    memcpy(message->Control.buf, &header, sizeof header);
    memcpy(message->Control.buf + sizeof header, &error->message, sizeof error->message);
    message->Control.len = (ULONG)header.cmsg_len;
    *size = 0;
    return 0;
}

static int WSAAPI replace_receive(SOCKET socket, DWORD code, void *input, DWORD input_size,
                                  void *output, DWORD output_size, DWORD *size,
                                  OVERLAPPED *overlapped,
                                  LPWSAOVERLAPPED_COMPLETION_ROUTINE routine)
{
    int result =
        WSAIoctl(socket, code, input, input_size, output, output_size, size, overlapped, routine);
    if (code == SIO_GET_EXTENSION_FUNCTION_POINTER)
        *(LPFN_WSARECVMSG *)output = receive_error;
    return result;
}

static int WSAAPI accept_recverr(SOCKET socket, int level, int name, const char *value, int size)
{
    return level == IPPROTO_IP && name == IP_RECVERR ? 0
                                                     : setsockopt(socket, level, name, value, size);
}

TEST(each_form_of_an_icmp_error_becomes_a_report)
{
    enum { ERROR_QUEUE = 0x1000 };
    static const struct {
        icmp_error error;
        pier_status status;
    } cases[] = {
        {{WSAECONNRESET}, PIER_REFUSED},
        {{WSAENETRESET}, PIER_UNREACHABLE},
        {{0, {IPPROTO_ICMP, 1300, 3, 3}}, PIER_REFUSED},
        {{0, {IPPROTO_ICMP, 1300, 3, 4}}, PIER_TOO_LARGE},
        {{0, {IPPROTO_ICMP, 1300, 11, 0}}, PIER_UNREACHABLE},
        {{0, {IPPROTO_ICMPV6, 1300, 1, 4}}, PIER_REFUSED},
        {{0, {IPPROTO_ICMPV6, 1300, 2, 0}, ERROR_QUEUE}, PIER_TOO_LARGE},
    };
    WRAP_IMPORT(WSAIoctl, replace_receive);
    WRAP_IMPORT(setsockopt, accept_recverr);
    pier_udp *udp = open_udp(HOST, NULL);
    assert_status(pier_udp_set(udp, PIER_UDP_REPORT_ERRORS, 1), PIER_OK);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        arrived = &cases[i].error;
        const pier_datagram *report = expect_received(udp, "");
        assert_status(pier_datagram_error(report), cases[i].status);
        assert_int_equal(pier_datagram_mtu(report), cases[i].status == PIER_TOO_LARGE ? 1300 : 0);
        assert_addr(&report->peer, HOST, 443);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(what_the_hook_sets_replaces_the_defaults_also_on_accepted_connections),
        CASE(a_received_datagram_has_the_senders_traffic_class),
        CASE(under_wine_a_disconnect_that_would_lose_the_port_is_unsupported_and_changes_nothing),
        CASE(a_mark_is_a_control_message_of_the_peers_family),
        CASE(a_system_that_refuses_part_of_a_mark_still_sends_the_rest),
        CASE(with_reports_on_a_send_outlasts_the_errors_of_earlier_datagrams),
        CASE(each_form_of_an_icmp_error_becomes_a_report),
    };
    return cmocka_run_group_tests(tests, warm_up_network, NULL);
}
