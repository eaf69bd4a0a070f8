/* Runs the program of task_program.h once for each of its awaits and each way to interrupt it
 * there. The program must unwind with the right status, and leak nothing. */
#include "simulation.h"
#include "task_program.h"

enum { MAX_STEPS = 64, FEWEST_STEPS = 36 };

typedef enum moment { JUST_BEFORE, WHILE_SUSPENDED, MOMENTS } moment;

static struct {
    int line; /* the step to interrupt, or 0 */
    moment moment;
    pier_status reason;

    pier_op root;
    bool is_interrupted, is_freed;
    int later_lines[MAX_STEPS]; /* the steps that began after the interruption */
    size_t later_count;
    int wrong_line; /* the first step that had a wrong status */
    pier_status wrong_status;
    pier_status peer_status; /* how a step learnt that its peer had unwound first, or PIER_OK */
} run;

static int lines[MAX_STEPS];
static size_t line_count;

static void interrupt(void *user, const pier_result *result)
{
    (void)user, (void)result;
    run.is_interrupted = true;
    if (run.reason == PIER_CANCELLED)
        pier_cancel(loop, run.root);
    else if (run.reason == PIER_TIMED_OUT)
        pier_deadline(loop, run.root, pier_now(loop));
    else
        pier_loop_free(loop);
}

/* A timer that has timed out is ready at once, so its callback runs before that of the await. */
static void before_step(program_step step)
{
    if (run.line == 0 && line_count < MAX_STEPS)
        lines[line_count++] = step.line;
    if (step.line == run.line && run.moment == JUST_BEFORE)
        interrupt(NULL, NULL);
    else if (step.line == run.line)
        pier_timeout(loop, pier_timer(loop, PIER_FOREVER, interrupt, NULL), -1);
    if (run.is_interrupted && run.later_count < MAX_STEPS)
        run.later_lines[run.later_count++] = step.line;
}

static bool began_later(program_step step)
{
    for (size_t i = 0; i < run.later_count; i++) {
        if (run.later_lines[i] == step.line)
            return true;
    }
    return false;
}

/* A free takes effect only at the end of the turn in which it was called. */
static bool is_allowed(program_step step, const pier_result *result)
{
    pier_status status = result->status;
    if (!run.is_interrupted)
        return status == step.expected;
    if (run.reason == PIER_CLOSED)
        return status == step.expected || status == PIER_CLOSED;
    switch (step.kind) {
    case AWAIT_STEP:
        if (began_later(step))
            return status == run.reason && result->op == 0;
        return status == step.expected || status == run.reason;
    case WAIT_STEP:
        return status == step.expected || status == run.reason;
    case SHIELDED_STEP:
        return status == step.expected || status == PIER_NOT_FOUND;
    default:
        return status == step.expected;
    }
}

/* A failed assertion would leave the task by longjmp(), so the test reports it afterwards. */
static void after_step(program_step step, const pier_result *result)
{
    /* The peer's close may arrive before a cancel takes effect. */
    bool is_from_peer = result->status == PIER_END || result->status == PIER_RESET;
    if (run.is_interrupted && is_from_peer && result->status != step.expected &&
        (!began_later(step) || run.reason == PIER_CLOSED))
        run.peer_status = result->status;
    bool is_explained = run.peer_status != PIER_OK && result->status == run.peer_status;
    if (run.wrong_line == 0 && !is_explained && !is_allowed(step, result)) {
        run.wrong_line = step.line;
        run.wrong_status = result->status;
    }
}

/* The last await lets an interruption of the program's last step show in the status too. */
static pier_status run_root(pier_task *task, void *program)
{
    pier_status status = run_task_program(task, program);
    return status != PIER_OK || run.line == 0
               ? status
               : PIER_AWAIT(task, pier_timer, loop, TEST_TIMEOUT)->status;
}

static void run_once(task_program *program)
{
    run.root = pier_task_start(loop, NULL, run_root, program, RECORD);
    run.is_freed = pier_loop_run(loop) == PIER_CLOSED;
    if (run.is_freed)
        loop = NULL;
    else
        assert_int_equal(stats().operations + stats().handles, 0);
    free_loop();
}

static void check_run(void (*new_loop)(void), const char *path, const char *new_path)
{
    task_program program = {path, new_path, before_step, after_step};
    size_t descriptors = os_count_descriptors();
    new_loop();
    run_once(&program);
    assert_non_null(outcome_of(run.root));
    pier_status status = outcome_of(run.root)->result.status;
    if (run.wrong_line != 0 ||
        (status != run.reason && (status == PIER_OK || status != run.peer_status)))
        fail_msg("after %s at line %d (moment %d), line %d has %s and the program has %s",
                 pier_status_name(run.reason), run.line, (int)run.moment, run.wrong_line,
                 pier_status_name(run.wrong_status), pier_status_name(status));
    assert_int_equal(run.is_interrupted, run.line != 0);
    assert_int_equal(run.is_freed, run.reason == PIER_CLOSED);
    assert_int_equal(program.running_functions, 0);
    assert_int_equal(program.open_scopes, 0);
    assert_true(program.has_cleaned_up || run.is_freed);
    assert_int_equal(bytes_allocated(), 0);
    SLEEP_UNTIL(os_count_descriptors() == descriptors);
}

static void interrupt_at_every_await(void (*new_loop)(void), const char *path, const char *new_path)
{
    static const pier_status reasons[] = {PIER_CANCELLED, PIER_TIMED_OUT, PIER_CLOSED};
    free_loop();
    memset(&run, 0, sizeof run);
    line_count = 0;
    check_run(new_loop, path, new_path);
    assert_in_range(line_count, FEWEST_STEPS, MAX_STEPS - 1);
    for (size_t i = 0; i < line_count * MOMENTS * COUNT_OF(reasons); i++) {
        memset(&run, 0, sizeof run);
        run.line = lines[i % line_count];
        run.moment = (moment)(i / line_count % MOMENTS);
        run.reason = reasons[i / line_count / MOMENTS];
        check_run(new_loop, path, new_path);
    }
    print_message("%u awaits and waits\n", (unsigned)line_count);
}

static void new_real_loop(void)
{
    replace_loop((pier_loop_opts){0});
}

TEST(a_cancel_a_deadline_or_a_free_at_any_await_unwinds_the_program)
{
    interrupt_at_every_await(new_real_loop, path_of("file"), path_of("renamed"));
}

static void new_simulated_loop(void)
{
    SIMULATE(.seed = (uint64_t)run.line, .faults = PIER_SIM_TIMING_FAULTS);
    pier_loop_free(far_loop);
    far_loop = NULL;
}

TEST(it_does_so_under_simulated_delays_and_late_cancels_too)
{
    interrupt_at_every_await(new_simulated_loop, "/tmp/file", "/tmp/renamed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_cancel_a_deadline_or_a_free_at_any_await_unwinds_the_program),
        SIM_CASE(it_does_so_under_simulated_delays_and_late_cancels_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
