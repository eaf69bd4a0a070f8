/* The wall clock of a loop. */
#include "fixture.h"

/* The clocks of os_date() and of a file system may advance only once a second. */
#define TOLERANCE (2 * PIER_SECOND)

TEST(the_wall_time_is_the_date_of_the_system)
{
    int64_t before = os_date(), now = pier_wall_time(loop), after = os_date();
    assert_in_range(now, before - TOLERANCE, after + TOLERANCE);
    assert_int_equal(pier_wall_time(NULL), 0);
}

TEST(the_wall_time_agrees_with_the_times_of_files)
{
    int64_t before = pier_wall_time(loop);
    make_file("file", "x", 1);
    int64_t modified = await_ok(pier_fs_stat(loop, path_of("file"), RECORD))->stat->modified;
    pier_time tolerance = os_sim_host() ? 0 : TOLERANCE;
    assert_in_range(modified, before - tolerance, pier_wall_time(loop) + tolerance);
}

TEST(the_wall_time_advances_in_steps_below_a_millisecond)
{
    NOT_SIMULATED("the simulated clock stands still until the loop waits");
    int64_t step = PIER_SECOND;
    for (int attempt = 0; attempt < 100 && (step <= 0 || step >= MS / 2); attempt++) {
        int64_t first = pier_wall_time(loop);
        do
            step = pier_wall_time(loop) - first;
        while (step == 0);
    }
    assert_in_range(step, 1, MS / 2 - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_wall_time_is_the_date_of_the_system),
        CASE(the_wall_time_agrees_with_the_times_of_files),
        CASE(the_wall_time_advances_in_steps_below_a_millisecond),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
