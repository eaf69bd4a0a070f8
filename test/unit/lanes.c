/* No kind of long work on the thread pool delays short work. The back end's calls are wrapped, so
 * that long work blocks its thread until the test releases it. */
#include "backend/system.h"
#include "loop/loop.h"

#include "files.h"

enum { THREADS = 2, COUNT = 3 * THREADS, MANY_ENTRIES = 1500 };
#define LARGE (8 * MIB)
#define VAST (64 * MIB)

typedef enum work_kind { NONE, WRITES, SYNCS, LISTINGS, REMOVALS, SPAWNS } work_kind;

static _Atomic work_kind blocked_kind;
static atomic_size_t held;
static _Thread_local size_t entries_listed;

static const pier__backend_type *real;
static pier__backend_type wrapped_type;
static pier__system wrapped_system;
static pier__fs_calls wrapped_fs;
static pier__process_calls wrapped_processes;

static void hold_if(work_kind which)
{
    if (blocked_kind != which)
        return;
    held++;
    while (blocked_kind == which)
        os_sleep(MS);
}

static void perform(pier__backend *backend, pier__work_request *work)
{
    const pier_bytes *piece = work->request.source;
    if (work->request.kind == PIER__FILE_WRITE && piece->size > 64 * KIB)
        hold_if(WRITES);
    if (work->request.kind == PIER__FILE_SYNC)
        hold_if(SYNCS);
    real->perform(backend, work);
}

static pier_status open_directory(pier__caller *caller, pier__path_at place,
                                  pier__directory **opened)
{
    entries_listed = strstr(place.path, "crowded") ? 0 : MANY_ENTRIES + 2;
    return real->system->fs->open_directory(caller, place, opened);
}

/* A crowded directory lists many names of files that are gone. */
static pier_status next_entry(pier__caller *caller, pier__directory *directory, pier_entry *entry)
{
    if (blocked_kind == LISTINGS && entries_listed++ < MANY_ENTRIES) {
        *entry = (pier_entry){.name = "gone", .type = PIER_TYPE_FILE};
        return PIER_OK;
    }
    if (entries_listed == MANY_ENTRIES + 1)
        hold_if(LISTINGS);
    return real->system->fs->next_entry(caller, directory, entry);
}

static pier_status remove_name(pier__caller *caller, pier__path_at place, bool is_directory)
{
    if (strstr(place.path, "huge"))
        hold_if(REMOVALS);
    return real->system->fs->remove(caller, place, is_directory);
}

static pier_status spawn(pier__caller *caller, pier__large_endpoint *process,
                         const pier__command *command, int64_t *id)
{
    (void)caller, (void)process, (void)command;
    *id = 0;
    hold_if(SPAWNS);
    return PIER_DENIED;
}

static void use_wrapped_loop(void)
{
    pier_pool *pool;
    assert_status(
        pier_pool_new(PIER_OPTS(pier_pool_opts, .threads = THREADS, .idle = TEST_TIMEOUT), &pool),
        PIER_OK);
    replace_loop((pier_loop_opts){.pool = pool});
    pier_pool_free(pool);
    real = loop->backend->type;
    wrapped_type = *real;
    wrapped_system = *real->system;
    wrapped_fs = *real->system->fs;
    wrapped_processes = *real->system->processes;
    wrapped_type.perform = perform;
    wrapped_type.system = &wrapped_system;
    wrapped_system.fs = &wrapped_fs;
    wrapped_system.processes = &wrapped_processes;
    wrapped_fs.copy_range = NULL;
    wrapped_fs.open_directory = open_directory;
    wrapped_fs.next_entry = next_entry;
    wrapped_fs.remove = remove_name;
    wrapped_processes.spawn = spawn;
    loop->backend->type = &wrapped_type;
    loop->system = &wrapped_system;
    held = 0;
}

static int tear_down(void **state)
{
    blocked_kind = NONE;
    return files_tear_down(state);
}

static const char *make_sized(const char *name, uint64_t size)
{
    pier_file *file = open_file(name, PIER_FILE_WRITE | PIER_FILE_CREATE);
    os_make_sparse(path_of(name));
    await_ok(pier_file_truncate(file, size, RECORD));
    close_file(file);
    return path_of(name);
}

static pier_status do_nothing(void *user, const pier_job *job)
{
    (void)user, (void)job;
    return PIER_OK;
}

static const char *program;

static pier_op start_spawn(void)
{
    return pier_spawn(loop, (const char *[]){program, NULL}, NULL, RECORD);
}

static void do_short_work(void)
{
    make_text("short", "text");
    expect_text_in("short", "text");
    assert_int_equal(stat_of("short")->size, 4);
    await_ok(pier_fs_unlink(loop, path_of("short"), RECORD));
    await_ok(pier_job_start(loop, do_nothing, RECORD));
    if (blocked_kind != SPAWNS)
        await_status(start_spawn(), PIER_DENIED);
}

static void do_slow_work(void)
{
    if (blocked_kind == SYNCS)
        make_text("slow", "text");
    else
        await_ok(pier_fs_replace(loop, path_of("slow"), "text", 4, 0, RECORD));
    await_ok(pier_fs_copy(loop, path_of("slow"), path_of("copied"), 0, RECORD));
    await_ok(pier_fs_remove_tree(loop, path_of("copied"), RECORD));
}

/* The operations have been started, and the loop has not run since. */
static void check_beside(const pier_op *ops, work_kind which, bool slow_work_too, pier_status end)
{
    blocked_kind = which;
    RUN_UNTIL(held >= THREADS - 1 && stats().pool_backlog >= COUNT - THREADS);
    do_short_work();
    if (slow_work_too)
        do_slow_work();
    pier_cancel(loop, ops[COUNT - 1]);
    for (size_t i = 0; i < COUNT - 1; i++)
        assert_null(outcome_of(ops[i]));
    blocked_kind = NONE;
    for (size_t i = 0; i < COUNT - 1; i++)
        await_status(ops[i], end);
}

static void start_copies(pier_op *ops, const char *source)
{
    for (size_t i = 0; i < COUNT; i++)
        ops[i] = pier_fs_copy(loop, source, path_of(numbered("copy", i)), 0, RECORD);
}

TEST(large_copies_hold_up_nothing_shorter)
{
    use_wrapped_loop();
    pier_op ops[COUNT];
    make_file("large", patterned(LARGE), LARGE);
    start_copies(ops, path_of("large"));
    check_beside(ops, WRITES, true, PIER_OK);
    assert_int_equal(await(ops[0])->bytes, LARGE);
}

TEST(large_replacements_hold_up_nothing_shorter)
{
    use_wrapped_loop();
    pier_op ops[COUNT];
    const void *data = scratch(LARGE);
    for (size_t i = 0; i < COUNT; i++)
        ops[i] = pier_fs_replace(loop, path_of(numbered("file", i)), data, LARGE, 0, RECORD);
    check_beside(ops, WRITES, true, PIER_OK);
}

TEST(removing_huge_files_holds_up_nothing_shorter)
{
    use_wrapped_loop();
    pier_op ops[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        make_sized(numbered("huge", i), VAST);
    for (size_t i = 0; i < COUNT; i++)
        ops[i] = pier_fs_unlink(loop, path_of(numbered("huge", i)), RECORD);
    check_beside(ops, REMOVALS, true, PIER_OK);
}

TEST(removing_large_trees_holds_up_nothing_shorter)
{
    use_wrapped_loop();
    pier_op ops[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        make_directory(numbered("crowded", i));
    for (size_t i = 0; i < COUNT; i++)
        ops[i] = pier_fs_remove_tree(loop, path_of(numbered("crowded", i)), RECORD);
    check_beside(ops, LISTINGS, true, PIER_OK);
}

TEST(scanning_large_directories_holds_up_nothing_shorter)
{
    use_wrapped_loop();
    pier_op ops[COUNT];
    make_directory("crowded");
    for (size_t i = 0; i < COUNT; i++)
        ops[i] = pier_watch_open(loop, path_of("crowded"),
                                 PIER_OPTS(pier_watch_opts, .flags = PIER_WATCH_SCAN), RECORD);
    check_beside(ops, LISTINGS, true, PIER_OK);
}

TEST(syncs_and_large_writes_hold_up_no_short_work)
{
    for (work_kind which = WRITES; which <= SYNCS; which++) {
        use_wrapped_loop();
        pier_file *files[COUNT];
        pier_op ops[COUNT];
        const void *data = scratch(2 * MIB);
        for (size_t i = 0; i < COUNT; i++)
            files[i] = open_file(numbered("file", i), PIER_FILE_WRITE | PIER_FILE_CREATE);
        for (size_t i = 0; i < COUNT; i++)
            ops[i] = which == SYNCS ? pier_file_sync(files[i], RECORD)
                                    : pier_file_write(files[i], data, 2 * MIB, 0, RECORD);
        check_beside(ops, which, which == SYNCS, PIER_OK);
    }
}

TEST(spawns_hold_up_no_file_work)
{
    use_wrapped_loop();
    pier_op ops[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        ops[i] = start_spawn();
    check_beside(ops, SPAWNS, true, PIER_DENIED);
}

static pier_status wait_for_spawns(void *user, const pier_job *job)
{
    (void)user, (void)job;
    hold_if(SPAWNS);
    return PIER_OK;
}

/* Returns the path of a large file. The pool then has one or two threads, and cannot start more. */
static const char *run_short_of_threads(size_t threads)
{
    make_file("large", patterned(LARGE), LARGE);
    use_wrapped_loop();
    blocked_kind = SPAWNS;
    pier_job_start(loop, wait_for_spawns, NULL, NULL);
    if (threads > 1)
        start_spawn();
    RUN_UNTIL(held == threads);
    blocked_kind = NONE;
    pier_loop_run(loop);
    held = 0;
    SKIP_UNLESS(os_forbid_new_threads(), "this platform has no limit on threads to set");
    /* A thread that has answered counts as busy until it is back in the pool. */
    RUN_UNTIL(await(pier_fs_stat(loop, path_of("large"), RECORD))->status == PIER_OK);
    return path_of("large");
}

TEST(without_new_threads_long_work_leaves_the_last_thread_to_short_work)
{
    const char *source = run_short_of_threads(2);
    pier_op ops[COUNT];
    blocked_kind = WRITES;
    start_copies(ops, source);
    RUN_UNTIL(held == 1 && stats().pool_backlog == COUNT - 1);
    RUN_UNTIL(await(pier_fs_stat(loop, source, RECORD))->status == PIER_OK);
    assert_int_equal(held, 1);
    blocked_kind = NONE;
    for (size_t i = 0; i < COUNT; i++)
        await_ok(ops[i]);
}

TEST(with_one_thread_long_work_is_done_and_short_work_fails_rather_than_wait_for_it)
{
    const char *source = run_short_of_threads(1);
    pier_op ops[COUNT];
    blocked_kind = WRITES;
    start_copies(ops, source);
    RUN_UNTIL(held == 1);
    await_status(pier_fs_stat(loop, source, RECORD), PIER_NO_THREADS);
    blocked_kind = NONE;
    for (size_t i = 0; i < COUNT; i++)
        await_ok(ops[i]);
}

#define LANE_CASE(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, tear_down)

int main(int argc, char **argv)
{
    (void)argc;
    program = argv[0];
    const struct CMUnitTest tests[] = {
        LANE_CASE(large_copies_hold_up_nothing_shorter),
        LANE_CASE(large_replacements_hold_up_nothing_shorter),
        LANE_CASE(removing_huge_files_holds_up_nothing_shorter),
        LANE_CASE(removing_large_trees_holds_up_nothing_shorter),
        LANE_CASE(scanning_large_directories_holds_up_nothing_shorter),
        LANE_CASE(syncs_and_large_writes_hold_up_no_short_work),
        LANE_CASE(spawns_hold_up_no_file_work),
        LANE_CASE(without_new_threads_long_work_leaves_the_last_thread_to_short_work),
        LANE_CASE(with_one_thread_long_work_is_done_and_short_work_fails_rather_than_wait_for_it),
    };
    return cmocka_run_group_tests(tests, files_warm_up, NULL);
}
