/* Connecting with retries, and the delays between attempts. */
#include "network.h"

static uint16_t unused_port(void)
{
    pier_listener *probe = listen_on("127.0.0.1", NULL);
    uint16_t port = port_of(probe);
    close_listener(probe);
    return port;
}

TEST(pauses_grow_up_to_the_longest)
{
    const pier_retry_opts *plain = PIER_OPTS(pier_retry_opts, .flags = PIER_RETRY_NO_JITTER);
    for (uint32_t failures = 1; failures <= 9; failures++)
        assert_int_equal(pier_retry_pause(loop, plain, failures), 100 * MS << (failures - 1));
    assert_int_equal(pier_retry_pause(loop, plain, 10), 30 * PIER_SECOND);
    assert_int_equal(pier_retry_pause(loop, plain, UINT32_MAX), 30 * PIER_SECOND);

    pier_retry_opts own = {sizeof own, PIER_RETRY_NO_JITTER, .growth = 150, .first = 16,
                           .longest = PIER_FOREVER};
    assert_int_equal(pier_retry_pause(loop, &own, 4), 54);
    assert_int_equal(pier_retry_pause(loop, &own, 5000), PIER_FOREVER);
    own.growth = 100;
    assert_int_equal(pier_retry_pause(loop, &own, UINT32_MAX), 16);
    own.growth = 99;
    assert_status(pier_retry_pause(loop, &own, 1), PIER_INVALID);
    assert_status(pier_retry_pause(loop, NULL, 0), PIER_INVALID);
}

TEST(jitter_spreads_a_pause_over_its_upper_half)
{
    size_t in_tenth[5] = {0};
    for (int i = 0; i < 1000; i++) {
        pier_time pause = pier_retry_pause(loop, NULL, 1);
        assert_in_range(pause, 50 * MS, 100 * MS);
        in_tenth[(pause - 50 * MS) / (10 * MS) % 5]++;
    }
    for (size_t i = 0; i < COUNT_OF(in_tenth); i++)
        assert_in_range(in_tenth[i], 50, 400);
}

TEST(a_retry_gives_up_after_its_attempts_and_their_pauses_with_the_last_failure)
{
    const pier_retry_opts *retry =
        PIER_OPTS(pier_retry_opts, .flags = PIER_RETRY_NO_JITTER, .attempts = 4, .first = 10 * MS);
    pier_time start = os_clock();
    pier_op connect = pier_connect_retry(loop, "127.0.0.1", unused_port(), NULL, retry, RECORD);
    assert_int_equal(stats().operations, 1);
    const pier_result *result = await_status(connect, PIER_REFUSED);
    assert_true(os_clock() - start >= 70 * MS);
    assert_int_equal(result->count, 4);
    assert_int_not_equal(result->os_error, 0);
    assert_null(result->stream);
}

TEST(a_retry_looks_the_name_up_each_time_and_connects_once_the_peer_is_there)
{
    pier_listener *listener = listen_on("127.0.0.1", NULL);
    answer_with(&resolver->single, "127.0.0.1");
    resolver->single.status = PIER_UNKNOWN_HOST;
    char host[] = "late.test";
    const pier_retry_opts *retry =
        PIER_OPTS(pier_retry_opts, .attempts = PIER_RETRY_FOREVER, .first = MS, .longest = 2 * MS);
    pier_op connect =
        pier_connect_retry(loop, host, port_of(listener),
                           PIER_OPTS(pier_tcp_opts, .family = PIER_IPV4), retry, RECORD);
    host[0] = '?';
    RUN_UNTIL(resolver->single.answered >= 12);
    resolver->single.status = PIER_OK;
    const pier_result *result = await_ok(connect);
    assert_int_equal(result->count, resolver->single.asked);
    assert_string_equal(resolver->name, "late.test");
    send_text(result->stream, "at last");
    expect_text(await_ok(pier_accept(listener, RECORD))->stream, "at last");
}

TEST(an_attempt_that_hangs_is_given_up_for_the_next)
{
    make_hang(&resolver->single);
    const pier_retry_opts *retry =
        PIER_OPTS(pier_retry_opts, .attempts = 2, .first = MS, .timeout = 20 * MS);
    pier_op connect = pier_connect_retry(
        loop, "silent.test", 80, PIER_OPTS(pier_tcp_opts, .family = PIER_IPV4), retry, RECORD);
    assert_int_equal(await_status(connect, PIER_NO_RESPONSE)->count, 2);
}

TEST(a_cancel_a_deadline_or_the_loops_end_stops_it_in_an_attempt_or_a_pause)
{
    uint16_t port = unused_port();
    const pier_retry_opts *patient = PIER_OPTS(pier_retry_opts, .first = 10 * TEST_TIMEOUT);
    pier_op at_once = pier_connect_retry(loop, "127.0.0.1", port, NULL, patient, RECORD);
    pier_cancel(loop, at_once);
    await_status(at_once, PIER_CANCELLED);

    pier_op freed = pier_connect_retry(loop, "127.0.0.1", port, NULL, patient, RECORD);
    pier_op late = pier_connect_retry(loop, "127.0.0.1", port, NULL, patient, RECORD);
    assert_int_equal(await_status(pier_timeout(loop, late, 50 * MS), PIER_TIMED_OUT)->count, 1);
    assert_loop_sleeps();
    pier_op fresh = pier_connect_retry(loop, "127.0.0.1", port, NULL, patient, RECORD);
    free_loop();
    await_status(freed, PIER_CLOSED);
    await_status(fresh, PIER_CLOSED);
}

TEST(what_can_never_work_is_refused_at_once)
{
    assert_status(pier_connect_retry(loop, "no name", 80, NULL, NULL, RECORD), PIER_BAD_ADDRESS);
    assert_status(pier_connect_retry(loop, "127.0.0.1", 0, NULL, NULL, RECORD), PIER_INVALID);
    assert_status(pier_connect_retry(loop, "127.0.0.1", 80, NULL,
                                     PIER_OPTS(pier_retry_opts, .first = -1), RECORD),
                  PIER_INVALID);
    assert_int_equal(stats().operations, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRIPTED_CASE(pauses_grow_up_to_the_longest),
        SCRIPTED_CASE(jitter_spreads_a_pause_over_its_upper_half),
        SCRIPTED_CASE(a_retry_gives_up_after_its_attempts_and_their_pauses_with_the_last_failure),
        SCRIPTED_CASE(a_retry_looks_the_name_up_each_time_and_connects_once_the_peer_is_there),
        SCRIPTED_CASE(an_attempt_that_hangs_is_given_up_for_the_next),
        SCRIPTED_CASE(a_cancel_a_deadline_or_the_loops_end_stops_it_in_an_attempt_or_a_pause),
        SCRIPTED_CASE(what_can_never_work_is_refused_at_once),
    };
    return cmocka_run_group_tests(tests, warm_up_network, NULL);
}
