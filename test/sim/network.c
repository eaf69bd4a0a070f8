/* The simulator's network and its faults. */
#include "simulation.h"

#define MINUTE (60 * PIER_SECOND)

/* Awaits an operation that takes longer than TEST_TIMEOUT. Returns the time that it took. */
static pier_time time_until(pier_op op, pier_status status)
{
    pier_time start = pier_now(loop);
    while (!outcome_of(op) && pier_now(loop) - start < 60 * MINUTE)
        pier_loop_step(loop, MINUTE);
    assert_non_null(outcome_of(op));
    assert_status(outcome_of(op)->result.status, status);
    return pier_now(loop) - start;
}

TEST(hosts_find_each_other_by_name_and_keep_their_loopbacks_apart)
{
    SIMULATE(0);
    pier_listener *listener;
    pier_addr peer;
    assert_status(pier_listen(far_loop, "10.0.0.1", 80, NULL, &listener), PIER_ADDRESS_UNAVAILABLE);
    assert_status(pier_listen(far_loop, "0.0.0.0", 80, NULL, &listener), PIER_OK);
    await_ok(pier_resolve(loop, "far.", 80, 0, RECORD));
    await_ok(pier_connect(loop, "FAR", 80, NULL, RECORD));
    pier_tcp_peer_addr(await_ok(far_op(pier_accept(listener, RECORD_FAR)))->stream, &peer);
    assert_string_equal(await_ok(pier_resolve_reverse(loop, &peer, RECORD))->text, "near");
    await_status(pier_connect(loop, "localhost", 80, NULL, RECORD), PIER_REFUSED);
    await_status(pier_connect(loop, "10.0.0.3", 80, NULL, RECORD), PIER_UNREACHABLE);
    await_status(pier_connect(loop, "nowhere", 80, NULL, RECORD), PIER_UNKNOWN_HOST);
}

TEST(a_cut_holds_bytes_up_until_it_heals)
{
    SIMULATE(0);
    pair ends = connect_across(NULL);
    pier_sim_cut(far_host, NULL);
    send_text(ends.client, "patient");
    pier_op receive = far_op(pier_recv(ends.server, RECORD_FAR));
    run_for(10 * PIER_SECOND);
    assert_null(outcome_of(receive));
    pier_sim_heal(near_host, far_host);
    assert_int_equal(await_ok(receive)->bytes, 7);
}

TEST(across_a_lasting_cut_tcp_gives_up_and_the_peer_learns_when_it_next_sends)
{
    SIMULATE(0);
    pair ends = connect_across(NULL);
    pier_sim_cut(near_host, far_host);
    assert_in_range(time_until(pier_connect(loop, "10.0.0.2", 1, NULL, RECORD), PIER_NO_RESPONSE),
                    2 * MINUTE, 2 * MINUTE + MS);
    send_text(ends.client, "lost");
    assert_in_range(time_until(pier_recv(ends.client, RECORD), PIER_NO_RESPONSE), 15 * MINUTE,
                    15 * MINUTE + MS);

    pier_sim_heal(far_host, NULL);
    pier_op receive = far_op(pier_recv(ends.server, RECORD_FAR));
    assert_status(pier_sim_run(sim, PIER_FOREVER), PIER_IDLE);
    pier_write(ends.server, "?", 1, NULL, NULL);
    await_status(receive, PIER_RESET);
}

TEST(a_crash_is_silent_until_the_peer_sends_or_keeps_alive)
{
    SIMULATE(0);
    pair quiet = connect_across(NULL);
    pair with_keep_alive = connect_across(PIER_OPTS(pier_tcp_opts, .keep_alive_seconds = 30));
    pier_sim_crash(far_host);
    pier_op receive = pier_recv(quiet.client, RECORD);
    assert_in_range(time_until(pier_recv(with_keep_alive.client, RECORD), PIER_RESET),
                    30 * PIER_SECOND, 31 * PIER_SECOND);
    pier_write(quiet.server, "ghost", 5, NULL, NULL);
    pier_loop_free(far_loop);
    far_loop = NULL;
    assert_status(pier_sim_run(sim, PIER_FOREVER), PIER_IDLE);
    send_text(quiet.client, "anyone?");
    await_status(receive, PIER_RESET);
}

TEST(keep_alive_finds_a_cut_but_not_one_that_has_healed)
{
    SIMULATE(0);
    pier_op receive = pier_recv(
        connect_across(PIER_OPTS(pier_tcp_opts, .keep_alive_seconds = 30)).client, RECORD);
    pier_sim_cut(near_host, NULL);
    run_for(20 * PIER_SECOND);
    pier_sim_heal(near_host, NULL);
    assert_status(pier_sim_run(sim, PIER_FOREVER), PIER_IDLE);
    pier_sim_cut(far_host, near_host);
    await_status(receive, PIER_NO_RESPONSE);
}

TEST(keep_alive_gives_a_peer_up_after_ten_probes_a_second_apart)
{
    SIMULATE(0);
    pier_op receive = pier_recv(
        connect_across(PIER_OPTS(pier_tcp_opts, .keep_alive_seconds = 30)).client, RECORD);
    pier_sim_cut(near_host, NULL);
    run_for(38 * PIER_SECOND);
    pier_sim_heal(near_host, NULL);
    assert_status(pier_sim_run(sim, PIER_FOREVER), PIER_IDLE);
    assert_null(outcome_of(receive));
    pier_sim_cut(near_host, NULL);
    assert_in_range(time_until(receive, PIER_NO_RESPONSE), 40 * PIER_SECOND, 41 * PIER_SECOND - 1);
}

/* Sends the pattern to the other simulated host, and returns how many receives it took. */
static size_t transfer(uint32_t faults, uint64_t seed, pier_status *end)
{
    enum { SIZE = 40000 };
    SIMULATE(.seed = seed, .odds = 2);
    pair ends = connect_across(NULL);
    pier_sim_set_faults(sim, faults);
    pier_write(ends.server, patterned(SIZE), SIZE, NULL, NULL);
    pier_shutdown(ends.server, NULL, NULL);
    uint64_t got = 0;
    for (size_t receives = 0;; receives++) {
        const pier_result *read = await(pier_recv(ends.client, RECORD));
        assert_pattern(read->data, (size_t)read->bytes, got);
        got += read->bytes;
        *end = read->status;
        if (*end != PIER_OK) {
            assert_true(*end == PIER_END ? got == SIZE : *end == PIER_RESET);
            return receives;
        }
    }
}

TEST(bytes_come_in_pieces_or_connections_reset_only_if_that_is_asked_for)
{
    size_t pieces = 0;
    size_t resets = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        pier_status end;
        assert_int_equal(transfer(0, seed, &end), 1);
        pieces += transfer(PIER_SIM_SHORT_IO, seed, &end);
        assert_status(end, PIER_END);
        transfer(PIER_SIM_RESETS, seed, &end);
        resets += end == PIER_RESET;
    }
    assert_true(pieces > 30);
    assert_in_range(resets, 1, 19);
}

static size_t count_late_wins(uint32_t faults)
{
    size_t wins = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        SIMULATE(.seed = seed, .faults = faults);
        pair ends = connect_across(NULL);
        pier_op receive = pier_recv(ends.client, RECORD);
        pier_write(ends.server, "close", 5, NULL, NULL);
        run_for(MS / 5);
        pier_cancel(loop, receive);
        wins += await(receive)->status == PIER_OK;
        if (await(receive)->status != PIER_OK)
            expect_text(ends.client, "close");
    }
    return wins;
}

TEST(a_late_cancel_can_lose_to_bytes_that_were_still_on_their_way)
{
    assert_int_equal(count_late_wins(0), 0);
    assert_in_range(count_late_wins(PIER_SIM_LATE_CANCELS), 1, 19);
}

static size_t count_overtakes(uint32_t faults)
{
    size_t overtakes = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        SIMULATE(.seed = seed, .faults = faults);
        pair one = connect_across(NULL);
        pair other = connect_across(NULL);
        pier_op first = pier_recv(one.client, RECORD);
        pier_op second = pier_recv(other.client, RECORD);
        pier_write(one.server, "1", 1, NULL, NULL);
        pier_write(other.server, "2", 1, NULL, NULL);
        pier_sim_run(sim, PIER_FOREVER);
        overtakes += outcome_of(second)->order < outcome_of(first)->order;
    }
    return overtakes;
}

TEST(results_of_different_handles_overtake_each_other)
{
    assert_int_equal(count_overtakes(0), 0);
    assert_in_range(count_overtakes(PIER_SIM_REORDER), 1, 19);
}

enum { DATAGRAMS = 200 };

/* Returns how many datagrams arrived. */
static size_t send_datagrams(uint32_t faults, bool is_cut, bool *is_in_order)
{
    SIMULATE(.faults = faults, .odds = 10);
    pier_udp *sender;
    pier_udp *receiver = open_udp("::", NULL);
    assert_status(pier_udp_open(far_loop, "0.0.0.0", 0, NULL, &sender), PIER_OK);
    if (is_cut)
        pier_sim_cut(near_host, far_host);
    uint8_t *numbers = scratch(DATAGRAMS);
    for (size_t i = 0; i < DATAGRAMS; i++) {
        numbers[i] = (uint8_t)i;
        pier_udp_send(sender, &numbers[i], 1, addr_of("10.0.0.1", udp_port_of(receiver)), NULL,
                      NULL);
    }
    run_for(PIER_SECOND);
    const pier_result *all =
        await(pier_timeout(loop, pier_udp_recv(receiver, PIER_MAX_DATAGRAMS, RECORD), MS));
    *is_in_order = true;
    for (size_t i = 1; i < all->count; i++)
        *is_in_order &= memcmp(all->datagrams[i - 1].data, all->datagrams[i].data, 1) <= 0;
    return all->count;
}

TEST(datagrams_are_lost_doubled_and_reordered_as_asked)
{
    bool is_in_order;
    assert_int_equal(send_datagrams(0, false, &is_in_order), DATAGRAMS);
    assert_true(is_in_order);
    assert_int_equal(send_datagrams(0, true, &is_in_order), 0);
    assert_in_range(send_datagrams(PIER_SIM_LOSS, false, &is_in_order), DATAGRAMS - 40,
                    DATAGRAMS - 5);
    assert_in_range(send_datagrams(PIER_SIM_DUPLICATES, false, &is_in_order), DATAGRAMS + 5,
                    DATAGRAMS + 40);
    assert_int_equal(send_datagrams(PIER_SIM_DELAYS, false, &is_in_order), DATAGRAMS);
    assert_false(is_in_order);
}

static void leave_open(void *user, pier_stream *stream)
{
    (void)user, (void)stream;
}

static void count_success(void *user, const pier_result *result)
{
    *(size_t *)user += result->status == PIER_OK;
}

TEST(a_host_runs_out_of_ports_and_finds_one_that_comes_free)
{
    enum { PORTS = 28232, TOO_MANY = 50 };
    SIMULATE(0);
    pier_server *server;
    assert_status(pier_serve(far_loop, "::", 80, NULL, leave_open, NULL, &server), PIER_OK);
    pier_stream *first = await_ok(pier_connect(loop, "10.0.0.2", 80, NULL, RECORD))->stream;
    size_t connected = 1;
    for (size_t i = 1; i < PORTS + TOO_MANY; i++) {
        pier_connect(loop, "10.0.0.2", 80, NULL, count_success, &connected);
        assert_status(pier_loop_run(loop), PIER_OK);
    }
    assert_int_equal(connected, PORTS);
    await_status(pier_connect(loop, "10.0.0.2", 80, NULL, RECORD), PIER_ADDRESS_UNAVAILABLE);
    pier_close(first, NULL, NULL);
    run_for(MS);
    await_ok(pier_connect(loop, "10.0.0.2", 80, NULL, RECORD));
}

TEST(the_smallest_buffers_still_carry_a_segment_at_a_time)
{
    SIMULATE(0);
    pair ends = connect_across(PIER_OPTS(pier_tcp_opts, .send_buffer = 1, .receive_buffer = 1));
    pier_write(ends.server, patterned(20000), 20000, NULL, NULL);
    assert_in_range(
        time_until(pier_read_exactly(ends.client, scratch(20000), 20000, RECORD), PIER_OK), 2 * MS,
        10 * MS);
}

TEST(a_sender_discovers_the_mtu_of_the_path_from_reports_and_probes)
{
    enum { HEADERS = 28, PATH = 1300 };
    SIMULATE(0);
    assert_status(pier_sim_set_mtu(NULL, PATH), PIER_INVALID);
    assert_status(pier_sim_set_mtu(far_host, 1279), PIER_INVALID);
    assert_status(pier_sim_set_mtu(far_host, 65536), PIER_INVALID);
    assert_status(pier_sim_set_mtu(far_host, PATH), PIER_OK);
    pier_udp *receiver;
    assert_status(pier_udp_open(far_loop, "10.0.0.2", 443, NULL, &receiver), PIER_OK);
    const pier_addr *to = addr_of("10.0.0.2", 443);
    const uint8_t *data = patterned(2000);
    pier_udp *udp = open_udp("0.0.0.0", NULL);
    await_ok(pier_udp_send(udp, data, 2000, to, RECORD));
    assert_int_equal(await_ok(far_op(pier_udp_recv(receiver, 1, RECORD_FAR)))->bytes, 2000);

    pier_udp_set(udp, PIER_UDP_REPORT_ERRORS, 1);
    pier_udp_set(udp, PIER_UDP_FRAGMENTATION, PIER_DONT_FRAGMENT);
    await_status(pier_udp_send(udp, data, 1501 - HEADERS, to, RECORD), PIER_TOO_LARGE);
    await_ok(pier_udp_send(udp, data, 1500 - HEADERS, to, RECORD));
    const pier_datagram *report = await_ok(pier_udp_recv(udp, 1, RECORD))->datagrams;
    assert_status(pier_datagram_error(report), PIER_TOO_LARGE);
    assert_int_equal(pier_datagram_mtu(report), PATH);
    assert_addr(&report->peer, "10.0.0.2", 443);
    await_status(pier_udp_send(udp, data, PATH + 1 - HEADERS, to, RECORD), PIER_TOO_LARGE);
    await_ok(pier_udp_send(udp, data, PATH - HEADERS, to, RECORD));
    assert_int_equal(await_ok(far_op(pier_udp_recv(receiver, 1, RECORD_FAR)))->bytes,
                     PATH - HEADERS);

    pier_sim_set_mtu(far_host, 1500);
    pier_udp_set(udp, PIER_UDP_FRAGMENTATION, PIER_PROBE_MTU);
    await_ok(pier_udp_send(udp, data, 1400, to, RECORD));
    assert_int_equal(await_ok(far_op(pier_udp_recv(receiver, 1, RECORD_FAR)))->bytes, 1400);
    pier_udp_set(udp, PIER_UDP_FRAGMENTATION, PIER_DONT_FRAGMENT);
    time_until(pier_timer(loop, 10 * MINUTE, RECORD), PIER_OK);
    await_ok(pier_udp_send(udp, data, 1400, to, RECORD));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_CASE(hosts_find_each_other_by_name_and_keep_their_loopbacks_apart),
        SIM_CASE(a_cut_holds_bytes_up_until_it_heals),
        SIM_CASE(across_a_lasting_cut_tcp_gives_up_and_the_peer_learns_when_it_next_sends),
        SIM_CASE(a_crash_is_silent_until_the_peer_sends_or_keeps_alive),
        SIM_CASE(keep_alive_finds_a_cut_but_not_one_that_has_healed),
        SIM_CASE(keep_alive_gives_a_peer_up_after_ten_probes_a_second_apart),
        SIM_CASE(bytes_come_in_pieces_or_connections_reset_only_if_that_is_asked_for),
        SIM_CASE(a_late_cancel_can_lose_to_bytes_that_were_still_on_their_way),
        SIM_CASE(results_of_different_handles_overtake_each_other),
        SIM_CASE(datagrams_are_lost_doubled_and_reordered_as_asked),
        SIM_CASE(a_host_runs_out_of_ports_and_finds_one_that_comes_free),
        SIM_CASE(the_smallest_buffers_still_carry_a_segment_at_a_time),
        SIM_CASE(a_sender_discovers_the_mtu_of_the_path_from_reports_and_probes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
