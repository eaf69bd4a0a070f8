/* Running a scenario once for each call of the library's that can fail in it.
 *
 * A scenario is ordinary use of the API, written as steps. A step that meets the fault must report
 * it with the right status, and is then taken again, when it must succeed with nothing lost. Where
 * a failure is final, as that of a write is, the scenario ends there and runs anew on the same
 * loop. So it keeps on its stack nothing that an operation borrows, and need close nothing. */
#ifndef TEST_RUNNER_H
#define TEST_RUNNER_H

#include "fixture.h"
#include "inject.h"

typedef struct scenario {
    const char *name; /* a sentence, as a test's is */
    void (*execute)(void);
    /* Optional, and without faults. The first runs once, and the second before each play. */
    void (*set_up)(void), (*prepare_files)(void);
    uint32_t send_file; /* for the loop */
} scenario;

/* clang-format off */
#define SCENARIO(function, ...) {#function, function, __VA_ARGS__}
/* clang-format on */

/* Each list ends with an empty one. */
extern const scenario loop_scenarios[], stream_scenarios[], service_scenarios[], file_scenarios[],
    system_scenarios[], tls_scenarios[];

/* A cmocka test whose state is a scenario, and its tear-down. */
void try_every_fault(void **state);
int end_scenario(void **state);
void print_totals(void);

/* Takes a step: a start function with RECORD as its callback, or a call that returns a status. */
#define DO(step) DO_FOR(PIER_OK, step)
#define DO_FOR(status, step)                                                                       \
    (try_step(step, status, HERE) ? latest_result() : retry_step(step, status, HERE))

/* Starts an operation, again if it is refused, and gives its id. */
#define START(start) (is_started(start, HERE) ? latest_op() : retry_start(start, HERE))

/* Awaits an operation whose failure is final. */
#define FINISH(op) FINISH_FOR(PIER_OK, op)
#define FINISH_FOR(status, op) finish(op, status, HERE)
#define DO_ONCE(start) FINISH(START(start))

/* For a call that returns NULL without memory. */
#define MAKE(variable, call) DO(((variable) = (call)) ? PIER_OK : PIER_NO_MEMORY)

/* Closes a handle with one of the close functions, and awaits that. */
#define CLOSE(close, handle)                                                                       \
    retry_step(closing(close(handle, record_tagged, next_tag())), PIER_OK, HERE)

/* Runs the loop until a condition holds. */
#define AWAIT(condition)                                                                           \
    for (pier_time since = os_clock(); !(condition);)                                              \
    run_one_turn(since, MS / 4, HERE)

/* Tells of a status that a callback of the scenario's own got. Any thread. */
void note_status(int64_t status);

/* Whether the fault is one that lasts, so that cleaning up after it may have failed too. */
bool is_shortage(void);

/* A path in a directory that is new for each play. */
const char *scenario_path(const char *name);

/* What the macros use. */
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
