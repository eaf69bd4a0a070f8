/* Helpers for the tests of file watches. */
#include "watching.h"

uint32_t watch_method;
pier_change seen[MAX_SEEN];
size_t seen_count, awaited_count;

pier_watch *watch_with(const char *name, uint32_t flags)
{
    seen_count = awaited_count = 0;
    const pier_watch_opts *opts =
        PIER_OPTS(pier_watch_opts, .flags = flags, .interval = SCAN_MS * MS);
    return await_ok(pier_watch_open(loop, path_of(name), opts, RECORD))->watch;
}

pier_watch *watch_of(const char *name, uint32_t flags)
{
    SKIP_UNLESS(watch_method == PIER_WATCH_SCAN || os_files().notifies,
                "this build has no notifications");
    return watch_with(name, watch_method | flags);
}

void close_watch(pier_watch *watch)
{
    pier_op *closed = new_tag();
    assert_status(pier_watch_close(watch, record_tagged, closed), PIER_OK);
    await_ok(*closed);
}

void record_changes(const pier_result *result)
{
    assert_in_range(result->count, 1, MAX_SEEN - seen_count);
    memcpy(seen + seen_count, result->changes, result->count * sizeof *seen);
    seen_count += result->count;
}

void await_change(pier_watch *watch, int kinds, const char *path)
{
    for (;; awaited_count++) {
        if (awaited_count == seen_count)
            record_changes(await_ok(pier_watch_read(watch, RECORD)));
        const pier_change *change = &seen[awaited_count];
        assert_int_not_equal(change->kind, PIER_CHANGE_LOST);
        if ((kinds & 1 << change->kind) && strcmp(change->path, path) == 0)
            break;
    }
    awaited_count++;
}

bool has_seen(int kinds, const char *path)
{
    for (size_t i = 0; i < seen_count; i++) {
        if ((kinds & 1 << seen[i].kind) && strcmp(seen[i].path, path) == 0)
            return true;
    }
    return false;
}

void expect_unseen(const char *path)
{
    assert_false(has_seen(CREATED | MODIFIED | REMOVED, path));
}

void touch(const char *name)
{
    assert_true(os_touch(path_of(name)));
}

void move(const char *from, const char *to)
{
    await_ok(pier_fs_rename(loop, path_of(from), path_of(to), 0, RECORD));
}

void catch_up(pier_watch *watch, const char *directory)
{
    const char *marker = numbered("zz", seen_count);
    make_directory(text_of(directory, marker));
    await_change(watch, CREATED, marker);
}

void await_loss_or(pier_watch *watch, const char *path)
{
    seen_count = awaited_count = 0;
    while (!has_seen(LOST, "") && !(path && has_seen(CREATED | MODIFIED | REMOVED, path)))
        record_changes(await_ok(pier_watch_read(watch, RECORD)));
}

void await_quiet(pier_watch *watch)
{
    pier_status status = PIER_OK;
    for (int reads = 0; status == PIER_OK; reads++) {
        assert_true(reads < 100);
        status = await(pier_timeout(loop, pier_watch_read(watch, RECORD), SCAN_MS * MS))->status;
    }
    assert_status(status, PIER_TIMED_OUT);
    seen_count = awaited_count = 0;
}

void await_marker(pier_watch *watch, const char *directory, const char *seen_as)
{
    static size_t count;
    for (pier_time give_up = os_clock() + TEST_TIMEOUT;;) {
        assert_true(os_clock() < give_up);
        const char *marker = numbered("marker", count++);
        touch(text_of(directory, marker));
        await_loss_or(watch, text_of(seen_as, marker));
        if (!has_seen(LOST, ""))
            return;
    }
}

void await_end(pier_watch *watch)
{
    const pier_result *result;
    for (int reads = 0; (result = await(pier_watch_read(watch, RECORD)))->status == PIER_OK;
         reads++)
        assert_true(reads < 100);
    assert_status(result->status, PIER_END);
    assert_true(result->watch == watch && result->count == 0 && result->os_error == 0);
    await_status(pier_watch_read(watch, RECORD), PIER_END);
    assert_loop_sleeps();
}

int run_with_both_methods(const struct CMUnitTest *tests, size_t count)
{
    watch_method = PIER_WATCH_NOTIFY;
    int failures = _cmocka_run_group_tests("notified", tests, count, files_warm_up, NULL);
    watch_method = PIER_WATCH_SCAN;
    return failures + _cmocka_run_group_tests("scanning", tests, count, NULL, NULL);
}
