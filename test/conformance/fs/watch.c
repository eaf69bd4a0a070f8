/* File watches. Most tests run twice: with the OS's notifications, and with scans. */
#include "watching.h"

TEST(a_file_is_seen_to_come_change_and_go)
{
    touch("old");
    pier_watch *watch = watch_of("", 0);
    touch("文件 🚢");
    await_change(watch, CREATED, "文件 🚢");
    expect_unseen("old");
    touch("old");
    await_change(watch, MODIFIED, "old");
    assert_true(os_remove(path_of("old")));
    await_change(watch, REMOVED, "old");
}

TEST(a_change_of_metadata_is_seen)
{
    touch("mode");
    touch("time");
    pier_watch *watch = watch_of("", 0);
    set_mode("mode", 0444);
    await_change(watch, MODIFIED, "mode");
    await_ok(pier_fs_set_times(loop, path_of("time"), 0, 0, 0, RECORD));
    await_change(watch, MODIFIED, "time");
}

TEST(a_rename_is_a_removal_and_a_creation)
{
    touch("from");
    pier_watch *watch = watch_of("", 0);
    move("from", "to");
    catch_up(watch, "");
    assert_true(has_seen(REMOVED, "from") && has_seen(CREATED, "to"));
}

TEST(a_plain_watch_does_not_look_into_subdirectories)
{
    make_directory("old");
    pier_watch *watch = watch_of("", 0);
    make_directory("new");
    await_change(watch, CREATED, "new");
    touch("old/file");
    touch("new/file");
    catch_up(watch, "");
    expect_unseen("old/file");
    expect_unseen("new/file");
    expect_unseen("file");
}

TEST(a_recursive_watch_sees_into_old_subdirectories_however_long_the_path)
{
    NEEDS_ALL_NOTIFICATIONS("Wine misses changes in subdirectories that were there first");
    const char *name = text_of(make_long_directory(), "file");
    pier_watch *watch = watch_of("", PIER_WATCH_RECURSIVE);
    touch(name);
    await_change(watch, CREATED, name);
    assert_true(os_remove(path_of(name)));
    await_change(watch, REMOVED, name);
}

TEST(a_recursive_watch_sees_into_new_subdirectories)
{
    pier_watch *watch = watch_of("", PIER_WATCH_RECURSIVE);
    make_directory("new");
    await_change(watch, CREATED, "new");
    make_directory("new/inner");
    await_change(watch, CREATED, "new/inner");
    touch("new/inner/file");
    await_change(watch, CREATED, "new/inner/file");
}

TEST(a_recursive_watch_follows_directories_that_move_in_about_and_out)
{
    NEEDS_ALL_NOTIFICATIONS("Wine misses changes in subdirectories that it did not see made");
    make_directory("root");
    make_directory("guest/inner");
    pier_watch *watch = watch_of("root", PIER_WATCH_RECURSIVE);
    move("guest", "root/guest");
    catch_up(watch, "root/");
    assert_true(has_seen(CREATED, "guest"));
    touch("root/guest/inner/one");
    await_change(watch, CREATED, "guest/inner/one");

    move("root/guest", "root/renamed");
    catch_up(watch, "root/");
    assert_true(has_seen(REMOVED, "guest") && has_seen(CREATED, "renamed"));
    touch("root/renamed/inner/two");
    await_change(watch, CREATED, "renamed/inner/two");

    move("root/renamed", "gone");
    await_change(watch, REMOVED, "renamed");
    touch("gone/inner/three");
    catch_up(watch, "root/");
    expect_unseen("renamed/inner/three");
}

TEST(a_recursive_watch_does_not_look_through_links)
{
    make_directory("root");
    make_directory("outside");
    pier_watch *watch = watch_of("root", PIER_WATCH_RECURSIVE);
    NEEDS_ALL_NOTIFICATIONS("Wine takes its host's link for a file or a directory by turns");
    assert_true(os_make_junction(path_of("outside"), path_of("root/link")));
    await_change(watch, CREATED, "link");
    touch("outside/file");
    catch_up(watch, "root/");
    assert_true(os_remove_junction(path_of("root/link")));
    expect_unseen("link/file");
}

TEST(a_watched_file_is_followed_through_replacement_and_removal)
{
    touch("file");
    pier_watch *watch = watch_of("file", PIER_WATCH_RECURSIVE);
    touch("sibling");
    touch("file");
    await_change(watch, MODIFIED, "file");
    assert_true(os_remove(path_of("file")));
    await_change(watch, REMOVED, "file");
    touch("file");
    await_change(watch, CREATED, "file");
    while (await(pier_timeout(loop, pier_watch_read(watch, RECORD), 5 * SCAN_MS * MS))->status ==
           PIER_OK)
        continue;
    awaited_count = seen_count;
    /* A scan has the file open for a moment, and some systems cannot replace an open file. */
    RUN_UNTIL(await(pier_fs_replace(loop, path_of("file"), "replaced", 8, 0, RECORD))->status ==
              PIER_OK);
    await_change(watch, CREATED | MODIFIED, "file");
    for (size_t i = 0; i < seen_count; i++)
        assert_string_equal(seen[i].path, "file");
}

TEST(a_watch_on_a_link_sees_its_target_change)
{
    make_directory("directory");
    touch("directory/file");
    SKIP_UNLESS(make_symlink("directory/file", "link"), NO_SYMLINKS);
    pier_watch *watch = watch_of("link", 0);
    touch("directory/file");
    await_change(watch, MODIFIED, "file");
}

TEST(two_watches_on_one_directory_are_independent)
{
    pier_watch *one = watch_of("", 0);
    pier_watch *other = watch_of("", 0);
    touch("both");
    await_change(one, CREATED, "both");
    seen_count = awaited_count = 0;
    close_watch(one);
    touch("later");
    await_change(other, CREATED, "both");
    await_change(other, CREATED, "later");
}

TEST(reads_are_served_in_order)
{
    pier_watch *watch = watch_of("", 0);
    pier_op first = pier_watch_read(watch, RECORD);
    pier_op second = pier_watch_read(watch, RECORD);
    make_directory("one");
    assert_ptr_equal(await_ok(first)->watch, watch);
    assert_string_equal(await_ok(first)->changes->path, "one");
    make_directory("two");
    await_ok(second);
    assert_before(first, second);
}

TEST(a_read_with_nothing_to_report_waits_without_spinning_until_its_deadline)
{
    make_directory("root"); /* in a parent where nothing else happens */
    pier_watch *watch = watch_of("root", PIER_WATCH_RECURSIVE);
    uint64_t waits = stats().waits;
    const pier_result *result = await_status(
        pier_timeout(loop, pier_watch_read(watch, RECORD), 10 * SCAN_MS * MS), PIER_TIMED_OUT);
    assert_true(result->watch == watch && result->count == 0 && !result->changes);
    assert_in_range(stats().waits - waits, 1, watch_method == PIER_WATCH_SCAN ? 150 : 15);
    catch_up(watch, "root/");
}

TEST(cancelled_reads_lose_no_change)
{
    pier_watch *watch = watch_of("", 0);
    uint64_t seed = 5;
    for (size_t i = 0; i < 60; i++) {
        pier_op read = pier_watch_read(watch, RECORD);
        assert_true(os_make_directory(path_of(numbered("", i))));
        for (uint32_t steps = random_below(&seed, 4); steps > 0; steps--)
            pier_loop_step(loop, 2 * MS);
        pier_cancel(loop, read);
        if (await(read)->status == PIER_OK)
            record_changes(await(read));
        else
            assert_int_equal(await_status(read, PIER_CANCELLED)->count, 0);
    }
    catch_up(watch, "");
    for (size_t i = 0; i < 60; i++)
        assert_true(has_seen(CREATED, numbered("", i)));
}

TEST(a_close_ends_the_reads_first_and_lets_go_of_the_directory)
{
    make_directory("root");
    pier_watch *watch = watch_of("root", PIER_WATCH_RECURSIVE);
    pier_op reads[] = {pier_watch_read(watch, RECORD), pier_watch_read(watch, RECORD)};
    run_for(2 * SCAN_MS * MS);
    pier_op *closed = new_tag();
    assert_status(pier_watch_close(watch, record_tagged, closed), PIER_OK);
    assert_status(pier_watch_read(watch, RECORD), PIER_CLOSED);
    for (size_t i = 0; i < COUNT_OF(reads); i++) {
        await_status(reads[i], PIER_CLOSED);
        assert_before(reads[i], *closed);
    }
    assert_true(os_remove_directory(path_of("root")));
    assert_int_equal(type_of("root"), 0);
}

TEST(a_background_read_lets_the_loop_return_and_ends_when_it_is_freed)
{
    pier_op read = pier_background(loop, pier_watch_read(watch_of("", 0), RECORD), true);
    pier_timeout(loop, read, TEST_TIMEOUT);
    run_for(3 * SCAN_MS * MS);
    pier_loop_run(loop);
    assert_null(outcome_of(read));
    free_loop();
    await_status(read, PIER_CLOSED);
}

TEST(by_default_a_watch_misses_nothing_on_any_system)
{
    make_directory("root/old");
    pier_watch *watch = await_ok(pier_watch_open(loop, path_of("root"), NULL, RECORD))->watch;
    pier_watch *recursive = watch_with("root", PIER_WATCH_RECURSIVE);
    touch("root/old/file");
    await_change(recursive, CREATED, "old/file");
    await_ok(pier_fs_remove_tree(loop, path_of("root"), RECORD));
    await_end(recursive);
    await_end(watch);
}

TEST(a_watch_that_insists_on_notifications_gets_them_or_is_told)
{
    const pier_watch_opts *opts = PIER_OPTS(pier_watch_opts, .flags = PIER_WATCH_NOTIFY);
    await_status(pier_watch_open(loop, path_of(""), opts, RECORD),
                 os_files().notifies ? PIER_OK : PIER_UNSUPPORTED);
}

TEST(a_subdirectory_that_may_not_be_read_counts_as_empty)
{
    SKIP_UNLESS(os_obey_permissions(path_of("")), "Windows has no permission bits");
    make_directory("closed/inner");
    set_mode("closed", 0);
    catch_up(watch_with("", PIER_WATCH_RECURSIVE), "");
    assert_true(os_remove_directory(path_of("zz0")));
    catch_up(watch_with("", PIER_WATCH_RECURSIVE | PIER_WATCH_SCAN), "");
    set_mode("closed", 0700);
}

TEST(scans_keep_their_interval)
{
    const pier_watch_opts *opts =
        PIER_OPTS(pier_watch_opts, .flags = PIER_WATCH_SCAN, .interval = PIER_FOREVER);
    pier_watch *watch = await_ok(pier_watch_open(loop, path_of(""), opts, RECORD))->watch;
    touch("file");
    pier_op read = pier_watch_read(watch, RECORD);
    run_for(300 * MS);
    assert_loop_sleeps();
    assert_null(outcome_of(read));
}

TEST(misuse_of_a_watch_is_refused)
{
    const pier_watch_opts bad[] = {{sizeof *bad, PIER_WATCH_SCAN | PIER_WATCH_NOTIFY},
                                   {sizeof *bad, 1U << 31},
                                   {sizeof *bad, .interval = -1}};
    assert_status(pier_watch_open(loop, path_of(""), &bad[0], RECORD), PIER_INVALID);
    assert_status(pier_watch_open(loop, path_of(""), &bad[1], RECORD), PIER_UNSUPPORTED);
    assert_status(pier_watch_open(loop, path_of(""), &bad[2], RECORD), PIER_INVALID);
    assert_status(pier_watch_read(NULL, RECORD), PIER_INVALID);
    assert_status(pier_watch_read(watch_with("", 0), NULL, NULL), PIER_INVALID);
    assert_false(pier_loop_busy(loop));
}

TEST(two_directories_that_are_exchanged_are_both_still_watched)
{
    make_directory("a");
    make_directory("b");
    pier_watch *watch = watch_of("", PIER_WATCH_RECURSIVE);
    SKIP_UNLESS(os_exchange(path_of("a"), path_of("b")), "this platform cannot exchange names");
    catch_up(watch, "");
    touch("a/x");
    await_change(watch, CREATED, "a/x");
    touch("b/y");
    await_change(watch, CREATED, "b/y");
}

int main(void)
{
    const struct CMUnitTest in_both_ways[] = {
        FILES_CASE(a_file_is_seen_to_come_change_and_go),
        FILES_CASE(a_change_of_metadata_is_seen),
        FILES_CASE(a_rename_is_a_removal_and_a_creation),
        FILES_CASE(a_plain_watch_does_not_look_into_subdirectories),
        FILES_CASE(a_recursive_watch_sees_into_old_subdirectories_however_long_the_path),
        FILES_CASE(a_recursive_watch_sees_into_new_subdirectories),
        FILES_CASE(a_recursive_watch_follows_directories_that_move_in_about_and_out),
        FILES_CASE(a_recursive_watch_does_not_look_through_links),
        FILES_CASE(a_watched_file_is_followed_through_replacement_and_removal),
        FILES_CASE(a_watch_on_a_link_sees_its_target_change),
        FILES_CASE(two_watches_on_one_directory_are_independent),
        FILES_CASE(reads_are_served_in_order),
        FILES_CASE(a_read_with_nothing_to_report_waits_without_spinning_until_its_deadline),
        FILES_CASE(cancelled_reads_lose_no_change),
        FILES_CASE(a_close_ends_the_reads_first_and_lets_go_of_the_directory),
        FILES_CASE(a_background_read_lets_the_loop_return_and_ends_when_it_is_freed),
        FILES_CASE(two_directories_that_are_exchanged_are_both_still_watched),
    };
    const struct CMUnitTest others[] = {
        FILES_CASE(by_default_a_watch_misses_nothing_on_any_system),
        FILES_CASE(a_watch_that_insists_on_notifications_gets_them_or_is_told),
        FILES_CASE(a_subdirectory_that_may_not_be_read_counts_as_empty),
        FILES_CASE(scans_keep_their_interval),
        FILES_CASE(misuse_of_a_watch_is_refused),
    };
    int failures = RUN_WITH_BOTH_METHODS(in_both_ways);
    return failures + cmocka_run_group_tests(others, NULL, NULL);
}
