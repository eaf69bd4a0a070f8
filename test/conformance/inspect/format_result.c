/* Formatting a result as one line. */
#include "fixture.h"

#include <errno.h>

static const char *format(pier_status status, int32_t code)
{
    const pier_result result = {status, code};
    return pier_format_result(&result, scratch(PIER_LINE_SIZE), PIER_LINE_SIZE);
}

static const pier_result *missing_file(void)
{
    return await_status(pier_fs_stat(loop, path_of("missing"), RECORD), PIER_NOT_FOUND);
}

/* Asserts that `line` is "MESSAGE (FAMILY CODE: TEXT)", with a text that has no ending. */
static void assert_has_os_message(const char *line, pier_status status, int32_t code)
{
    char expected[128];
    (void)snprintf(expected, sizeof expected, "%s (%s %d: ", pier_status_message(status),
                   strcmp(os_backend, "iocp") == 0 ? "Windows error" : "errno", (int)code);
    assert_memory_equal(line, expected, strlen(expected));
    size_t length = strlen(line);
    assert_true(length > strlen(expected) + 4 && line[length - 1] == ')');
    assert_null(strchr(". ", line[length - 2]));
    assert_null(strpbrk(line, "\r\n\\"));
}

TEST(a_result_without_a_code_is_the_message_of_its_status)
{
    assert_string_equal(format(PIER_OK, 0), "success");
    assert_string_equal(format(PIER_TIMED_OUT, 0), "deadline passed");
    assert_string_equal(format(INT32_MIN, 0), "unknown status");
    char line[PIER_LINE_SIZE];
    assert_ptr_equal(pier_format_result(NULL, line, sizeof line), line);
    assert_string_equal(line, "no result");
}

TEST(an_error_of_the_os_has_its_code_and_its_message)
{
    NOT_SIMULATED("the simulator has no error codes");
    int32_t code = missing_file()->os_error;
    assert_has_os_message(format(PIER_NOT_FOUND, code), PIER_NOT_FOUND, code);
    assert_has_os_message(format(PIER_NO_PROGRAM, code), PIER_NO_PROGRAM, code);

    pier_listener *listener = listen_on("127.0.0.1", NULL);
    uint16_t port = port_of(listener);
    close_listener(listener);
    const pier_result *refused =
        await_status(pier_connect(loop, "127.0.0.1", port, NULL, RECORD), PIER_REFUSED);
    char line[PIER_LINE_SIZE];
    pier_format_result(refused, line, sizeof line);
    assert_has_os_message(line, PIER_REFUSED, refused->os_error);
}

TEST(a_code_that_the_os_does_not_know_is_only_a_number)
{
    assert_non_null(strstr(format(PIER_OS_ERROR, 987654), " 987654)"));
    assert_non_null(strstr(format(PIER_OS_ERROR, -2), " 0xfffffffe)"));
}

TEST(the_codes_of_tls_and_of_layers_are_not_taken_for_the_codes_of_the_os)
{
    assert_string_equal(format(PIER_UNTRUSTED, 20),
                        "the peer's certificate is not trusted (certificate error 20)");
    assert_string_equal(format(PIER_BAD_TLS, 2), "the peer's data is not valid TLS (TLS error 2)");
    assert_string_equal(format(PIER_BAD_FRAME, 2), "malformed frame (code 2)");
    assert_string_equal(format(PIER_BAD_FRAME, INT32_MIN), "malformed frame (code -2147483648)");
    assert_string_equal(format(PIER_LOOKUP_FAILED, -3), "the name look-up failed (code -3)");
    char line[PIER_LINE_SIZE];
    const pier_result read = {PIER_IO_ERROR, 2, .stream = memory_pair().client};
    assert_string_equal(pier_format_result(&read, line, sizeof line),
                        "input/output error (code 2)");
}

TEST(the_code_of_the_simulator_is_left_out)
{
    for (pier_status status = PIER_INVALID; status >= PIER_NOT_A_TERMINAL; status--) {
        /* The simulator never reports PIER_OS_ERROR. */
        if (status != PIER_OS_ERROR && strcmp(pier_status_name(status), "PIER_UNKNOWN") != 0)
            assert_string_equal(format(status, -status), pier_status_message(status));
    }
    if (os_sim_host())
        assert_string_equal(format(PIER_NOT_FOUND, missing_file()->os_error),
                            "no such file or directory");
}

TEST(a_small_buffer_receives_the_beginning_of_the_line)
{
    const pier_result *result = missing_file();
    const char *whole = format(result->status, result->os_error);
    assert_null(pier_format_result(result, NULL, PIER_LINE_SIZE));
    for (size_t size = 0; size <= strlen(whole) + 1; size++) {
        char line[PIER_LINE_SIZE];
        memset(line, '#', sizeof line);
        assert_ptr_equal(pier_format_result(result, line, size), line);
        assert_int_equal(line[size], '#');
        if (size > 0) {
            assert_int_equal(strlen(line), size - 1);
            assert_memory_equal(line, whole, size - 1);
        }
    }
}

static void format_every_code(void *failures)
{
    for (int32_t code = 1; code < 12000; code += code < 200 ? 1 : 7) {
        char line[2 * PIER_LINE_SIZE];
        errno = EDOM;
        pier_format_result(&(pier_result){PIER_OS_ERROR, code}, line, sizeof line);
        *(int *)failures +=
            errno != EDOM || strlen(line) >= PIER_LINE_SIZE || strpbrk(line, "\r\n") != NULL;
    }
}

TEST(every_code_fits_on_one_line_on_any_thread_and_errno_is_kept)
{
    NEEDS_THREADS();
    int failures[2] = {0};
    os_thread *other = os_thread_start(format_every_code, &failures[0]);
    format_every_code(&failures[1]);
    os_thread_join(other);
    assert_int_equal(failures[0] + failures[1], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_result_without_a_code_is_the_message_of_its_status),
        CASE(an_error_of_the_os_has_its_code_and_its_message),
        CASE(a_code_that_the_os_does_not_know_is_only_a_number),
        CASE(the_codes_of_tls_and_of_layers_are_not_taken_for_the_codes_of_the_os),
        CASE(the_code_of_the_simulator_is_left_out),
        CASE(a_small_buffer_receives_the_beginning_of_the_line),
        CASE(every_code_fits_on_one_line_on_any_thread_and_errno_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
