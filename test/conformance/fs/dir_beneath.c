/* The operations on an open directory, and on the names beneath it. */
#include "files.h"

#define IN(handle) PIER_OPTS(pier_file_opts, .dir = (handle))

enum { OPERATIONS = 9 };

/* Starts operation number `which` on a path beneath `dir`. */
static pier_op start(int which, pier_dir *dir, const char *path)
{
    switch (which) {
    case 0:
        return pier_file_open(loop, path, PIER_FILE_WRITE | PIER_FILE_TRUNCATE, IN(dir), RECORD);
    case 1:
        return pier_file_load(loop, path, KIB, IN(dir), RECORD);
    case 2:
        return pier_dir_open_dir(dir, path, RECORD);
    case 3:
        return pier_dir_stat(dir, path, RECORD);
    case 4:
        return pier_dir_mkdir(dir, path, 0, RECORD);
    case 5:
        return pier_dir_rmdir(dir, path, RECORD);
    case 6:
        return pier_dir_unlink(dir, path, RECORD);
    case 7:
        return pier_dir_rename(dir, path, "renamed", 0, RECORD);
    default:
        return pier_dir_rename(dir, "file", path, 0, RECORD);
    }
}

static void expect_of_all(pier_dir *dir, const char *path, pier_status status)
{
    for (int which = 0; which < OPERATIONS; which++)
        await_status(start(which, dir, path), status);
}

static pier_dir *open_root(void)
{
    make_directory("root/inner");
    make_text("root/file", "inside");
    return open_dir("root");
}

static void expect_text_beneath(pier_dir *dir, const char *path, const char *text)
{
    assert_string_equal(await_ok(pier_file_load(loop, path, KIB, IN(dir), RECORD))->data, text);
}

static const char *only_name_in(pier_dir *dir, const char *path)
{
    pier_dir *opened = await_ok(pier_dir_open_dir(dir, path, RECORD))->dir;
    assert_ptr_not_equal(opened, dir);
    const pier_result *read = await_ok(pier_dir_read(opened, RECORD));
    assert_int_equal(read->count, 1);
    close_dir(opened);
    return read->entries[0].name;
}

static void use_every_operation(pier_dir *dir)
{
    assert_ptr_equal(await_ok(pier_dir_mkdir(dir, "inner/new/", 0, RECORD))->dir, dir);
    pier_file *file =
        await_ok(pier_file_open(loop, "inner/new/log", PIER_FILE_WRITE | PIER_FILE_EXCLUSIVE,
                                IN(dir), RECORD))
            ->file;
    await_ok(pier_file_write(file, "entry", 5, 0, RECORD));
    close_file(file);
    assert_int_equal(await_ok(pier_dir_stat(dir, "./inner//new/log", RECORD))->stat->size, 5);
    assert_string_equal(only_name_in(dir, "inner/new"), "log");
    await_ok(pier_dir_rename(dir, "inner/new/log", "file", PIER_FS_DURABLE, RECORD));
    expect_text_beneath(dir, "file", "entry");
    await_ok(pier_dir_rename(dir, "inner/new", "old", PIER_FS_EXCLUSIVE, RECORD));
    await_ok(pier_dir_rmdir(dir, "old", RECORD));
    await_ok(pier_dir_unlink(dir, "file", RECORD));
    assert_ptr_equal(await_ok(pier_dir_sync(dir, RECORD))->dir, dir);
    assert_string_equal(only_name_in(dir, "."), "inner");
    assert_string_equal(only_name_in(dir, "."), "inner");
}

TEST(names_beneath_a_handle_are_made_listed_renamed_and_removed)
{
    use_every_operation(open_root());
    assert_string_equal(names_in("root"), "inner");
}

TEST(a_handle_keeps_its_directory_after_a_rename)
{
    pier_dir *dir = open_root();
    await_ok(pier_fs_rename(loop, path_of("root"), path_of("moved"), 0, RECORD));
    make_directory("root");
    make_text("root/file", "impostor");
    if (os_is_wine()) { /* Wine would act on the old name, so pier refuses */
        await_status(pier_file_load(loop, "file", KIB, IN(dir), RECORD), PIER_DENIED);
        await_status(pier_dir_unlink(dir, "file", RECORD), PIER_UNSUPPORTED);
        await_status(pier_dir_rename(dir, "file", "new", 0, RECORD), PIER_UNSUPPORTED);
    } else {
        expect_text_beneath(dir, "file", "inside");
        use_every_operation(dir);
        assert_string_equal(names_in("moved"), "inner");
    }
    expect_text_in("root/file", "impostor");
}

TEST(the_directory_itself_is_examined_and_changed)
{
    pier_dir *dir = open_root();
    await_ok(pier_dir_set_times(dir, PIER_KEEP_TIME, 1000 * PIER_SECOND, RECORD));
    await_ok(pier_dir_chmod(dir, 0, RECORD));
    await_ok(pier_dir_chmod(dir, 0750, RECORD));
    const pier_stat *stat = await_ok(pier_dir_stat(dir, ".", RECORD))->stat;
    assert_int_equal(stat->type, PIER_TYPE_DIRECTORY);
    assert_int_equal(stat->inode, stat_of("root")->inode);
    assert_int_equal(stat->modified, 1000 * PIER_SECOND);
    assert_int_equal(stat->mode, os_files().keeps_permissions ? 0750 : 0777);
    await_status(pier_dir_chown(dir, stat->owner, PIER_KEEP_ID, RECORD),
                 os_files().keeps_permissions ? PIER_OK : PIER_UNSUPPORTED);
}

TEST(no_path_leaves_the_directory)
{
    pier_dir *dir = open_root();
    make_text("secret", "outside");
    expect_of_all(dir, "../secret", PIER_DENIED);
    expect_of_all(dir, "inner/../../secret", PIER_DENIED);
    expect_of_all(dir, "..", PIER_DENIED);
    expect_of_all(dir, "/secret", PIER_DENIED);
    for (int which = 0; which < OPERATIONS && os_files().separator == '\\'; which++)
        await_status(start(which, dir, "..\\secret"), PIER_BAD_NAME);
    expect_text_in("secret", "outside");
}

TEST(no_link_is_followed)
{
    pier_dir *dir = open_root();
    make_directory("outside");
    make_text("outside/secret", "outside");
    assert_true(os_make_junction(path_of("outside"), path_of("root/link")));
    expect_of_all(dir, "link/secret", PIER_DENIED);
    await_status(pier_dir_open_dir(dir, "link", RECORD),
                 os_files().sees_junctions ? PIER_DENIED : PIER_UNSUPPORTED);
    if (os_files().sees_junctions) {
        expect_of_all(dir, "link/", PIER_DENIED);
        assert_int_equal(await_ok(pier_dir_stat(dir, "link", RECORD))->stat->type, PIER_TYPE_LINK);
        await_ok(pier_dir_unlink(dir, "link", RECORD));
    } else {
        assert_true(os_remove_junction(path_of("root/link")));
    }
    expect_text_in("outside/secret", "outside");
}

TEST(an_exclusive_open_tells_a_link_from_another_name_that_exists)
{
    const uint32_t flags = PIER_FILE_WRITE | PIER_FILE_EXCLUSIVE;
    pier_dir *dir = open_root();
    await_status(pier_file_open(loop, "file", flags, IN(dir), RECORD), PIER_EXISTS);
    await_status(pier_file_open(loop, "inner", flags, IN(dir), RECORD), PIER_EXISTS);
    assert_true(os_make_junction(path_of("root/inner"), path_of("root/link")));
    pier_status status = await(pier_file_open(loop, "link", flags, IN(dir), RECORD))->status;
    assert_true(os_remove_junction(path_of("root/link")));
    assert_status(status, PIER_DENIED);
}

TEST(failures_have_the_statuses_of_the_operations_on_paths)
{
    pier_dir *dir = open_root();
    make_directory("root/inner/deep");
    expect_of_all(dir, "missing/name", PIER_NOT_FOUND);
    expect_of_all(dir, "file/name", PIER_NOT_FOUND);
    await_status(pier_dir_stat(dir, "file/", RECORD), PIER_NOT_FOUND);
    await_status(pier_dir_open_dir(dir, "file", RECORD), PIER_NOT_DIRECTORY);
    await_status(pier_dir_mkdir(dir, "file", 0, RECORD), PIER_EXISTS);
    await_status(pier_dir_rmdir(dir, "file", RECORD), PIER_NOT_DIRECTORY);
    await_status(pier_dir_rmdir(dir, "inner", RECORD), PIER_NOT_EMPTY);
    await_status(pier_dir_unlink(dir, "inner", RECORD), PIER_IS_DIRECTORY);
    await_status(pier_dir_rename(dir, "file", "inner", 0, RECORD), PIER_IS_DIRECTORY);
    await_status(pier_dir_rename(dir, "file", "new/", 0, RECORD), PIER_NOT_FOUND);
    await_status(pier_dir_rename(dir, "file", "inner", PIER_FS_EXCLUSIVE, RECORD), PIER_EXISTS);
    await_status(pier_dir_rename(dir, "inner", "inner/deep/new", 0, RECORD), PIER_INVALID);
    await_status(pier_dir_rename(dir, "inner/deep", "inner", 0, RECORD), PIER_NOT_EMPTY);
}

TEST(the_directory_itself_is_not_made_removed_or_renamed)
{
    make_directory("empty");
    pier_dir *dir = open_dir("empty");
    await_status(pier_file_load(loop, ".", KIB, IN(dir), RECORD), PIER_IS_DIRECTORY);
    await_status(pier_dir_mkdir(dir, ".", 0, RECORD), PIER_EXISTS);
    await_status(pier_dir_rmdir(dir, "./", RECORD), PIER_INVALID);
    await_status(pier_dir_unlink(dir, "", RECORD), PIER_IS_DIRECTORY);
    await_status(pier_dir_rename(dir, ".", "new", 0, RECORD), PIER_INVALID);
    assert_int_equal(type_of("empty"), PIER_TYPE_DIRECTORY);
}

TEST(nothing_is_created_in_a_directory_that_has_been_removed)
{
    SKIP_UNLESS(os_files().frees_names_at_once, "an open directory is not removed at once");
    make_directory("gone");
    pier_dir *dir = open_dir("gone");
    await_ok(pier_fs_rmdir(loop, path_of("gone"), RECORD));
    await_status(pier_dir_mkdir(dir, "new", 0, RECORD), PIER_NOT_FOUND);
    await_status(pier_file_open(loop, "new", PIER_FILE_WRITE | PIER_FILE_CREATE, IN(dir), RECORD),
                 PIER_NOT_FOUND);
}

TEST(an_open_directory_is_synced_without_a_further_descriptor)
{
    pier_dir *dir = open_root();
    SKIP_UNLESS(os_forbid_new_descriptors(), "descriptors cannot be limited here");
    pier_status status = await(pier_dir_sync(dir, RECORD))->status;
    os_restore_limits();
    assert_status(status, PIER_OK);
}

TEST(a_close_waits_for_the_operations_beneath_the_directory)
{
    pier_dir *dir = open_root();
    const pier_op ops[] = {pier_file_open(loop, "file", PIER_FILE_READ, IN(dir), RECORD),
                           pier_dir_open_dir(dir, "inner", RECORD),
                           pier_dir_mkdir(dir, "new", 0, RECORD), pier_dir_sync(dir, RECORD)};
    pier_op load = pier_file_load(loop, "file", KIB, IN(dir), RECORD);
    pier_op *closed = new_tag();
    assert_status(pier_dir_close(dir, record_tagged, closed), PIER_OK);
    for (int which = 0; which < OPERATIONS; which++)
        assert_status(start(which, dir, "file"), PIER_CLOSED);
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        await_ok(ops[i]);
        assert_before(ops[i], *closed);
    }
    assert_string_equal(await_ok(load)->data, "inside");
    expect_contents_of(await(ops[0])->file, "inside");
    await_status(pier_dir_read(await(ops[1])->dir, RECORD), PIER_END);
}

TEST(operations_beneath_a_directory_end_with_a_cancel_or_with_the_loop)
{
    pier_dir *dir = open_root();
    pier_op ops[OPERATIONS];
    for (int which = 0; which < OPERATIONS; which++) {
        pier_op op = start(which, dir, "file");
        pier_cancel(loop, op);
        await_status(op, PIER_CANCELLED);
    }
    expect_text_beneath(dir, "file", "inside");
    for (int which = 0; which < OPERATIONS; which++)
        ops[which] = start(which, dir, "missing/name");
    free_loop();
    for (int which = 0; which < OPERATIONS; which++)
        assert_non_null(outcome_of(ops[which]));
}

TEST(misuse_is_refused)
{
    pier_dir *dir = open_root();
    const char *too_long = memset(scratch(PIER_MAX_PATH + 2), 'a', PIER_MAX_PATH + 1);
    for (int which = 0; which < OPERATIONS; which++) {
        assert_status(start(which, dir, NULL), PIER_INVALID);
        assert_status(start(which, dir, too_long), PIER_LIMIT);
        if (which >= 2) /* the first two then have no confinement */
            assert_status(start(which, NULL, "file"), PIER_INVALID);
    }
    assert_status(pier_dir_sync(NULL, RECORD), PIER_INVALID);
    assert_status(pier_dir_stat(dir, ".", NULL, NULL), PIER_INVALID);
    assert_status(pier_dir_open_dir(dir, ".", NULL, NULL), PIER_INVALID);
    assert_status(pier_dir_chmod(dir, 010000, RECORD), PIER_INVALID);
    assert_status(pier_dir_mkdir(dir, "new", 010000, RECORD), PIER_INVALID);
    assert_status(pier_dir_rename(dir, "file", "new", PIER_FS_PARENTS, RECORD), PIER_UNSUPPORTED);
    assert_status(pier_file_load(loop, "file", KIB,
                                 PIER_OPTS(pier_file_opts, .beneath = ".", .dir = dir), RECORD),
                  PIER_INVALID);

    pier_loop *other;
    assert_status(pier_loop_new(SAME_HOST_OPTS, &other), PIER_OK);
    pier_op refused = pier_file_open(other, "file", PIER_FILE_READ, IN(dir), RECORD);
    pier_loop_free(other);
    assert_status(refused, PIER_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILES_CASE(names_beneath_a_handle_are_made_listed_renamed_and_removed),
        FILES_CASE(a_handle_keeps_its_directory_after_a_rename),
        FILES_CASE(the_directory_itself_is_examined_and_changed),
        FILES_CASE(no_path_leaves_the_directory),
        FILES_CASE(no_link_is_followed),
        FILES_CASE(an_exclusive_open_tells_a_link_from_another_name_that_exists),
        FILES_CASE(failures_have_the_statuses_of_the_operations_on_paths),
        FILES_CASE(the_directory_itself_is_not_made_removed_or_renamed),
        FILES_CASE(nothing_is_created_in_a_directory_that_has_been_removed),
        FILES_CASE(an_open_directory_is_synced_without_a_further_descriptor),
        FILES_CASE(a_close_waits_for_the_operations_beneath_the_directory),
        FILES_CASE(operations_beneath_a_directory_end_with_a_cancel_or_with_the_loop),
        FILES_CASE(misuse_is_refused),
    };
    return cmocka_run_group_tests(tests, files_warm_up, NULL);
}
