/* The model-based test: random calls on a loop, with every result checked against the contract.
 *
 *   PIER_MODEL_SEED    the first seed (default: 1)
 *   PIER_MODEL_COUNT   how many seeds (default: enough for a few seconds)
 *   PIER_MODEL_ON      "real" or "sim", to run only there
 *   PIER_MODEL_TRACE   if set, every call and callback is printed */
#include "model.h"

#include "fixture.h"

#include <errno.h>
#include <stdlib.h>

enum { REAL_SEEDS = 100, WINE_SEEDS = 40, SIMULATED_SEEDS = 200 };

static uint64_t setting(const char *name, uint64_t fallback)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return fallback;
    char *rest;
    errno = 0;
    uint64_t value = strtoull(text, &rest, 10);
    if (*text < '0' || *text > '9' || *rest || errno)
        fail_msg("%s is not a number", name);
    return value;
}

static bool is_chosen(const char *place)
{
    const char *chosen = getenv("PIER_MODEL_ON");
    if (!chosen || !*chosen)
        return true;
    if (strcmp(chosen, "real") != 0 && strcmp(chosen, "sim") != 0)
        fail_msg("%s is neither real nor sim", "PIER_MODEL_ON");
    return strcmp(chosen, place) == 0;
}

/* Stays true if a seed fails. The model's state is then unusable for the next test. */
static bool is_seed_running;

TEST(random_calls_keep_the_contract)
{
    SKIP_UNLESS(is_chosen("real"), "PIER_MODEL_ON");
    uint64_t first = setting("PIER_MODEL_SEED", 1);
    uint64_t count = setting("PIER_MODEL_COUNT", os_is_wine() ? WINE_SEEDS : REAL_SEEDS);
    const char *path_prefix = path_of("");
    is_seed_running = true;
    for (uint64_t i = 0; i < count; i++)
        run_real_seed(first + i, path_prefix);
    is_seed_running = false;
}

TEST(random_calls_keep_the_contract_under_simulated_faults_and_a_seed_repeats_its_history)
{
    SKIP_UNLESS(is_chosen("sim"), "PIER_MODEL_ON");
    SKIP_UNLESS(!is_seed_running, "a seed has failed already");
    uint64_t first = setting("PIER_MODEL_SEED", 1);
    uint64_t count = setting("PIER_MODEL_COUNT", SIMULATED_SEEDS);
    uint64_t digests = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t digest = run_simulated_seed(first + i);
        REQUIRE(run_simulated_seed(first + i) == digest, "a seed gives the same history twice");
        end_history();
        digests = digests * 31 + digest;
    }
    print_message("digest of all: %08lx%08lx\n", (unsigned long)(digests >> 32),
                  (unsigned long)(digests & UINT32_MAX));
}

/* The resolver opens handles on first use, and never closes them. */
static void look_up_a_name(void)
{
    await_ok(pier_resolve(loop, "localhost", 1, PIER_IPV4, RECORD));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(random_calls_keep_the_contract),
        CASE(random_calls_keep_the_contract_under_simulated_faults_and_a_seed_repeats_its_history),
    };
    extra_warm_up = look_up_a_name;
    start_watchdog();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    stop_watchdog();
    return failures;
}
