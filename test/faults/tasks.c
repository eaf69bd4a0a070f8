/* Scenarios of scopes and tasks. */
#include "../model/task_program.h"
#include "steps.h"

static pier_status first_failure;

static void ignore_step(program_step step)
{
    (void)step;
}

static void note_step(program_step step, const pier_result *result)
{
    note_status(result->status);
    if (first_failure == PIER_OK && result->status != step.expected)
        first_failure = result->status;
}

/* A task that fails cancels its children, so only the first failure says what the fault was. */
static pier_status report_first_failure(pier_task *task, void *argument)
{
    return run_task_program(task, argument) == PIER_OK ? PIER_OK : first_failure;
}

static void check_unwound(void *argument, const pier_result *result)
{
    const task_program *program = argument;
    assert_int_equal(program->running_functions, 0);
    assert_int_equal(program->open_scopes, 0);
    assert_true(result->status != PIER_OK || program->has_cleaned_up);
    record(NULL, result);
}

static void tasks_use_sockets_a_file_a_job_and_scopes(void)
{
    static task_program program;
    program =
        (task_program){scenario_path("file"), scenario_path("renamed"), ignore_step, note_step};
    first_failure = PIER_OK;
    DO_ONCE(pier_task_start(loop, NULL, report_first_failure, &program, check_unwound, &program));
}

static pier_status return_at_once(pier_task *task, void *argument)
{
    (void)task, (void)argument;
    return PIER_OK;
}

/* The task ignores what the starts return, so its wait must report a refusal. */
static pier_status start_children_unchecked(pier_task *task, void *argument)
{
    bool are_started = true;
    for (int i = 0; i < 4; i++)
        are_started &= pier_task_start_child(task, return_at_once, argument) > 0;
    pier_status status = pier_task_wait_all(task)->status;
    return (status == PIER_OK) == are_started ? status : PIER_INVALID;
}

static void a_wait_reports_a_child_that_could_not_start(void)
{
    DO(pier_task_start(loop, NULL, start_children_unchecked, NULL, RECORD));
    DO(pier_task_start(loop, PIER_OPTS(pier_task_opts, .stack_size = 1), start_children_unchecked,
                       NULL, RECORD));
}

/* The members outgrow a block of operations, both before and after the first scope opens. */
static void a_scope_closes_many_members_and_a_connection(void)
{
    pier_op members[200];
    pier_scope *outer, *inner;
    pair ends = open_connection();
    for (size_t i = 0; i < COUNT_OF(members) / 2; i++)
        members[i] = START(pier_timer(loop, PIER_FOREVER, RECORD));
    DO(pier_scope_open(loop, NULL, RECORD, &outer));
    DO(pier_scope_open(loop, outer, RECORD, &inner));
    for (size_t i = COUNT_OF(members) / 2; i < COUNT_OF(members); i++)
        members[i] = START(pier_timer(loop, PIER_FOREVER, RECORD));
    for (size_t i = 0; i < COUNT_OF(members); i++)
        pier_in(i % 2 ? inner : outer, members[i]);
    assert_non_null(pier_scope_own(outer, ends.server));
    pier_op id = pier_scope_id(outer);
    pier_scope_close(outer);
    FINISH(id);
    for (size_t i = 0; i < COUNT_OF(members); i++)
        FINISH_FOR(PIER_CANCELLED, members[i]);
    DO_FOR(PIER_END, pier_recv(ends.client, RECORD));
}

const scenario task_scenarios[] = {
    SCENARIO(tasks_use_sockets_a_file_a_job_and_scopes, NULL),
    SCENARIO(a_wait_reports_a_child_that_could_not_start, NULL),
    SCENARIO(a_scope_closes_many_members_and_a_connection, NULL),
    {0},
};
