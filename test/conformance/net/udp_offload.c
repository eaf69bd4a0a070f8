/* Runs of datagrams of equal size, which the OS may send and receive as one packet (GSO and GRO).
 * The application must see no difference. */
#include "network.h"

#define HOST "127.0.0.1"

enum { SIZE = 300 };

static pier_udp *sender, *receiver;

/* The receiver asks for a batch once, because GRO packets may arrive only after that. */
static void open_both(const char *host)
{
    sender = open_udp(host, NULL);
    receiver = open_udp(host, NULL);
    await_status(pier_timeout(loop, pier_udp_recv(receiver, 2, RECORD), MS), PIER_TIMED_OUT);
}

/* Datagram `i` has the bytes of the pattern that begin at `i`. */
static pier_datagram *run_of(size_t count)
{
    pier_datagram *batch = scratch(count * sizeof *batch);
    const uint8_t *pattern = patterned(count + (size_t)2 * SIZE);
    for (size_t i = 0; i < count; i++)
        batch[i] = (pier_datagram){pattern + i, SIZE, *addr_of_socket(receiver)};
    return batch;
}

static void send_all(const pier_datagram *batch, size_t count)
{
    assert_int_equal(await_ok(pier_udp_send_batch(sender, batch, count, RECORD))->count, count);
}

static void expect_all(pier_udp *udp, const pier_datagram *batch, size_t count, size_t most)
{
    for (size_t next = 0; next < count;) {
        const pier_result *got = await_ok(pier_udp_recv(udp, most, RECORD));
        assert_in_range(got->count, 1, most < count - next ? most : count - next);
        for (const pier_datagram *each = got->datagrams; each < got->datagrams + got->count;
             each++, next++) {
            assert_int_equal(each->size, batch[next].size);
            assert_memory_equal(each->data, batch[next].data, each->size);
            assert_true(each->flags == 0 && each->reserved == 0);
            assert_int_equal(each->peer.port, udp_port_of(sender));
            assert_int_equal(each->local.port, udp_port_of(udp));
        }
    }
}

TEST(a_run_keeps_its_boundaries_whatever_sizes_break_it_and_however_it_is_received)
{
    const size_t sizes[] = {0, 1, SIZE - 1, SIZE + 1};
    const size_t batch_limits[] = {1, 2, 7, 64, 1024};
    uint64_t seed = 1;
    open_both(HOST);
    for (size_t round = 0; round < 20; round++) {
        pier_datagram *batch = run_of(100);
        for (size_t i = 0; i < 2 * round; i++)
            batch[random_below(&seed, 100)].size = sizes[random_below(&seed, COUNT_OF(sizes))];
        send_all(batch, 100);
        expect_all(receiver, batch, 100, batch_limits[round % COUNT_OF(batch_limits)]);
    }
}

TEST(a_run_is_divided_among_its_peers_and_one_that_never_asked_for_a_batch_gets_datagrams)
{
    open_both(HOST);
    pier_udp *other = open_udp(HOST, NULL);
    pier_datagram *batch = run_of(20);
    for (size_t i = 10; i < 20; i++)
        batch[i].peer = *addr_of_socket(other);
    send_all(batch, 20);
    expect_all(receiver, batch, 10, 32);
    for (size_t i = 10; i < 20; i++)
        assert_int_equal(await_ok(pier_udp_read(other, scratch(KIB), KIB, RECORD))->bytes, SIZE);
}

TEST(a_read_takes_one_datagram_of_a_run_and_cuts_only_that)
{
    open_both(HOST);
    pier_datagram *batch = run_of(10);
    send_all(batch, 10);
    for (size_t i = 0; i < 4; i++) {
        size_t room = i % 2 ? KIB : 5;
        const pier_result *got = await_ok(pier_udp_read(receiver, scratch(room), room, RECORD));
        assert_int_equal(got->bytes, i % 2 ? SIZE : 5);
        assert_int_equal(got->datagrams->flags, i % 2 ? 0 : PIER_DATAGRAM_TRUNCATED);
        assert_pattern(got->data, (size_t)got->bytes, i);
    }
    expect_all(receiver, batch + 4, 2, 1); /* the rest is discarded with the socket */
}

static pier_udp *adopt_copy_of(pier_udp *udp)
{
    pier_udp *copy;
    assert_status(pier_adopt_udp(loop, os_duplicate_native(pier_udp_native(udp)), &copy), PIER_OK);
    return copy;
}

static void expect_reads(pier_udp *udp, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const pier_result *got = await_ok(pier_udp_read(udp, scratch(KIB), KIB, RECORD));
        assert_int_equal(got->bytes, SIZE);
        assert_pattern(got->data, SIZE, i);
    }
}

TEST(a_socket_that_was_passed_on_keeps_the_boundaries_of_a_run)
{
    SKIP_UNLESS(os_has_udp_gso, "this platform sends each datagram by itself");
    open_both(HOST);
    pier_udp *adopted = adopt_copy_of(receiver);
    pier_datagram *batch = run_of(10);
    send_all(batch, 10);
    expect_reads(adopted, 10);
    send_all(batch, 10);
    expect_all(adopted, batch, 10, 1);
}

TEST(a_batch_on_an_adopted_socket_changes_nothing_for_its_other_holder)
{
    SKIP_UNLESS(os_has_udp_gso, "this platform sends each datagram by itself");
    sender = open_udp(HOST, NULL);
    receiver = open_udp(HOST, NULL);
    pier_op receive = pier_udp_recv(adopt_copy_of(receiver), 2, RECORD);
    await_status(pier_timeout(loop, receive, MS), PIER_TIMED_OUT);
    send_all(run_of(10), 10);
    expect_reads(receiver, 10);
}

static void check_buffers(void *adjoining, const pier_result *result)
{
    for (size_t i = 0; i < result->count; i++) {
        const pier_datagram *each = &result->datagrams[i];
        assert_true(pier_buf_data(each->buf) == each->data && pier_buf_size(each->buf) == SIZE);
        *(size_t *)adjoining += i > 0 && each->data == (const char *)each[-1].data + SIZE;
    }
}

static size_t count_adjoining(void)
{
    size_t *adjoining = scratch(sizeof *adjoining);
    send_all(run_of(32), 32);
    pier_udp_recv(receiver, 32, check_buffers, adjoining);
    pier_loop_run(loop);
    return *adjoining;
}

TEST(a_run_comes_as_one_where_the_os_can_do_that_and_still_comes_where_it_refuses)
{
    SKIP_UNLESS(os_has_udp_gso, "this platform sends each datagram by itself");
    open_both(HOST);
    assert_int_equal(count_adjoining(), 31);
    size_t before = allocations();
    count_adjoining();
    count_adjoining();
    assert_int_equal(allocations(), before);
    os_disable_udp_gso(pier_udp_native(sender));
    assert_int_equal(count_adjoining(), 0);
    pier_datagram *batch = run_of(32);
    send_all(batch, 32);
    expect_all(receiver, batch, 32, 32);
}

TEST(a_lack_of_memory_loses_no_datagram_of_a_run)
{
    bool failed = true;
    for (size_t successes = 0; failed; successes++) {
        replace_loop((pier_loop_opts){0});
        open_both(HOST);
        pier_datagram *batch = run_of(8);
        send_all(batch, 8);
        pier_op receive = pier_udp_recv(receiver, 8, RECORD);
        fail_allocations_after(successes);
        size_t count = await(receive)->count;
        failed = allow_allocations();
        expect_all(receiver, batch + count, 8 - count, 8);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_run_keeps_its_boundaries_whatever_sizes_break_it_and_however_it_is_received),
        CASE(a_run_is_divided_among_its_peers_and_one_that_never_asked_for_a_batch_gets_datagrams),
        CASE(a_read_takes_one_datagram_of_a_run_and_cuts_only_that),
        CASE(a_socket_that_was_passed_on_keeps_the_boundaries_of_a_run),
        CASE(a_batch_on_an_adopted_socket_changes_nothing_for_its_other_holder),
        CASE(a_run_comes_as_one_where_the_os_can_do_that_and_still_comes_where_it_refuses),
        CASE(a_lack_of_memory_loses_no_datagram_of_a_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
