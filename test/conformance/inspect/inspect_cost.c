/* The memory that diagnostics use. test/unit/clock_readings.c counts their readings of the clock.
 */
#include "items.h"

enum { MANY = 4096 };

/* The bytes of an operation and of one end of a memory pair on a 64-bit machine, and the share that
 * each has in the header and the table entry of its slab's block. */
enum { OP_BYTES = 104, STREAM_BYTES = 296, SLAB_BYTES = 2 };

static size_t bytes_per_timer(void)
{
    size_t before = bytes_allocated();
    for (size_t i = 0; i < MANY; i++)
        assert_true(pier_timer(loop, PIER_FOREVER, NULL, NULL) > 0);
    return (bytes_allocated() - before) / MANY;
}

static size_t bytes_per_stream(void)
{
    size_t before = bytes_allocated();
    for (size_t i = 0; i < MANY / 2; i++)
        memory_pair();
    return (bytes_allocated() - before) / MANY;
}

TEST(only_a_loop_that_records_ages_pays_for_them)
{
    size_t timer = bytes_per_timer(), stream = bytes_per_stream();
    assert_in_range(timer, 1, OP_BYTES + SLAB_BYTES);
    assert_in_range(stream, 1, STREAM_BYTES + SLAB_BYTES);
    replace_loop(LOOP_OPTS(.flags = PIER_LOOP_RECORD_AGES));
    assert_in_range(bytes_per_timer(), timer + 1, timer + 57);
    assert_in_range(bytes_per_stream(), stream + 1, stream + 128);
}

static void restart(void *left, const pier_result *result)
{
    if (--*(int *)left > 0)
        pier_timer(result->loop, 0, restart, left);
}

TEST(listing_formatting_and_timing_allocate_nothing)
{
    pier_op read = pier_recv(connect_pair().client, RECORD);
    pier_background(loop, read, true);
    run_for(MS); /* so that the loop has what it needs to run at all */
    int left = 100;
    size_t before = allocations();
    fail_allocations_after(0);
    char line[PIER_LINE_SIZE];
    assert_non_null(strstr(pier_format_item(item_of(read), line, sizeof line), "127.0.0.1:"));
    pier_loop_on_slow(loop, 0, collect, NULL);
    pier_timer(loop, 0, restart, &left);
    assert_status(pier_loop_run(loop), PIER_OK);
    assert_false(allow_allocations());
    assert_true(left == 0 && allocations() == before);
}

TEST(without_memory_the_age_of_a_handle_is_unknown_and_the_handle_works)
{
    replace_loop(LOOP_OPTS(.flags = PIER_LOOP_RECORD_AGES));
    size_t unknown = 0;
    for (size_t successes = 0; successes < 8; successes++) {
        pair ends;
        fail_allocations_after(successes);
        pier_status status = pier_memory_pair(loop, &ends.client, &ends.server);
        allow_allocations();
        if (status != PIER_OK)
            continue;
        unknown += item_of_handle(ends.server)->age == PIER_UNKNOWN_TIME;
        send_text(ends.client, "x");
        expect_text(ends.server, "x");
    }
    assert_true(unknown > 0);
}

TEST(a_loop_that_cannot_get_its_table_of_ages_is_refused)
{
    const pier_loop_opts *opts = PIER_OPTS(pier_loop_opts, .allocator = &counting_allocator,
                                           .host = os_sim_host(), .flags = PIER_LOOP_RECORD_AGES);
    pier_loop *other = NULL;
    for (size_t successes = 0; !other; successes++) {
        fail_allocations_after(successes);
        pier_status status = pier_loop_new(opts, &other);
        assert_status(status, allow_allocations() ? PIER_NO_MEMORY : PIER_OK);
    }
    pier_loop_free(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(only_a_loop_that_records_ages_pays_for_them),
        CASE(listing_formatting_and_timing_allocate_nothing),
        CASE(without_memory_the_age_of_a_handle_is_unknown_and_the_handle_works),
        CASE(a_loop_that_cannot_get_its_table_of_ages_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
