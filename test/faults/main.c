/* Each allocation and each call to the OS fails in turn, and every outcome is a status.
 *
 *   faults CHILD [PATTERN]
 *
 * CHILD is the path of test/helpers/child.c's program. A pattern such as "*tls*" chooses scenarios.
 * With PIER_TRACE_FAULTS set it names each fault before the run, which tells what a crash was of.
 */
#include "children.h"
#include "files.h"
#include "runner.h"

#if TEST_TLS
#include "certificates.h"
#endif

enum { MAX_SCENARIOS = 64 };

static int warm_up(void **state)
{
#if TEST_TLS
    set_up_for_tls(state);
#endif
    return warm_up_children(state) || files_warm_up(state);
}

int main(int count, char **arguments)
{
    /* clang-format off */
    const scenario *const lists[] = {
        loop_scenarios,
        stream_scenarios,
        service_scenarios,
        file_scenarios,
        system_scenarios,
#if TEST_TLS
        tls_scenarios,
#endif
    };
    /* clang-format on */
    static struct CMUnitTest tests[MAX_SCENARIOS];
    size_t total = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const scenario *each = lists[i]; each->name; each++) {
            assert_true(total < MAX_SCENARIOS);
            tests[total++] = (struct CMUnitTest){each->name, try_every_fault, fixture_set_up,
                                                 end_scenario, (void *)(uintptr_t)each};
        }
    }
    assert_in_range(count, 2, 3);
    find_programs(arguments[1]);
    if (count == 3)
        cmocka_set_test_filter(arguments[2]);
    int failures = _cmocka_run_group_tests("faults", tests, total, warm_up, NULL);
    print_totals();
    return failures;
}
