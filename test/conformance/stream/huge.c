/* A buffer of more than 2 GiB, which is too large for a single system call. */
#include "fixture.h"

#define HUGE_SIZE ((size_t)(2 * GIB + 64 * MIB + 3))

TEST(one_buffer_over_2_gib_is_written_and_read_whole)
{
    uint8_t *data = patterned(HUGE_SIZE);
    pier_file *file = open_file("file", PIER_FILE_READ | PIER_FILE_WRITE | PIER_FILE_CREATE);
    assert_true(await_ok(pier_file_write(file, data, HUGE_SIZE, 1, RECORD))->bytes == HUGE_SIZE);
    memset(data, 0, HUGE_SIZE);
    assert_true(await_ok(pier_file_read(file, data, HUGE_SIZE, 1, RECORD))->bytes == HUGE_SIZE);
    assert_pattern(data, HUGE_SIZE, 0);
}

TEST(one_write_over_2_gib_crosses_a_stream_whole)
{
    pair ends = connect_pair();
    pier_op write = pier_write(ends.client, patterned(HUGE_SIZE), HUGE_SIZE, RECORD);
    pier_shutdown(ends.client, NULL, NULL);
    assert_true(expect_pattern_until(ends.server, 0, PIER_END) == HUGE_SIZE);
    assert_true(await_ok(write)->bytes == HUGE_SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(one_buffer_over_2_gib_is_written_and_read_whole),
        CASE(one_write_over_2_gib_crosses_a_stream_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
