/* Makes each allocation and each system call fail in turn. Every outcome must be a status.
 *
 *   faults CHILD [PATTERN]
 *
 * CHILD is the path of the program built from test/helpers/child.c. A pattern such as "*tls*"
 * selects scenarios. If PIER_TRACE_FAULTS is set, each fault is printed before its run, which shows
 * which fault caused a crash. */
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
        handover_scenarios,
        local_scenarios,
        service_scenarios,
        datagram_scenarios,
        file_scenarios,
        system_scenarios,
        child_scenarios,
        task_scenarios,
        poller_scenarios,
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
