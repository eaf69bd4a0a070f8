/* The simulator's disks: which data survives a crash, and how they fail. */
#include "simulation.h"

enum { PAGE = 4096 };

static pier_file *open_at(const char *path)
{
    return await_ok(pier_file_open(loop, path, PIER_FILE_WRITE | PIER_FILE_CREATE, NULL, RECORD))
        ->file;
}

static pier_file *write_at(const char *path, const char *text, uint64_t offset)
{
    pier_file *file = open_at(path);
    await_ok(pier_file_write(file, text, strlen(text), offset, RECORD));
    return file;
}

/* Returns the file's text, or the name of the status if the load fails. */
static const char *text_at(const char *path)
{
    const pier_result *loaded = await(pier_file_load(loop, path, SIZE_MAX, NULL, RECORD));
    return loaded->data ? loaded->data : pier_status_name(loaded->status);
}

TEST(a_crash_keeps_what_was_synced_and_loses_the_rest)
{
    SIMULATE(0);
    pier_file *cut = write_at("/cut", "uncut", 0);
    await_ok(pier_file_sync(cut, RECORD));
    await_ok(pier_file_sync_data(write_at("/kept", "synced", 0), RECORD));
    await_ok(pier_file_truncate(cut, 2, RECORD));
    write_at("/kept", "overwritten and longer", 1);
    write_at("/new", "never synced", 0);
    crash_near_host();
    assert_string_equal(text_at("/kept"), "synced");
    assert_string_equal(text_at("/cut"), "uncut");
    assert_string_equal(text_at("/new"), "PIER_NOT_FOUND");
}

TEST(changes_of_names_are_undone_in_order_unless_a_sync_has_followed)
{
    SIMULATE(0);
    await_ok(pier_fs_mkdir(loop, "/a/b", 0, PIER_FS_PARENTS, RECORD));
    await_ok(pier_fs_replace(loop, "/a/b/one", "1", 1, 0, RECORD));
    await_ok(pier_fs_replace(loop, "/two", "2", 1, 0, RECORD));
    await_ok(pier_fs_rename(loop, "/a/b/one", "/two", 0, RECORD));
    await_ok(pier_fs_rename(loop, "/a/b", "/c", 0, RECORD));
    await_ok(pier_fs_link(loop, "/two", "/c/three", RECORD));
    await_ok(pier_fs_remove_tree(loop, "/a", RECORD));
    crash_near_host();
    assert_string_equal(text_at("/a/b/../b/one"), "1");
    assert_string_equal(text_at("/two"), "2");
    assert_int_equal(await_ok(pier_fs_stat(loop, "/a/b/one", RECORD))->stat->links, 1);
    await_status(pier_fs_stat(loop, "/c", RECORD), PIER_NOT_FOUND);
}

TEST(a_durable_rename_outlasts_a_crash)
{
    SIMULATE(0);
    await_ok(pier_fs_mkdir(loop, "/kept", 0, 0, RECORD));
    await_ok(pier_file_sync(write_at("/draft", "new", 0), RECORD));
    await_ok(pier_fs_rename(loop, "/draft", "/kept/file", PIER_FS_DURABLE, RECORD));
    crash_near_host();
    assert_string_equal(text_at("/kept/file"), "new");
    assert_string_equal(text_at("/draft"), "PIER_NOT_FOUND");
}

TEST(a_rename_that_overtakes_its_data_leaves_an_empty_file)
{
    SIMULATE(0);
    await_ok(pier_fs_replace(loop, "/settings", "old", 3, 0, RECORD));
    write_at("/draft", "new", 0);
    await_ok(pier_fs_rename(loop, "/draft", "/settings", 0, RECORD));
    await_ok(pier_file_sync(open_at("/unrelated"), RECORD));
    crash_near_host();
    assert_string_equal(text_at("/settings"), "");
}

TEST(a_torn_write_keeps_any_of_its_pages)
{
    unsigned seen = 0;
    for (uint64_t seed = 0; seed < 40; seed++) {
        SIMULATE(.seed = seed, .faults = PIER_SIM_TORN_WRITES);
        await_ok(pier_file_sync(write_at("/file", "ab", PAGE - 1), RECORD));
        write_at("/file", "AB", PAGE - 1);
        crash_near_host();
        const char *both = text_at("/file") + PAGE - 1;
        assert_true(strchr("aA", both[0]) && strchr("bB", both[1]) && both[0] && both[1]);
        seen |= 1U << ((both[0] == 'A') + 2 * (both[1] == 'B'));
    }
    assert_int_equal(seen, 15);
}

TEST(a_disk_fills_up_and_deleting_makes_room)
{
    simulate((pier_sim_opts){0}, PIER_OPTS(pier_sim_host_opts, .disk_size = 16 * KIB));
    free_loop();
    loop = loop_on(far_host);
    pier_file *file = open_at("/big");
    assert_int_equal(
        await_status(pier_file_write(file, patterned(MIB), MIB, GIB, RECORD), PIER_NO_SPACE)->bytes,
        16 * KIB);
    assert_int_equal(await_ok(pier_fs_volume(loop, "/", RECORD))->volume->available, 0);
    await_status(pier_fs_mkdir(loop, "/more", 0, 0, RECORD), PIER_NO_SPACE);
    close_file(file);
    await_ok(pier_fs_unlink(loop, "/big", RECORD));
    await_ok(pier_fs_replace(loop, "/small", patterned(16 * KIB), 16 * KIB, 0, RECORD));
}

TEST(whatever_strikes_a_replacement_leaves_the_old_or_the_new_also_after_a_crash)
{
    size_t successes = 0;
    size_t full = 0;
    size_t broken = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        SIMULATE(.seed = seed, .odds = 12);
        await_ok(pier_fs_replace(loop, "/file", "old", 3, 0, RECORD));
        pier_sim_set_faults(sim, PIER_SIM_ALL_FAULTS);
        pier_status status = await(pier_fs_replace(loop, "/file", "newer", 5, 0, RECORD))->status;
        crash_near_host();
        pier_sim_set_faults(sim, 0);
        if (status == PIER_OK || strcmp(text_at("/file"), "old") != 0)
            assert_string_equal(text_at("/file"), "newer");
        successes += status == PIER_OK;
        full += status == PIER_NO_SPACE;
        broken += status == PIER_IO_ERROR;
    }
    assert_true(successes > 0 && full > 0 && broken > 0);
    assert_int_equal(successes + full + broken, 300);
}

static uint64_t available(void)
{
    return await_ok(pier_fs_volume(loop, "/", RECORD))->volume->available;
}

TEST(a_deleted_files_room_shows_once_it_is_closed_and_a_crash_takes_it_back)
{
    SIMULATE(0);
    pier_file *file = write_at("/file", "one page", 0);
    await_ok(pier_file_sync(file, RECORD));
    await_ok(pier_fs_unlink(loop, "/file", RECORD));
    assert_int_equal(available(), GIB - PAGE);
    close_file(file);
    assert_int_equal(available(), GIB);
    crash_near_host();
    assert_int_equal(available(), GIB - PAGE);
}

TEST(a_synchronous_write_outlasts_a_crash)
{
    const uint32_t flags[] = {PIER_FILE_SYNC, PIER_FILE_SYNC_DATA};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        SIMULATE(0);
        pier_op open = pier_file_open(loop, "/log", PIER_FILE_APPEND | PIER_FILE_CREATE | flags[i],
                                      NULL, RECORD);
        await_ok(pier_file_append(await_ok(open)->file, "entry", 5, RECORD));
        crash_near_host();
        assert_string_equal(text_at("/log"), "entry");
    }
}

TEST(a_sync_of_a_directory_makes_its_names_outlast_a_crash)
{
    SIMULATE(0);
    pier_dir *dir = await_ok(pier_dir_open(loop, "/tmp", RECORD))->dir;
    await_ok(pier_dir_mkdir(dir, "synced", 0, RECORD));
    await_ok(pier_dir_sync(dir, RECORD));
    await_ok(pier_dir_mkdir(dir, "lost", 0, RECORD));
    crash_near_host();
    await_ok(pier_fs_stat(loop, "/tmp/synced", RECORD));
    await_status(pier_fs_stat(loop, "/tmp/lost", RECORD), PIER_NOT_FOUND);
}

static pier_op try_lock(void)
{
    return pier_timeout(loop, pier_file_lock(open_at("/lock"), PIER_LOCK_EXCLUSIVE, RECORD), 0);
}

TEST(a_crash_releases_a_lock_once)
{
    SIMULATE(0);
    await_ok(pier_file_sync(await_ok(try_lock())->file, RECORD));
    pier_loop *crashed = loop;
    assert_status(pier_sim_crash(near_host), PIER_OK);
    loop = loop_on(near_host);
    forget_outcomes();
    await_ok(try_lock());
    pier_loop_free(crashed);
    await_status(try_lock(), PIER_TIMED_OUT);
}

TEST(a_waiter_gets_a_lock_of_its_own_loop_without_waiting_for_a_pause)
{
    SIMULATE(0);
    pier_file *holder = await_ok(try_lock())->file;
    for (int round = 0; round < 10; round++) {
        pier_op wait = pier_file_lock(open_at("/lock"), PIER_LOCK_EXCLUSIVE, RECORD);
        await_ok(pier_timer(loop, PIER_SECOND + 10 * MS * round, RECORD));
        pier_time released = pier_now(loop);
        pier_file_close(holder, NULL, NULL);
        holder = await_ok(wait)->file;
        assert_in_range(pier_now(loop) - released, 0, 5 * MS); /* simulated time */
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_CASE(a_crash_keeps_what_was_synced_and_loses_the_rest),
        SIM_CASE(changes_of_names_are_undone_in_order_unless_a_sync_has_followed),
        SIM_CASE(a_durable_rename_outlasts_a_crash),
        SIM_CASE(a_rename_that_overtakes_its_data_leaves_an_empty_file),
        SIM_CASE(a_torn_write_keeps_any_of_its_pages),
        SIM_CASE(a_disk_fills_up_and_deleting_makes_room),
        SIM_CASE(whatever_strikes_a_replacement_leaves_the_old_or_the_new_also_after_a_crash),
        SIM_CASE(a_deleted_files_room_shows_once_it_is_closed_and_a_crash_takes_it_back),
        SIM_CASE(a_synchronous_write_outlasts_a_crash),
        SIM_CASE(a_sync_of_a_directory_makes_its_names_outlast_a_crash),
        SIM_CASE(a_crash_releases_a_lock_once),
        SIM_CASE(a_waiter_gets_a_lock_of_its_own_loop_without_waiting_for_a_pause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
