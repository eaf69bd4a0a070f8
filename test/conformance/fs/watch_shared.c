/* The watches of one loop share their OS resources, and do not interfere with each other. */
#include "watching.h"

enum { FILES = 40 };

static pier_watch **watch_each_file(void)
{
    pier_watch **watches = (pier_watch **)scratch(FILES * sizeof(pier_watch *));
    for (size_t i = 0; i < FILES; i++) {
        assert_true(os_make_empty(path_of(numbered("root/", i))));
        watches[i] = watch_of(numbered("root/", i), 0);
    }
    return watches;
}

TEST(more_watches_in_a_directory_take_no_more_descriptors)
{
    make_directory("root");
    touch("root/first");
    watch_of("root/first", 0);
    size_t descriptors = os_count_descriptors();
    watch_each_file();
    /* On Windows, the pool's threads have handles too. */
    assert_in_range(os_count_descriptors(), 0, descriptors + stats().pool_threads);
}

TEST(a_write_reaches_only_the_watch_of_its_file_whichever_others_have_been_closed)
{
    make_directory("root");
    pier_watch **watches = watch_each_file();
    pier_op reads[FILES];
    for (size_t i = 0; i < FILES; i++)
        reads[i] = pier_watch_read(watches[i], RECORD);
    for (size_t i = 0; i < FILES; i++) {
        if (i % 10 == 9) {
            assert_null(outcome_of(reads[i]));
            touch(numbered("root/", i));
            assert_string_equal(await_ok(reads[i])->changes[0].path, numbered("", i));
        }
        close_watch(watches[i]);
    }
}

TEST(watches_that_open_while_others_of_the_same_directory_close_all_report_changes)
{
    make_directory("root");
    pier_watch *watch = watch_of("root", 0);
    for (size_t i = 0; i < 10; i++) {
        assert_status(pier_watch_close(watch, NULL, NULL), PIER_OK);
        watch = watch_of("root", 0);
        await_marker(watch, "root/", "");
    }
}

TEST(a_watch_does_not_report_changes_from_before_it_was_opened)
{
    NEEDS_ALL_NOTIFICATIONS("Wine reports a change some time after it was made");
    make_directory("root");
    watch_of("root", 0);
    assert_true(os_make_directory(path_of("root/early")));
    catch_up(watch_of("root", 0), "root/");
    expect_unseen("early");
}

TEST(a_storm_under_a_watch_that_is_not_read_costs_another_nothing)
{
    SKIP_UNLESS(watch_method == PIER_WATCH_NOTIFY && os_files().notifies_of_all,
                "a scan has no queue, and Wine takes too long over a storm");
    make_directory("stormy");
    make_directory("calm");
    pier_watch *unread = watch_of("stormy", 0);
    pier_watch *calm = watch_of("calm", 0);
    const char *paths[] = {path_of("stormy/one"), path_of("stormy/other")};
    for (size_t i = 0; i < 20000; i++) {
        assert_true(os_touch(paths[i % 2]));
        if (i % 100 == 0)
            pier_loop_step(loop, 0);
    }
    touch("calm/file");
    await_change(calm, CREATED, "file");
    await_loss_or(unread, NULL);
    await_marker(unread, "stormy/", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILES_CASE(more_watches_in_a_directory_take_no_more_descriptors),
        FILES_CASE(a_write_reaches_only_the_watch_of_its_file_whichever_others_have_been_closed),
        FILES_CASE(watches_that_open_while_others_of_the_same_directory_close_all_report_changes),
        FILES_CASE(a_watch_does_not_report_changes_from_before_it_was_opened),
        FILES_CASE(a_storm_under_a_watch_that_is_not_read_costs_another_nothing),
    };
    return RUN_WITH_BOTH_METHODS(tests);
}
