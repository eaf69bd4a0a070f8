/* Runs a scenario with each fault, and checks what must hold in every run. */
#include "runner.h"

#include <stdio.h>
#include <stdlib.h>

#define HANG (3 * PIER_SECOND)

enum {
    MAX_STARTED = 256,
    /* A call that is retried without a pause fails tens of thousands of times during one persistent
     * fault. */
    MAX_INJECTED = 500,
};

static const struct {
    const char *name;
    pier_status status;
    bool can_persist;
} kinds[FAULT_KINDS] = {
    [NO_FAULT] = {"nothing"},
    [INTERRUPTION] = {"an interruption"},
    [LACK_OF_MEMORY] = {"no memory", PIER_NO_MEMORY, true},
    [LACK_OF_BUFFERS] = {"no buffers", PIER_NO_MEMORY},
    [LACK_OF_SPACE] = {"no space", PIER_NO_SPACE},
    [LACK_OF_DESCRIPTORS] = {"no descriptors", PIER_NO_DESCRIPTORS, true},
    [LACK_OF_THREADS] = {"no threads", PIER_NO_THREADS, true},
};

static struct {
    fault fault;
    char description[160]; /* empty between runs */
    jmp_buf ended;
    bool must_succeed;
    pier_op started[MAX_STARTED];
    size_t started_count;
    const pier_result *latest;
    pier_op *tag;
    atomic_bool was_reported; /* some callback or call has reported the fault's own status */
    pier_status peer_failure; /* a status that is valid only if the fault is reported elsewhere */
    location peer_failure_at;
    const char *directory; /* NULL until it is needed */
} run;

static unsigned total_points, total_runs;

static void require(bool holds, const char *what, int64_t status, location where)
{
    if (holds)
        return;
    print_error("%s%s%s\n", what, status ? ": " : "", status ? pier_status_name(status) : "");
    _fail(where.file, where.line);
}

static bool is_explained(int64_t status)
{
    return !run.must_succeed && injected_faults() > 0 && status != PIER_OK &&
           run.fault.kind != INTERRUPTION &&
           (status == kinds[run.fault.kind].status || is_alternate_status(status));
}

void note_status(int64_t status)
{
    if (is_explained(status))
        run.was_reported = true;
}

bool is_shortage(void)
{
    return run.fault.persists;
}

void run_one_turn(pier_time since, pier_time longest, location where)
{
    require(os_clock() - since < HANG, "it hangs", 0, where);
    require(pier_loop_step(loop, longest) >= 0, "the loop fails", 0, where);
}

static pier_status enter(pier_op op, location where)
{
    if (op <= 0)
        return (pier_status)op;
    require(run.started_count < MAX_STARTED, "too many steps", 0, where);
    run.started[run.started_count++] = op;
    return PIER_OK;
}

/* Each step may sleep for all of HANG, so that a lost wake-up is detected. */
static pier_status end_of(pier_op op, location where)
{
    pier_time since = os_clock();
    while (!outcome_of(op))
        run_one_turn(since, HANG, where);
    require(os_clock() - since < HANG, "the loop was not woken", 0, where);
    run.latest = &outcome_of(op)->result;
    return run.latest->status;
}

static pier_status take_step(pier_op op, location where)
{
    pier_status status = enter(op, where);
    return op > 0 ? end_of(op, where) : status;
}

static void accept_failure(pier_status status, location where)
{
    require(is_explained(status), "the fault does not explain", status, where);
    note_status(status);
    disarm();
}

bool try_step(pier_op op, pier_status expected, location where)
{
    pier_status status = take_step(op, where);
    if (status != expected)
        accept_failure(status, where);
    return status == expected;
}

const pier_result *retry_step(pier_op op, pier_status expected, location where)
{
    pier_status status = take_step(op, where);
    require(status == expected, "a second attempt fails", status, where);
    return run.latest;
}

bool is_started(pier_op op, location where)
{
    if (enter(op, where) != PIER_OK)
        accept_failure((pier_status)op, where);
    return op > 0;
}

pier_op retry_start(pier_op op, location where)
{
    require(enter(op, where) == PIER_OK, "a second start is refused", op, where);
    return op;
}

/* Whether `status` is how one end of a connection learns that the other end has failed. */
static bool is_peer_failure(pier_status status)
{
    return status == PIER_RESET || status == PIER_TRUNCATED || status == PIER_END ||
           status == PIER_ABORTED;
}

const pier_result *finish(pier_op op, pier_status expected, location where)
{
    pier_status status = end_of(op, where);
    if (status == expected)
        return run.latest;
    if (is_peer_failure(status) && !run.must_succeed && injected_faults() > 0) {
        run.peer_failure = status;
        run.peer_failure_at = where;
    } else {
        accept_failure(status, where);
    }
    longjmp(run.ended, 1);
}

const pier_result *latest_result(void)
{
    return run.latest;
}

pier_op latest_op(void)
{
    return run.started[run.started_count - 1];
}

pier_op *next_tag(void)
{
    return run.tag = new_tag();
}

pier_op closing(pier_status status)
{
    assert_status(status, PIER_OK); /* a close cannot fail */
    return *run.tag;
}

const char *scenario_path(const char *name)
{
    static unsigned count;
    char text[64];
    if (!run.directory) {
        snprintf(text, sizeof text, "%u", count++);
        run.directory = path_of(text);
        assert_true(os_make_directory(run.directory));
    }
    size_t size = strlen(run.directory) + strlen(name) + 2;
    char *path = scratch(size);
    snprintf(path, size, "%s/%s", run.directory, name);
    return path;
}

static void prepare_files(const scenario *self)
{
    run.directory = NULL;
    if (self->prepare_files)
        self->prepare_files();
}

/* Returns whether the scenario ran to its end. */
static bool execute(const scenario *self)
{
    if (setjmp(run.ended))
        return false;
    self->execute();
    return true;
}

static bool was_reported(void)
{
    for (size_t i = 0; i < run.started_count; i++) {
        if (outcome_of(run.started[i]))
            note_status(outcome_of(run.started[i])->result.status);
    }
    return run.was_reported;
}

static void check_that_the_loop_works(const scenario *self, bool has_finished)
{
    disarm();
    if (has_finished) {
        DO(pier_timer(loop, 20 * PIER_MICROSECOND, RECORD));
        return;
    }
    for (pier_time since = os_clock(); run.peer_failure && !was_reported();
         pier_loop_step(loop, MS))
        require(os_clock() - since < HANG, "nothing reported the fault behind", run.peer_failure,
                run.peer_failure_at);
    run.must_succeed = true;
    prepare_files(self);
    execute(self);
}

/* A thread that is still waiting for a child frees its memory a moment later. */
static void check_for_leaks(size_t descriptors, long blocks)
{
    for (size_t i = 0; i < run.started_count; i++)
        require(outcome_of(run.started[i]), "a callback is missing", 0, HERE);
    forget_outcomes();
    assert_int_equal(bytes_allocated(), 0);
    for (pier_time since = os_clock();
         blocks_held != blocks ||
         (counts_descriptors_quickly && os_count_descriptors() != descriptors);
         os_sleep(MS / 4))
        require(os_clock() - since < HANG / 4,
                blocks_held != blocks ? "memory is leaked" : "a descriptor is leaked", 0, HERE);
}

static void run_with(const scenario *self, fault chosen, size_t descriptors)
{
    memset(&run, 0, sizeof run);
    run.fault = chosen;
    snprintf(run.description, sizeof run.description, "%s at call %u of %s%s",
             kinds[chosen.kind].name, chosen.after + 1, chosen.call ? chosen.call->name : "nothing",
             chosen.persists ? " and from then on" : "");
    if (getenv("PIER_TRACE_FAULTS"))
        print_error("%s\n", run.description);

    long blocks = blocks_held;
    prepare_files(self);
    const pier_loop_opts opts = {sizeof opts, self->send_file, .allocator = &faulty_allocator};
    assert_status(pier_loop_new(&opts, &loop), PIER_OK);
    arm(chosen);
    bool has_finished = execute(self);
    if (injected_faults() > 0)
        check_that_the_loop_works(self, has_finished);
    free_loop();
    disarm();
    require(injected_faults() < MAX_INJECTED, "it spins", 0, HERE);
    check_for_leaks(descriptors, blocks);
    total_runs++;
    total_points += injected_faults() > 0 && !chosen.persists;
    *run.description = '\0';
}

typedef struct series {
    fallible *call;
    fault_kind kind;
    unsigned calls;
} series;

/* Lists the calls that the last run made. The list ends with an empty entry. */
static series *list_calls(void)
{
    size_t count = 1;
    for (fallible *call = fallibles; call; call = call->next)
        count += FAULT_KINDS;
    series *all = scratch(count * sizeof *all);
    series *next = all;
    for (fallible *call = fallibles; call; call = call->next) {
        for (fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
            if (call->made[kind])
                *next++ = (series){call, kind, call->made[kind]};
        }
    }
    return all;
}

void try_every_fault(void **state)
{
    const scenario *self = *state;
    if (self->set_up)
        self->set_up();
    free_loop();
    forget_outcomes();
    size_t descriptors = os_count_descriptors();
    unsigned points_before = total_points;

    run_with(self, (fault){0}, descriptors);
    for (const series *each = list_calls(); each->call; each++) {
        each->call->was_reached = true;
        for (unsigned after = 0; after < each->calls; after++) {
            run_with(self, (fault){each->call, each->kind, after}, descriptors);
            if (kinds[each->kind].can_persist)
                run_with(self, (fault){each->call, each->kind, after, true}, descriptors);
        }
    }
    assert_true(total_points > points_before);
}

int end_scenario(void **state)
{
    disarm();
    if (*run.description)
        print_error("The fault was %s.\n", run.description);
    *run.description = '\0';
    return fixture_tear_down(state);
}

void print_totals(void)
{
    print_message("%u calls were failed in %u runs. Not reached:", total_points, total_runs);
    for (const fallible *call = fallibles; call; call = call->next) {
        if (!call->was_reached)
            print_message(" %s", call->name);
    }
    print_message("\n");
}
