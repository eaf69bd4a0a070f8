/* Scenarios of servers, groups, datagrams and names. */
#include "steps.h"

#include <stdio.h>

static void on_greeted(void *user, const pier_result *result)
{
    note_status(result->status);
    pier_close(user, NULL, NULL);
}

static void greet(void *user, pier_stream *stream)
{
    (void)user;
    pier_op write = pier_write(stream, payload(), 100, on_greeted, stream);
    note_status(write);
    if (write < 0)
        pier_close(stream, NULL, NULL);
}

/* If a server loses a connection while accepting it, the server's counters report that. */
static void visit(pier_server *server)
{
    pier_addr addr;
    DO(pier_server_addr(server, &addr));
    pier_stream *client = DO_ONCE(pier_connect_addr(loop, &addr, NULL, RECORD))->stream;
    pier_op read = START(pier_read_exactly(client, scratch(100), 100, RECORD));
    pier_server_stats counters = {sizeof counters};
    AWAIT(outcome_of(read) && pier_server_get_stats(server, &counters) == PIER_OK &&
          counters.accepted + counters.failures + (outcome_of(read)->result.status != PIER_END) >
              0);
    note_status(counters.last_failure);
    assert_pattern(FINISH(read)->data, 100, 0);
    CLOSE(pier_close, client);
}

static void fill_payload(void)
{
    payload(); /* before several threads ask for it */
}

static void a_server_serves_and_shuts_down(void)
{
    pier_server *server;
    DO(pier_serve(loop, "127.0.0.1", 0, NULL, greet, NULL, &server));
    visit(server);
    FINISH(START(pier_server_shutdown(server, RECORD)));
}

static void serve_on_a_group(uint32_t flags)
{
    pier_group *group;
    pier_server *server;
    DO(pier_group_open(loop, 2, &group));
    DO(pier_serve(loop, "127.0.0.1", 0, PIER_OPTS(pier_server_opts, .flags = flags, .group = group),
                  greet, NULL, &server));
    visit(server);
    FINISH(START(pier_group_shutdown(group, RECORD)));
}

static void a_group_is_handed_connections(void)
{
    serve_on_a_group(0);
}

static void need_shared_ports(void)
{
    SKIP_UNLESS(os_spreads_connections, "this platform does not spread connections");
    fill_payload();
}

static void each_loop_of_a_group_accepts(void)
{
    serve_on_a_group(PIER_SERVE_EVERY_LOOP);
}

enum { DATAGRAM_SIZE = 100, BATCH = 4 };

static void check_datagram(const pier_datagram *datagram, size_t number, pier_addr from,
                           pier_addr to)
{
    assert_int_equal(datagram->size, DATAGRAM_SIZE);
    assert_pattern(datagram->data, DATAGRAM_SIZE, number * DATAGRAM_SIZE);
    assert_memory_equal(&datagram->peer, &from, sizeof from);
    assert_memory_equal(&datagram->local, &to, sizeof to);
    assert_int_not_equal(datagram->interface_index, 0);
}

static pier_udp *open_udp(pier_addr *addr)
{
    pier_udp *udp;
    DO(pier_udp_open(loop, "127.0.0.1", 0, NULL, &udp));
    DO(pier_udp_local_addr(udp, addr));
    return udp;
}

static void datagrams_go_singly_and_in_batches(void)
{
    pier_addr near;
    pier_addr far;
    pier_udp *client = open_udp(&near);
    pier_udp *server = open_udp(&far);
    DO(pier_udp_set(client, PIER_UDP_TTL, 5));
    pier_datagram batch[BATCH];
    for (size_t i = 0; i < BATCH; i++)
        batch[i] = (pier_datagram){payload() + i * DATAGRAM_SIZE, DATAGRAM_SIZE, far};
    batch[BATCH - 1].local = near; /* so that it is not in the same GSO packet as the others */

    for (int round = 0; round < 2; round++) {
        DO_ONCE(pier_udp_send_batch(client, batch, BATCH, RECORD));
        for (size_t got = 0; got < BATCH;) {
            const pier_result *result = DO(pier_udp_recv(server, BATCH, RECORD));
            for (size_t i = 0; i < result->count; i++)
                check_datagram(&result->datagrams[i], got++, near, far);
        }
    }
    DO(pier_udp_connect(server, &far));
    DO(pier_udp_connect(server, &near));
    DO(pier_udp_send(server, payload(), DATAGRAM_SIZE, NULL, RECORD));
    void *room = scratch(DATAGRAM_SIZE);
    check_datagram(DO(pier_udp_read(client, room, DATAGRAM_SIZE, RECORD))->datagrams, 0, far, near);
    CLOSE(pier_udp_close, client);
}

static void names_and_interfaces_are_looked_up(void)
{
    pier_addr addr = DO(pier_resolve(loop, "localhost", 1, PIER_IPV4, RECORD))->addrs[0];
    assert_int_equal(addr.ip[0], 127);
    assert_true(*DO(pier_resolve_reverse(loop, &addr, RECORD))->text);
    assert_true(*DO(pier_resolve_canonical(loop, "localhost", RECORD))->text);
    const pier_result *listed = DO(pier_interfaces(loop, RECORD));
    assert_int_not_equal(listed->count, 0);
    for (size_t i = 0; i < listed->count; i++)
        assert_int_not_equal(listed->interfaces[i].index, 0);
    char zoned[PIER_HOST_SIZE];
    snprintf(zoned, sizeof zoned, "fe80::1%%25%s", listed->interfaces->name);
    uint32_t index = listed->interfaces->index;
    DO(pier_addr_parse(zoned, 1, &addr));
    assert_int_equal(addr.scope, index);
}

const scenario service_scenarios[] = {
    SCENARIO(a_server_serves_and_shuts_down, NULL),
    SCENARIO(a_group_is_handed_connections, fill_payload),
    SCENARIO(each_loop_of_a_group_accepts, need_shared_ports),
    SCENARIO(datagrams_go_singly_and_in_batches, NULL),
    SCENARIO(names_and_interfaces_are_looked_up, NULL),
    {0},
};
