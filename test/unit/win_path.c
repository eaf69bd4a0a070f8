/* Conversion of Windows text and paths, including forms that no available file system would
 * store. */
#include "check.h"

#include "win/path.h"

#include <stdlib.h>
#include <string.h>

enum { TOO_LONG = ERROR_FILENAME_EXCED_RANGE };

static pier__path path;

static void check_round_trip(const WCHAR *text, size_t length)
{
    char narrow[PIER__NARROW_SIZE(3)];
    WCHAR back[4];
    size_t back_length;
    size_t size = pier__narrow_into(narrow, text, length);
    assert_int_equal(pier__widen_into(back, length + 1, narrow, size, &back_length), 0);
    assert_int_equal(back_length, length);
    assert_memory_equal(back, text, length * sizeof *text);
    assert_int_equal(pier__widen_into(back, length, narrow, size, &back_length), TOO_LONG);
}

TEST(any_units_come_back_as_they_were)
{
    for (uint32_t i = 0; i <= UINT16_MAX; i++) {
        WCHAR unit = (WCHAR)i;
        check_round_trip(&unit, 1);
        check_round_trip((WCHAR[]){0xD83D, unit, 0xDFFF}, 3);
        check_round_trip((WCHAR[]){0xDC00, unit, 0xDBFF}, 3);
    }
}

TEST(text_is_utf8_and_half_a_pair_has_three_bytes)
{
    char narrow[PIER__NARROW_SIZE(6)];
    pier__narrow_into(narrow, (WCHAR[]){'a', 0xEF, 0x6587, 0xD83D, 0xDEA2, 0xD800}, 6);
    assert_string_equal(narrow, "aï文🚢\xED\xA0\x80");
}

static void check_presented(const char *expected)
{
    char *text = pier__path_to_utf8(path.text, path.length);
    assert_string_equal(text, expected);
    free(text);
}

TEST(each_form_of_path_has_its_root_and_its_plain_spelling)
{
    const struct {
        const char *given, *root, *plain;
        bool names_directory;
    } forms[] = {
        {"C:/a//./b/../c. ", "C:/", "C:\\a\\c. "},
        {"c:\\..\\..", "c:\\", "c:\\", true},
        {"C:\\a\\nul\\", "C:\\", "C:\\a\\nul", true},
        {"//server/share/../../a", "//server/share/", "\\\\server\\share\\a"},
        {"\\\\server\\share", "\\\\server\\share", "\\\\server\\share"},
        {"\\\\?\\UNC\\server\\share\\a\\..", "\\\\?\\UNC\\server\\share\\", "\\\\server\\share\\",
         true},
        {"\\\\?\\C:\\a/b", "\\\\?\\C:\\", "C:\\a\\b"},
        {"\\\\?\\Volume{1}\\..\\a", "\\\\?\\Volume{1}\\", "\\\\?\\Volume{1}\\a"},
        {"\\\\.\\pipe\\a", "\\\\.\\pipe\\", "\\\\?\\pipe\\a"},
        {"\\\\.\\C:", "\\\\.\\C:", "\\\\?\\C:"},
        {"\\\\?\\C:a\\b", "\\\\?\\C:a\\", "\\\\?\\C:a\\b"},
        {"\\\\?\\UNC\\.\\pipe\\a", "\\\\?\\UNC\\.\\pipe\\", "\\\\?\\UNC\\.\\pipe\\a"},
        {"\\\\.\\a", "\\\\.\\a", "\\\\?\\a"},
        {"NUL", "", "\\\\?\\NUL"},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        assert_int_equal(pier__path_root_length(forms[i].given), strlen(forms[i].root));
        assert_int_equal(pier__path_absolute(&path, forms[i].given), 0);
        assert_int_equal(path.names_directory, forms[i].names_directory);
        check_presented(forms[i].plain);
    }
    assert_int_equal(pier__path_root_length("C:a"), 2);
    assert_int_equal(pier__path_root_length("/a"), 1);
}

TEST(a_path_ascends_as_far_as_its_volume)
{
    assert_int_equal(pier__path_absolute(&path, "//server/share/a/b"), 0);
    assert_true(pier__path_to_parent(&path));
    check_presented("\\\\server\\share\\a");
    assert_true(pier__path_to_parent(&path));
    assert_false(pier__path_to_parent(&path));
    check_presented("\\\\server\\share\\");
}

TEST(a_path_may_fill_the_kernels_limit_and_no_more)
{
    enum { LONGEST = PIER__PATH_CAPACITY - sizeof "\\??\\" };
    static char text[LONGEST + 2] = "C:";
    for (size_t i = 2; i < LONGEST; i++)
        text[i] = i % 256 == 2 ? '/' : 'n';
    assert_int_equal(pier__path_absolute(&path, text), 0);
    text[LONGEST] = 'n';
    assert_int_equal(pier__path_absolute(&path, text), TOO_LONG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_units_come_back_as_they_were),
        cmocka_unit_test(text_is_utf8_and_half_a_pair_has_three_bytes),
        cmocka_unit_test(each_form_of_path_has_its_root_and_its_plain_spelling),
        cmocka_unit_test(a_path_ascends_as_far_as_its_volume),
        cmocka_unit_test(a_path_may_fill_the_kernels_limit_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
