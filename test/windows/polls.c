/* Each socket has one AFD poll, however many operations wait on the socket. */
#include "poll_counts.h"

#include "foreign.h"
#include "network.h"

#define HOST "127.0.0.1"

TEST(waits_for_different_events_share_one_poll_and_each_gets_its_own)
{
    const poll_counts *polls = count_polls();
    pier_listener *listener = listen_on(HOST, PIER_OPTS(pier_tcp_opts, .receive_buffer = 64 * KIB));
    pier_native theirs = foreign_client(port_of(listener));
    pier_stream *ours = await_ok(pier_accept(listener, RECORD))->stream;
    foreign_fill(theirs);
    pier_op readable = pier_poll(loop, theirs, PIER_READABLE, RECORD);
    pier_op writable = pier_poll(loop, theirs, PIER_WRITABLE, RECORD);
    pier_op cancelled = pier_poll(loop, theirs, PIER_READABLE | PIER_WRITABLE, RECORD);
    assert_loop_sleeps();
    pier_cancel(loop, cancelled);
    await_status(cancelled, PIER_CANCELLED);
    assert_int_equal(polls->pending, 1);

    send_text(ours, "x");
    assert_int_equal(await_ok(readable)->events, PIER_READABLE);
    assert_loop_sleeps();
    assert_null(outcome_of(writable));
    pier_read_exactly(ours, scratch(STALLING_SIZE), STALLING_SIZE, RECORD);
    assert_int_equal(await_ok(writable)->events, PIER_WRITABLE);
    assert_int_equal(polls->doubled, 0);
}

TEST(a_wait_on_one_of_piers_own_sockets_shares_the_poll_of_its_write_or_its_receive)
{
    const poll_counts *polls = count_polls();
    pair ends = connect_narrow_pair();
    pier_op write = stall(ends.client);
    RUN_UNTIL(polls->pending == 1);
    pier_op readable = pier_poll(loop, pier_stream_native(ends.client), PIER_READABLE, RECORD);
    send_text(ends.server, "x");
    await_ok(readable);
    await_ok(pier_read_exactly(ends.server, scratch(STALLING_SIZE), STALLING_SIZE, RECORD));
    await_ok(write);

    pier_udp *udp = open_udp(HOST, NULL);
    pier_op receive = pier_udp_recv(udp, 1, RECORD);
    await_ok(pier_poll(loop, pier_udp_native(udp), PIER_WRITABLE, RECORD));
    pier_udp_send(udp, "x", 1, addr_of(HOST, udp_port_of(udp)), NULL, NULL);
    await_ok(receive);
    assert_int_equal(polls->doubled, 0);
}

TEST(a_wait_that_follows_a_cancelled_one_does_not_overlap_its_poll)
{
    const poll_counts *polls = count_polls();
    pier_native udp = foreign_udp();
    for (int i = 0; i < 100; i++)
        pier_cancel(loop, pier_poll(loop, udp, PIER_READABLE, RECORD));
    await_ok(pier_poll(loop, udp, PIER_WRITABLE, RECORD));
    assert_int_equal(polls->doubled, 0);
    assert_int_equal(polls->begun, 2);
}

TEST(a_poller_needs_one_poll_for_each_wait_however_often_its_interest_changes)
{
    enum { WAITS = 10 };
    const poll_counts *polls = count_polls();
    pier_poller *poller = open_poller(foreign_udp(), PIER_WRITABLE);
    for (int i = 0; i < WAITS; i++)
        next_events(poller);
    assert_int_equal(polls->begun, WAITS);

    set_interest(poller, PIER_READABLE);
    pier_op wait = pier_poller_wait(poller, RECORD);
    for (uint32_t i = 0; i < 100; i++)
        set_interest(poller, i % 2 ? PIER_WRITABLE : PIER_PRIORITY);
    await_ok(wait);
    assert_in_range(polls->begun, WAITS + 2, WAITS + 3);
    assert_int_equal(polls->doubled, 0);
}

TEST(thousands_of_sockets_are_spread_over_many_handles_and_leave_none_behind)
{
    enum { SOCKETS = 2000, WOKEN = 20 };
    const poll_counts *polls = count_polls();
    pier_udp *sender = open_udp(HOST, NULL);
    pier_udp **sockets = scratch(SOCKETS * sizeof(void *));
    pier_op *receives = scratch(SOCKETS * sizeof *receives);
    for (size_t i = 0; i < SOCKETS; i++)
        sockets[i] = open_udp(HOST, NULL);
    size_t handles = os_count_descriptors();
    for (size_t i = 0; i < SOCKETS; i++)
        receives[i] = pier_udp_recv(sockets[i], 1, RECORD);
    pier_loop_step(loop, 0);
    assert_int_equal(polls->pending, SOCKETS);

    for (size_t i = 0; i < SOCKETS; i += SOCKETS / WOKEN) {
        uint16_t port = udp_port_of(sockets[i]);
        pier_udp_send(sender, "x", 1, addr_of(HOST, port), NULL, NULL);
        await_ok(receives[i]);
    }
    for (size_t i = 0; i < SOCKETS; i++)
        pier_cancel(loop, receives[i]);
    for (size_t i = 0; i < SOCKETS; i++)
        await_status(receives[i], i % (SOCKETS / WOKEN) ? PIER_CANCELLED : PIER_OK);
    RUN_UNTIL(polls->pending == 0);
    assert_int_equal(polls->begun, SOCKETS);
    assert_in_range(polls->most_pending_on_one_handle, 1, 64);
    assert_in_range(os_count_descriptors(), handles, handles + 1);
}

TEST(freeing_the_loop_waits_until_the_kernel_has_let_go_of_every_poll)
{
    const poll_counts *polls = count_polls();
    pier_udp_recv(open_udp(HOST, NULL), 1, RECORD);
    pier_poll(loop, foreign_udp(), PIER_READABLE, RECORD);
    pier_loop_step(loop, 0);
    assert_int_equal(polls->pending, 2);
    free_loop();
    assert_int_equal(polls->pending, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOREIGN_CASE(waits_for_different_events_share_one_poll_and_each_gets_its_own),
        CASE(a_wait_on_one_of_piers_own_sockets_shares_the_poll_of_its_write_or_its_receive),
        FOREIGN_CASE(a_wait_that_follows_a_cancelled_one_does_not_overlap_its_poll),
        FOREIGN_CASE(a_poller_needs_one_poll_for_each_wait_however_often_its_interest_changes),
        CASE(thousands_of_sockets_are_spread_over_many_handles_and_leave_none_behind),
        FOREIGN_CASE(freeing_the_loop_waits_until_the_kernel_has_let_go_of_every_poll),
    };
    return cmocka_run_group_tests(tests, warm_up_network, NULL);
}
