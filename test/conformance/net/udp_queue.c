/* The size of a UDP socket's send queue, and datagrams that consist of several pieces. */
#include "network.h"

#define HOST "127.0.0.1"

static void assert_queued(const pier_udp *udp, uint64_t count, uint64_t bytes)
{
    assert_int_equal(pier_udp_queued_count(udp), count);
    assert_int_equal(pier_udp_queued(udp), bytes);
}

static void record_if_empty(void *user, const pier_result *result)
{
    assert_queued(result->udp, 0, 0);
    record(user, result);
}

TEST(the_queue_counts_datagrams_until_they_are_sent_fail_or_are_cancelled)
{
    pier_udp *udp = open_udp(HOST, NULL);
    pier_addr self = *addr_of_socket(udp);
    const pier_datagram failing[] = {
        {"a", 1, self}, {patterned(70000), 70000, self}, {"b", 1, self}};
    assert_queued(udp, 0, 0);
    pier_op first = pier_udp_send(udp, "one", 3, &self, RECORD);
    pier_op cancelled = pier_udp_send_batch(udp, failing, 3, RECORD);
    pier_udp_send_batch(udp, NULL, 0, RECORD);
    pier_op last = pier_udp_send_batch(udp, failing, 3, record_if_empty, NULL);
    assert_status(pier_udp_send(udp, "refused", 7, NULL, RECORD), PIER_INVALID);
    assert_queued(udp, 7, 3 + 2 * 70002);
    pier_cancel(loop, cancelled);
    assert_queued(udp, 4, 3 + 70002);
    pier_cancel(loop, first);
    assert_int_equal(await_status(last, PIER_TOO_LARGE)->count, 1);

    pier_udp_send(udp, "one", 3, &self, RECORD);
    pier_udp_send(udp, "two", 3, &self, record_if_empty, NULL);
    close_udp(udp);
    assert_queued(NULL, 0, 0);
}

TEST(a_batch_that_is_cancelled_part_way_leaves_the_queue)
{
    enum { COUNT = 100 };
    pier_udp *udp = open_udp(HOST, NULL);
    pier_datagram batch[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        batch[i] = (pier_datagram){"x", 1, *addr_of_socket(udp)};
    pier_op send = pier_udp_send_batch(udp, batch, COUNT, record_if_empty, NULL);
    pier_cancel(loop, send);
    assert_true(await(send)->count > 0);
}

TEST(pieces_are_sent_as_one_datagram)
{
    pier_udp *sender = open_udp(HOST, NULL);
    pier_udp *receiver = open_udp(HOST, NULL);
    pier_bytes pieces[] = {{"head", 4}, {NULL, 0}, {" and body", 9}};
    pier_op send = pier_udp_sendv(sender, pieces, 3, addr_of_socket(receiver), RECORD);
    pieces[0].size = 0;
    assert_queued(sender, 1, 13);
    assert_true(await_ok(send)->count == 1 && await_ok(send)->bytes == 13);
    expect_datagram(receiver, "head and body");
    assert_status(pier_udp_connect(sender, addr_of_socket(receiver)), PIER_OK);
    await_ok(pier_udp_sendv(sender, NULL, 0, NULL, RECORD));
    expect_datagram(receiver, "");
}

TEST(bad_pieces_are_refused)
{
    pier_udp *udp = open_udp(HOST, NULL);
    const pier_addr *self = addr_of_socket(udp);
    const pier_bytes large[] = {{patterned(PIER_MAX_DATAGRAM_SIZE), PIER_MAX_DATAGRAM_SIZE},
                                {"x", 1}};
    assert_status(pier_udp_sendv(NULL, large, 1, self, RECORD), PIER_INVALID);
    assert_status(pier_udp_sendv(udp, NULL, 1, self, RECORD), PIER_INVALID);
    assert_status(pier_udp_sendv(udp, &(pier_bytes){NULL, 1}, 1, self, RECORD), PIER_INVALID);
    assert_status(pier_udp_sendv(udp, large, 1, NULL, RECORD), PIER_INVALID);
    assert_status(pier_udp_sendv(udp, large, 2, self, RECORD), PIER_LIMIT);
    await_status(pier_udp_sendv(udp, large, 1, self, RECORD), PIER_TOO_LARGE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_queue_counts_datagrams_until_they_are_sent_fail_or_are_cancelled),
        CASE(a_batch_that_is_cancelled_part_way_leaves_the_queue),
        CASE(pieces_are_sent_as_one_datagram),
        CASE(bad_pieces_are_refused),
    };
    return cmocka_run_group_tests(tests, warm_up_network, NULL);
}
