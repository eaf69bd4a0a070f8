/* A high-resolution timer ends the loop's waits. Wine has no wait completion packets, so under Wine
 * these tests implement them as Microsoft documents. */
#include "imports_win.h"

#include "foreign.h"

#include <winternl.h>

enum { HIGH_RESOLUTION = 0x2 };

static struct {
    HANDLE target; /* NULL unless the packet is in use */
    OVERLAPPED_ENTRY entry;
} packet;

static struct {
    bool lacks_high_resolution, fires_early;
    int64_t ticks_asleep;
    size_t timers_set, waits_by_tick, misuses;
} system_state;

static NTSTATUS NTAPI create_packet(HANDLE *made, ACCESS_MASK access, OBJECT_ATTRIBUTES *name)
{
    (void)access, (void)name;
    packet.target = NULL;
    *made = CreateEventW(NULL, TRUE, FALSE, NULL);
    return 0;
}

static NTSTATUS NTAPI associate_packet(HANDLE handle, HANDLE port, HANDLE target, void *key,
                                       void *context, NTSTATUS status, ULONG_PTR information,
                                       BOOLEAN *was_signalled)
{
    (void)handle, (void)port, (void)was_signalled;
    if (packet.target) {
        system_state.misuses++;
        return (NTSTATUS)STATUS_INVALID_PARAMETER;
    }
    packet.target = target;
    packet.entry = (OVERLAPPED_ENTRY){(ULONG_PTR)key, context, (ULONG)status, (DWORD)information};
    return 0;
}

static FARPROC WINAPI find_function(HMODULE module, const char *name)
{
    FARPROC found = GetProcAddress(module, name);
    if (!found && strcmp(name, "NtCreateWaitCompletionPacket") == 0)
        return (FARPROC)(any_function *)create_packet;
    if (!found && strcmp(name, "NtAssociateWaitCompletionPacket") == 0)
        return (FARPROC)(any_function *)associate_packet;
    return found;
}

/* Under Wine a port can be waited for, as any other object. */
static BOOL WINAPI take_packets(HANDLE port, OVERLAPPED_ENTRY *packets, ULONG most, ULONG *count,
                                DWORD timeout, BOOL alertable)
{
    system_state.waits_by_tick += timeout != 0 && timeout != INFINITE;
    if (!packet.target)
        return GetQueuedCompletionStatusEx(port, packets, most, count, timeout, alertable);
    if (WaitForMultipleObjects(2, (HANDLE[]){packet.target, port}, FALSE, timeout) != WAIT_OBJECT_0)
        return GetQueuedCompletionStatusEx(port, packets, most, count, 0, alertable);
    packet.target = NULL;
    packets[0] = packet.entry;
    *count = 1;
    return TRUE;
}

static HANDLE WINAPI create_timer(SECURITY_ATTRIBUTES *security, const WCHAR *name, DWORD flags,
                                  DWORD access)
{
    system_state.misuses += !(flags & HIGH_RESOLUTION);
    if (!system_state.lacks_high_resolution)
        return CreateWaitableTimerExW(security, name, flags, access);
    SetLastError(ERROR_INVALID_PARAMETER);
    return NULL;
}

static BOOL WINAPI set_timer(HANDLE timer, const LARGE_INTEGER *due, LONG period,
                             PTIMERAPCROUTINE routine, void *argument, BOOL resume)
{
    system_state.timers_set++;
    system_state.misuses += due->QuadPart >= 0; /* an absolute time would follow the date */
    LARGE_INTEGER chosen = {.QuadPart =
                                system_state.fires_early ? due->QuadPart / 2 - 1 : due->QuadPart};
    return SetWaitableTimer(timer, &chosen, period, routine, argument, resume);
}

static BOOL WINAPI read_counter(LARGE_INTEGER *ticks)
{
    QueryPerformanceCounter(ticks);
    ticks->QuadPart += system_state.ticks_asleep;
    return TRUE;
}

static void begin(bool has_high_resolution)
{
    free_loop();
    memset(&system_state, 0, sizeof system_state);
    system_state.lacks_high_resolution = !has_high_resolution;
    packet.target = NULL;
    WRAP_IMPORT(GetProcAddress, find_function);
    WRAP_IMPORT(GetQueuedCompletionStatusEx, take_packets);
    WRAP_IMPORT(CreateWaitableTimerExW, create_timer);
    WRAP_IMPORT(SetWaitableTimer, set_timer);
    replace_loop((pier_loop_opts){0});
}

static void assert_timers_are_not_early(void)
{
    for (pier_time length = 50 * PIER_MICROSECOND; length < 40 * MS; length *= 3) {
        pier_time start = os_clock();
        run_for(length);
        assert_true(os_clock() - start >= length);
    }
    assert_int_equal(system_state.misuses, 0);
}

TEST(no_wait_depends_on_the_systems_tick)
{
    begin(true);
    assert_timers_are_not_early();
    assert_loop_sleeps();
    assert_true(system_state.timers_set > 0);
    assert_int_equal(system_state.waits_by_tick, 0);
}

TEST(a_timer_is_not_early_even_if_the_systems_is)
{
    begin(true);
    system_state.fires_early = true;
    assert_timers_are_not_early();
}

TEST(a_sooner_timer_overtakes_the_one_that_the_loop_has_waited_for)
{
    begin(true);
    pier_op distant = pier_timer(loop, 10 * TEST_TIMEOUT, RECORD);
    pier_op job = pier_fs_stat(loop, path_of(""), RECORD);
    while (!outcome_of(job))
        pier_loop_step(loop, PIER_FOREVER);
    assert_timers_are_not_early();
    assert_null(outcome_of(distant));
}

static pier_status nap(void *user, const pier_job *job)
{
    (void)user;
    (void)job;
    os_sleep(100 * MS);
    return PIER_OK;
}

/* The performance counter goes on while the machine sleeps. A waitable timer does not. */
TEST(a_timer_from_before_the_machine_slept_does_not_hold_up_a_new_one)
{
    begin(true);
    WRAP_IMPORT(QueryPerformanceCounter, read_counter);
    await_ok(pier_job_start(loop, nap, RECORD)); /* this wait sets the timer for TEST_TIMEOUT */
    assert_true(system_state.timers_set > 0);

    LARGE_INTEGER frequency;
    QueryPerformanceFrequency(&frequency);
    system_state.ticks_asleep = 3600 * frequency.QuadPart;
    size_t before = system_state.timers_set;
    pier_loop_step(loop, 10 * MS);
    assert_true(system_state.timers_set > before);
}

TEST(deadlines_that_keep_moving_on_cost_no_call_each)
{
    begin(true);
    pair ends = connect_pair();
    system_state.timers_set = 0;
    pier_time start = os_clock();
    for (int i = 0; i < 200; i++) {
        pier_op read = pier_timeout(loop, pier_recv(ends.server, RECORD), TEST_TIMEOUT);
        pier_write(ends.client, "x", 1, NULL, NULL);
        await_ok(read);
    }
    size_t seconds = (size_t)((os_clock() - start) / PIER_SECOND);
    assert_in_range(system_state.timers_set, 0, 5 + seconds); /* it is set anew each second */
    assert_int_equal(system_state.waits_by_tick, 0);
}

TEST(a_loop_that_another_drives_has_the_same_timer)
{
    begin(true);
    pier_native waitable;
    assert_status(pier_loop_waitable(loop, &waitable), PIER_OK);
    pier_op timer = pier_timer(loop, 20 * MS, RECORD);
    for (int steps = 0; !outcome_of(timer); steps++) {
        assert_true(steps < 12 && foreign_wait(waitable, TEST_TIMEOUT));
        pier_loop_step(loop, 0);
    }
    free_loop();
    assert_int_equal(system_state.waits_by_tick + system_state.misuses, 0);
}

TEST(a_windows_without_such_timers_waits_by_its_tick)
{
    begin(false);
    assert_timers_are_not_early();
    assert_int_equal(system_state.timers_set, 0);
    assert_true(system_state.waits_by_tick > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(no_wait_depends_on_the_systems_tick),
        CASE(a_timer_is_not_early_even_if_the_systems_is),
        CASE(a_sooner_timer_overtakes_the_one_that_the_loop_has_waited_for),
        CASE(a_timer_from_before_the_machine_slept_does_not_hold_up_a_new_one),
        CASE(deadlines_that_keep_moving_on_cost_no_call_each),
        CASE(a_loop_that_another_drives_has_the_same_timer),
        CASE(a_windows_without_such_timers_waits_by_its_tick),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
