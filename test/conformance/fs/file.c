/* Reading and writing files. */
#include "fixture.h"

enum { READ_WRITE_NEW = PIER_FILE_READ | PIER_FILE_WRITE | PIER_FILE_EXCLUSIVE };

TEST(a_read_is_whole_and_short_only_at_the_end)
{
    const size_t size = 3 * MIB + 5;
    make_file("file", patterned(size), size);
    pier_file *file = open_file("file", PIER_FILE_READ);
    uint8_t *into = scratch(size);

    const pier_result *middle = await_ok(pier_file_read(file, into, 2 * MIB, 7, RECORD));
    assert_ptr_equal(middle->file, file);
    assert_ptr_equal(middle->data, into);
    assert_int_equal(middle->bytes, 2 * MIB);
    assert_pattern(into, 2 * MIB, 7);
    assert_int_equal(await_ok(pier_file_read(file, into, size, MIB, RECORD))->bytes, size - MIB);
    assert_pattern(into, size - MIB, MIB);
    assert_int_equal(await_status(pier_file_read(file, into, 1, size, RECORD), PIER_END)->os_error,
                     0);
    await_status(pier_file_read(file, into, 1, 100 * GIB, RECORD), PIER_END);
    await_ok(pier_file_read(file, NULL, 0, size, RECORD));
}

TEST(a_file_that_is_only_partly_cached_is_read_whole)
{
    make_file("file", patterned(4 * MIB), 4 * MIB);
    assert_true(os_evict_from_cache(path_of("file")));
    pier_file *file = open_file("file", PIER_FILE_READ);
    uint8_t *into = scratch(4 * MIB);
    await_ok(pier_file_read(file, into, 4 * KIB, 0, RECORD));
    assert_int_equal(await_ok(pier_file_read(file, into, 4 * MIB, 0, RECORD))->bytes, 4 * MIB);
    assert_pattern(into, 4 * MIB, 0);
}

TEST(a_cached_read_needs_no_thread)
{
    pier_pool *pool;
    pier_pool_new(PIER_OPTS(pier_pool_opts, .idle = 1 * MS), &pool);
    replace_loop((pier_loop_opts){.pool = pool});
    pier_pool_free(pool);
    make_file("file", patterned(4 * KIB), 4 * KIB);
    SKIP_UNLESS(os_can_read_without_waiting(path_of("file")),
                "this file system or build cannot tell what is cached");
    pier_file *file = open_file("file", PIER_FILE_READ);
    RUN_UNTIL(stats().pool_threads == 0);

    uint8_t *into = scratch(8 * KIB);
    pier_op read = pier_file_read(file, into, 8 * KIB, 0, RECORD);
    while (!outcome_of(read)) {
        pier_loop_step(loop, 0);
        assert_int_equal(stats().pool_threads, 0);
    }
    assert_int_equal(await_ok(read)->bytes, 4 * KIB);
    assert_pattern(into, 4 * KIB, 0);
}

TEST(offsets_go_beyond_4_gib)
{
    pier_file *file = open_file("sparse", READ_WRITE_NEW);
    SKIP_UNLESS(os_make_sparse(path_of("sparse")), "this file system has no sparse files");
    assert_int_equal(await_ok(pier_file_write(file, "far", 3, 5 * GIB, RECORD))->bytes, 3);
    assert_true(await_ok(pier_file_stat(file, RECORD))->stat->size == 5 * GIB + 3);

    char *into = memset(scratch(10), '?', 10);
    assert_int_equal(await_ok(pier_file_read(file, into, 10, 5 * GIB - 2, RECORD))->bytes, 5);
    assert_memory_equal(into, "\0\0far?", 6);
    assert_int_equal(await_ok(pier_file_read(file, into, 3, GIB, RECORD))->bytes, 3);
    assert_memory_equal(into, "\0\0\0", 3);
}

TEST(vectored_calls_take_more_pieces_than_the_os_does)
{
    enum { PIECES = 5000 };
    const uint8_t *data = patterned(16 * MIB);
    uint8_t *into = scratch(16 * MIB);
    pier_bytes *sources = scratch(PIECES * sizeof *sources);
    pier_space *targets = scratch(PIECES * sizeof *targets);
    size_t total = 0;
    for (size_t i = 0, size; i < PIECES; i++, total += size) {
        size = i == 3000 ? 9 * MIB : i % 7 * 11; /* some are empty, and one takes several calls */
        sources[i] = (pier_bytes){data + total, size};
        targets[i] = (pier_space){into + total, size};
    }
    pier_file *file = open_file("file", READ_WRITE_NEW);
    pier_op write = pier_file_writev(file, sources, PIECES, 100, RECORD);
    pier_op read = pier_file_readv(file, targets, PIECES, 100, RECORD);
    pier_op short_read = pier_file_readv(file, targets, PIECES, total + 100, RECORD);
    memset(sources, 0, PIECES * sizeof *sources); /* the arrays were copied */
    memset(targets, 0, PIECES * sizeof *targets);

    assert_int_equal(await_ok(write)->bytes, total);
    assert_int_equal(await_ok(read)->bytes, total);
    await_status(short_read, PIER_END);
    assert_pattern(into, total, 0);
}

TEST(the_operations_of_a_file_take_effect_in_the_order_started)
{
    pier_file *file = open_file("file", READ_WRITE_NEW);
    char *before = scratch(10);
    char *after = scratch(10);
    pier_file_write(file, "abcdef", 6, 0, NULL, NULL);
    pier_file_read(file, before, 9, 0, RECORD);
    pier_file_write(file, "XY", 2, 1, NULL, NULL);
    pier_file_truncate(file, 4, NULL, NULL);
    pier_op sync = pier_file_sync(file, RECORD);
    pier_op stat = pier_file_stat(file, RECORD);
    pier_file_read(file, after, 9, 0, RECORD);
    pier_file_truncate(file, 6, NULL, NULL);
    close_file(file);

    await_ok(sync);
    assert_string_equal(before, "abcdef");
    assert_string_equal(after, "aXYd");
    assert_int_equal(await_ok(stat)->stat->size, 4);
    expect_file("file", "aXYd\0\0", 6);
}

TEST(queued_appends_all_land_in_order_before_the_close)
{
    enum { APPENDS = 500, SIZE = 10 };
    const uint8_t *data = patterned((size_t)APPENDS * SIZE);
    pier_file *file = open_file("log", PIER_FILE_APPEND | PIER_FILE_CREATE);
    for (size_t i = 0; i < APPENDS; i++)
        assert_true(pier_file_append(file, data + i * SIZE, SIZE, NULL, NULL) > 0);
    close_file(file);
    expect_file("log", data, (size_t)APPENDS * SIZE);
}

TEST(two_append_handles_do_not_overwrite_each_other)
{
    make_file("log", "0", 1);
    pier_file *files[] = {open_file("log", PIER_FILE_APPEND),
                          open_file("log", PIER_FILE_APPEND | PIER_FILE_READ)};
    for (size_t i = 0; i < 6; i++)
        await_ok(pier_file_append(files[i % 2], &"123456"[i], 1, RECORD));
    expect_file("log", "0123456", 7);
    await_ok(pier_file_truncate(files[0], 2, RECORD));
    await_ok(pier_file_append(files[1], "!", 1, RECORD));
    expect_file("log", "01!", 3);
}

TEST(a_cancelled_read_does_not_hold_up_what_is_behind_it)
{
    pier_file *file = open_file("file", READ_WRITE_NEW);
    pier_file_write(file, "abc", 3, 0, NULL, NULL);
    pier_op cancelled = pier_file_read(file, scratch(3), 3, 0, RECORD);
    pier_op behind = pier_file_write(file, "d", 1, 3, RECORD);
    pier_cancel(loop, cancelled);
    assert_int_equal(await_status(cancelled, PIER_CANCELLED)->bytes, 0);
    await_ok(behind);
    expect_file("file", "abcd", 4);
}

TEST(a_cancelled_write_ends_the_changes_behind_it_and_leaves_the_file_usable)
{
    pier_file *file = open_file("file", READ_WRITE_NEW);
    pier_op first = pier_file_write(file, "a", 1, 0, RECORD);
    pier_op ahead = pier_file_write(file, "b", 1, 1, RECORD);
    pier_op cancelled = pier_file_write(file, "X", 1, 2, RECORD);
    pier_op read = pier_file_read(file, scratch(9), 9, 0, RECORD);
    pier_op behind[] = {pier_file_write(file, "Y", 1, 3, RECORD),
                        pier_file_truncate(file, 0, RECORD), pier_file_sync(file, RECORD)};
    pier_cancel(loop, cancelled);
    await_status(pier_file_write(file, "Z", 1, 4, RECORD), PIER_ABORTED);
    await_ok(first);
    await_ok(ahead);
    await_status(cancelled, PIER_CANCELLED);
    assert_int_equal(await_ok(read)->bytes, 2);
    for (size_t i = 0; i < COUNT_OF(behind); i++)
        await_status(behind[i], PIER_ABORTED);
    await_ok(pier_file_write(file, "c", 1, 2, RECORD));
    expect_file("file", "abc", 3);
}

static void write_once_more(void *user, const pier_result *result)
{
    *(pier_op *)user = pier_file_write(result->file, "b", 1, 1, RECORD);
}

TEST(a_write_can_be_tried_again_from_its_callback)
{
    pier_file *file = open_file("file", READ_WRITE_NEW);
    pier_op again = 0;
    pier_op first = pier_file_write(file, "a", 1, 0, RECORD);
    pier_cancel(loop, pier_file_write(file, "X", 1, 1, write_once_more, &again));
    await_ok(first);
    await_ok(again);
    expect_file("file", "ab", 2);
}

TEST(a_write_holds_its_buffer)
{
    pier_buf *buf = pier_buf_copy(loop, "abc", 3);
    await_ok(pier_file_write_buf(open_file("file", READ_WRITE_NEW), buf, 1, RECORD));
    pier_file *file = open_file("file", PIER_FILE_APPEND);
    assert_status(pier_file_append_buf(file, NULL, RECORD), PIER_INVALID);
    pier_file_append(file, "-", 1, NULL, NULL);
    pier_op append = pier_file_append_buf(file, buf, RECORD);
    pier_buf_release(buf);
    pier_buf_release(pier_buf_copy(loop, "XXX", 3));
    assert_int_equal(await_ok(append)->bytes, 3);
    expect_file("file", "\0abc-abc", 8);
}

TEST(a_long_read_can_be_cancelled_on_the_way_and_says_how_far_it_got)
{
    make_file("file", patterned(32 * MIB), 32 * MIB);
    uint8_t *into = scratch(32 * MIB);
    pier_op read = pier_file_read(open_file("file", PIER_FILE_READ), into, 32 * MIB, 0, RECORD);
    pier_loop_step(loop, 0);
    pier_cancel(loop, read);
    const pier_result *result = await_status(read, PIER_CANCELLED);
    assert_true(result->bytes < 32 * MIB);
    assert_pattern(into, (size_t)result->bytes, 0);
    assert_int_equal(into[result->bytes] | into[result->bytes + 1], 0);
}

TEST(a_write_that_meets_a_size_limit_half_way_has_the_status_and_the_count)
{
    pier_file *file = open_file("file", READ_WRITE_NEW);
    const uint8_t *data = patterned(32 * MIB);
    SKIP_UNLESS(os_limit_file_size(10 * MIB + 1), "this platform has no limit on file size to set");
    pier_op write = pier_file_write(file, data, 32 * MIB, 0, RECORD);
    pier_op sync = pier_file_sync(file, RECORD);
    const pier_result *result = await(write);
    os_restore_limits();
    await_status(sync, PIER_ABORTED);
    assert_status(result->status, PIER_TOO_LARGE);
    assert_int_equal(result->bytes, 10 * MIB + 1);
    expect_file("file", data, 10 * MIB + 1);
}

TEST(a_write_to_a_full_disk_says_so)
{
    SKIP_UNLESS(os_full_device(), "this platform has no device that is always full");
    pier_file *file =
        await_ok(pier_file_open(loop, os_full_device(), PIER_FILE_WRITE, NULL, RECORD))->file;
    const pier_result *result =
        await_status(pier_file_write(file, "x", 1, 0, RECORD), PIER_NO_SPACE);
    assert_int_equal(result->bytes, 0);
    assert_true(result->os_error != 0);
}

TEST(metadata_describes_the_file)
{
    int64_t now = os_date();
    make_file("one", "12345", 5);
    make_file("two", "", 0);
    const pier_stat *one = await_ok(pier_file_stat(open_file("one", PIER_FILE_READ), RECORD))->stat;
    const pier_stat *same =
        await_ok(pier_file_stat(open_file("one", PIER_FILE_WRITE), RECORD))->stat;
    const pier_stat *two = await_ok(pier_file_stat(open_file("two", PIER_FILE_READ), RECORD))->stat;

    assert_int_equal(one->size, 5);
    assert_int_equal(one->type, PIER_TYPE_FILE);
    assert_int_equal(one->links, 1);
    assert_int_equal(one->mode & 0711, 0600);
    assert_in_range(one->modified, now - TEST_TIMEOUT, now + TEST_TIMEOUT);
    assert_in_range(one->changed, now - TEST_TIMEOUT, now + TEST_TIMEOUT);
    assert_true(one->device == same->device && one->inode == same->inode);
    assert_true(one->device == two->device && one->inode != two->inode);
}

TEST(loading_gives_the_whole_file_and_a_terminator)
{
    const size_t sizes[] = {0, 1, 63, 64, 64 * KIB, 3 * MIB};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const char name[] = {(char)('a' + i), '\0'};
        make_file(name, patterned(sizes[i]), sizes[i]);
        const pier_result *loaded =
            await_ok(pier_file_load(loop, path_of(name), sizes[i], NULL, RECORD));
        assert_int_equal(loaded->bytes, sizes[i]);
        assert_int_equal(pier_buf_size(loaded->buf), sizes[i]);
        assert_pattern(loaded->data, sizes[i], 0);
        assert_int_equal(((const char *)loaded->data)[sizes[i]], '\0');
        assert_int_equal(stats().handles, 0);
    }
}

TEST(loading_stops_at_its_limit_without_taking_the_memory)
{
    make_file("file", patterned(MIB), MIB);
    size_t before = bytes_allocated();
    assert_null(
        await_status(pier_file_load(loop, path_of("file"), MIB - 1, NULL, RECORD), PIER_TOO_LARGE)
            ->buf);
    assert_true(bytes_allocated() < before + 16 * KIB);
    await_status(pier_file_load(loop, path_of("missing"), MIB, NULL, RECORD), PIER_NOT_FOUND);
    assert_int_equal(stats().handles, 0);
}

TEST(loading_reads_on_when_the_size_was_not_the_whole_truth)
{
    SKIP_UNLESS(os_sizeless_file(), "this platform has no file that hides its size");
    const pier_result *loaded =
        await_ok(pier_file_load(loop, os_sizeless_file(), SIZE_MAX, NULL, RECORD));
    assert_true(loaded->bytes > 8 * KIB);
    assert_int_equal(strlen(loaded->data), loaded->bytes);
    await_status(pier_file_load(loop, os_sizeless_file(), 5000, NULL, RECORD), PIER_TOO_LARGE);
}

TEST(bad_file_operations_are_refused_without_a_callback)
{
    make_file("file", "x", 1);
    pier_file *reader = open_file("file", PIER_FILE_READ);
    pier_file *writer = open_file("file", PIER_FILE_WRITE);
    pier_file *appender = open_file("file", PIER_FILE_APPEND);
    char byte = 0;
    assert_status(pier_file_open(loop, "file", PIER_FILE_READ | PIER_FS_NO_FOLLOW, NULL, RECORD),
                  PIER_UNSUPPORTED);
    assert_status(pier_file_read(NULL, &byte, 1, 0, RECORD), PIER_INVALID);
    assert_status(pier_file_read(reader, NULL, 1, 0, RECORD), PIER_INVALID);
    assert_status(pier_file_read(reader, &byte, 1, 0, NULL, NULL), PIER_INVALID);
    assert_status(pier_file_read(reader, &byte, 1, INT64_MAX, RECORD), PIER_LIMIT);
    assert_status(pier_file_readv(reader, NULL, 1, 0, RECORD), PIER_INVALID);
    assert_status(pier_file_read(writer, &byte, 1, 0, RECORD), PIER_INVALID);
    assert_status(pier_file_write(reader, &byte, 1, 0, RECORD), PIER_INVALID);
    assert_status(pier_file_write(appender, &byte, 1, 0, RECORD), PIER_INVALID);
    assert_status(pier_file_write(writer, &byte, 1, UINT64_MAX, RECORD), PIER_LIMIT);
    assert_status(pier_file_append(writer, &byte, 1, RECORD), PIER_INVALID);
    assert_status(pier_file_truncate(reader, 0, RECORD), PIER_INVALID);
    assert_status(pier_file_truncate(writer, UINT64_MAX, RECORD), PIER_LIMIT);
    assert_status(pier_file_sync(reader, RECORD), PIER_INVALID);
    assert_false(pier_loop_busy(loop));
    pier_file_close(reader, NULL, NULL);
    assert_status(pier_file_stat(reader, RECORD), PIER_CLOSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_read_is_whole_and_short_only_at_the_end),
        CASE(a_file_that_is_only_partly_cached_is_read_whole),
        CASE(a_cached_read_needs_no_thread),
        CASE(offsets_go_beyond_4_gib),
        CASE(vectored_calls_take_more_pieces_than_the_os_does),
        CASE(the_operations_of_a_file_take_effect_in_the_order_started),
        CASE(queued_appends_all_land_in_order_before_the_close),
        CASE(two_append_handles_do_not_overwrite_each_other),
        CASE(a_cancelled_read_does_not_hold_up_what_is_behind_it),
        CASE(a_cancelled_write_ends_the_changes_behind_it_and_leaves_the_file_usable),
        CASE(a_write_can_be_tried_again_from_its_callback),
        CASE(a_write_holds_its_buffer),
        CASE(a_long_read_can_be_cancelled_on_the_way_and_says_how_far_it_got),
        CASE(a_write_that_meets_a_size_limit_half_way_has_the_status_and_the_count),
        CASE(a_write_to_a_full_disk_says_so),
        CASE(metadata_describes_the_file),
        CASE(loading_gives_the_whole_file_and_a_terminator),
        CASE(loading_stops_at_its_limit_without_taking_the_memory),
        CASE(loading_reads_on_when_the_size_was_not_the_whole_truth),
        CASE(bad_file_operations_are_refused_without_a_callback),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
