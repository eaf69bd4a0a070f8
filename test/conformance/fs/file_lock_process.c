/* File locks between processes. With an argument, this program is the other process: it locks that
 * file, says so, and waits for the end of its input. */
#include "children.h"
#include "files.h"

#include <pier/native.h>

static void on_locked(void *user, const pier_result *result)
{
    (void)user;
    fputs(pier_status_name(result->status), stdout);
    fflush(stdout);
    getchar();
}

static void on_opened(void *user, const pier_result *result)
{
    pier_file_lock(result->file, PIER_LOCK_EXCLUSIVE, on_locked, user);
}

static int hold_lock(const char *path)
{
    pier_loop *own;
    if (pier_loop_new(NULL, &own) != PIER_OK)
        return EXIT_FAILURE;
    pier_file_open(own, path, PIER_FILE_READ, NULL, on_opened, NULL);
    pier_loop_run(own);
    pier_loop_free(own);
    return EXIT_SUCCESS;
}

static child start_holder(void)
{
    return start_child(WORDS(own_program, path_of("file")),
                       SPAWN_OPTS(.input = PIPED, .output = PIPED));
}

static pier_op try_lock(pier_file *file)
{
    return pier_timeout(loop, pier_file_lock(file, PIER_LOCK_SHARED, RECORD), 0);
}

TEST(a_lock_passes_to_another_process_and_comes_back_when_that_process_is_killed)
{
    pier_file *file = open_file("file", PIER_FILE_WRITE | PIER_FILE_CREATE);
    await_ok(try_lock(file));
    child holder = start_holder();
    await_ok(pier_file_unlock(file, RECORD));
    expect_text(holder.output, "PIER_OK");
    await_status(try_lock(file), PIER_TIMED_OUT);
    await_ok(pier_file_write(file, "text", 4, 0, RECORD));
    expect_text_in("file", "text");

    pier_op wait = pier_file_lock(file, PIER_LOCK_EXCLUSIVE, RECORD);
    await_status(try_lock(open_file("file", PIER_FILE_READ)), PIER_TIMED_OUT);
    assert_null(outcome_of(wait));
    assert_status(pier_process_kill(holder.process, PIER_SIGNAL_KILL), PIER_OK);
    await_ok(wait);
    await_ok(pier_process_wait(holder.process, RECORD));
}

TEST(an_adopted_file_can_be_locked)
{
    make_text("file", "x");
    pier_file *file;
    assert_status(
        pier_adopt_file(loop, os_open_native(path_of("file"), true), PIER_FILE_READ, &file),
        PIER_OK);
    await_ok(pier_file_lock(file, PIER_LOCK_EXCLUSIVE, RECORD));
    pier_file *other = open_file("file", PIER_FILE_READ);
    await_status(try_lock(other), PIER_TIMED_OUT);
    close_file(file);
    await_ok(try_lock(other));
}

static int warm_up(void **state)
{
    return warm_up_children(state) || files_warm_up(state);
}

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        FILES_CASE(a_lock_passes_to_another_process_and_comes_back_when_that_process_is_killed),
        FILES_CASE(an_adopted_file_can_be_locked),
    };
    if (count == 2)
        return hold_lock(arguments[1]);
    find_programs(arguments[0]);
    return cmocka_run_group_tests(tests, warm_up, NULL);
}
