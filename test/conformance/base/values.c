/* Statuses, addresses and buffers. */
#include "fixture.h"

#include <stdio.h>

TEST(a_status_has_a_name_and_a_message)
{
    assert_string_equal(pier_status_name(PIER_OK), "PIER_OK");
    assert_string_equal(pier_status_name(PIER_REFUSED), "PIER_REFUSED");
    assert_string_equal(pier_status_message(PIER_REFUSED), "connection refused");
    assert_string_equal(pier_status_name(PIER_IO_ERROR), "PIER_IO_ERROR");
}

TEST(an_unknown_status_has_them_too)
{
    const int64_t unknown[] = {1, -9, PIER_KEY_MISMATCH - 1, INT32_MIN, INT64_MIN, INT64_MAX};
    for (size_t i = 0; i < COUNT_OF(unknown); i++) {
        assert_string_equal(pier_status_name(unknown[i]), "PIER_UNKNOWN");
        assert_string_equal(pier_status_message(unknown[i]), "unknown status");
    }
}

TEST(numeric_addresses_parse_and_format)
{
    const char *const cases[][2] = {
        {"127.0.0.1", "127.0.0.1:65535"},
        {"0.0.0.0", "0.0.0.0:65535"},
        {"::", "[::]:65535"},
        {"[::1]", "[::1]:65535"},
        {"2001:DB8:0:0:0:0:0:A", "[2001:db8::a]:65535"},
        {"::ffff:127.0.0.2", "127.0.0.2:65535"},
        {"[fe80:1111:2222:3333:4444:5555:6666:7777%4294967295]",
         "[fe80:1111:2222:3333:4444:5555:6666:7777%4294967295]:65535"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        pier_addr addr;
        char text[PIER_ADDR_TEXT_SIZE];
        assert_status(pier_addr_parse(cases[i][0], 65535, &addr), PIER_OK);
        assert_string_equal(pier_addr_format(&addr, text), cases[i][1]);
    }
}

TEST(anything_else_is_a_bad_address)
{
    char padded[301];
    snprintf(padded, sizeof padded, "%-300s", "127.0.0.1");
    const char *const cases[] = {"",
                                 "localhost",
                                 "127.1",
                                 "127.0.0.256",
                                 "127.0.0.01",
                                 "0x7f.0.0.1",
                                 "127.0.0.1:80",
                                 " 127.0.0.1",
                                 "127.0.0.1 ",
                                 "[127.0.0.1]",
                                 "127.0.0.1%1",
                                 "[::1",
                                 "::1]",
                                 "[::1]:80",
                                 ":",
                                 ":::",
                                 "::1%",
                                 "::1%-1",
                                 "::1%4294967296",
                                 "1:2:3:4:5:6:7:8:9",
                                 "::1\xE2\x82",
                                 padded};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        pier_addr addr;
        char text[PIER_ADDR_TEXT_SIZE];
        pier_status status = pier_addr_parse(cases[i], 80, &addr);
        assert_string_equal(status == PIER_BAD_ADDRESS ? "refused" : cases[i], "refused");
        assert_string_equal(pier_addr_format(&addr, text), "");
    }
}

TEST(a_buffer_has_the_size_asked_for_and_can_only_shrink)
{
    const size_t sizes[] = {0, 1, 64, 65, 64 * KIB, 64 * KIB + 1, 3 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        pier_buf *buf = pier_buf_new(loop, sizes[i]);
        memset(pier_buf_data(buf), 1, sizes[i]);
        pier_buf_truncate(buf, sizes[i] + 1);
        assert_int_equal(pier_buf_size(buf), sizes[i]);
        pier_buf_truncate(buf, sizes[i] / 2);
        assert_int_equal(pier_buf_size(buf), sizes[i] / 2);
        pier_buf_release(buf);
    }
    assert_null(pier_buf_new(loop, SIZE_MAX));
}

TEST(a_buffer_lasts_until_its_last_reference_even_beyond_the_loop)
{
    pier_buf *buf = pier_buf_retain(pier_buf_new(loop, 5));
    memcpy(pier_buf_data(buf), "kept", 5);
    pier_buf_release(buf);
    free_loop();
    assert_string_equal(pier_buf_data(buf), "kept");
    pier_buf_release(buf);
}

TEST(the_pool_keeps_little_of_a_burst_of_buffers)
{
    enum { BURST = 1000 };
    pier_buf *bufs[BURST];
    size_t before = bytes_allocated();
    for (size_t i = 0; i < BURST; i++)
        bufs[i] = pier_buf_new(loop, 64 * KIB);
    for (size_t i = 0; i < BURST; i++)
        pier_buf_release(bufs[i]);
    assert_true(bytes_allocated() - before < 2 * MIB);
}

TEST(a_host_and_a_port_are_split_as_people_write_them)
{
    const struct {
        const char *text, *host;
        uint16_t port;
    } good[] = {{"a.test:80", "a.test", 80},
                {"a.test", "a.test", 7},
                {"127.0.0.1:0", "127.0.0.1", 0},
                {"[::1]:65535", "[::1]", 65535},
                {"[::1]", "[::1]", 7},
                {"::1", "::1", 7},
                {"1::80", "1::80", 7},
                {"b\xc3\xbc"
                 "cher.test:1",
                 "b\xc3\xbc"
                 "cher.test",
                 1}};
    char host[PIER_HOST_SIZE];
    uint16_t port;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_status(pier_host_split(good[i].text, 7, host, &port), PIER_OK);
        assert_string_equal(host, good[i].host);
        assert_int_equal(port, good[i].port);
    }
    const char *bad[] = {"",
                         ":",
                         ":80",
                         "a.test:",
                         "a.test:65536",
                         "a.test:-1",
                         "a.test: 1",
                         "a:b:1",
                         "[::1]80",
                         "[a.test]:80",
                         "a b:80",
                         memset(scratch(5001), 'a', 5000)};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_status(pier_host_split(bad[i], 7, host, &port), PIER_BAD_ADDRESS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_status_has_a_name_and_a_message),
        CASE(an_unknown_status_has_them_too),
        CASE(numeric_addresses_parse_and_format),
        CASE(anything_else_is_a_bad_address),
        CASE(a_buffer_has_the_size_asked_for_and_can_only_shrink),
        CASE(a_buffer_lasts_until_its_last_reference_even_beyond_the_loop),
        CASE(the_pool_keeps_little_of_a_burst_of_buffers),
        CASE(a_host_and_a_port_are_split_as_people_write_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
