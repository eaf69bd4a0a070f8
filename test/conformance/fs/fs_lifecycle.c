/* Rules that hold for every operation on a path: refusals, cancels, deadlines and lack of
 * resources. */
#include "files.h"

enum { OPERATIONS = 20 };

/* Starts operation number `which`. The operations are independent, and each succeeds once after
 * prepare(). */
static pier_op start(pier_loop *on, int which, const char *path, pier_cb *cb)
{
    switch (which) {
    case 0:
        return pier_fs_stat(on, path, cb, NULL);
    case 1:
        return pier_fs_lstat(on, path, cb, NULL);
    case 2:
        return pier_fs_access(on, path, PIER_MAY_READ, cb, NULL);
    case 3:
        return pier_fs_real_path(on, path, cb, NULL);
    case 4:
        return pier_fs_volume(on, path, cb, NULL);
    case 5:
        return pier_fs_temp_file(on, path, "a", cb, NULL);
    case 6:
        return pier_fs_temp_dir(on, path, "a", cb, NULL);
    case 7:
        return pier_dir_open(on, path, cb, NULL);
    case 8:
        return pier_watch_open(on, path, NULL, cb, NULL);
    case 9:
        return pier_watch_open(on, path, PIER_OPTS(pier_watch_opts, .flags = PIER_WATCH_SCAN), cb,
                               NULL);
    case 10:
        return pier_fs_mkdir(on, path, 0, PIER_FS_PARENTS, cb, NULL);
    case 11:
        return pier_fs_rmdir(on, path, cb, NULL);
    case 12:
        return pier_fs_remove_tree(on, path, cb, NULL);
    case 13:
        return pier_fs_unlink(on, path, cb, NULL);
    case 14:
        return pier_fs_rename(on, path, path_of("renamed"), 0, cb, NULL);
    case 15:
        return pier_fs_copy(on, path, path_of("copied"), 0, cb, NULL);
    case 16:
        return pier_fs_replace(on, path, "new", 3, 0, cb, NULL);
    case 17:
        return pier_fs_link(on, path, path_of("linked"), cb, NULL);
    case 18:
        return pier_fs_chmod(on, path, 0600, cb, NULL);
    default:
        return pier_fs_set_times(on, path, 0, 0, 0, cb, NULL);
    }
}

enum { LAST_THAT_DELIVERS = 9, FIRST_ON_A_FILE = 13 };

/* Prepares operation number `which`, and returns its path. */
static const char *prepare(int which)
{
    const char *path = path_of(numbered("", (size_t)which));
    os_remove(path_of("linked"));
    if (which < FIRST_ON_A_FILE)
        os_make_directory(path);
    else
        assert_true(os_touch(path));
    return path;
}

static void start_all(pier_op ops[OPERATIONS])
{
    for (int i = 0; i < OPERATIONS; i++) {
        ops[i] = start(loop, i, prepare(i), record);
        assert_true(ops[i] > 0);
    }
}

static void expect_nothing_delivered(const pier_result *result)
{
    assert_true(!result->stat && !result->text && !result->volume);
    assert_true(!result->file && !result->dir && !result->watch);
}

TEST(each_succeeds_and_only_its_callback_says_so)
{
    pier_op ops[OPERATIONS];
    start_all(ops);
    for (int i = 0; i < OPERATIONS; i++)
        assert_null(outcome_of(ops[i]));
    for (int i = 0; i < OPERATIONS; i++)
        assert_int_equal(await_ok(ops[i])->os_error, 0);
}

TEST(a_path_is_copied_at_the_start)
{
    make_text("file", "x");
    char *path = memcpy(scratch(1024), path_of("file"), strlen(path_of("file")));
    pier_op op = pier_fs_stat(loop, path, RECORD);
    memset(path, 'x', 1023);
    await_ok(op);
}

TEST(only_what_delivers_something_needs_a_callback)
{
    for (int i = 0; i <= LAST_THAT_DELIVERS; i++)
        assert_status(start(loop, i, prepare(i), NULL), PIER_INVALID);
    assert_status(pier_fs_read_link(loop, path_of("0"), NULL, NULL), PIER_INVALID);
    for (int i = LAST_THAT_DELIVERS + 1; i < OPERATIONS; i++)
        assert_true(start(loop, i, prepare(i), NULL) > 0);
    pier_loop_run(loop);
    expect_text_in("copied", "x");
}

TEST(bad_arguments_are_refused_without_a_callback)
{
    const char *path = path_of("file");
    const char *endless = memset(scratch(PIER_MAX_PATH + 2), 'n', PIER_MAX_PATH + 1);
    for (int i = 0; i < OPERATIONS; i++) {
        assert_status(start(NULL, i, path, record), PIER_INVALID);
        assert_status(start(loop, i, endless, record), PIER_LIMIT);
        if (i != 5 && i != 6) /* where it stands for the system's directory */
            assert_status(start(loop, i, NULL, record), PIER_INVALID);
    }
    assert_status(pier_fs_rename(loop, path, NULL, 0, RECORD), PIER_INVALID);
    assert_status(pier_fs_copy(loop, path, NULL, 0, RECORD), PIER_INVALID);
    assert_status(pier_fs_link(loop, path, NULL, RECORD), PIER_INVALID);
    assert_status(pier_fs_symlink(loop, NULL, path, RECORD), PIER_INVALID);
    assert_status(pier_fs_symlink(loop, path, endless, RECORD), PIER_LIMIT);
    assert_status(pier_fs_chown(loop, NULL, 0, 0, 0, RECORD), PIER_INVALID);
    assert_status(pier_fs_replace(loop, path, NULL, 1, 0, RECORD), PIER_INVALID);
    assert_status(pier_fs_replace(loop, path, "x", 1, 010000, RECORD), PIER_INVALID);
    assert_status(pier_fs_mkdir(loop, path, 010000, 0, RECORD), PIER_INVALID);
    assert_status(pier_fs_chmod(loop, path, 010000, RECORD), PIER_INVALID);
    assert_false(pier_loop_busy(loop));
}

TEST(a_flag_that_a_call_does_not_take_is_refused)
{
    const char *path = path_of("file");
    assert_status(pier_fs_access(loop, path, 8, RECORD), PIER_UNSUPPORTED);
    assert_status(pier_fs_mkdir(loop, path, 0, PIER_FS_EXCLUSIVE, RECORD), PIER_UNSUPPORTED);
    assert_status(pier_fs_rename(loop, path, path, PIER_FS_PARENTS, RECORD), PIER_UNSUPPORTED);
    assert_status(pier_fs_copy(loop, path, path, PIER_FS_NO_FOLLOW, RECORD), PIER_UNSUPPORTED);
    assert_status(pier_fs_chown(loop, path, 0, 0, PIER_FS_PARENTS, RECORD), PIER_UNSUPPORTED);
    assert_status(pier_fs_set_times(loop, path, 0, 0, 1U << 31, RECORD), PIER_UNSUPPORTED);
}

TEST(an_operation_that_is_cancelled_before_the_loop_runs_does_nothing)
{
    pier_op ops[OPERATIONS];
    start_all(ops);
    for (int i = 0; i < OPERATIONS; i++)
        pier_cancel(loop, ops[i]);
    for (int i = 0; i < OPERATIONS; i++)
        expect_nothing_delivered(await_status(ops[i], PIER_CANCELLED));
    assert_string_equal(names_in(""), "0 1 10 11 12 13 14 15 16 17 18 19 2 3 4 5 6 7 8 9");
    assert_string_equal(names_in("5"), "");
    expect_text_in("16", "x");
}

/* The tear-down checks that no handle was leaked. */
TEST(an_operation_that_races_its_deadline_delivers_all_or_nothing)
{
    uint64_t seed = 3;
    for (int round = 0; round < 30; round++) {
        pier_op ops[OPERATIONS];
        start_all(ops);
        for (int i = 0; i < OPERATIONS; i++)
            pier_timeout(loop, ops[i], random_below(&seed, 3000) * PIER_MICROSECOND);
        for (int i = 0; i < OPERATIONS; i++) {
            if (await(ops[i])->status != PIER_OK)
                expect_nothing_delivered(await_status(ops[i], PIER_TIMED_OUT));
        }
        replace_loop((pier_loop_opts){0});
    }
}

TEST(freeing_the_loop_ends_each_of_them)
{
    for (int steps = 0; steps < 4; steps++) {
        pier_op ops[OPERATIONS];
        start_all(ops);
        for (int i = 0; i < steps; i++)
            pier_loop_step(loop, 0);
        free_loop();
        for (int i = 0; i < OPERATIONS; i++) {
            if (steps == 0 || await(ops[i])->status != PIER_OK)
                expect_nothing_delivered(await_status(ops[i], PIER_CLOSED));
        }
        replace_loop((pier_loop_opts){0});
    }
}

TEST(a_cancel_stops_the_removal_of_a_tree_half_way)
{
    enum { DIRECTORIES = 30, FILES = 100 };
    make_directory("tree");
    for (size_t i = 0; i < DIRECTORIES; i++) {
        assert_true(os_make_directory(path_of(numbered("tree/", i))));
        for (size_t j = 0; j < FILES; j++)
            assert_true(os_touch(path_of(numbered(text_of(numbered("tree/", i), "/"), j))));
    }
    pier_op removal = pier_fs_remove_tree(loop, path_of("tree"), RECORD);
    pier_status status = await(pier_timeout(loop, removal, MS))->status;
    assert_status(status, type_of("tree") ? PIER_TIMED_OUT : PIER_OK);
    await_status(pier_fs_remove_tree(loop, path_of("tree"), RECORD),
                 status == PIER_OK ? PIER_NOT_FOUND : PIER_OK);
}

/* Follows an open with a read. Returns the first failure. */
static pier_status carry_out(int which)
{
    pier_op op = start(loop, which, prepare(which), record);
    const pier_result *result = op > 0 ? await(op) : NULL;
    if (result && result->dir)
        op = pier_dir_read(result->dir, RECORD);
    if (result && result->watch) {
        assert_true(os_touch(text_of(prepare(which), "/news")));
        op = pier_watch_read(result->watch, RECORD);
    }
    pier_status status = op > 0 ? await(op)->status : (pier_status)op;
    return status == PIER_END ? PIER_OK : status;
}

TEST(running_out_of_memory_at_any_point_is_a_status_and_leaks_nothing)
{
    for (int which = 0; which < OPERATIONS; which++) {
        size_t successes = 0;
        for (bool failed = true; failed; successes++) {
            replace_loop((pier_loop_opts){0});
            fail_allocations_after(successes);
            pier_status status = carry_out(which);
            free_loop();
            failed = allow_allocations();
            assert_status(status, failed && status != PIER_OK ? PIER_NO_MEMORY : PIER_OK);
            assert_int_equal(bytes_allocated(), 0);
        }
        assert_true(successes > 1);
    }
}

TEST(running_out_of_descriptors_is_a_status_and_leaves_nothing_behind)
{
    make_directory("tree/inner");
    make_text("file", "old");
    SKIP_UNLESS(os_forbid_new_descriptors(), "this platform has no limit on handles to set");
    await_status(pier_dir_open(loop, path_of("tree"), RECORD), PIER_NO_DESCRIPTORS);
    await_status(pier_watch_open(loop, path_of("tree"), NULL, RECORD), PIER_NO_DESCRIPTORS);
    await_status(pier_fs_remove_tree(loop, path_of("tree"), RECORD), PIER_NO_DESCRIPTORS);
    await_status(pier_fs_temp_file(loop, path_of(""), NULL, RECORD), PIER_NO_DESCRIPTORS);
    await_status(pier_fs_replace(loop, path_of("file"), "new", 3, 0, RECORD), PIER_NO_DESCRIPTORS);
    os_restore_limits();
    assert_string_equal(names_in(""), "file tree");
    expect_text_in("file", "old");
}

TEST(no_child_would_inherit_what_these_open)
{
    size_t before = os_count_inheritable();
    pier_op ops[OPERATIONS];
    start_all(ops);
    for (int i = 0; i < OPERATIONS; i++)
        await_ok(ops[i]);
    assert_int_equal(os_count_inheritable(), before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILES_CASE(each_succeeds_and_only_its_callback_says_so),
        FILES_CASE(a_path_is_copied_at_the_start),
        FILES_CASE(only_what_delivers_something_needs_a_callback),
        FILES_CASE(bad_arguments_are_refused_without_a_callback),
        FILES_CASE(a_flag_that_a_call_does_not_take_is_refused),
        FILES_CASE(an_operation_that_is_cancelled_before_the_loop_runs_does_nothing),
        FILES_CASE(an_operation_that_races_its_deadline_delivers_all_or_nothing),
        FILES_CASE(freeing_the_loop_ends_each_of_them),
        FILES_CASE(a_cancel_stops_the_removal_of_a_tree_half_way),
        FILES_CASE(running_out_of_memory_at_any_point_is_a_status_and_leaks_nothing),
        FILES_CASE(running_out_of_descriptors_is_a_status_and_leaves_nothing_behind),
        FILES_CASE(no_child_would_inherit_what_these_open),
    };
    return cmocka_run_group_tests(tests, files_warm_up, NULL);
}
