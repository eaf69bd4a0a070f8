/* The simulator's clock, its turns, and its history. */
#include "simulation.h"

#include <stdio.h>

#define HOUR (3600 * PIER_SECOND)

TEST(an_hour_passes_at_once_and_timers_keep_their_times)
{
    SIMULATE(0);
    pier_time start = pier_now(loop);
    pier_op timer = pier_timer(loop, HOUR, RECORD);
    pier_op earlier = far_op(pier_timer(far_loop, HOUR - MS, RECORD_FAR));
    assert_status(pier_sim_run(sim, HOUR / 2), PIER_TIMED_OUT);
    assert_int_equal(pier_now(far_loop) - start, HOUR / 2);
    assert_status(pier_sim_run(sim, PIER_FOREVER), PIER_OK);
    assert_true(outcome_of(earlier)->order < outcome_of(timer)->order);
    assert_in_range(pier_now(loop) - start, HOUR, HOUR + MS);
}

TEST(loops_that_wait_for_what_cannot_come_are_reported)
{
    SIMULATE(0);
    pier_recv(connect_across(NULL).client, RECORD);
    assert_status(pier_sim_run(sim, PIER_FOREVER), PIER_IDLE);
}

static void post_again(void *user, const pier_result *result)
{
    pier_post(result->loop, post_again, user);
}

TEST(a_loop_that_never_sleeps_stops_neither_time_nor_the_others)
{
    SIMULATE(0);
    pier_post(far_loop, post_again, NULL);
    run_for(10 * MS);
    pier_post(loop, post_again, NULL);
    await_ok(far_op(pier_timer(far_loop, 10 * MS, RECORD_FAR)));
}

TEST(a_paused_host_takes_no_turn_while_its_sockets_go_on)
{
    SIMULATE(0);
    pair ends = connect_across(NULL);
    pier_op receive = far_op(pier_recv(ends.server, RECORD_FAR));
    pier_time start = pier_now(loop);
    assert_status(pier_sim_pause(far_host, HOUR), PIER_OK);
    send_text(ends.client, "later");
    run_for(HOUR - PIER_SECOND);
    assert_null(outcome_of(receive));
    assert_status(pier_sim_run(sim, PIER_FOREVER), PIER_OK);
    assert_int_equal(await_ok(receive)->bytes, 5);
    assert_in_range(pier_now(loop) - start, HOUR, HOUR + MS);
}

static void free_the_near_loop(void *user, const pier_result *result)
{
    (void)result;
    *(pier_status *)user = pier_sim_run(sim, 0);
    pier_loop_free(loop);
}

TEST(a_loop_can_be_freed_from_anothers_callback_while_it_waits)
{
    SIMULATE(0);
    pier_status nested = PIER_OK;
    pier_timer(far_loop, MS, free_the_near_loop, &nested);
    pier_timer(loop, PIER_FOREVER, NULL, NULL);
    assert_status(pier_loop_run(loop), PIER_CLOSED);
    loop = NULL;
    assert_status(nested, PIER_INVALID);
}

static void post_soon(void *tag)
{
    os_sleep(20 * MS);
    pier_post(loop, record_tagged, tag);
}

TEST(a_real_thread_can_wake_a_simulation_that_is_at_rest)
{
    SIMULATE(0);
    pier_op *tag = new_tag();
    os_thread *thread = os_thread_start(post_soon, tag);
    assert_int_equal(pier_loop_step(loop, PIER_FOREVER), 1);
    os_thread_join(thread);
    assert_non_null(outcome_of(*tag));
}

static size_t jobs_run;

static pier_status take_a_number(void *user, const pier_job *job)
{
    (void)user, (void)job;
    return -1000 - (pier_status)jobs_run++;
}

TEST(jobs_begin_in_order_and_end_in_any_and_a_cancel_can_win_or_lose)
{
    bool overtook = false;
    size_t cancelled = 0;
    for (uint64_t seed = 0; seed < 50; seed++) {
        SIMULATE(.seed = seed, .faults = PIER_SIM_TIMING_FAULTS);
        jobs_run = 0;
        pier_op first = pier_job_start(loop, take_a_number, RECORD);
        pier_op second = pier_job_start(loop, take_a_number, RECORD);
        pier_op third = pier_timeout(loop, pier_job_start(loop, take_a_number, RECORD), MS / 8);
        assert_int_equal(await(first)->status, -1000);
        assert_int_equal(await(second)->status, -1001);
        bool timed_out = await(third)->status == PIER_TIMED_OUT;
        assert_int_equal(jobs_run, timed_out ? 2 : 3);
        cancelled += timed_out;
        overtook |= outcome_of(second)->order < outcome_of(first)->order;
    }
    assert_true(overtook);
    assert_in_range(cancelled, 1, 49);
}

static char trace[64 * KIB];

static void keep_line(void *context, const char *line)
{
    size_t used = strlen(context);
    snprintf((char *)context + used, sizeof trace - used, "%s\n", line);
}

static uint64_t history_of(pier_sim_opts opts, const char *note)
{
    opts.faults = PIER_SIM_TIMING_FAULTS;
    simulate(opts, NULL);
    pair ends = connect_across(NULL);
    pier_write(ends.client, patterned(5000), 5000, NULL, NULL);
    await_ok(far_op(pier_read_exactly(ends.server, scratch(5000), 5000, RECORD_FAR)));
    await_status(pier_file_load(loop, "/missing", 1, NULL, RECORD), PIER_NOT_FOUND);
    pier_sim_note(far_host, note);
    return pier_sim_digest(sim);
}

TEST(a_seed_has_one_history_which_tracing_does_not_change)
{
    uint64_t digest = history_of((pier_sim_opts){.seed = 1}, "done");
    assert_true(history_of((pier_sim_opts){.seed = 2}, "done") != digest);
    assert_true(history_of((pier_sim_opts){.seed = 1}, "dune") != digest);
    assert_true(history_of((pier_sim_opts){.seed = 1, .trace = keep_line, .context = trace},
                           "done") == digest);
    assert_non_null(strstr(trace, " connects to 10.0.0.2:32768\n"));
    assert_non_null(strstr(trace, " near     file opens /missing: no such file"));
    assert_non_null(strstr(trace, " far      note: done\n"));
}

static void hang_up(void *user, pier_stream *stream)
{
    (void)user;
    pier_close(stream, NULL, NULL);
}

static void count_callback(void *user, const pier_result *result)
{
    (void)result;
    ++*(size_t *)user;
}

TEST(a_crashed_hosts_loops_stand_still_until_they_are_freed_with_their_groups)
{
    SIMULATE(0);
    pier_group *group;
    pier_server *server;
    assert_status(pier_group_open(far_loop, 0, &group), PIER_OK);
    assert_int_equal(pier_group_size(group), 4);
    assert_status(pier_serve(far_loop, "::", 80, PIER_OPTS(pier_server_opts, .group = group),
                             hang_up, NULL, &server),
                  PIER_OK);
    await_status(pier_recv(await_ok(pier_connect(loop, "far", 80, NULL, RECORD))->stream, RECORD),
                 PIER_END);
    size_t calls = 0;
    pier_timer(far_loop, MS, count_callback, &calls);
    pier_timer(pier_group_loop(group, 1), MS, count_callback, &calls);
    pier_op write = far_op(pier_fs_replace(far_loop, "/late", "x", 1, 0, RECORD_FAR));

    pier_sim_crash(far_host);
    await_status(pier_connect(loop, "far", 80, NULL, RECORD), PIER_REFUSED);
    run_for(HOUR / 100);
    assert_int_equal(calls, 0);
    assert_status(pier_listen(far_loop, "::", 81, NULL, &(pier_listener *){NULL}), PIER_CLOSED);
    assert_status(pier_group_open(far_loop, 1, &group), PIER_CLOSED);
    pier_loop_free(far_loop);
    assert_int_equal(calls, 2);
    await_status(write, PIER_CLOSED);
    far_loop = loop_on(far_host);
    await_status(far_op(pier_fs_stat(far_loop, "/late", RECORD_FAR)), PIER_NOT_FOUND);
}

TEST(what_is_not_modelled_is_unsupported)
{
    SIMULATE(0);
    pier_stream *one;
    pier_stream *other;
    pier_native native;
    pier_trap *trap;
    assert_status(pier_pipe(loop, &one, &other), PIER_UNSUPPORTED);
    assert_status(pier_stdio(loop, PIER_STDOUT, &one), PIER_UNSUPPORTED);
    assert_status(pier_adopt_stream(loop, 1, &one), PIER_UNSUPPORTED);
    assert_status(pier_native_pipe(loop, &native, &native), PIER_UNSUPPORTED);
    assert_status(pier_loop_waitable(loop, &native), PIER_UNSUPPORTED);
    assert_status(pier_trap_open(loop, (int[]){PIER_SIGNAL_INTERRUPT}, 1, &trap), PIER_UNSUPPORTED);
    assert_status(pier_spawn(loop, (const char *[]){"true", NULL}, NULL, RECORD), PIER_UNSUPPORTED);
    await_status(pier_poll(loop, 1, PIER_READABLE, RECORD), PIER_UNSUPPORTED);
    assert_status(pier_poller_open(loop, 1, &(pier_poller *){0}), PIER_UNSUPPORTED);
    await_status(pier_local_listen(loop, "name", NULL, RECORD), PIER_UNSUPPORTED);
    await_status(pier_local_connect(loop, "name", NULL, RECORD), PIER_UNSUPPORTED);
    pier_udp *udp = open_udp("0.0.0.0", NULL);
    assert_true(pier_udp_native(udp) == PIER_NO_NATIVE);
    assert_status(pier_udp_join(udp, addr_of("239.1.1.1", 0), NULL, NULL), PIER_UNSUPPORTED);
    await_status(pier_udp_send(udp, "", 0, addr_of("255.255.255.255", 9), RECORD),
                 PIER_UNSUPPORTED);
    await_status(pier_udp_send(udp, "", 0, addr_of("10.0.255.255", 9), RECORD), PIER_UNSUPPORTED);
}

TEST(misuse_of_a_simulation_is_a_status)
{
    SIMULATE(0);
    pier_sim *refused;
    pier_sim_host *host;
    pier_loop *other;
    assert_status(pier_sim_new(PIER_OPTS(pier_sim_opts, .faults = 1U << 30), &refused),
                  PIER_UNSUPPORTED);
    assert_status(pier_sim_set_faults(sim, 1U << 30), PIER_UNSUPPORTED);
    assert_status(pier_sim_add_host(sim, "NEAR", NULL, &host), PIER_EXISTS);
    assert_status(pier_sim_add_host(sim, "near.", NULL, &host), PIER_EXISTS);
    assert_status(pier_sim_add_host(sim, "localhost", NULL, &host), PIER_EXISTS);
    assert_status(pier_sim_add_host(sim, "no name", NULL, &host), PIER_BAD_ADDRESS);
    assert_status(pier_sim_cut(near_host, near_host), PIER_INVALID);
    assert_status(pier_sim_pause(near_host, PIER_FOREVER), PIER_INVALID);
    assert_status(pier_sim_crash(NULL), PIER_INVALID);
    assert_status(
        pier_loop_new(PIER_OPTS(pier_loop_opts, .host = near_host, .backend = "auto"), &other),
        PIER_INVALID);
    for (size_t count = 2; count <= PIER_MAX_SIM_HOSTS; count++) {
        char name[16];
        snprintf(name, sizeof name, "%xh", (unsigned)count);
        assert_status(pier_sim_add_host(sim, name, NULL, &host),
                      count < PIER_MAX_SIM_HOSTS ? PIER_OK : PIER_LIMIT);
    }
    assert_addr(await_ok(pier_resolve(loop, "fffh", 0, PIER_IPV4, RECORD))->addrs, "10.0.16.0", 0);
}

TEST(a_loop_that_names_the_back_end_has_a_host_to_itself)
{
    replace_loop((pier_loop_opts){.backend = "sim"});
    assert_string_equal(pier_loop_backend(loop), "sim");
    pair ends = connect_pair();
    assert_true(pier_timeout(loop, pier_recv(ends.server, RECORD), 1000 * HOUR) > 0);
    assert_status(pier_loop_run(loop), PIER_OK);
    assert_true(pier_now(loop) > 1000 * HOUR);
}

static void free_the_far_loop(void *user, const pier_result *result)
{
    (void)user, (void)result;
    pier_loop_free(far_loop);
    far_loop = NULL;
}

TEST(a_callback_can_free_a_groups_home_while_the_group_is_closing)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        SIMULATE(.seed = seed, .faults = seed % 2 ? PIER_SIM_TIMING_FAULTS : 0);
        pier_group *group;
        size_t calls = 0;
        assert_status(pier_group_open(far_loop, 2, &group), PIER_OK);
        for (size_t i = 0; i < 2; i++)
            pier_fs_temp_file(pier_group_loop(group, i), NULL, NULL, count_callback, &calls);
        assert_status(pier_sim_run(sim, PIER_FOREVER), PIER_OK);
        pier_group_close(group, count_callback, &calls);
        pier_timer(seed % 4 < 2 ? far_loop : loop, (pier_time)seed * 2 * PIER_MICROSECOND,
                   free_the_far_loop, NULL);
        assert_status(pier_sim_run(sim, PIER_FOREVER), PIER_OK);
        assert_null(far_loop);
        assert_int_equal(calls, 3);
    }
}

TEST(loops_that_are_woken_together_take_their_turns_oldest_first)
{
    SIMULATE(0);
    enum { LOOPS = 5 };
    pier_loop *loops[LOOPS];
    pier_op *tags[LOOPS];
    for (size_t i = 0; i < LOOPS; i++)
        loops[i] = loop_on(far_host);
    run_for(MS);
    for (size_t i = 0; i < LOOPS; i++) {
        size_t which = (2 + i * 3) % LOOPS;
        pier_post(loops[which], record_tagged, tags[which] = new_tag());
    }
    assert_status(pier_sim_run(sim, PIER_FOREVER), PIER_OK);
    for (size_t i = 0; i < LOOPS; i++) {
        assert_int_equal(outcome_of(*tags[i])->order, outcome_of(*tags[0])->order + i);
        pier_loop_free(loops[i]);
    }
}

TEST(a_paused_host_runs_no_job)
{
    SIMULATE(0);
    jobs_run = 0;
    pier_op first = far_op(pier_job_start(far_loop, take_a_number, RECORD_FAR));
    pier_op second = far_op(pier_job_start(far_loop, take_a_number, RECORD_FAR));
    assert_status(pier_sim_pause(far_host, PIER_SECOND), PIER_OK);
    run_for(PIER_SECOND - MS);
    assert_int_equal(jobs_run, 0);
    assert_int_equal(await(first)->status, -1000);
    assert_int_equal(await(second)->status, -1001);
}

TEST(a_time_at_the_end_of_the_clock_never_comes)
{
    SIMULATE(0);
    pier_op last = pier_timer_at(loop, PIER_FOREVER - 100, RECORD);
    pier_op century = pier_timer(loop, HOUR * 24 * 365 * 100, RECORD);
    assert_status(pier_sim_pause(far_host, PIER_FOREVER - HOUR), PIER_INVALID);
    assert_status(pier_sim_run(sim, PIER_FOREVER - HOUR), PIER_IDLE);
    assert_non_null(outcome_of(century));
    assert_null(outcome_of(last));
    await_ok(pier_fs_stat(loop, "/tmp", RECORD));
}

static pier_status run_the_simulation(void *user, const pier_job *job)
{
    (void)user, (void)job;
    return pier_sim_run(sim, MS);
}

TEST(a_job_cannot_run_the_simulation)
{
    SIMULATE(0);
    pier_op job = pier_job_start(loop, run_the_simulation, RECORD);
    assert_status(pier_sim_run(sim, PIER_FOREVER), PIER_OK);
    await_status(job, PIER_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_CASE(an_hour_passes_at_once_and_timers_keep_their_times),
        SIM_CASE(loops_that_wait_for_what_cannot_come_are_reported),
        SIM_CASE(a_loop_that_never_sleeps_stops_neither_time_nor_the_others),
        SIM_CASE(a_paused_host_takes_no_turn_while_its_sockets_go_on),
        SIM_CASE(a_loop_can_be_freed_from_anothers_callback_while_it_waits),
        SIM_CASE(a_real_thread_can_wake_a_simulation_that_is_at_rest),
        SIM_CASE(jobs_begin_in_order_and_end_in_any_and_a_cancel_can_win_or_lose),
        SIM_CASE(a_seed_has_one_history_which_tracing_does_not_change),
        SIM_CASE(a_crashed_hosts_loops_stand_still_until_they_are_freed_with_their_groups),
        SIM_CASE(what_is_not_modelled_is_unsupported),
        SIM_CASE(misuse_of_a_simulation_is_a_status),
        SIM_CASE(a_loop_that_names_the_back_end_has_a_host_to_itself),
        SIM_CASE(a_callback_can_free_a_groups_home_while_the_group_is_closing),
        SIM_CASE(loops_that_are_woken_together_take_their_turns_oldest_first),
        SIM_CASE(a_paused_host_runs_no_job),
        SIM_CASE(a_time_at_the_end_of_the_clock_never_comes),
        SIM_CASE(a_job_cannot_run_the_simulation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
