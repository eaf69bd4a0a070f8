/* Copies, replacements and temporary files. */
#include "files.h"

static pier_op copy(const char *from, const char *to, uint32_t flags)
{
    return pier_fs_copy(loop, path_of(from), path_of(to), flags, RECORD);
}

static pier_op replace(const char *name, const char *text, uint32_t mode)
{
    return pier_fs_replace(loop, path_of(name), text, strlen(text), mode, RECORD);
}

TEST(a_copy_has_every_byte_at_any_size)
{
    const size_t sizes[] = {0, 1, 256 * KIB, 256 * KIB + 1, 17 * MIB + 3};
    const uint8_t *data = patterned(18 * MIB);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        make_file(numbered("", i), data, sizes[i]);
        assert_int_equal(await_ok(copy(numbered("", i), "copy", 0))->bytes, sizes[i]);
        expect_file("copy", data, sizes[i]);
    }
    assert_string_equal(names_in(""), "0 1 2 3 4 copy");
}

TEST(a_file_that_does_not_know_its_size_is_copied_whole)
{
    SKIP_UNLESS(os_sizeless_file(), "this platform has no such file");
    uint64_t bytes =
        await_ok(pier_fs_copy(loop, os_sizeless_file(), path_of("copy"), 0, RECORD))->bytes;
    assert_true(bytes > 8 * KIB);
    assert_int_equal(stat_of("copy")->size, bytes);
}

TEST(a_new_copy_has_the_permission_bits_of_its_source_and_an_old_file_keeps_its_own)
{
    make_text("plain", "plain");
    make_text("locked", "locked");
    set_mode("plain", 0666);
    set_mode("locked", 0444);
    await_ok(copy("locked", "new", 0));
    assert_int_equal(stat_of("new")->mode, 0444);
    await_ok(copy("plain", "copy", 0));
    assert_int_equal(stat_of("copy")->mode, 0666);
    await_ok(copy("locked", "plain", 0));
    assert_int_equal(stat_of("plain")->mode, 0666);
    expect_text_in("plain", "locked");
}

TEST(a_file_survives_being_copied_onto_itself)
{
    make_text("file", "text");
    await_status(copy("file", "file", 0), PIER_INVALID);
    assert_string_equal(names_in(""), "file");
    await_ok(pier_fs_link(loop, path_of("file"), path_of("other"), RECORD));
    await_status(copy("file", "other", 0), PIER_INVALID);
    if (make_symlink("file", "link")) {
        await_status(copy("file", "link", 0), PIER_INVALID);
        await_status(copy("link", "other", 0), PIER_INVALID);
    }
    expect_text_in("file", "text");
}

TEST(each_failure_to_copy_or_replace_has_its_status_and_changes_nothing)
{
    make_directory("directory");
    make_text("file", "text");
    make_text("taken", "kept");
    await_status(copy("file", "taken", PIER_FS_EXCLUSIVE), PIER_EXISTS);
    await_status(copy("missing", "taken", 0), PIER_NOT_FOUND);
    await_status(copy("directory", "taken", 0), PIER_IS_DIRECTORY);
    const struct {
        const char *name;
        pier_status status;
    } targets[] = {{"directory", PIER_IS_DIRECTORY},
                   {"directory/", PIER_IS_DIRECTORY},
                   {"missing/new", PIER_NOT_FOUND},
                   {"taken/", PIER_NOT_FOUND},
                   {"new/", PIER_NOT_FOUND}};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        await_status(copy("file", targets[i].name, 0), targets[i].status);
        await_status(replace(targets[i].name, "text", 0), targets[i].status);
    }
    await_status(pier_fs_replace(loop, "", "x", 1, 0, RECORD), PIER_NOT_FOUND);
    assert_string_equal(names_in(""), "directory file taken");
    expect_text_in("taken", "kept");
    await_ok(copy("file", "free", PIER_FS_EXCLUSIVE));
    expect_text_in("free", "text");
}

TEST(a_copy_or_a_replacement_that_fails_half_way_leaves_the_old_file)
{
    const uint8_t *data = patterned(MIB);
    make_file("source", data, MIB);
    make_text("file", "old");
    SKIP_UNLESS(os_limit_file_size(300 * KIB), "this platform has no limit on file sizes to set");
    await_status(copy("source", "file", 0), PIER_TOO_LARGE);
    await_status(pier_fs_replace(loop, path_of("file"), data, MIB, 0, RECORD), PIER_TOO_LARGE);
    expect_text_in("file", "old");
    assert_string_equal(names_in(""), "file source");
}

TEST(a_cancelled_copy_or_replacement_is_all_or_nothing)
{
    const size_t size = 24 * MIB;
    const uint8_t *data = patterned(size);
    make_file("source", data, size);
    for (int round = 0; round < 6; round++) {
        await_ok(replace("file", "old", 0));
        pier_op op = round % 2 ? copy("source", "file", 0)
                               : pier_fs_replace(loop, path_of("file"), data, size, 0, RECORD);
        pier_status status = await(pier_timeout(loop, op, round * MS))->status;
        assert_status(status, status == PIER_OK ? PIER_OK : PIER_TIMED_OUT);
        expect_file("file", status == PIER_OK ? data : (const void *)"old",
                    status == PIER_OK ? size : 3);
        assert_string_equal(names_in(""), "file source");
    }
}

TEST(a_replacement_makes_a_file_or_gives_it_new_contents)
{
    const char *name = text_of(make_long_directory(), memset(scratch(256), 'n', 255));
    const uint8_t *data = patterned(9 * MIB);
    assert_int_equal(
        await_ok(pier_fs_replace(loop, path_of(name), data, 9 * MIB, 0, RECORD))->bytes, 9 * MIB);
    expect_file(name, data, 9 * MIB);
    assert_int_equal(stat_of(name)->mode & 0711, 0600);
    await_ok(pier_fs_replace(loop, path_of(name), NULL, 0, 0, RECORD));
    expect_text_in(name, "");
}

TEST(a_replaced_file_keeps_its_permissions_and_a_new_one_gets_the_mode)
{
    await_ok(replace("file", "one", 0400));
    assert_int_equal(stat_of("file")->mode & 0622, 0400);
    set_mode("file", 0444);
    await_ok(replace("file", "two", 0666));
    assert_int_equal(stat_of("file")->mode, 0444);
    set_mode("file", 0666);
    await_ok(replace("file", "three", 0400));
    assert_int_equal(stat_of("file")->mode, 0666);
    expect_text_in("file", "three");
}

TEST(a_private_file_stays_private_when_it_is_replaced)
{
    make_text("file", "old");
    set_mode("file", 0644);
    assert_false(os_is_private(path_of("file")));
    assert_true(os_make_private(path_of("file")) && os_is_private(path_of("file")));
    await_ok(replace("file", "new", 0));
    assert_true(os_is_private(path_of("file")));
}

TEST(a_replaced_files_other_names_keep_the_old_contents)
{
    make_text("file", "old");
    await_ok(pier_fs_link(loop, path_of("file"), path_of("other"), RECORD));
    await_ok(replace("file", "new", 0));
    expect_text_in("file", "new");
    expect_text_in("other", "old");
}

TEST(an_open_file_is_replaced_or_is_busy_and_its_handle_keeps_the_data)
{
    make_text("file", "old");
    pier_file *file = open_file("file", PIER_FILE_READ);
    bool at_once = os_files().frees_names_at_once;
    await_status(replace("file", "new", 0), at_once ? PIER_OK : PIER_BUSY);
    expect_contents_of(file, "old");
    expect_text_in("file", at_once ? "new" : "old");
    assert_string_equal(names_in(""), "file");
}

TEST(a_link_stays_a_link_when_its_target_is_replaced)
{
    make_directory("directory");
    make_text("source", "copied");
    SKIP_UNLESS(make_symlink("file", "directory/link"), NO_SYMLINKS);
    assert_true(make_symlink(path_of("directory/link"), "chain"));
    await_status(copy("source", "chain", PIER_FS_EXCLUSIVE), PIER_EXISTS);
    await_status(copy("source", "chain", 0), PIER_NOT_FOUND);
    await_ok(replace("chain", "made", 0));
    expect_text_in("directory/file", "made");
    await_ok(copy("source", "chain", 0));
    expect_text_in("directory/file", "copied");
    assert_int_equal(type_of("chain"), PIER_TYPE_LINK);
    assert_int_equal(type_of("directory/link"), PIER_TYPE_LINK);
}

TEST(a_reader_sees_the_old_contents_or_the_new)
{
    enum { SIZE = 300 * 1024 };
    char *versions[] = {memset(scratch(SIZE), 'a', SIZE), memset(scratch(SIZE), 'b', SIZE)};
    make_file("file", versions[0], SIZE);
    for (size_t round = 1; round <= 20; round++) {
        pier_op op = pier_fs_replace(loop, path_of("file"), versions[round % 2], SIZE, 0, RECORD);
        for (int reads = 0; reads < 10 && !outcome_of(op); reads++) {
            const pier_result *loaded =
                await_ok(pier_file_load(loop, path_of("file"), SIZE, NULL, RECORD));
            assert_int_equal(loaded->bytes, SIZE);
            assert_true(memcmp(loaded->data, versions[*(const char *)loaded->data == 'b'], SIZE) ==
                        0);
        }
        pier_status status = await(op)->status;
        assert_true(status == PIER_OK || (status == PIER_BUSY && !os_files().frees_names_at_once));
    }
}

static const char *last_name_of(const char *path)
{
    return strrchr(path, os_files().separator) + 1;
}

TEST(a_temporary_file_is_new_private_and_open)
{
    make_directory("directory");
    const pier_result *made =
        await_ok(pier_fs_temp_file(loop, path_of("directory"), "草稿-", RECORD));
    const char *name = last_name_of(made->text);
    assert_int_equal(strlen(name), strlen("草稿-") + 16);
    assert_memory_equal(name, "草稿-", strlen("草稿-"));
    assert_string_equal(names_in("directory"), name);
    assert_int_equal(stat_of(text_of("directory/", name))->mode,
                     os_files().keeps_permissions ? 0600 : 0666);
    await_ok(pier_file_write(made->file, "text", 4, 0, RECORD));
    expect_contents_of(made->file, "text");
    close_file(made->file);
    await_ok(pier_fs_unlink(loop, made->text, RECORD));
}

TEST(temporary_directories_all_have_names_of_their_own)
{
    pier_op made[40];
    for (size_t i = 0; i < COUNT_OF(made); i++)
        made[i] = pier_fs_temp_dir(loop, path_of("."), NULL, RECORD);
    for (size_t i = 0; i < COUNT_OF(made); i++) {
        const pier_stat *stat = stat_of(last_name_of(await_ok(made[i])->text));
        assert_int_equal(stat->type, PIER_TYPE_DIRECTORY);
        assert_int_equal(stat->mode, os_files().keeps_permissions ? 0700 : 0777);
    }
    assert_int_equal(strlen(names_in("")), COUNT_OF(made) * 17 - 1);
}

TEST(the_system_has_a_place_for_temporary_files)
{
    const pier_result *file = await_ok(pier_fs_temp_file(loop, NULL, "pier-test-", RECORD));
    close_file(file->file);
    await_ok(pier_fs_unlink(loop, file->text, RECORD));
    const char *directory = await_ok(pier_fs_temp_dir(loop, NULL, "pier-test-", RECORD))->text;
    await_ok(pier_fs_rmdir(loop, directory, RECORD));
}

TEST(a_temporary_name_needs_a_directory_and_a_prefix_without_one)
{
    const pier_result *failed =
        await_status(pier_fs_temp_file(loop, path_of("missing"), NULL, RECORD), PIER_NOT_FOUND);
    assert_true(!failed->file && !failed->text);
    await_status(pier_fs_temp_dir(loop, path_of("missing"), NULL, RECORD), PIER_NOT_FOUND);
    assert_true(os_enter_directory(path_of("")));
    await_status(pier_fs_temp_dir(loop, "", NULL, RECORD), PIER_NOT_FOUND);
    await_status(pier_fs_temp_dir(loop, ".", memset(scratch(251), 'n', 250), RECORD),
                 PIER_BAD_NAME);
    assert_status(pier_fs_temp_file(loop, ".", "a/b", RECORD), PIER_INVALID);
    assert_status(pier_fs_temp_dir(loop, ".", "a\\b", RECORD), PIER_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILES_CASE(a_copy_has_every_byte_at_any_size),
        FILES_CASE(a_file_that_does_not_know_its_size_is_copied_whole),
        FILES_CASE(a_new_copy_has_the_permission_bits_of_its_source_and_an_old_file_keeps_its_own),
        FILES_CASE(a_file_survives_being_copied_onto_itself),
        FILES_CASE(each_failure_to_copy_or_replace_has_its_status_and_changes_nothing),
        FILES_CASE(a_copy_or_a_replacement_that_fails_half_way_leaves_the_old_file),
        FILES_CASE(a_cancelled_copy_or_replacement_is_all_or_nothing),
        FILES_CASE(a_replacement_makes_a_file_or_gives_it_new_contents),
        FILES_CASE(a_replaced_file_keeps_its_permissions_and_a_new_one_gets_the_mode),
        FILES_CASE(a_private_file_stays_private_when_it_is_replaced),
        FILES_CASE(a_replaced_files_other_names_keep_the_old_contents),
        FILES_CASE(an_open_file_is_replaced_or_is_busy_and_its_handle_keeps_the_data),
        FILES_CASE(a_link_stays_a_link_when_its_target_is_replaced),
        FILES_CASE(a_reader_sees_the_old_contents_or_the_new),
        FILES_CASE(a_temporary_file_is_new_private_and_open),
        FILES_CASE(temporary_directories_all_have_names_of_their_own),
        FILES_CASE(the_system_has_a_place_for_temporary_files),
        FILES_CASE(a_temporary_name_needs_a_directory_and_a_prefix_without_one),
    };
    return cmocka_run_group_tests(tests, files_warm_up, NULL);
}
