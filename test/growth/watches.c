/* Cost grows linearly with the number of watched files in one directory. */
#include "counter.h"
#include "files.h"

static uint32_t flags;

/* With notifications, each write is read before the next is made, so that events do not batch. */
static void watch_write_and_close(size_t count)
{
    const char *root = text_of(numbered(flags ? "scanned" : "notified", count), "/");
    make_directory(root);
    pier_watch **watches = (pier_watch **)scratch(count * sizeof(pier_watch *));
    const pier_watch_opts *opts = PIER_OPTS(pier_watch_opts, .flags = flags, .interval = MS);
    const char **paths = (const char **)scratch(count * sizeof *paths);
    for (size_t i = 0; i < count; i++) {
        paths[i] = path_of(numbered(root, i));
        assert_true(os_make_empty(paths[i]));
    }
    count_from_here();
    for (size_t i = 0; i < count; i++)
        watches[i] = await_ok(pier_watch_open(loop, paths[i], opts, RECORD))->watch;
    for (size_t i = 0; i < count; i++)
        assert_true(pier_watch_read(watches[i], TALLY) > 0);
    for (size_t i = 0; i < count; i++) {
        assert_true(os_touch(paths[i]));
        await_tally(flags ? 0 : 1);
    }
    await_tally(flags ? count : 0);
    for (size_t i = 0; i < count; i++)
        pier_watch_close(watches[i], TALLY);
    await_tally(count);
}

TEST(notified_files_cost_in_step_with_their_number)
{
    SKIP_UNLESS(os_files().notifies && os_files().notifies_of_all, "watches scan here");
    flags = 0;
    assert_linear(watch_write_and_close, 50);
}

TEST(scanned_files_cost_in_step_with_their_number)
{
    flags = PIER_WATCH_SCAN;
    assert_linear(watch_write_and_close, 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(notified_files_cost_in_step_with_their_number),
        CASE(scanned_files_cost_in_step_with_their_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
