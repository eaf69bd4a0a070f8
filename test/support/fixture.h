/* What every conformance test starts with: a loop, a log of results, and a directory.
 *
 * A test starts an operation with RECORD as its callback and awaits its id. After each test the
 * loop is freed, and it is checked that no operation had two callbacks and that no byte of memory
 * and no descriptor is left. */
#ifndef TEST_FIXTURE_H
#define TEST_FIXTURE_H

#include "check.h"
#include "os.h"

#include <string.h>

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define GIB (UINT64_C(1024) * MIB)
#define MS PIER_MILLISECOND

/* How long a test waits for something that should come. */
#define TEST_TIMEOUT (60 * PIER_SECOND)

#define NOT_UNDER_WINE(reason) SKIP_UNLESS(!os_is_wine(), reason)
#define NOT_SIMULATED(reason) SKIP_UNLESS(!os_sim_host(), reason)
#define NEEDS_THREADS() NOT_SIMULATED("a simulation has one thread")

int fixture_set_up(void **state);
int fixture_tear_down(void **state);
#define CASE(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, fixture_tear_down)

/* If set, it runs before the first test, to use what keeps handles open for good. */
extern void (*further_warm_up)(void);

/* How long the check after a test waits for other threads to close their descriptors. */
extern int close_timeout_ms;

/* The loop. A test that frees it sets this to NULL. */
extern pier_loop *loop;
void replace_loop(pier_loop_opts opts);
void free_loop(void);
#define ON_THIS_HOST PIER_OPTS(pier_loop_opts, .host = os_sim_host()) /* for a further loop */
pier_loop_stats stats(void);

/* The loop's allocator counts, and can be made to fail. */
extern const pier_allocator counting_allocator;
size_t bytes_allocated(void);
size_t allocations(void);
void fail_allocations_after(size_t successes);
/* Returns whether any failed. */
bool allow_allocations(void);

/* A copy of a result. It and all that it points to last until the test ends. */
typedef struct outcome {
    pier_result result;
    size_t order; /* among all recorded callbacks */
} outcome;

void record(void *user, const pier_result *result);
#define RECORD record, NULL

/* For a callback that has no id: a post's or a close's. It is awaited by the id that `tag` has. */
void record_tagged(void *tag, const pier_result *result);
pier_op *new_tag(void);

/* Empties the log. A new loop's ids are the old one's again, so replace_loop() does this. */
void forget_outcomes(void);

/* NULL while the callback has not come. */
const outcome *outcome_of(pier_op op);

/* Runs the loop until the operation's callback has come. The outcome lasts until the test ends. */
#define await(op) await_at(op, __FILE__, __LINE__)
const pier_result *await_at(pier_op op, const char *file, int line);

/* The same, for one that must end with that status. */
#define await_status(op, status) await_status_at(op, status, __FILE__, __LINE__)
#define await_ok(op) await_status(op, PIER_OK)
const pier_result *await_status_at(pier_op op, pier_status status, const char *file, int line);

#define assert_status(actual, expected)                                                            \
    assert_string_equal(pier_status_name(actual), pier_status_name(expected))

/* Both callbacks come, in this order. */
#define assert_before(first, second)                                                               \
    do {                                                                                           \
        await(first);                                                                              \
        await(second);                                                                             \
        assert_true(outcome_of(first)->order < outcome_of(second)->order);                         \
    } while (0)

#define RUN_UNTIL(condition)                                                                       \
    for (pier_time give_up = os_clock() + TEST_TIMEOUT; !(condition);                              \
         pier_loop_step(loop, 10 * MS))                                                            \
    assert_true(os_clock() < give_up)

/* The same without running the loop. */
#define SLEEP_UNTIL(condition)                                                                     \
    for (pier_time give_up = os_clock() + TEST_TIMEOUT; !(condition); os_sleep(MS))                \
    assert_true(os_clock() < give_up)

/* Runs the loop for a while, to show that something does not happen. */
void run_for(pier_time duration);

/* Asserts that, with nothing to do, the loop sleeps. */
void assert_loop_sleeps(void);

/* Memory that lasts until the loop has been freed: zeroed, or filled with the pattern. */
void *scratch(size_t size);
uint8_t *patterned(size_t size);

/* Calls it once the loop has been freed. */
void at_end_of_test(void (*clean_up)(void *argument), void *argument);

/* Cancels an operation or has it time out, now or soon. */
void interrupt_at_random(pier_op op, uint64_t *seed);

/* The pattern never repeats within 4 GiB, so a lost, doubled or misplaced byte shows. */
void assert_pattern(const void *data, size_t size, uint64_t offset);

/* How many layers each end of a connection has in this run; see layers.h. */
size_t layer_count(void);
/* What those of one end may hold: each a batch of output, or a buffer of input as it came and one
 * as it was decoded. */
#define LAYER_MEMORY (layer_count() * 130 * KIB)

/* Connections. */
typedef struct pair {
    pier_stream *client, *server;
} pair;

pier_listener *listen_on(const char *host, const pier_tcp_opts *opts);
void close_listener(pier_listener *listener);
uint16_t port_of(pier_listener *listener);
uint16_t local_port_of(pier_stream *stream);
pair connect_to(pier_listener *listener, const char *host, const pier_tcp_opts *opts);
pair connect_pair(void);
pair memory_pair(void); /* never with layers */
/* With small buffers in the OS, so that STALLING_SIZE bytes cannot leave unless the peer reads. */
pair connect_narrow_pair(void);
#define STALLING_SIZE (8 * MIB)
/* Starts such a write, and runs the loop until it has begun. */
pier_op stall(pier_stream *stream);

void send_text(pier_stream *stream, const char *text);
void expect_text(pier_stream *stream, const char *text);
/* Reads the pattern from `offset` on, until the stream gives `end`. Returns how much came. */
uint64_t expect_pattern_until(pier_stream *stream, uint64_t offset, pier_status end);
void close_stream(pier_stream *stream);
void reset_stream(pier_stream *stream);

/* Files, by their names in the test's directory. */
const char *path_of(const char *name);
pier_file *open_file(const char *name, uint32_t flags);
void close_file(pier_file *file);
void make_file(const char *name, const void *data, size_t size);
void expect_file(const char *name, const void *data, size_t size);

#endif
