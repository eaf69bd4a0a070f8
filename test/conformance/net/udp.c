/* Sending and receiving datagrams. */
#include "network.h"

#define HOST "127.0.0.1"

enum { LARGEST_IPV4 = 65507, LARGEST_IPV6 = 65527 };

static pier_udp *sender, *receiver;

static void open_both(const char *host)
{
    sender = open_udp(host, NULL);
    receiver = open_udp(host, NULL);
}

static pier_op send_pattern(size_t size)
{
    return pier_udp_send(sender, patterned(size), size, addr_of_socket(receiver), RECORD);
}

/* Datagram `i` has the `i` bytes of the pattern that begin at `i`. */
static pier_datagram *numbered(size_t count)
{
    pier_datagram *batch = scratch(count * sizeof *batch);
    const uint8_t *pattern = patterned(2 * count);
    for (size_t i = 0; i < count; i++)
        batch[i] = (pier_datagram){pattern + i, i, *addr_of_socket(receiver)};
    return batch;
}

/* Returns the size of the largest batch that was received. */
static size_t expect_numbered(size_t count, size_t most)
{
    size_t largest = 0;
    for (size_t next = 0; next < count;) {
        const pier_result *got = await_ok(pier_udp_recv(receiver, most, RECORD));
        assert_in_range(got->count, 1, most);
        uint64_t bytes = 0;
        for (size_t i = 0; i < got->count; i++, next++) {
            assert_int_equal(got->datagrams[i].size, next);
            assert_pattern(got->datagrams[i].data, next, next);
            assert_addr(&got->datagrams[i].peer, HOST, udp_port_of(sender));
            bytes += next;
        }
        assert_int_equal(got->bytes, bytes);
        largest = got->count > largest ? got->count : largest;
    }
    return largest;
}

/* Sends a marker datagram, and checks that nothing arrives before it. */
static void expect_nothing_more(void)
{
    send_datagram(sender, "marker", HOST, receiver);
    expect_datagram(receiver, "marker");
}

static void check_exchange(const char *host)
{
    open_both(host);
    char *into = scratch(16);
    pier_op read = pier_udp_read(receiver, into, 16, RECORD);
    send_datagram(sender, "ping", host, receiver);
    const pier_result *got = await_ok(read);
    assert_ptr_equal(got->udp, receiver);
    assert_ptr_equal(got->data, into);
    assert_ptr_equal(got->datagrams->data, into);
    assert_null(got->datagrams->buf);
    assert_int_equal(got->bytes, 4);
    assert_string_equal(into, "ping");
    assert_addr(&got->datagrams->peer, host, udp_port_of(sender));
    assert_addr(&got->datagrams->local, host, udp_port_of(receiver));
    assert_int_equal(got->datagrams->interface_index, interface_of(host)->index);

    await_ok(pier_udp_send_batch(receiver, got->datagrams, 1, RECORD));
    assert_addr(&expect_datagram(sender, "ping")->peer, host, udp_port_of(receiver));
}

TEST(an_ipv4_datagram_comes_with_its_addresses_and_can_be_sent_back)
{
    check_exchange(HOST);
}

TEST(an_ipv6_datagram_comes_with_its_addresses_and_can_be_sent_back)
{
    NEEDS_IPV6();
    check_exchange("::1");
}

#define NEEDS_SOURCES()                                                                            \
    NOT_UNDER_WINE("Wine ignores the address that a datagram is to be sent from")

static void check_reply_from(const char *wildcard)
{
    sender = open_udp(HOST, NULL);
    receiver = open_udp(wildcard, NULL);
    send_datagram(sender, "ping", "127.0.0.2", receiver);
    const pier_datagram *got = expect_datagram(receiver, "ping");
    assert_addr(&got->peer, HOST, udp_port_of(sender));
    assert_addr(&got->local, "127.0.0.2", udp_port_of(receiver));
    await_ok(pier_udp_send_batch(receiver, got, 1, RECORD));
    assert_addr(&expect_datagram(sender, "ping")->peer, "127.0.0.2", udp_port_of(receiver));
}

TEST(a_reply_comes_from_the_address_that_was_asked)
{
    NEEDS_MORE_LOOPBACKS();
    NEEDS_SOURCES();
    check_reply_from("0.0.0.0");
}

TEST(a_dual_stack_reply_comes_from_the_ipv4_address_that_was_asked)
{
    NEEDS_MORE_LOOPBACKS();
    NEEDS_IPV6();
    NEEDS_SOURCES();
    check_reply_from("::");
}

TEST(a_dual_stack_socket_serves_both_families_and_shows_ipv4_as_ipv4)
{
    NEEDS_IPV6();
    pier_udp *both = open_udp("::", NULL);
    const char *const hosts[] = {HOST, "::1"};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        pier_udp *other = open_udp(hosts[i], NULL);
        send_datagram(other, "ping", hosts[i], both);
        const pier_datagram *got = expect_datagram(both, "ping");
        assert_addr(&got->peer, hosts[i], udp_port_of(other));
        assert_addr(&got->local, hosts[i], udp_port_of(both));
        send_datagram(both, "pong", hosts[i], other);
        expect_datagram(other, "pong");
    }
}

TEST(an_empty_datagram_is_a_datagram)
{
    open_both(HOST);
    for (int i = 0; i < 3; i++)
        assert_int_equal(
            await_ok(pier_udp_send(sender, NULL, 0, addr_of_socket(receiver), RECORD))->count, 1);
    expect_datagram(receiver, "");
    const pier_result *got[] = {await_ok(pier_udp_recv(receiver, 1, RECORD)),
                                await_ok(pier_udp_read(receiver, NULL, 0, RECORD))};
    for (size_t i = 0; i < COUNT_OF(got); i++) {
        assert_int_equal(got[i]->count, 1);
        assert_int_equal(got[i]->bytes, 0);
        assert_int_equal(got[i]->datagrams->flags, 0);
        assert_addr(&got[i]->datagrams->peer, HOST, udp_port_of(sender));
    }
    expect_nothing_more();
}

static void check_cut(size_t size, size_t room, bool is_queued)
{
    uint8_t *into = scratch(room + 1);
    pier_op read = is_queued ? 0 : pier_udp_read(receiver, into, room, RECORD);
    run_for(5 * MS);
    await_ok(send_pattern(size));
    send_datagram(sender, "next", HOST, receiver);
    const pier_result *got =
        await_ok(is_queued ? pier_udp_read(receiver, into, room, RECORD) : read);
    assert_int_equal(got->count, 1);
    assert_int_equal(got->bytes, room);
    assert_int_equal(got->datagrams->size, room);
    assert_int_equal(got->datagrams->flags, size > room ? PIER_DATAGRAM_TRUNCATED : 0);
    assert_addr(&got->datagrams->peer, HOST, udp_port_of(sender));
    assert_addr(&got->datagrams->local, HOST, udp_port_of(receiver));
    assert_pattern(into, room, 0);
    assert_int_equal(into[room], 0);
    expect_datagram(receiver, "next");
}

TEST(a_datagram_too_large_for_the_memory_is_cut_and_flagged_and_the_next_is_intact)
{
    open_both(HOST);
    for (int is_queued = 0; is_queued < 2; is_queued++) {
        check_cut(2000, 100, is_queued);
        check_cut(101, 100, is_queued);
        check_cut(100, 100, is_queued);
        check_cut(1, 0, is_queued);
    }
}

static void check_largest(const char *host, size_t size)
{
    open_both(host);
    assert_status(pier_udp_set(sender, PIER_UDP_SEND_BUFFER, 200000), PIER_OK);
    assert_status(pier_udp_set(receiver, PIER_UDP_RECEIVE_BUFFER, 200000), PIER_OK);
    assert_int_equal(await_status(send_pattern(size + 1), PIER_TOO_LARGE)->count, 0);
    await_status(send_pattern(MIB), PIER_TOO_LARGE);

    await_ok(send_pattern(size));
    const pier_datagram *got = await_ok(pier_udp_recv(receiver, 8, RECORD))->datagrams;
    assert_int_equal(got->size, size);
    assert_int_equal(got->flags, 0);
    assert_pattern(got->data, size, 0);

    await_ok(send_pattern(size));
    const pier_result *read = await_ok(pier_udp_read(receiver, scratch(MIB), MIB, RECORD));
    assert_int_equal(read->bytes, size);
    assert_pattern(read->data, size, 0);
}

TEST(the_largest_datagram_comes_whole_and_one_byte_more_is_too_large)
{
    check_largest(HOST, LARGEST_IPV4);
    NEEDS_IPV6();
    check_largest("::1", LARGEST_IPV6);
}

TEST(a_batch_leaves_in_order_and_comes_in_batches)
{
    enum { COUNT = 100 };
    open_both(HOST);
    const size_t batch_limits[] = {1, 7, PIER_MAX_DATAGRAMS};
    for (size_t i = 0; i < COUNT_OF(batch_limits); i++) {
        pier_datagram *batch = numbered(COUNT);
        pier_op send = pier_udp_send_batch(sender, batch, COUNT, RECORD);
        memset(batch, 0xff, COUNT * sizeof *batch); /* it was copied */
        assert_int_equal(await_ok(send)->count, COUNT);
        assert_int_equal(await(send)->bytes, COUNT * (COUNT - 1) / 2);
        assert_true(expect_numbered(COUNT, batch_limits[i]) > 1 || batch_limits[i] == 1);
    }
    expect_nothing_more();
}

TEST(a_batch_has_from_none_to_1024_datagrams)
{
    open_both(HOST);
    pier_datagram *batch = numbered(PIER_MAX_DATAGRAMS + 1);
    pier_op full = pier_udp_send_batch(sender, batch, PIER_MAX_DATAGRAMS, RECORD);
    pier_op empty = pier_udp_send_batch(sender, NULL, 0, RECORD);
    assert_before(full, empty);
    assert_int_equal(await_ok(full)->count, PIER_MAX_DATAGRAMS);
    assert_int_equal(await_ok(empty)->count, 0);
    assert_status(pier_udp_send_batch(sender, batch, PIER_MAX_DATAGRAMS + 1, RECORD), PIER_LIMIT);
    assert_status(pier_udp_recv(receiver, PIER_MAX_DATAGRAMS + 1, RECORD), PIER_LIMIT);
}

TEST(a_batch_stops_at_its_first_failure_and_the_socket_goes_on)
{
    open_both(HOST);
    pier_datagram *batch = numbered(6);
    batch[3].data = patterned(70000);
    batch[3].size = 70000;
    const pier_result *sent =
        await_status(pier_udp_send_batch(sender, batch, 6, RECORD), PIER_TOO_LARGE);
    assert_int_equal(sent->count, 3);
    assert_int_equal(sent->bytes, 0 + 1 + 2);
    expect_numbered(3, 8);
    expect_nothing_more();
}

TEST(one_batch_can_go_to_several_peers)
{
    open_both(HOST);
    pier_udp *other = open_udp(HOST, NULL);
    const pier_datagram batch[] = {{"a", 1, *addr_of_socket(receiver)},
                                   {"b", 1, *addr_of_socket(other)},
                                   {"c", 1, *addr_of("0.0.0.0", udp_port_of(receiver))}};
    assert_true(pier_udp_send_batch(sender, batch, COUNT_OF(batch), NULL, NULL) > 0);
    expect_datagram(receiver, "a");
    expect_datagram(other, "b");
    expect_datagram(receiver, "c"); /* as a destination, the wildcard address means this machine */
}

TEST(sends_and_receives_are_each_served_in_order)
{
    enum { COUNT = 20 };
    open_both(HOST);
    pier_op receives[COUNT];
    pier_op sends[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        receives[i] = i % 2 ? pier_udp_recv(receiver, 1, RECORD)
                            : pier_udp_read(receiver, scratch(COUNT), COUNT, RECORD);
    for (size_t i = 0; i < COUNT; i++)
        sends[i] = send_pattern(i);
    for (size_t i = 1; i < COUNT; i++) {
        assert_before(sends[i - 1], sends[i]);
        assert_before(receives[i - 1], receives[i]);
        assert_int_equal(await_ok(receives[i])->bytes, i);
    }
}

TEST(a_waiting_receive_holds_no_buffer_and_a_received_one_outlives_the_loop)
{
    enum { IDLE = 50 };
    size_t before = bytes_allocated();
    for (int i = 0; i < IDLE; i++)
        assert_true(pier_udp_recv(open_udp(HOST, NULL), 4, RECORD) > 0);
    assert_loop_sleeps();
    assert_true(bytes_allocated() - before < IDLE * 16 * KIB);

    open_both(HOST);
    await_ok(send_pattern(1000));
    const pier_datagram *kept = await_ok(pier_udp_recv(receiver, 4, RECORD))->datagrams;
    send_datagram(sender, "another", HOST, receiver);
    await_ok(pier_udp_recv(receiver, 4, RECORD));
    free_loop();
    assert_ptr_equal(pier_buf_data(kept->buf), kept->data);
    assert_int_equal(pier_buf_size(kept->buf), 1000);
    assert_pattern(kept->data, 1000, 0);
}

TEST(a_cancelled_or_late_receive_leaves_the_others_and_the_socket_as_they_were)
{
    open_both(HOST);
    pier_op first = pier_udp_recv(receiver, 1, RECORD);
    pier_op second = pier_udp_read(receiver, scratch(8), 8, RECORD);
    pier_op third = pier_udp_read(receiver, scratch(8), 8, RECORD);
    pier_op last = pier_udp_recv(receiver, 1, RECORD);
    run_for(5 * MS);
    pier_cancel(loop, second);
    assert_ptr_equal(await_status(second, PIER_CANCELLED)->udp, receiver);
    assert_null(await_status(pier_timeout(loop, first, 5 * MS), PIER_TIMED_OUT)->datagrams);
    pier_cancel(loop, third);
    assert_int_equal(await_status(third, PIER_CANCELLED)->count, 0);
    send_datagram(sender, "last", HOST, receiver);
    assert_int_equal(await_ok(last)->bytes, 4);
}

TEST(no_datagram_is_lost_to_a_cancel_or_a_deadline)
{
    uint64_t seed = 1;
    open_both(HOST);
    for (size_t size = 1; size <= 300; size++) {
        pier_op receive = size % 2 ? pier_udp_recv(receiver, 4, RECORD)
                                   : pier_udp_read(receiver, scratch(size), size, RECORD);
        if (random_below(&seed, 2))
            pier_loop_step(loop, 0);
        pier_op send = send_pattern(size);
        if (random_below(&seed, 2))
            pier_cancel(loop, receive);
        else
            pier_timeout(loop, receive, 0);
        await_ok(send);
        const pier_result *got = await(receive);
        if (got->status != PIER_OK)
            got = await_ok(pier_udp_recv(receiver, 4, RECORD));
        assert_int_equal(got->bytes, size);
        assert_pattern(got->datagrams->data, size, 0);
    }
}

TEST(a_send_that_is_cancelled_while_it_waits_its_turn_never_leaves)
{
    open_both(HOST);
    pier_op ahead = pier_udp_send(sender, "ahead", 5, addr_of_socket(receiver), RECORD);
    pier_op behind = send_pattern(10);
    pier_cancel(loop, behind);
    await_ok(ahead);
    assert_int_equal(await_status(behind, PIER_CANCELLED)->count, 0);
    expect_datagram(receiver, "ahead");
    expect_nothing_more();
}

static void rebind(void *tag, const pier_result *result)
{
    const pier_addr *addr = &outcome_of(((pier_op *)tag)[1])->result.datagrams->local;
    pier_result rebound = *result;
    rebound.status = pier_udp_open(loop, HOST, addr->port, NULL, &rebound.udp);
    record_tagged(tag, &rebound);
}

TEST(a_close_ends_pending_operations_first_and_frees_the_port)
{
    open_both(HOST);
    await_ok(send_pattern(1));
    pier_op *tags = scratch(2 * sizeof *tags);
    tags[0] = *new_tag();
    tags[1] = await_ok(pier_udp_recv(receiver, 1, RECORD))->op;
    pier_op receives[] = {pier_udp_recv(receiver, 1, RECORD),
                          pier_udp_read(receiver, scratch(8), 8, RECORD)};
    run_for(5 * MS);
    const pier_addr *peer = addr_of_socket(sender);
    pier_op sends[] = {pier_udp_send(receiver, "a", 1, peer, RECORD),
                       pier_udp_send(receiver, "b", 1, peer, RECORD)};
    assert_status(pier_udp_close(receiver, rebind, tags), PIER_OK);

    assert_status(pier_udp_close(receiver, NULL, NULL), PIER_CLOSED);
    assert_status(pier_udp_recv(receiver, 1, RECORD), PIER_CLOSED);
    assert_status(pier_udp_send(receiver, "x", 1, peer, RECORD), PIER_CLOSED);
    assert_status(pier_udp_connect(receiver, peer), PIER_CLOSED);
    assert_status(pier_udp_set(receiver, PIER_UDP_TTL, 1), PIER_CLOSED);
    assert_status(pier_udp_local_addr(receiver, &(pier_addr){0}), PIER_CLOSED);

    await_ok(tags[0]);
    for (size_t i = 0; i < 2; i++) {
        await_status(receives[i], PIER_CLOSED);
        assert_before(receives[i], tags[0]);
        assert_before(sends[i], tags[0]);
    }
    assert_before(receives[0], receives[1]);
    assert_int_equal(await_status(sends[1], PIER_CLOSED)->count, 0);
}

TEST(freeing_the_loop_ends_pending_operations_and_closes_the_socket)
{
    open_both(HOST);
    pier_op receive = pier_udp_recv(sender, 1, RECORD);
    run_for(5 * MS);
    pier_op first = send_pattern(1);
    pier_op second = send_pattern(2);
    free_loop();
    await_status(receive, PIER_CLOSED);
    assert_before(first, second);
    await_status(second, PIER_CLOSED);
}

TEST(a_lack_of_memory_is_a_status_and_loses_no_datagram)
{
    size_t successes = 0;
    for (bool failed = true; failed; successes++) {
        replace_loop((pier_loop_opts){0});
        open_both(HOST);
        await_ok(send_pattern(3000));
        fail_allocations_after(successes);
        pier_op op = pier_udp_recv(receiver, 64, RECORD);
        pier_op status = op < 0 ? op : await(op)->status;
        failed = allow_allocations();
        if (failed && status == PIER_NO_MEMORY)
            op = pier_timeout(loop, pier_udp_recv(receiver, 1, RECORD), TEST_TIMEOUT / 4);
        assert_int_equal(await_ok(op)->bytes, 3000);
    }
    assert_true(successes > 1);

    replace_loop((pier_loop_opts){0});
    open_both(HOST);
    pier_datagram *batch = numbered(100);
    fail_allocations_after(0);
    assert_status(pier_udp_send_batch(sender, batch, 100, RECORD), PIER_NO_MEMORY);
    allow_allocations();
    expect_nothing_more();
}

TEST(misuse_is_refused_and_nothing_of_a_bad_batch_is_sent)
{
    open_both(HOST);
    const pier_addr *to = addr_of_socket(receiver);
    const pier_datagram bad[] = {
        {NULL, 1, *to},
        {"x", 1},
        {"x", 1, *addr_of(HOST, 0)},
        {"x", 1, *addr_of("::1", to->port)},
        {"x", 1, {99, to->port}},
        {"x", 1, *to, *addr_of("::1", 0)},
        {"x", 1, *to, {99}},
        {"x", 1, *to, .reserved = 1},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        const pier_datagram batch[] = {{"good", 4, *to}, bad[i]};
        assert_status(pier_udp_send_batch(sender, batch, 2, RECORD), PIER_INVALID);
    }
    assert_status(pier_udp_send_batch(sender, NULL, 1, RECORD), PIER_INVALID);
    assert_status(pier_udp_send(NULL, "x", 1, to, RECORD), PIER_INVALID);
    assert_status(pier_udp_recv(NULL, 1, RECORD), PIER_INVALID);
    assert_status(pier_udp_recv(receiver, 0, RECORD), PIER_INVALID);
    assert_status(pier_udp_recv(receiver, 1, NULL, NULL), PIER_INVALID);
    assert_status(pier_udp_read(receiver, NULL, 1, RECORD), PIER_INVALID);
    assert_status(pier_udp_connect(NULL, to), PIER_INVALID);
    assert_status(pier_udp_connect(sender, NULL), PIER_INVALID);
    assert_status(pier_udp_connect(sender, addr_of(HOST, 0)), PIER_INVALID);
    assert_status(pier_udp_connect(sender, addr_of("::1", 1)), PIER_INVALID);
    assert_status(pier_udp_local_addr(sender, NULL), PIER_INVALID);
    assert_status(pier_udp_peer_addr(NULL, &(pier_addr){0}), PIER_INVALID);
    assert_false(pier_loop_busy(loop));
    expect_nothing_more();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(an_ipv4_datagram_comes_with_its_addresses_and_can_be_sent_back),
        CASE(an_ipv6_datagram_comes_with_its_addresses_and_can_be_sent_back),
        CASE(a_reply_comes_from_the_address_that_was_asked),
        CASE(a_dual_stack_reply_comes_from_the_ipv4_address_that_was_asked),
        CASE(a_dual_stack_socket_serves_both_families_and_shows_ipv4_as_ipv4),
        CASE(an_empty_datagram_is_a_datagram),
        CASE(a_datagram_too_large_for_the_memory_is_cut_and_flagged_and_the_next_is_intact),
        CASE(the_largest_datagram_comes_whole_and_one_byte_more_is_too_large),
        CASE(a_batch_leaves_in_order_and_comes_in_batches),
        CASE(a_batch_has_from_none_to_1024_datagrams),
        CASE(a_batch_stops_at_its_first_failure_and_the_socket_goes_on),
        CASE(one_batch_can_go_to_several_peers),
        CASE(sends_and_receives_are_each_served_in_order),
        CASE(a_waiting_receive_holds_no_buffer_and_a_received_one_outlives_the_loop),
        CASE(a_cancelled_or_late_receive_leaves_the_others_and_the_socket_as_they_were),
        CASE(no_datagram_is_lost_to_a_cancel_or_a_deadline),
        CASE(a_send_that_is_cancelled_while_it_waits_its_turn_never_leaves),
        CASE(a_close_ends_pending_operations_first_and_frees_the_port),
        CASE(freeing_the_loop_ends_pending_operations_and_closes_the_socket),
        CASE(a_lack_of_memory_is_a_status_and_loses_no_datagram),
        CASE(misuse_is_refused_and_nothing_of_a_bad_batch_is_sent),
    };
    return cmocka_run_group_tests(tests, warm_up_network, NULL);
}
