/* Records the history, and reports each way in which a seed can fail. */
#include "report.h"

#include "check.h"
#include "os.h"

#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { LINES_KEPT = 40, LINE_SIZE = 120 };

/* This is longer than any wait of the model, so it detects only a call that never returns. */
#define HANG (120 * PIER_SECOND)

static struct {
    _Atomic uint64_t seed;
    _Atomic pier_time began; /* 0 between seeds */
    atomic_bool is_simulated, is_watched;
    pier_sim_host *host;
    os_thread *watchdog;
    bool traces;
    char lines[LINES_KEPT][LINE_SIZE];
    size_t count;
} history;

bool is_tracing(void)
{
    return history.traces;
}

void print_line(void *context, const char *line)
{
    (void)context;
    fprintf(stderr, "%s\n", line);
}

void note(const char *format, ...)
{
    char *line = history.lines[history.count++ % LINES_KEPT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, LINE_SIZE, format, arguments);
    va_end(arguments);
    if (history.host)
        pier_sim_note(history.host, line);
    else if (history.traces)
        print_line(NULL, line);
}

/* NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c): after a crash there is nothing to lose */
static void report(const char *what)
{
    if (atomic_exchange(&history.began, 0) == 0)
        return;
    size_t first = history.count > LINES_KEPT ? history.count - LINES_KEPT : 0;
    for (size_t i = first; i < history.count && !history.traces; i++)
        fprintf(stderr, "    %s\n", history.lines[i % LINES_KEPT]);

    uint64_t seed = history.seed;
    const char *backend = history.is_simulated ? NULL : getenv("PIER_BACKEND");
    fprintf(stderr, "Seed %" PRIu64 " failed: %s\n", seed, what);
    fprintf(stderr,
            "Replay it with: %s%s%sPIER_MODEL_ON=%s PIER_MODEL_SEED=%" PRIu64
            " PIER_MODEL_COUNT=1 PIER_MODEL_TRACE=1\n",
            backend ? "PIER_BACKEND=" : "", backend ? backend : "", backend ? " " : "",
            history.is_simulated ? "sim" : "real", seed);
    if (!history.is_simulated)
        fprintf(stderr, "The OS's timing is not the seed's, so that may take many tries.\n");
    fflush(stderr);
}
/* NOLINTEND(bugprone-signal-handler,cert-sig30-c) */

void violated(const char *rule, const char *file, int line)
{
    report(rule);
    _assert_true(false, rule, file, line);
    abort();
}

static void on_crash(int number)
{
    signal(number, SIG_DFL);
    report(number == SIGABRT ? "it aborted" : "it crashed");
    raise(number);
}

/* The sanitizers call these, and then exit with no signal. */
void __asan_on_error(void);
void __ubsan_on_report(void);
void __tsan_on_report(const void *finding);

void __asan_on_error(void)
{
    report("AddressSanitizer has a finding");
}

void __ubsan_on_report(void)
{
    report("UndefinedBehaviorSanitizer has a finding");
}

void __tsan_on_report(const void *finding)
{
    (void)finding;
    report("ThreadSanitizer has a finding");
}

static void watch(void *argument)
{
    (void)argument;
    for (; history.is_watched; os_sleep(20 * PIER_MILLISECOND)) {
        pier_time began = history.began;
        if (began != 0 && os_clock() - began > HANG) {
            report("it hangs");
            _Exit(EXIT_FAILURE);
        }
    }
}

void start_watchdog(void)
{
    history.traces = getenv("PIER_MODEL_TRACE") != NULL;
    history.is_watched = true;
    history.watchdog = os_thread_start(watch, NULL);
}

void stop_watchdog(void)
{
    history.is_watched = false;
    os_thread_join(history.watchdog);
}

void begin_history(uint64_t seed, pier_sim_host *host)
{
    /* Install the handlers here, because cmocka installs its own for each test. */
    static const int crashes[] = {SIGABRT, SIGFPE, SIGILL, SIGSEGV};
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        signal(crashes[i], on_crash);
    history.seed = seed;
    history.host = host;
    history.is_simulated = host != NULL;
    history.count = 0;
    history.began = os_clock();
}

void end_history(void)
{
    history.began = 0;
}
