/* Runs a scenario once for each call that the library makes in it and that can fail.
 *
 * A scenario is ordinary use of the API, written as steps. The step that hits the fault must report
 * it with the right status. The step is then retried, and must succeed with nothing lost.
 *
 * Some failures are final, such as that of a write. Then the scenario is left by longjmp(), and
 * runs again from its start on the same loop. So a scenario must not keep memory that an operation
 * borrows on its stack, and it need not close anything. */
#ifndef TEST_RUNNER_H
#define TEST_RUNNER_H

#include "fixture.h"
#include "inject.h"

typedef struct scenario {
    const char *name; /* a sentence, like the name of a test */
    void (*execute)(void);
    /* Both are optional, and run without faults. `set_up` runs once, and `prepare_files` runs
     * before each execution of the scenario. */
    void (*set_up)(void), (*prepare_files)(void);
    uint32_t send_file; /* the loop's `send_file` option */
} scenario;

/* clang-format off */
#define SCENARIO(function, ...) {#function, function, __VA_ARGS__}
/* clang-format on */

/* Each list ends with an empty entry. */
extern const scenario child_scenarios[], datagram_scenarios[], file_scenarios[],
    handover_scenarios[], local_scenarios[], loop_scenarios[], poller_scenarios[],
    service_scenarios[], stream_scenarios[], system_scenarios[], task_scenarios[], tls_scenarios[];

/* A cmocka test whose state is a scenario, and its tear-down. */
void try_every_fault(void **state);
int end_scenario(void **state);
void print_totals(void);

/* Runs a step, and retries it once if the fault made it fail. A step is a call of a start function
 * with RECORD as its callback, or a call that returns a status. */
#define DO(step) DO_FOR(PIER_OK, step)
#define DO_FOR(status, step)                                                                       \
    (try_step(step, status, HERE) ? latest_result() : retry_step(step, status, HERE))

/* Starts an operation, retries if the start is refused, and evaluates to the operation's id. */
#define START(start) (is_started(start, HERE) ? latest_op() : retry_start(start, HERE))

/* Awaits an operation whose failure is final. DO_ONCE() starts such an operation and awaits it. */
#define FINISH(op) FINISH_FOR(PIER_OK, op)
#define FINISH_FOR(status, op) finish(op, status, HERE)
#define DO_ONCE(start) FINISH(START(start))

/* A step for a call that returns NULL if it runs out of memory. */
#define MAKE(variable, call) DO(((variable) = (call)) ? PIER_OK : PIER_NO_MEMORY)

/* Closes a handle with the function `close`, and awaits the callback. */
#define CLOSE(close, handle)                                                                       \
    retry_step(closing(close(handle, record_tagged, next_tag())), PIER_OK, HERE)

/* Runs the loop until a condition holds. */
#define AWAIT(condition)                                                                           \
    for (pier_time since = os_clock(); !(condition);)                                              \
    run_one_turn(since, MS / 4, HERE)

/* Tells the runner about a status that one of the scenario's own callbacks received. Any thread may
 * call this. */
void note_status(int64_t status);

/* Whether the fault persists. If so, the clean-up after the first failure may have failed too. */
bool is_shortage(void);

/* Returns a path in a directory that is new for each execution of the scenario. */
const char *scenario_path(const char *name);

/* The rest is for the macros above. */
#define HERE                                                                                       \
    (location)                                                                                     \
    {                                                                                              \
        __FILE__, __LINE__                                                                         \
    }
typedef struct location {
    const char *file;
    int line;
} location;

bool try_step(pier_op op, pier_status expected, location where);
const pier_result *retry_step(pier_op op, pier_status expected, location where);
bool is_started(pier_op op, location where);
pier_op retry_start(pier_op op, location where);
const pier_result *finish(pier_op op, pier_status expected, location where);
const pier_result *latest_result(void);
pier_op latest_op(void);
pier_op *next_tag(void);
pier_op closing(pier_status status);
void run_one_turn(pier_time since, pier_time longest, location where);

#endif
