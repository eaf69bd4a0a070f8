/* AddressSanitizer detects misuse of pooled buffers. This topic is built only with that
 * sanitizer. */
#include "check.h"

#include <pier.h>

#include <sanitizer/asan_interface.h>

TEST(a_buffer_and_its_bytes_are_out_of_bounds_after_the_last_release)
{
    pier_loop *loop;
    assert_int_equal(pier_loop_new(NULL, &loop), PIER_OK);
    for (size_t size = 1; size <= 1 << 20; size *= 4) {
        pier_buf *buf = pier_buf_new(loop, size);
        pier_buf *slice = pier_buf_slice(buf, size - 1, 1);
        char *bytes = pier_buf_data(buf);
        pier_buf_release(buf);
        assert_null(__asan_region_is_poisoned(bytes, size));
        pier_buf_release(slice);
        assert_true(__asan_address_is_poisoned(bytes));
        assert_true(__asan_address_is_poisoned(bytes + size - 1));
        /* Every call reads a field beyond the first, so a second release is caught too. */
        assert_true(__asan_address_is_poisoned((char *)buf + sizeof(void *)));
        assert_true(__asan_address_is_poisoned((char *)slice + sizeof(void *)));
    }
    pier_loop_free(loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_and_its_bytes_are_out_of_bounds_after_the_last_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
