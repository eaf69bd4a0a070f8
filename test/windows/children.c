/* How a child is created. With any argument, this program acts as the child, and exits at once. */
#include "children.h"
#include "imports_win.h"

static HANDLE job;
static DWORD creation_flags;
static BOOL was_in_job;

static HANDLE WINAPI note_job(SECURITY_ATTRIBUTES *security, const WCHAR *name)
{
    job = CreateJobObjectW(security, name);
    return job;
}

/* Keeps the child from ending before it has been looked at. */
static BOOL WINAPI look_at_child(const WCHAR *program, WCHAR *line, SECURITY_ATTRIBUTES *of_process,
                                 SECURITY_ATTRIBUTES *of_thread, BOOL inherits, DWORD flags,
                                 void *environment, const WCHAR *directory, STARTUPINFOW *start,
                                 PROCESS_INFORMATION *made)
{
    creation_flags = flags;
    if (!CreateProcessW(program, line, of_process, of_thread, inherits, flags | CREATE_SUSPENDED,
                        environment, directory, start, made))
        return FALSE;
    if (job)
        IsProcessInJob(made->hProcess, job, &was_in_job);
    ResumeThread(made->hThread);
    return TRUE;
}

/* So there is no moment at which the parent's death would leave the child suspended, or outside its
 * job. */
TEST(a_child_is_created_in_its_job_and_not_suspended)
{
    WRAP_IMPORT(CreateJobObjectW, note_job);
    WRAP_IMPORT(CreateProcessW, look_at_child);
    child started = start_child(WORDS(own_program, "child"), SPAWN_OPTS(.flags = PIER_SPAWN_TREE));
    expect_exit(started.process, 0, 0);
    assert_true(was_in_job);
    assert_false(creation_flags & CREATE_SUSPENDED);
}

int main(int count, char **arguments)
{
    if (count > 1)
        return 0;
    find_programs(arguments[0]);
    memcpy(child_program, own_program, strlen(own_program) + 1);
    const struct CMUnitTest tests[] = {
        CASE(a_child_is_created_in_its_job_and_not_suspended),
    };
    return cmocka_run_group_tests_name("windows_children", tests, warm_up_children, NULL);
}
