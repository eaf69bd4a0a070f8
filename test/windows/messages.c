/* Formatting the error codes of Windows. */
#include "fixture.h"

#include <windows.h>

TEST(formatting_keeps_the_last_error_whether_or_not_windows_has_a_message)
{
    const int32_t codes[] = {ERROR_GEN_FAILURE, 987654, (int32_t)E_UNEXPECTED};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        char line[PIER_LINE_SIZE];
        SetLastError(ERROR_BAD_UNIT);
        pier_format_result(&(pier_result){PIER_OS_ERROR, codes[i]}, line, sizeof line);
        assert_int_equal(GetLastError(), ERROR_BAD_UNIT);
        assert_non_null(strstr(line, codes[i] < 0 ? "Windows error 0x8000ffff" : "Windows error "));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(formatting_keeps_the_last_error_whether_or_not_windows_has_a_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
