/* Cost grows linearly with the number of waiters for file locks. Each waiter has a descriptor, so
 * the counts stay below the usual limit of 1,024. */
#include "counter.h"
#include "files.h"

enum { COUNT = 20 };

static pier_file *new_handle(const char *name)
{
    return open_file(name, PIER_FILE_READ | PIER_FILE_CREATE);
}

static void pass_lock_on(void *user, const pier_result *result)
{
    assert_status(result->status, PIER_OK);
    assert_true(pier_file_unlock(result->file, tally, user) > 0);
}

static pier_file **new_handles(size_t count, bool of_one_file)
{
    pier_file **files = (pier_file **)scratch(count * sizeof(pier_file *));
    for (size_t i = 0; i < count; i++)
        files[i] = new_handle(numbered("file", of_one_file ? 0 : i));
    count_from_here();
    return files;
}

static void serve(pier_file **files, size_t count)
{
    const size_t *turns = shuffled(count);
    for (size_t i = 0; i < count; i++)
        assert_true(pier_file_lock(files[turns[i]], PIER_LOCK_EXCLUSIVE, pass_lock_on, NULL) > 0);
    await_tally(count);
}

static void serve_one_file(size_t count)
{
    serve(new_handles(count, true), count);
}

static void serve_many_files(size_t count)
{
    serve(new_handles(count, false), count);
}

TEST(waiters_cost_in_step_with_their_number)
{
    assert_linear(serve_one_file, COUNT);
    assert_linear_in_any_order(serve_many_files, COUNT);
}

static bool uses_deadlines;

static void interrupt_waiters(size_t count)
{
    await_ok(pier_file_lock(new_handle("file0"), PIER_LOCK_EXCLUSIVE, RECORD));
    pier_file **files = new_handles(count, true);
    pier_op *waits = scratch(count * sizeof *waits);
    for (size_t i = 0; i < count; i++) {
        waits[i] = pier_file_lock(files[i], PIER_LOCK_SHARED, TALLY);
        assert_true(waits[i] > 0);
    }
    const size_t *turns = shuffled(count);
    for (size_t i = 0; i < count; i++) {
        if (uses_deadlines)
            pier_timeout(loop, waits[turns[i]], 0);
        else
            pier_cancel(loop, waits[turns[i]]);
    }
    await_tally(count);
}

TEST(interrupted_waiters_cost_in_step_with_their_number)
{
    for (int way = 0; way < 2; way++) {
        uses_deadlines = way;
        assert_linear_in_any_order(interrupt_waiters, COUNT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(waiters_cost_in_step_with_their_number),
        CASE(interrupted_waiters_cost_in_step_with_their_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
