/* The fixture's check for leaked descriptors. Each test runs the fixture itself. */
#include "fixture.h"

#include <fcntl.h>
#include <unistd.h>

static void expect_leak_of(int descriptor)
{
    assert_true(descriptor >= 0);
    close_timeout_ms = 10;
    expect_assert_failure(fixture_tear_down(NULL));
    assert_int_equal(close(descriptor), 0);
}

TEST(a_descriptor_that_pier_made_and_nobody_closed_is_caught)
{
    fixture_set_up(NULL);
    pier_native reader;
    pier_native writer;
    assert_status(pier_native_pipe(loop, &reader, &writer), PIER_OK);
    pier_native_close(loop, reader);
    expect_leak_of((int)writer);
}

TEST(a_descriptor_that_the_test_left_open_is_caught)
{
    fixture_set_up(NULL);
    expect_leak_of(open(os_null_device, O_RDONLY | O_CLOEXEC));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_descriptor_that_pier_made_and_nobody_closed_is_caught),
        cmocka_unit_test(a_descriptor_that_the_test_left_open_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
