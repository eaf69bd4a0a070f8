/* File locks between the handles of one process. */
#include "files.h"

enum { SHARED = PIER_LOCK_SHARED, EXCLUSIVE = PIER_LOCK_EXCLUSIVE };
enum { FLAGS = PIER_FILE_READ | PIER_FILE_WRITE | PIER_FILE_CREATE };

static pier_file *new_handle(void)
{
    return open_file("file", FLAGS);
}

static pier_op lock(pier_file *file, uint32_t mode)
{
    return pier_file_lock(file, mode, RECORD);
}

static pier_op try_lock(pier_file *file, uint32_t mode)
{
    return pier_timeout(loop, lock(file, mode), 0);
}

static void unlock(pier_file *file)
{
    assert_ptr_equal(await_ok(pier_file_unlock(file, RECORD))->file, file);
}

static pier_file *holder_of(uint32_t mode)
{
    pier_file *file = new_handle();
    assert_ptr_equal(await_ok(lock(file, mode))->file, file);
    return file;
}

/* Returns whether a new handle can take the lock at once. */
static bool is_available(uint32_t mode)
{
    pier_file *file = new_handle();
    pier_status status = await(try_lock(file, mode))->status;
    assert_true(status == PIER_OK || status == PIER_TIMED_OUT);
    close_file(file);
    return status == PIER_OK;
}

TEST(an_exclusive_lock_excludes_every_other_lock_until_it_is_released)
{
    pier_file *holder = holder_of(EXCLUSIVE);
    assert_false(is_available(SHARED));
    assert_false(is_available(EXCLUSIVE)); /* the close of the first probe has released nothing */
    unlock(holder);
    assert_true(is_available(EXCLUSIVE));
}

TEST(shared_locks_exclude_only_an_exclusive_lock)
{
    pier_file *one = holder_of(SHARED), *other = holder_of(SHARED);
    assert_true(is_available(SHARED));
    unlock(one);
    assert_false(is_available(EXCLUSIVE));
    close_file(other);
    assert_true(is_available(EXCLUSIVE));
}

TEST(either_mode_works_with_any_open_flags_and_under_any_name)
{
    make_text("file", "x");
    add_name("file", "other");
    const uint32_t flags[] = {PIER_FILE_READ, PIER_FILE_WRITE, PIER_FILE_APPEND};
    for (size_t i = 0; i < 2 * COUNT_OF(flags); i++) {
        pier_file *file = open_file("other", flags[i / 2]);
        await_ok(try_lock(file, i % 2 ? SHARED : EXCLUSIVE));
        assert_false(is_available(EXCLUSIVE));
        close_file(file);
    }
}

TEST(a_lock_blocks_no_read_or_write)
{
    for (uint32_t mode = SHARED; mode <= EXCLUSIVE; mode++) {
        pier_file *holder = holder_of(mode);
        await_ok(pier_file_truncate(new_handle(), 0, RECORD));
        await_ok(pier_file_write(holder, "a", 1, 0, RECORD));
        await_ok(pier_file_write(new_handle(), "b", 1, 1, RECORD));
        await_ok(pier_file_append(open_file("file", PIER_FILE_APPEND), "c", 1, RECORD));
        expect_text_in("file", "abc");
        unlock(holder);
    }
}

TEST(a_waiting_lock_does_not_delay_the_reads_and_writes_of_its_handle)
{
    pier_file *holder = holder_of(EXCLUSIVE), *file = new_handle();
    pier_op wait = lock(file, EXCLUSIVE);
    await_ok(pier_file_write(file, "text", 4, 0, RECORD));
    expect_contents_of(file, "text");
    assert_null(outcome_of(wait));
    close_file(holder);
    await_ok(wait);
}

TEST(waiters_are_served_in_order_and_shared_ones_together)
{
    const uint32_t modes[] = {EXCLUSIVE, SHARED, SHARED, EXCLUSIVE, SHARED};
    pier_file *holder = holder_of(SHARED), *files[COUNT_OF(modes)];
    pier_op waits[COUNT_OF(modes)];
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        waits[i] = lock(files[i] = new_handle(), modes[i]);
    assert_false(is_available(SHARED)); /* it would overtake the first waiter */
    unlock(holder);
    await_ok(waits[0]);
    unlock(files[0]);
    assert_before(waits[1], waits[2]);
    unlock(files[1]);
    assert_false(is_available(SHARED));
    assert_true(!outcome_of(waits[3]) && !outcome_of(waits[4]));
    unlock(files[2]);
    await_ok(waits[3]);
    unlock(files[3]);
    await_ok(waits[4]);
}

static void pass_lock_on(void *served, const pier_result *result)
{
    record(NULL, result);
    ++*(size_t *)served;
    pier_file_close(result->file, NULL, NULL);
}

TEST(many_waiters_occupy_no_thread_and_all_get_their_turn)
{
    enum { WAITERS = 200 };
    pier_file *holder = holder_of(EXCLUSIVE);
    pier_op waits[WAITERS];
    size_t *served = scratch(sizeof *served);
    for (size_t i = 0; i < WAITERS; i++) /* each open needs the pool */
        waits[i] = pier_file_lock(new_handle(), EXCLUSIVE, pass_lock_on, served);
    assert_int_equal(*served, 0);
    unlock(holder);
    for (size_t i = 1; i < WAITERS; i++) {
        assert_before(waits[i - 1], waits[i]);
        await_ok(waits[i]);
    }
}

TEST(the_waiters_of_one_file_do_not_delay_the_lock_of_another)
{
    holder_of(EXCLUSIVE);
    assert_true(lock(new_handle(), EXCLUSIVE) > 0);
    await_ok(try_lock(open_file("other", FLAGS), EXCLUSIVE));
}

TEST(try_locks_that_start_together_get_all_that_is_free)
{
    pier_file *files[] = {new_handle(), new_handle(), new_handle(), new_handle()};
    const pier_op tries[] = {try_lock(files[0], SHARED), try_lock(files[1], SHARED),
                             try_lock(files[2], EXCLUSIVE), try_lock(files[3], SHARED)};
    for (size_t i = 0; i < COUNT_OF(tries); i++)
        await_status(tries[i], i == 2 ? PIER_TIMED_OUT : PIER_OK);
}

TEST(a_wait_that_is_ended_takes_no_lock_and_lets_the_next_waiter_through)
{
    pier_file *holder = holder_of(SHARED), *file = new_handle(), *next = new_handle();
    const pier_status endings[] = {PIER_CANCELLED, PIER_TIMED_OUT, PIER_CLOSED};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        pier_op wait = lock(file, EXCLUSIVE), behind = lock(next, SHARED);
        assert_false(is_available(SHARED));
        if (endings[i] == PIER_CANCELLED)
            pier_cancel(loop, wait);
        else if (endings[i] == PIER_TIMED_OUT)
            pier_timeout(loop, wait, MS);
        else
            close_file(file);
        assert_int_equal(await_status(wait, endings[i])->os_error, 0);
        await_ok(behind);
        unlock(next);
    }
    unlock(holder);
    assert_true(is_available(EXCLUSIVE));
}

TEST(a_deadline_that_has_passed_leaves_a_free_lock_alone)
{
    await_status(pier_timeout(loop, lock(new_handle(), EXCLUSIVE), -1), PIER_TIMED_OUT);
    assert_true(is_available(EXCLUSIVE));
}

TEST(whenever_a_wait_is_interrupted_the_status_says_whether_it_has_the_lock)
{
    uint64_t seed = 1;
    pier_file *holder = new_handle(), *file = new_handle();
    for (int round = 0; round < 60; round++) {
        await_ok(lock(holder, EXCLUSIVE));
        pier_op wait = lock(file, EXCLUSIVE), release = pier_file_unlock(holder, RECORD);
        for (uint32_t steps = random_below(&seed, 6); steps > 0 && !outcome_of(wait); steps--)
            pier_loop_step(loop, MS);
        interrupt_at_random(wait, &seed);
        await_ok(release);
        bool has_won = await(wait)->status == PIER_OK;
        assert_int_equal(is_available(SHARED), !has_won);
        unlock(file);
    }
}

TEST(a_second_lock_of_a_handle_is_refused_and_the_first_stays)
{
    for (uint32_t mode = SHARED; mode <= EXCLUSIVE; mode++) {
        pier_file *holder = holder_of(mode);
        assert_status(lock(holder, SHARED), PIER_INVALID);
        assert_status(lock(holder, EXCLUSIVE), PIER_INVALID);
        assert_false(is_available(EXCLUSIVE));
        assert_int_equal(is_available(SHARED), mode == SHARED);
        unlock(holder);
        assert_true(is_available(EXCLUSIVE));
        unlock(holder); /* there is nothing to release */
    }
}

TEST(the_mode_is_changed_by_an_unlock_and_a_lock_in_one_callback)
{
    pier_file *file = holder_of(SHARED);
    pier_op release = pier_file_unlock(file, RECORD), upgrade = try_lock(file, EXCLUSIVE);
    assert_before(release, upgrade);
    await_ok(upgrade);
    assert_false(is_available(SHARED));
    assert_true(pier_file_unlock(file, NULL, NULL) > 0);
    await_ok(lock(file, SHARED));
    assert_true(is_available(SHARED));
    assert_false(is_available(EXCLUSIVE));
}

TEST(a_cancelled_unlock_keeps_the_lock_and_fails_the_lock_behind_it)
{
    pier_file *file = holder_of(EXCLUSIVE);
    assert_true(pier_file_write(file, "x", 1, 0, RECORD) > 0);
    pier_op release = pier_file_unlock(file, RECORD), next = lock(file, SHARED);
    pier_cancel(loop, release);
    await_status(release, PIER_CANCELLED);
    await_status(next, PIER_INVALID);
    assert_false(is_available(SHARED));
}

TEST(an_unlock_follows_the_earlier_writes_even_if_they_fail)
{
    pier_file *file = holder_of(EXCLUSIVE), *reader = new_handle();
    pier_op wait = lock(reader, SHARED);
    pier_op write = pier_file_write(file, patterned(MIB), MIB, 0, RECORD);
    pier_op cancelled = pier_file_write(file, "x", 1, 0, RECORD);
    assert_true(pier_file_unlock(file, NULL, NULL) > 0);
    pier_cancel(loop, cancelled);
    assert_before(write, wait);
    await_ok(wait);
    expect_file("file", patterned(MIB), MIB);
}

TEST(a_temporary_file_waits_in_the_same_queue_as_other_handles)
{
    const pier_result *made = await_ok(pier_fs_temp_file(loop, path_of(""), NULL, RECORD));
    pier_file *other = await_ok(pier_file_open(loop, made->text, FLAGS, NULL, RECORD))->file;
    await_ok(try_lock(made->file, EXCLUSIVE));
    pier_op wait = lock(other, EXCLUSIVE);
    assert_true(pier_file_unlock(made->file, NULL, NULL) > 0);
    await_status(try_lock(made->file, EXCLUSIVE), PIER_TIMED_OUT);
    await_ok(wait);
}

/* Returns the last change. A change runs alone, so each one takes at least a turn of the loop. */
static pier_op start_many_changes(pier_file *file)
{
    for (int i = 0; i < 200; i++)
        assert_true(pier_file_write(file, "x", 1, 0, NULL, NULL) > 0);
    return pier_file_write(file, "x", 1, 0, RECORD);
}

TEST(the_changes_of_a_handle_do_not_delay_the_deadline_of_its_lock)
{
    pier_pool *pool; /* with one thread for file calls, so that no call overtakes another */
    assert_status(pier_pool_new(PIER_OPTS(pier_pool_opts, .threads = 2), &pool), PIER_OK);
    replace_loop((pier_loop_opts){.pool = os_sim_host() ? NULL : pool});
    pier_pool_free(pool);
    pier_file *file = await_ok(pier_fs_temp_file(loop, path_of(""), NULL, RECORD))->file;
    pier_op changes = start_many_changes(file);
    await_ok(try_lock(file, SHARED));
    assert_null(outcome_of(changes));

    pier_op release = pier_file_unlock(file, RECORD);
    await_status(try_lock(file, EXCLUSIVE), PIER_TIMED_OUT);
    assert_null(outcome_of(changes));
    pier_op wait = lock(file, EXCLUSIVE);
    assert_before(release, wait);
    await_ok(wait);
}

TEST(an_unlock_never_releases_a_later_lock)
{
    pier_file *file = new_handle();
    start_many_changes(file);
    pier_op first = pier_file_unlock(file, RECORD), second = pier_file_unlock(file, RECORD);
    pier_cancel(loop, second);
    await_status(second, PIER_CANCELLED);
    await_ok(lock(file, EXCLUSIVE));
    await_ok(first);
    assert_false(is_available(SHARED));
}

TEST(a_lock_that_has_not_reached_its_queue_ends_with_a_cancel_or_a_close)
{
    for (int round = 0; round < 4; round++) {
        bool follows_unlock = round & 1, closes = round & 2;
        pier_file *file = await_ok(pier_fs_temp_file(loop, path_of(""), NULL, RECORD))->file;
        assert_true(!follows_unlock || pier_file_unlock(file, NULL, NULL) > 0);
        pier_op wait = lock(file, EXCLUSIVE);
        if (closes)
            close_file(file);
        else
            pier_cancel(loop, wait);
        await_status(wait, closes ? PIER_CLOSED : PIER_CANCELLED);
    }
}

TEST(a_read_only_file_is_sent_while_it_is_being_unlocked)
{
    make_text("file", "text");
    pier_file *file = open_file("file", PIER_FILE_READ);
    pair ends = memory_pair();
    await_ok(lock(file, SHARED));
    assert_true(pier_file_unlock(file, NULL, NULL) > 0);
    await_ok(pier_send_file(ends.client, file, 0, 4, RECORD));
    expect_text(ends.server, "text");
}

TEST(freeing_the_loop_ends_the_waits_and_releases_the_locks)
{
    pier_file *holder = holder_of(EXCLUSIVE), *first = new_handle(), *second = new_handle();
    const pier_op waits[] = {lock(first, SHARED), lock(second, EXCLUSIVE)};
    assert_false(is_available(SHARED));
    assert_true(pier_file_stat(holder, RECORD) > 0);
    free_loop();
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        assert_status(outcome_of(waits[i])->result.status, PIER_CLOSED);
    replace_loop((pier_loop_opts){0});
    assert_true(is_available(EXCLUSIVE));
}

TEST(misuse_is_refused)
{
    pier_file *file = new_handle();
    assert_status(lock(NULL, SHARED), PIER_INVALID);
    assert_status(pier_file_unlock(NULL, RECORD), PIER_INVALID);
    assert_status(lock(file, 0), PIER_INVALID);
    assert_status(lock(file, SHARED | EXCLUSIVE), PIER_INVALID);
    assert_status(pier_file_lock(file, SHARED, NULL, NULL), PIER_INVALID);
    pier_op wait = lock(file, SHARED);
    assert_status(lock(file, SHARED), PIER_INVALID);
    assert_status(pier_file_unlock(file, RECORD), PIER_INVALID);
    await_ok(wait);
    assert_status(pier_file_close(file, NULL, NULL), PIER_OK);
    assert_status(lock(file, SHARED), PIER_CLOSED);
    assert_status(pier_file_unlock(file, RECORD), PIER_CLOSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILES_CASE(an_exclusive_lock_excludes_every_other_lock_until_it_is_released),
        FILES_CASE(shared_locks_exclude_only_an_exclusive_lock),
        FILES_CASE(either_mode_works_with_any_open_flags_and_under_any_name),
        FILES_CASE(a_lock_blocks_no_read_or_write),
        FILES_CASE(a_waiting_lock_does_not_delay_the_reads_and_writes_of_its_handle),
        FILES_CASE(waiters_are_served_in_order_and_shared_ones_together),
        FILES_CASE(many_waiters_occupy_no_thread_and_all_get_their_turn),
        FILES_CASE(the_waiters_of_one_file_do_not_delay_the_lock_of_another),
        FILES_CASE(try_locks_that_start_together_get_all_that_is_free),
        FILES_CASE(a_wait_that_is_ended_takes_no_lock_and_lets_the_next_waiter_through),
        FILES_CASE(a_deadline_that_has_passed_leaves_a_free_lock_alone),
        FILES_CASE(whenever_a_wait_is_interrupted_the_status_says_whether_it_has_the_lock),
        FILES_CASE(a_second_lock_of_a_handle_is_refused_and_the_first_stays),
        FILES_CASE(the_mode_is_changed_by_an_unlock_and_a_lock_in_one_callback),
        FILES_CASE(a_cancelled_unlock_keeps_the_lock_and_fails_the_lock_behind_it),
        FILES_CASE(an_unlock_follows_the_earlier_writes_even_if_they_fail),
        FILES_CASE(a_temporary_file_waits_in_the_same_queue_as_other_handles),
        FILES_CASE(the_changes_of_a_handle_do_not_delay_the_deadline_of_its_lock),
        FILES_CASE(an_unlock_never_releases_a_later_lock),
        FILES_CASE(a_lock_that_has_not_reached_its_queue_ends_with_a_cancel_or_a_close),
        FILES_CASE(a_read_only_file_is_sent_while_it_is_being_unlocked),
        FILES_CASE(freeing_the_loop_ends_the_waits_and_releases_the_locks),
        FILES_CASE(misuse_is_refused),
    };
    return cmocka_run_group_tests(tests, files_warm_up, NULL);
}
