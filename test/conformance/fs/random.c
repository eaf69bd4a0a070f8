/* Random bytes. */
#include "files.h"

TEST(random_bytes_fill_all_that_was_asked_for_and_do_not_repeat)
{
    enum { BLOCK = 16, BLOCKS = 75 };
    uint8_t(*blocks)[BLOCK] = scratch((size_t)(BLOCKS + 1) * BLOCK);
    const uint8_t zeros[BLOCK] = {0};
    assert_status(pier_random(loop, blocks[0], BLOCK), PIER_OK);
    assert_status(pier_random(loop, blocks[1], (size_t)(BLOCKS - 1) * BLOCK), PIER_OK);
    assert_memory_equal(blocks[BLOCKS], zeros, BLOCK);
    for (size_t i = 0; i < BLOCKS; i++) {
        for (size_t later = i + 1; later <= BLOCKS; later++)
            assert_memory_not_equal(blocks[i], blocks[later], BLOCK);
    }
}

TEST(misuse_of_random_bytes_is_refused)
{
    assert_status(pier_random(NULL, scratch(1), 1), PIER_INVALID);
    assert_status(pier_random(loop, NULL, 1), PIER_INVALID);
    assert_status(pier_random(loop, NULL, 0), PIER_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(random_bytes_fill_all_that_was_asked_for_and_do_not_repeat),
        CASE(misuse_of_random_bytes_is_refused),
    };
    return cmocka_run_group_tests(tests, files_warm_up, NULL);
}
