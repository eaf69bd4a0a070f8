/* Diagnostics read the clock only if they are turned on. These tests count the calls of the back
 * end's `now`. */
#include "loop/loop.h"

#include "fixture.h"

enum { ROUNDS = 100 };

static const pier__backend_type *real_type;
static size_t readings;

static pier_time count_reading(const pier__backend *backend)
{
    readings++;
    return real_type->now(backend);
}

static void ignore_item(void *user, const pier_item *item)
{
    (void)user, (void)item;
}

static pier_status write_once(pier_task *task, void *stream)
{
    return PIER_AWAIT(task, pier_write, stream, "x", 1)->status;
}

/* A round opens two handles, starts a read and a write, and runs five callbacks. It has two
 * runs of the loop. */
static size_t readings_per_round(bool uses_task)
{
    real_type = loop->backend->type;
    pier__backend_type counting = *real_type;
    counting.now = count_reading;
    loop->backend->type = &counting;
    for (int round = -1; round < ROUNDS; round++) {
        readings = round == 0 ? 0 : readings;
        pair ends = memory_pair();
        pier_post(loop, pier_ignore_result, NULL);
        pier_recv(ends.server, pier_ignore_result, NULL);
        if (uses_task)
            pier_task_start(loop, NULL, write_once, ends.client, NULL, NULL);
        else
            pier_write(ends.client, "x", 1, pier_ignore_result, NULL);
        pier_loop_run(loop);
        pier_close(ends.client, pier_ignore_result, NULL);
        pier_close(ends.server, pier_ignore_result, NULL);
        pier_loop_run(loop);
    }
    loop->backend->type = real_type;
    return (readings + ROUNDS - 1) / ROUNDS;
}

TEST(a_loop_without_diagnostics_does_not_read_the_clock)
{
    assert_int_equal(readings_per_round(false), 0);
    pier_loop_on_slow(loop, PIER_FOREVER, ignore_item, NULL);
    assert_int_equal(readings_per_round(false), 2 * 5);
    pier_loop_on_slow(loop, 0, NULL, NULL);
    assert_int_equal(readings_per_round(false), 0);
    /* The pool of stacks has a timer, for which each run reads the clock once. That timer also
     * takes a reading whenever it is set. */
    assert_in_range(readings_per_round(true), 0, 3);
}

TEST(ages_take_one_reading_for_each_operation_and_handle)
{
    replace_loop((pier_loop_opts){sizeof(pier_loop_opts), .flags = PIER_LOOP_RECORD_AGES});
    assert_int_equal(readings_per_round(false), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_loop_without_diagnostics_does_not_read_the_clock),
        CASE(ages_take_one_reading_for_each_operation_and_handle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
