/* A handshake that pauses for work on the pool. */
#include "network.h"

#include <stdatomic.h>

/* The default pool's number of look-up threads. */
enum { LOOKUP_THREADS = 4 };

static _Thread_local bool on_test_thread;

/* State that is shared by all the work that a test's layers request. */
typedef struct tally {
    atomic_bool blocks; /* work blocks while this is set, at most until the test ends */
    atomic_size_t asked, begun, ended, freed, on_loop;
} tally;

typedef struct pauser {
    tally *counts;
    size_t pauses;      /* the pauses that remain */
    pier_status status; /* what the handshake returns when it requests work */
    size_t calls, results, frees;
} pauser;

static void run(void *data)
{
    tally *counts = data;
    counts->on_loop += on_test_thread;
    counts->begun++;
    while (counts->blocks)
        os_sleep(MS);
    counts->ended++;
}

static void count_free(void *data)
{
    ((tally *)data)->freed++;
}

static void end_all_work(void *data)
{
    tally *counts = data;
    counts->blocks = false;
    for (pier_time start = os_clock(); counts->freed < counts->asked; os_sleep(MS))
        assert_true(os_clock() - start < TEST_TIMEOUT);
    assert_int_equal(counts->freed, counts->asked);
}

static tally *new_tally(bool blocks)
{
    tally *counts = scratch(sizeof *counts);
    counts->blocks = blocks;
    at_end_of_test(end_all_work, counts);
    on_test_thread = true;
    return counts;
}

static pauser *new_pauser(tally *counts, size_t pauses)
{
    pauser *made = scratch(sizeof *made);
    *made = (pauser){counts, pauses, PIER_INCOMPLETE};
    return made;
}

static pier_status pause_for_work(void *state, pier_passage *passage)
{
    pauser *self = state;
    self->calls++;
    self->results += passage->work_done == self->counts;
    if (self->pauses == 0)
        return PIER_OK;
    self->pauses--;
    self->counts->asked++;
    passage->work = (pier_layer_work){run, count_free, self->counts};
    pier_bytebuf_put(passage->wire, "wait", 4);
    return self->status;
}

/* If a pause remains, this makes the handshake run again first. */
static pier_status encode(void *state, pier_passage *passage)
{
    const pauser *self = state;
    return self->pauses > 0
               ? PIER_INCOMPLETE
               : pier_bytebuf_put(passage->wire, passage->input.data, passage->input.size);
}

static void free_pauser(void *state)
{
    ((pauser *)state)->frees++;
}

static pier_op wrap(pier_stream *stream, pauser *self)
{
    return pier_wrap(
        stream,
        PIER_OPTS(pier_layer, .handshake = pause_for_work, .encode = encode, .free = free_pauser),
        self, RECORD);
}

/* Runs the loop until the handshake's work blocks on its thread. */
static pier_op wrap_and_block(pier_stream *stream, pauser *self)
{
    size_t before = self->counts->begun;
    pier_op op = wrap(stream, self);
    RUN_UNTIL(self->counts->begun > before);
    return op;
}

TEST(a_handshake_goes_on_with_the_result_of_each_work_and_needs_no_input_for_that)
{
    pauser *self = new_pauser(new_tally(false), 3);
    pair ends = connect_pair();
    pier_stream *stream = await_ok(wrap(ends.client, self))->stream;
    assert_true(self->calls == 4 && self->results == 3);
    assert_true(self->counts->ended == 3 && self->counts->freed == 3);
    assert_int_equal(self->counts->on_loop,
                     os_sim_host() ? 3 : 0); /* a simulation has one thread */
    expect_text(ends.server, "waitwaitwait");
    send_text(ends.server, "ready");
    expect_text(stream, "ready");
}

TEST(output_leaves_during_the_work_and_input_and_its_end_are_kept_for_afterwards)
{
    NEEDS_THREADS();
    pauser *self = new_pauser(new_tally(true), 1);
    pair ends = connect_pair();
    pier_op op = wrap_and_block(ends.client, self);
    expect_text(ends.server, "wait");
    send_text(ends.server, "early");
    await_ok(pier_shutdown(ends.server, RECORD));
    assert_loop_sleeps();
    assert_true(self->calls == 1 && !outcome_of(op));

    self->counts->blocks = false;
    pier_stream *stream = await_ok(op)->stream;
    expect_text(stream, "early");
    await_status(pier_recv(stream, RECORD), PIER_END);
}

TEST(a_peer_that_floods_during_the_work_is_held_back_and_loses_nothing)
{
    NEEDS_THREADS();
    pauser *self = new_pauser(new_tally(true), 1);
    pair ends = connect_narrow_pair();
    pier_op op = wrap_and_block(ends.server, self);
    size_t before = bytes_allocated();
    pier_op flood = stall(ends.client);
    pier_shutdown(ends.client, NULL, NULL);
    run_for(100 * MS);
    assert_null(outcome_of(flood));
    assert_true(bytes_allocated() < before + MIB);

    self->counts->blocks = false;
    assert_int_equal(expect_pattern_until(await_ok(op)->stream, 0, PIER_END), STALLING_SIZE);
}

TEST(a_cancel_a_deadline_a_reset_and_freeing_the_loop_do_not_wait_for_the_work)
{
    NEEDS_THREADS();
    tally *counts = new_tally(true);
    const pier_status ways[] = {PIER_CANCELLED, PIER_TIMED_OUT, PIER_RESET, PIER_CLOSED};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        pauser *self = new_pauser(counts, 1);
        pair ends = connect_pair();
        pier_op op = wrap_and_block(ends.client, self);
        expect_text(ends.server, "wait");
        if (ways[i] == PIER_CANCELLED)
            pier_cancel(loop, op);
        else if (ways[i] == PIER_TIMED_OUT)
            pier_timeout(loop, op, MS);
        else if (ways[i] == PIER_RESET)
            reset_stream(ends.server);
        else
            free_loop();
        assert_null(await_status(op, ways[i])->stream);
        assert_true(self->calls == 1 && self->frees == 1 && !pier_loop_busy(loop));
    }
    assert_true(counts->ended == 0 && counts->freed == 0);
    assert_int_equal(bytes_allocated(), 0);
}

static pier_status succeed(void *user, const pier_job *job)
{
    (void)user;
    (void)job;
    return PIER_OK;
}

TEST(work_that_blocks_holds_up_no_file_call_job_or_look_up_and_what_is_queued_can_be_cancelled)
{
    NEEDS_THREADS();
    tally *counts = new_tally(true);
    pier_op ops[20];
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        ops[i] = wrap(memory_pair().client, new_pauser(counts, 1));
    RUN_UNTIL(counts->begun == LOOKUP_THREADS);
    make_file("file", "data", 4);
    expect_file("file", "data", 4);
    await_ok(pier_job_start(loop, succeed, RECORD));
    await_ok(pier_resolve(loop, "localhost", 80, 0, RECORD));

    size_t last = COUNT_OF(ops) - 1;
    pier_cancel(loop, ops[last]);
    await_status(ops[last], PIER_CANCELLED);
    assert_true(counts->begun == LOOKUP_THREADS && counts->freed == 1);
    counts->blocks = false;
    for (size_t i = 0; i < last; i++)
        await_ok(ops[i]);
    assert_int_equal(counts->begun, last);
}

TEST(work_that_races_a_cancel_is_freed_once)
{
    tally *counts = new_tally(false);
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        pauser *self = new_pauser(counts, 2);
        pair ends = memory_pair();
        pier_op op = wrap(ends.client, self);
        interrupt_at_random(op, &seed);
        const pier_result *result = await(op);
        if (result->status == PIER_OK)
            close_stream(result->stream);
        else
            assert_true(result->status == PIER_CANCELLED || result->status == PIER_TIMED_OUT);
        assert_int_equal(self->frees, 1);
        close_stream(ends.server);
    }
}

TEST(a_write_waits_for_the_work_of_a_second_handshake_and_a_close_does_not)
{
    NEEDS_THREADS();
    pauser *self = new_pauser(new_tally(true), 0);
    pair ends = connect_pair();
    pier_stream *stream = await_ok(wrap(ends.client, self))->stream;
    self->pauses = 1;
    pier_op write = pier_write(stream, "one", 3, RECORD);
    RUN_UNTIL(self->counts->begun == 1);
    await_status(pier_timeout(loop, pier_recv(stream, RECORD), MS), PIER_TIMED_OUT);
    assert_null(outcome_of(write));
    self->counts->blocks = false;
    await_ok(write);
    expect_text(ends.server, "waitone");

    self->pauses = 1;
    self->counts->blocks = true;
    write = pier_write(stream, "two", 3, RECORD);
    RUN_UNTIL(self->counts->begun == 2);
    close_stream(stream);
    await_status(write, PIER_CLOSED);
    assert_true(self->frees == 1 && self->counts->ended == 1);
}

TEST(work_that_comes_with_another_status_is_freed_and_never_run)
{
    tally *counts = new_tally(false);
    const pier_status statuses[] = {PIER_OK, PIER_DENIED};
    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        pauser *self = new_pauser(counts, 1);
        self->status = statuses[i];
        await_status(wrap(memory_pair().client, self), statuses[i]);
    }
    assert_true(counts->begun == 0 && counts->freed == 2);
}

TEST(without_a_thread_the_handshake_says_so)
{
    pauser *self = new_pauser(new_tally(false), 1);
    SKIP_UNLESS(os_forbid_new_threads(), "no way to forbid threads");
    await_status(wrap(memory_pair().client, self), PIER_NO_THREADS);
    assert_true(self->calls == 1 && self->counts->begun == 0 && self->counts->freed == 1);
}

TEST(running_out_of_memory_at_any_point_is_a_status_and_leaks_nothing)
{
    tally *counts = new_tally(false);
    size_t successes = 0;
    for (bool failed = true; failed; successes++) {
        replace_loop((pier_loop_opts){0});
        pauser *self = new_pauser(counts, 1);
        pier_stream *stream = memory_pair().client;
        fail_allocations_after(successes);
        pier_op op = wrap(stream, self);
        for (int step = 0; step < 3; step++)
            pier_loop_step(loop, 0);
        failed = allow_allocations();
        pier_status status = op < 0 ? (pier_status)op : await(op)->status;
        assert_status(status, failed && status != PIER_OK ? PIER_NO_MEMORY : PIER_OK);
        assert_true(status != PIER_OK || self->results == 1);
    }
    assert_true(successes > 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_handshake_goes_on_with_the_result_of_each_work_and_needs_no_input_for_that),
        CASE(output_leaves_during_the_work_and_input_and_its_end_are_kept_for_afterwards),
        CASE(a_peer_that_floods_during_the_work_is_held_back_and_loses_nothing),
        CASE(a_cancel_a_deadline_a_reset_and_freeing_the_loop_do_not_wait_for_the_work),
        CASE(
            work_that_blocks_holds_up_no_file_call_job_or_look_up_and_what_is_queued_can_be_cancelled),
        CASE(work_that_races_a_cancel_is_freed_once),
        CASE(a_write_waits_for_the_work_of_a_second_handshake_and_a_close_does_not),
        CASE(work_that_comes_with_another_status_is_freed_and_never_run),
        CASE(without_a_thread_the_handshake_says_so),
        CASE(running_out_of_memory_at_any_point_is_a_status_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, warm_up_network, NULL);
}
