/* Socket hooks, reused ports, and the additions to UDP. */
#include "tour.h"

#define HOST "127.0.0.1"

FIELD(pier_tcp_opts, configure, 48);
FIELD(pier_tcp_opts, context, 56);
FIELD(pier_udp_opts, configure, 8);
FIELD(pier_udp_opts, context, 16);
HOLDS(PIER_TCP_REUSE_PORT == 4, "the TCP flag");
HOLDS(PIER_UDP_REUSE_PORT == 4, "the UDP flag");
HOLDS(PIER_UDP_FRAGMENTATION == 65543 && PIER_UDP_REPORT_TRAFFIC_CLASS == 65544 &&
          PIER_UDP_REPORT_ERRORS == 65545,
      "the options");
HOLDS(PIER_MAY_FRAGMENT == 0 && PIER_DONT_FRAGMENT == 1 && PIER_PROBE_MTU == 2, "fragmentation");
HOLDS(PIER_ECN_NOT_ECT == 0 && PIER_ECN_ECT1 == 1 && PIER_ECN_ECT0 == 2 && PIER_ECN_CE == 3 &&
          PIER_ECN_MASK == 3,
      "the codepoints");
HOLDS(PIER_MAX_DATAGRAM_SIZE >= 65535, "the largest datagram");

static pier_status count_socket(void *count, pier_native socket, const pier_addr *addr)
{
    *(int *)count += socket != PIER_NO_NATIVE && addr->family == PIER_IPV4;
    return PIER_OK;
}

static void use_datagrams(pier_loop *loop, pier_udp *udp)
{
    pier_addr self;
    CHECK(pier_udp_local_addr(udp, &self) == PIER_OK && pier_udp_disconnect(udp) == PIER_OK);
    pier_op send = pier_udp_sendv(udp, (pier_bytes[]){{"a", 1}, {"b", 1}}, 2, &self, KEEP);
    CHECK(pier_udp_queued(udp) == 2 && pier_udp_queued_count(udp) == 1);
    CHECK(wait_for(loop, send) == PIER_OK && last.bytes == 2);

    pier_datagram datagram = {.data = "c", .size = 1, .peer = self};
    CHECK(pier_datagram_error(&datagram) == PIER_OK && pier_datagram_mtu(&datagram) == 0 &&
          pier_datagram_traffic_class(&datagram) == 0);
    pier_datagram_mark(&datagram, PIER_ECN_ECT0);
    CHECK(wait_for(loop, pier_udp_send_batch(udp, &datagram, 1, KEEP)) == PIER_OK);
}

void tour_sockets(pier_loop *loop)
{
    pier_socket_hook *hook = count_socket;
    int sockets = 0;
    pier_listener *listener;
    pier_udp *udp;
    CHECK(pier_listen(loop, HOST, 0,
                      PIER_OPTS(pier_tcp_opts, .configure = hook, .context = &sockets),
                      &listener) == PIER_OK);
    CHECK(pier_udp_open(loop, HOST, 0,
                        PIER_OPTS(pier_udp_opts, .configure = hook, .context = &sockets),
                        &udp) == PIER_OK);
    CHECK(sockets == 2);
    use_datagrams(loop, udp);
    CHECK(pier_listener_close(listener, NULL, NULL) == PIER_OK &&
          pier_udp_close(udp, NULL, NULL) == PIER_OK);
    CHECK(pier_sim_set_mtu(NULL, 1500) == PIER_INVALID);
}
