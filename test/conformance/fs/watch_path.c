/* A watch follows its path through links, moves, mounts and changes of permission. */
#include "watching.h"

#define NEEDS_PERMISSIONS()                                                                        \
    SKIP_UNLESS(os_obey_permissions(path_of("")), "this platform has no permission bits")

static void bind_mount(const char *source, const char *target)
{
    SKIP_UNLESS(os_bind_mount(path_of(source), path_of(target)),
                "this process cannot have mounts of its own");
}

static void unmount(const char *target)
{
    assert_true(os_unmount(path_of(target)));
}

static void make_file_in(const char *directory, const char *name)
{
    make_directory(directory);
    touch(text_of(text_of(directory, "/"), name));
}

/* Replaces the link atomically. */
static void switch_link(const char *link, const char *target)
{
    SKIP_UNLESS(make_symlink(target, "next"), NO_SYMLINKS);
    move("next", link);
}

static void remove_tree(const char *name)
{
    await_ok(pier_fs_remove_tree(loop, path_of(name), RECORD));
}

/* Checks that the watch of the file named "file" reports a write that is made through `name`. */
static void expect_write_reported(pier_watch *watch, const char *name)
{
    await_quiet(watch);
    touch(name);
    await_change(watch, MODIFIED, "file");
}

TEST(a_file_is_followed_through_each_switch_of_a_link_in_the_middle_of_its_path)
{
    make_file_in("..0", "file");
    switch_link("..data", "..0");
    switch_link("file", "..data/file");
    pier_watch *watch = watch_of("file", 0);
    for (size_t version = 1; version <= 2; version++) {
        make_file_in(numbered("..", version), "file");
        switch_link("..data", numbered("..", version));
        await_change(watch, MODIFIED, "file");
        remove_tree(numbered("..", version - 1));
        expect_write_reported(watch, "file");
    }
}

TEST(a_file_is_followed_through_a_chain_of_links_that_dangles_and_loops_for_a_while)
{
    make_file_in("one", "file");
    make_file_in("two", "other");
    switch_link("inner", path_of("one/file"));
    switch_link("outer", "one/../inner");
    pier_watch *watch = watch_of("outer", 0);
    switch_link("inner", "two/absent");
    await_change(watch, REMOVED, "file");
    touch("two/absent");
    await_change(watch, CREATED, "file");
    switch_link("inner", "two/other");
    await_change(watch, MODIFIED, "file");
    expect_write_reported(watch, "two/other");
    switch_link("inner", "outer");
    await_change(watch, REMOVED, "file");
    remove_tree("two");
    await_end(watch);
}

TEST(a_directory_is_followed_when_its_link_is_switched_and_the_old_one_is_removed)
{
    make_directory("releases/1/inner");
    make_directory("releases/2/inner");
    switch_link("current", "releases/1");
    pier_watch *watch = watch_of("current", PIER_WATCH_RECURSIVE);
    switch_link("current", "releases/2");
    await_loss_or(watch, NULL);
    remove_tree("releases/1");
    await_marker(watch, "releases/2/inner/", "inner/");
}

TEST(a_link_that_is_removed_and_made_again_ends_nothing)
{
    make_directory("one");
    make_directory("two");
    assert_true(os_make_junction(path_of("one"), path_of("current")));
    pier_watch *watch = watch_of("current", 0);
    pier_op read = pier_watch_read(watch, RECORD);
    assert_true(os_remove_junction(path_of("current")));
    pier_loop_step(loop, MS);
    assert_true(os_make_junction(path_of("two"), path_of("current")));
    assert_int_equal(await_ok(read)->changes[0].kind, PIER_CHANGE_LOST);
    await_marker(watch, "two/", "");
    assert_true(os_remove_junction(path_of("current")));
}

TEST(a_directory_that_takes_the_place_of_the_watched_one_is_watched)
{
    make_directory("root");
    make_directory("new");
    pier_watch *watch = watch_of("root", 0);
    move("root", "old");
    move("new", "root");
    await_loss_or(watch, NULL);
    await_marker(watch, "root/", "");
}

TEST(a_watch_follows_its_path_when_a_directory_above_is_replaced)
{
    SKIP_UNLESS(os_files().moves_busy_directories, "Windows does not move it");
    make_file_in("above/middle/root", "file");
    make_file_in("new/middle/root", "file");
    pier_watch *of_directory = watch_of("above/middle/root", 0);
    pier_watch *of_file = watch_of("above/middle/root/file", 0);
    move("above", "old");
    move("new", "above");
    await_change(of_file, MODIFIED, "file");
    expect_write_reported(of_file, "above/middle/root/file");
    await_loss_or(of_directory, NULL);
    await_marker(of_directory, "above/middle/root/", "");
}

TEST(a_relative_path_keeps_its_meaning_when_the_program_leaves_its_directory)
{
    SKIP_UNLESS(watch_method == PIER_WATCH_SCAN || os_files().notifies,
                "this build has no notifications");
    make_directory("here");
    make_directory("root");
    assert_true(os_enter_directory(path_of("here")));
    const pier_watch_opts *opts =
        PIER_OPTS(pier_watch_opts, .flags = watch_method, .interval = SCAN_MS * MS);
    pier_watch *watch = await_ok(pier_watch_open(loop, "./../root/.", opts, RECORD))->watch;
    assert_true(os_enter_directory(path_of("")));
    remove_tree("here");
    move("root", "old");
    make_directory("root");
    await_loss_or(watch, NULL);
    await_marker(watch, "root/", "");
}

static void link_as(const char *existing, const char *name)
{
    await_ok(pier_fs_link(loop, path_of(existing), path_of(name), RECORD));
}

TEST(a_write_through_a_hard_link_is_reported_also_after_the_file_is_replaced)
{
    make_file_in("here", "file");
    make_directory("elsewhere");
    pier_watch *watch = watch_of("here/file", 0);
    link_as("here/file", "elsewhere/first");
    expect_write_reported(watch, "elsewhere/first");

    touch("elsewhere/second");
    assert_true(os_remove(path_of("here/file")));
    await_change(watch, REMOVED, "file");
    link_as("elsewhere/second", "here/file");
    await_change(watch, CREATED, "file");
    expect_write_reported(watch, "elsewhere/second");
}

TEST(a_write_to_a_file_that_is_mounted_on_the_path_is_reported)
{
    make_file_in("container", "file");
    make_file_in("host", "source");
    pier_watch *watch = watch_of("container/file", 0);
    bind_mount("host/source", "container/file");
    await_change(watch, MODIFIED, "file");
    expect_write_reported(watch, "host/source");
    await_quiet(watch);
    unmount("container/file");
    await_change(watch, MODIFIED, "file");
    expect_write_reported(watch, "container/file");
}

TEST(a_mount_on_the_path_or_in_the_tree_is_reported_and_then_watched)
{
    make_directory("above/root/inner");
    make_directory("volume/root/inner");
    make_directory("disk/deep");
    pier_watch *watch = watch_of("above/root", PIER_WATCH_RECURSIVE);
    bind_mount("volume", "above");
    await_loss_or(watch, NULL);
    await_marker(watch, "volume/root/inner/", "inner/");
    bind_mount("disk", "above/root/inner");
    await_loss_or(watch, "inner");
    await_marker(watch, "disk/deep/", "inner/deep/");
    unmount("above/root/inner");
    await_loss_or(watch, "inner");
    await_marker(watch, "volume/root/inner/", "inner/");
    unmount("above");
    await_loss_or(watch, NULL);
    await_marker(watch, "above/root/inner/", "inner/");
}

TEST(a_directory_that_is_in_the_tree_twice_is_reported_by_both_paths)
{
    make_directory("root/one");
    make_directory("root/two");
    bind_mount("root/one", "root/two");
    pier_watch *watch = watch_of("root", PIER_WATCH_RECURSIVE);
    touch("root/one/file");
    catch_up(watch, "root/");
    assert_true(has_seen(CREATED, "one/file") && has_seen(CREATED, "two/file"));
    move("root/one", "gone");
    await_marker(watch, "gone/", "two/");
    unmount("root/two");
}

TEST(a_directory_that_was_closed_in_any_way_is_watched_once_it_is_opened)
{
    NEEDS_PERMISSIONS();
    const uint32_t modes[] = {0, 0400, 0100};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        const char *root = numbered("root", i);
        make_directory(text_of(root, "/closed/inner/deep"));
        set_mode(text_of(root, "/closed"), modes[i]);
        pier_watch *watch = watch_of(root, PIER_WATCH_RECURSIVE);
        set_mode(text_of(root, "/closed"), 0700);
        await_loss_or(watch, "closed");
        await_marker(watch, text_of(root, "/closed/inner/deep/"), "closed/inner/deep/");
    }
}

TEST(what_is_made_in_a_directory_while_it_is_closed_is_watched_once_it_is_opened)
{
    NEEDS_PERMISSIONS();
    make_directory("root/closed");
    pier_watch *watch = watch_of("root", PIER_WATCH_RECURSIVE);
    make_directory("root/closed/new");
    set_mode("root/closed", 0);
    await_loss_or(watch, "closed");
    set_mode("root/closed", 0700);
    await_loss_or(watch, "closed");
    await_marker(watch, "root/closed/new/", "closed/new/");
}

TEST(a_path_that_is_closed_and_opened_again_is_reported_each_time)
{
    NEEDS_PERMISSIONS();
    make_file_in("above/root", "file");
    pier_watch *watches[] = {watch_of("above/root", 0), watch_of("above/root/file", 0)};
    const uint32_t modes[] = {0, 0700};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        set_mode("above", modes[i]);
        await_loss_or(watches[0], NULL);
        await_loss_or(watches[1], NULL);
    }
    await_marker(watches[0], "above/root/", "");
    expect_write_reported(watches[1], "above/root/file");
}

TEST(a_relative_path_that_cannot_be_followed_from_the_root_is_refused)
{
    NEEDS_PERMISSIONS();
    SKIP_UNLESS(watch_method == PIER_WATCH_SCAN || os_files().notifies,
                "this build has no notifications");
    make_file_in("above/here", "file");
    assert_true(os_enter_directory(path_of("above/here")));
    set_mode("above", 0);
    const pier_watch_opts *opts = PIER_OPTS(pier_watch_opts, .flags = watch_method);
    await_status(pier_watch_open(loop, ".", opts, RECORD), PIER_DENIED);
    await_status(pier_watch_open(loop, "file", opts, RECORD), PIER_DENIED);
    set_mode("above", 0700);
}

TEST(a_file_is_watched_among_directories_that_can_be_searched_but_not_read)
{
    NEEDS_PERMISSIONS();
    make_file_in("above/parent", "file");
    make_file_in("above/new", "file");
    set_mode("above/parent", 0300);
    set_mode("above", 0300);
    pier_watch *watch = watch_of("above/parent/file", 0);
    expect_write_reported(watch, "above/parent/file");
    assert_true(os_remove(path_of("above/parent/file")));
    await_change(watch, REMOVED, "file");
    touch("above/parent/file");
    await_change(watch, CREATED, "file");
    await_quiet(watch);
    move("above/parent", "above/old");
    move("above/new", "above/parent");
    await_change(watch, MODIFIED, "file");
    expect_write_reported(watch, "above/parent/file");
    set_mode("above", 0700);
    set_mode("above/old", 0700);
}

static void expect_no_end(pier_watch *watch, pier_time duration)
{
    for (pier_time until = os_clock() + duration; os_clock() < until;) {
        const pier_result *result =
            await(pier_timeout(loop, pier_watch_read(watch, RECORD), 50 * MS));
        assert_true(result->status == PIER_OK || result->status == PIER_TIMED_OUT);
    }
}

TEST(a_link_can_be_missing_for_any_time_while_its_old_target_is_there)
{
    make_file_in("one", "file");
    make_file_in("two", "file");
    switch_link("current", "one");
    pier_watch *of_directory = watch_of("current", 0);
    pier_watch *of_file = watch_of("current/file", 0);
    await_ok(pier_fs_unlink(loop, path_of("current"), RECORD));
    await_change(of_file, REMOVED, "file");
    await_loss_or(of_directory, NULL);
    expect_no_end(of_directory, 600 * MS);
    expect_no_end(of_file, 300 * MS);
    await_quiet(of_file);
    switch_link("current", "two");
    await_change(of_file, CREATED, "file");
    await_loss_or(of_directory, NULL);
    await_marker(of_directory, "two/", "");
}

TEST(what_is_made_in_a_directory_that_has_moved_away_is_not_reported)
{
    make_directory("root");
    pier_watch *watch = watch_of("root", 0);
    move("root", "moved");
    touch("moved/stray");
    await_end(watch);
    expect_unseen("stray");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILES_CASE(a_file_is_followed_through_each_switch_of_a_link_in_the_middle_of_its_path),
        FILES_CASE(a_file_is_followed_through_a_chain_of_links_that_dangles_and_loops_for_a_while),
        FILES_CASE(a_directory_is_followed_when_its_link_is_switched_and_the_old_one_is_removed),
        FILES_CASE(a_link_that_is_removed_and_made_again_ends_nothing),
        FILES_CASE(a_directory_that_takes_the_place_of_the_watched_one_is_watched),
        FILES_CASE(a_watch_follows_its_path_when_a_directory_above_is_replaced),
        FILES_CASE(a_relative_path_keeps_its_meaning_when_the_program_leaves_its_directory),
        FILES_CASE(a_write_through_a_hard_link_is_reported_also_after_the_file_is_replaced),
        FILES_CASE(a_write_to_a_file_that_is_mounted_on_the_path_is_reported),
        FILES_CASE(a_mount_on_the_path_or_in_the_tree_is_reported_and_then_watched),
        FILES_CASE(a_directory_that_is_in_the_tree_twice_is_reported_by_both_paths),
        FILES_CASE(a_directory_that_was_closed_in_any_way_is_watched_once_it_is_opened),
        FILES_CASE(what_is_made_in_a_directory_while_it_is_closed_is_watched_once_it_is_opened),
        FILES_CASE(a_path_that_is_closed_and_opened_again_is_reported_each_time),
        FILES_CASE(a_relative_path_that_cannot_be_followed_from_the_root_is_refused),
        FILES_CASE(a_file_is_watched_among_directories_that_can_be_searched_but_not_read),
        FILES_CASE(a_link_can_be_missing_for_any_time_while_its_old_target_is_there),
        FILES_CASE(what_is_made_in_a_directory_that_has_moved_away_is_not_reported),
    };
    os_isolate_mounts();
    return RUN_WITH_BOTH_METHODS(tests);
}
