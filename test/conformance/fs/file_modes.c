/* Open files: their metadata, direct I/O, and paths that can only be a directory's. */
#include "files.h"

#define BLOCK ((size_t)PIER_DIRECT_ALIGNMENT)
#define SOME_TIME (INT64_C(1500000000) * PIER_SECOND + 123456700)

static const pier_stat *stat_through(pier_file *file)
{
    return await_ok(pier_file_stat(file, RECORD))->stat;
}

TEST(a_file_made_read_only_is_still_written_through_its_handle)
{
    pier_file *file = open_file("file", PIER_FILE_WRITE | PIER_FILE_CREATE);
    assert_ptr_equal(await_ok(pier_file_chmod(file, 0444, RECORD))->file, file);
    assert_int_equal(stat_of("file")->mode, 0444);
    await_ok(pier_file_write(file, "text", 4, 0, RECORD));
    await_ok(pier_file_chmod(file, 0666, RECORD));
    assert_int_equal(stat_through(file)->mode, 0666);
    expect_text_in("file", "text");
}

TEST(times_that_are_set_after_a_write_outlast_the_close)
{
    pier_file *file = open_file("file", PIER_FILE_APPEND | PIER_FILE_CREATE);
    pier_op append = pier_file_append(file, patterned(4 * MIB), 4 * MIB, RECORD);
    pier_op both = pier_file_set_times(file, SOME_TIME, 0, RECORD);
    pier_op one = pier_file_set_times(file, PIER_KEEP_TIME, 2 * SOME_TIME, RECORD);
    close_file(file);
    assert_before(append, both);
    assert_before(both, one);
    await_ok(one);
    expect_times("file", SOME_TIME, 2 * SOME_TIME);
}

TEST(a_sync_of_the_data_follows_the_writes_before_it)
{
    pier_file *file = open_file("file", PIER_FILE_WRITE | PIER_FILE_CREATE);
    pier_op write = pier_file_write(file, patterned(MIB), MIB, 0, RECORD);
    pier_op sync = pier_file_sync_data(file, RECORD);
    assert_before(write, sync);
    assert_ptr_equal(await_ok(sync)->file, file);
    expect_file("file", patterned(MIB), MIB);
}

TEST(a_change_that_is_cancelled_while_it_waits_is_not_made)
{
    pier_file *file = open_file("file", PIER_FILE_WRITE | PIER_FILE_CREATE);
    pier_file_write(file, "x", 1, 0, NULL, NULL);
    pier_op change = pier_file_chmod(file, 0444, RECORD);
    pier_cancel(loop, change);
    await_status(change, PIER_CANCELLED);
    assert_true(stat_through(file)->mode & 0200);
}

TEST(a_flag_lets_a_reader_sync_and_change_the_metadata_but_not_the_contents)
{
    make_text("file", "text");
    pier_file *file = open_file("file", PIER_FILE_READ | PIER_FILE_METADATA);
    await_ok(pier_file_sync(file, RECORD));
    await_ok(pier_file_sync_data(file, RECORD));
    await_ok(pier_file_chmod(file, 0444, RECORD));
    close_file(file);

    file = open_file("file", PIER_FILE_READ | PIER_FILE_METADATA);
    assert_int_equal(stat_through(file)->mode, 0444);
    await_ok(pier_file_set_times(file, SOME_TIME, 2 * SOME_TIME, RECORD));
    expect_times("file", SOME_TIME, 2 * SOME_TIME);
    await_status(pier_file_chown(file, PIER_KEEP_ID, PIER_KEEP_ID, RECORD),
                 os_files().keeps_permissions ? PIER_OK : PIER_UNSUPPORTED);
    await_ok(pier_file_chmod(file, 0666, RECORD));
    assert_int_equal(stat_of("file")->mode, 0666);
    assert_status(pier_file_truncate(file, 0, RECORD), PIER_INVALID);
    assert_status(pier_file_write(file, "x", 1, 0, RECORD), PIER_INVALID);
    assert_status(pier_file_open(loop, path_of("file"), PIER_FILE_METADATA, NULL, RECORD),
                  PIER_INVALID);
}

TEST(changes_need_a_file_that_is_open_to_write)
{
    make_text("file", "x");
    pier_file *const files[] = {open_file("file", PIER_FILE_READ), NULL};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_status(pier_file_sync_data(files[i], RECORD), PIER_INVALID);
        assert_status(pier_file_chmod(files[i], 0600, RECORD), PIER_INVALID);
        assert_status(pier_file_chown(files[i], PIER_KEEP_ID, PIER_KEEP_ID, RECORD), PIER_INVALID);
        assert_status(pier_file_set_times(files[i], 0, 0, RECORD), PIER_INVALID);
    }
    assert_status(pier_file_chmod(open_file("file", PIER_FILE_WRITE), 010000, RECORD),
                  PIER_INVALID);
}

static uint8_t *aligned(size_t size)
{
    uint8_t *memory = scratch(size + BLOCK);
    return memory + (BLOCK - (uintptr_t)memory % BLOCK) % BLOCK;
}

static pier_file *open_direct(uint32_t flags)
{
    const pier_result *opened =
        await(pier_file_open(loop, path_of("file"), flags | PIER_FILE_DIRECT, NULL, RECORD));
    SKIP_UNLESS(opened->status != PIER_UNSUPPORTED, "this file system has no direct I/O");
    assert_status(opened->status, PIER_OK);
    return opened->file;
}

TEST(direct_transfers_of_any_number_of_blocks_agree_with_the_cache)
{
    const size_t size = 9 * MIB + BLOCK;
    pier_file *file = open_direct(PIER_FILE_READ | PIER_FILE_WRITE | PIER_FILE_CREATE);
    const uint8_t *data = memcpy(aligned(size), patterned(size), size);
    assert_int_equal(await_ok(pier_file_write(file, data, size, 0, RECORD))->bytes, size);
    await_ok(pier_file_sync_data(file, RECORD));
    expect_file("file", data, size);
    uint8_t *into = aligned(size);
    assert_int_equal(await_ok(pier_file_read(file, into, size, BLOCK, RECORD))->bytes,
                     size - BLOCK);
    assert_pattern(into, size - BLOCK, BLOCK);
}

TEST(direct_transfers_can_be_vectored)
{
    pier_file *file = open_direct(PIER_FILE_READ | PIER_FILE_WRITE | PIER_FILE_EXCLUSIVE);
    const uint8_t *data = memcpy(aligned(3 * BLOCK), patterned(3 * BLOCK), 3 * BLOCK);
    const pier_bytes pieces[] = {{data, BLOCK}, {NULL, 0}, {data + BLOCK, 2 * BLOCK}};
    await_ok(pier_file_writev(file, pieces, COUNT_OF(pieces), 0, RECORD));
    const pier_space spaces[] = {{aligned(2 * BLOCK), 2 * BLOCK}, {aligned(2 * BLOCK), 2 * BLOCK}};
    assert_int_equal(await_ok(pier_file_readv(file, spaces, 2, 0, RECORD))->bytes, 3 * BLOCK);
    assert_pattern(spaces[0].data, 2 * BLOCK, 0);
    assert_pattern(spaces[1].data, BLOCK, 2 * BLOCK);
}

TEST(a_direct_read_gets_the_last_part_of_a_block)
{
    make_file("file", patterned(BLOCK + 100), BLOCK + 100);
    pier_file *file = open_direct(PIER_FILE_READ | PIER_FILE_WRITE);
    uint8_t *into = aligned(4 * BLOCK);
    assert_int_equal(await_ok(pier_file_read(file, into, 4 * BLOCK, 0, RECORD))->bytes,
                     BLOCK + 100);
    assert_pattern(into, BLOCK + 100, 0);
    await_status(pier_file_read(file, into, BLOCK, 2 * BLOCK, RECORD), PIER_END);
    await_ok(pier_file_truncate(file, 10, RECORD));
    assert_int_equal(await_ok(pier_file_read(file, into, BLOCK, 0, RECORD))->bytes, 10);
}

TEST(a_direct_write_beyond_the_limit_on_file_size_is_a_status)
{
    pier_file *file = open_direct(PIER_FILE_WRITE | PIER_FILE_CREATE);
    uint8_t *memory = scratch(2 * BLOCK);
    memory += BLOCK - (uintptr_t)memory % BLOCK;
    os_reset_fatal_signals();
    SKIP_UNLESS(os_limit_file_size(10 * MIB), "this platform has no limit on file size to set");
    const pier_result *result = await(pier_file_write(file, memory, BLOCK, 10 * MIB, RECORD));
    os_restore_limits();
    assert_status(result->status, PIER_TOO_LARGE);
}

TEST(direct_io_refuses_what_is_not_aligned)
{
    pier_file *file = open_direct(PIER_FILE_READ | PIER_FILE_WRITE | PIER_FILE_CREATE);
    uint8_t *memory = aligned(2 * BLOCK);
    assert_status(pier_file_read(file, memory + 512, BLOCK, 0, RECORD), PIER_INVALID);
    assert_status(pier_file_read(file, memory, 512, 0, RECORD), PIER_INVALID);
    assert_status(pier_file_write(file, memory, BLOCK, 512, RECORD), PIER_INVALID);
    const pier_bytes halves[] = {{memory, BLOCK / 2}, {memory + BLOCK, BLOCK / 2}};
    assert_status(pier_file_writev(file, halves, 2, 0, RECORD), PIER_INVALID);
    assert_status(
        pier_file_open(loop, path_of("file"), PIER_FILE_APPEND | PIER_FILE_DIRECT, NULL, RECORD),
        PIER_INVALID);
    assert_status(pier_send_file(connect_pair().client, file, 0, BLOCK, RECORD), PIER_INVALID);
}

static void expect_of_every_open(const char *name, pier_status status)
{
    const uint32_t flags[] = {PIER_FILE_READ,
                              PIER_FILE_WRITE | PIER_FILE_CREATE | PIER_FILE_TRUNCATE,
                              PIER_FILE_WRITE | PIER_FILE_EXCLUSIVE};
    const pier_file_opts *confined = PIER_OPTS(pier_file_opts, .beneath = path_of(""));
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        await_status(pier_file_open(loop, path_of(name), flags[i], NULL, RECORD), status);
        await_status(pier_file_open(loop, name, flags[i], confined, RECORD), status);
    }
}

TEST(a_path_that_ends_in_a_separator_is_a_directory_or_is_not_found)
{
    make_directory("directory/inner");
    make_text("directory/file", "kept");
    expect_of_every_open("directory/", PIER_IS_DIRECTORY);
    expect_of_every_open("directory/inner//", PIER_IS_DIRECTORY);
    expect_of_every_open("directory/file/", PIER_NOT_FOUND);
    expect_of_every_open("directory/missing/", PIER_NOT_FOUND);
    expect_of_every_open("missing/", PIER_NOT_FOUND);
    assert_string_equal(names_in("directory"), "file inner");
    expect_text_in("directory/file", "kept");
}

TEST(a_path_that_ends_in_a_dot_is_a_directory_or_is_not_found)
{
    make_directory("directory");
    make_text("file", "kept");
    expect_of_every_open("directory/.", PIER_IS_DIRECTORY);
    expect_of_every_open("file/.", PIER_NOT_FOUND);
    expect_of_every_open("missing/.", PIER_NOT_FOUND);
    assert_string_equal(names_in(""), "directory file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILES_CASE(a_file_made_read_only_is_still_written_through_its_handle),
        FILES_CASE(times_that_are_set_after_a_write_outlast_the_close),
        FILES_CASE(a_sync_of_the_data_follows_the_writes_before_it),
        FILES_CASE(a_change_that_is_cancelled_while_it_waits_is_not_made),
        FILES_CASE(a_flag_lets_a_reader_sync_and_change_the_metadata_but_not_the_contents),
        FILES_CASE(changes_need_a_file_that_is_open_to_write),
        FILES_CASE(direct_transfers_of_any_number_of_blocks_agree_with_the_cache),
        FILES_CASE(direct_transfers_can_be_vectored),
        FILES_CASE(a_direct_read_gets_the_last_part_of_a_block),
        FILES_CASE(a_direct_write_beyond_the_limit_on_file_size_is_a_status),
        FILES_CASE(direct_io_refuses_what_is_not_aligned),
        FILES_CASE(a_path_that_ends_in_a_separator_is_a_directory_or_is_not_found),
        FILES_CASE(a_path_that_ends_in_a_dot_is_a_directory_or_is_not_found),
    };
    return cmocka_run_group_tests(tests, files_warm_up, NULL);
}
