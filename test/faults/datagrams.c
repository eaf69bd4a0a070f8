/* Scenarios of socket hooks, and of the marks, error reports and peers of UDP sockets. */
#include "steps.h"

#define HOST "127.0.0.1"

static bool is_windows(void)
{
    return strcmp(pier_loop_backend(loop), "iocp") == 0;
}

static pier_status allow(void *context, pier_native socket, const pier_addr *addr)
{
    (void)context, (void)addr;
    return socket == PIER_NO_NATIVE ? PIER_INVALID : PIER_OK;
}

static pier_udp *open_udp(pier_addr *addr)
{
    pier_udp *udp;
    DO(pier_udp_open(loop, HOST, 0, PIER_OPTS(pier_udp_opts, .configure = allow), &udp));
    DO(pier_udp_local_addr(udp, addr));
    return udp;
}

static void ports_are_reused(void)
{
    pier_listener *listener;
    pier_udp *udp;
    uint32_t tcp_flags = is_windows() ? 0 : PIER_TCP_REUSE_PORT;
    uint32_t udp_flags = is_windows() ? 0 : PIER_UDP_REUSE_PORT;
    DO(pier_listen(loop, HOST, 0, PIER_OPTS(pier_tcp_opts, .flags = tcp_flags, .configure = allow),
                   &listener));
    DO(pier_udp_open(loop, HOST, 0, PIER_OPTS(pier_udp_opts, .flags = udp_flags), &udp));
}

static void datagrams_are_marked_joined_and_reported(void)
{
    pier_addr near;
    pier_addr far;
    pier_udp *client = open_udp(&near);
    pier_udp *server = open_udp(&far);
    DO(pier_udp_set(client, PIER_UDP_FRAGMENTATION, PIER_DONT_FRAGMENT));
    DO(pier_udp_set(client, PIER_UDP_REPORT_ERRORS, 1));
    DO(pier_udp_set(server, PIER_UDP_REPORT_TRAFFIC_CLASS, 1));
    pier_datagram marked = {payload(), 10, far};
    pier_datagram_mark(&marked, PIER_ECN_ECT0);
    DO(pier_udp_send_batch(client, &marked, 1, RECORD));
    const pier_datagram *got = DO(pier_udp_recv(server, 1, RECORD))->datagrams;
    assert_int_equal(pier_datagram_traffic_class(got), os_is_wine() ? 0 : PIER_ECN_ECT0);
    DO(pier_udp_sendv(server, (pier_bytes[]){{payload(), 4}, {payload() + 4, 6}}, 2, &near,
                      RECORD));
    assert_pattern(DO(pier_udp_recv(client, 1, RECORD))->datagrams->data, 10, 0);
    if (os_is_wine())
        return; /* Wine tells an unconnected socket of no errors, and cannot disconnect this one */

    DO(pier_udp_connect(server, &far)); /* so that it refuses the client */
    DO(pier_udp_send(client, payload(), 10, &far, RECORD));
    assert_status(pier_datagram_error(DO(pier_udp_recv(client, 1, RECORD))->datagrams),
                  PIER_REFUSED);
    DO(pier_udp_set(client, PIER_UDP_REPORT_ERRORS, 0));
    DO(pier_udp_disconnect(server));
    DO(pier_udp_send(client, payload(), 10, &far, RECORD));
    assert_memory_equal(&DO(pier_udp_recv(server, 1, RECORD))->datagrams->local, &far, sizeof far);
}

const scenario datagram_scenarios[] = {
    SCENARIO(ports_are_reused, NULL),
    SCENARIO(datagrams_are_marked_joined_and_reported, NULL),
    {0},
};
