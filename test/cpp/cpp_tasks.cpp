/* pier.hpp: tasks, scopes, when_all and when_any, exceptions, and what happens when a loop ends. */
#include "support.hpp"

#include <limits>

using pier::task;

static task<int> number(int value)
{
    co_return value;
}

static task<int> number_after(pier::loop_ref home, std::chrono::milliseconds delay, int value)
{
    co_await pier::sleep(home, delay);
    co_return value;
}

static task<> throw_after(pier::loop_ref home, std::chrono::milliseconds delay, const char *text)
{
    static_cast<void>(co_await pier::sleep(home, delay).nothrow());
    throw std::logic_error(text);
}

static task<> fail_with(pier_status status)
{
    throw pier::error(status, 7);
    co_return;
}

/* Waits for ever at the given depth, and records why the wait ended. */
// NOLINTNEXTLINE(misc-no-recursion)
static task<> hang(pier::loop_ref home, pier_status &ended, int depth = 2)
{
    const tracked local;
    if (depth > 0) {
        co_await hang(home, ended, depth - 1);
        co_return;
    }
    pier::result<> woken = co_await pier::sleep(home, pier::forever).nothrow();
    ended = woken.status();
    woken.value();
}

/* Needs more turns of the loop after it has been cancelled. */
static task<> clean_up_slowly(pier::loop_ref home, bool &is_clean)
{
    static_cast<void>(co_await pier::sleep(home, pier::forever).nothrow());
    co_await pier::sleep(home, 2ms).shielded();
    is_clean = true;
}

TEST(times_are_rounded_up_and_saturate)
{
    using namespace std::chrono;
    using seconds_as_double = duration<double>;
    assert_int_equal(pier::to_time(3ms), 3 * PIER_MILLISECOND);
    assert_int_equal(pier::to_time(duration<int64_t, std::pico>(1001)), 2);
    assert_int_equal(pier::to_time(duration<int64_t, std::pico>(-1999)), -1);
    assert_int_equal(pier::to_time(duration<int, std::ratio<1, 3>>(1)), 333333334);
    assert_int_equal(pier::to_time(seconds_as_double(1e-12)), 1);
    assert_int_equal(pier::to_time(hours::max()), PIER_FOREVER);
    assert_int_equal(pier::to_time(hours::min()), INT64_MIN);
    assert_int_equal(pier::to_time(duration<uint64_t, std::nano>::max()), PIER_FOREVER);
    assert_int_equal(pier::to_time(seconds_as_double(1e300)), PIER_FOREVER);
    assert_int_equal(pier::to_time(seconds_as_double(-1e300)), INT64_MIN);
    assert_int_equal(pier::to_time(seconds_as_double(std::numeric_limits<double>::quiet_NaN())),
                     PIER_FOREVER);
}

TEST(a_status_is_an_error_code)
{
    const pier::error failure(PIER_REFUSED, 111);
    assert_true(failure.code() == std::errc::connection_refused);
    assert_false(failure.code() == std::errc::timed_out);
    assert_string_equal(failure.code().category().name(), "pier");
    assert_string_equal(failure.what(), pier_status_message(PIER_REFUSED));
    assert_int_equal(failure.os_error(), 111);
    assert_non_null(std::strstr(failure.describe().c_str(), "111"));
    assert_false(pier::make_error_code(PIER_OK));
    assert_true(&pier::make_error_code(PIER_BAD_TLS).default_error_condition().category() ==
                &pier::category());
}

static task<std::unique_ptr<int>> boxed(int value)
{
    co_return std::make_unique<int>(co_await number(value));
}

TEST(run_gives_the_value_or_the_exception)
{
    pier::loop home = new_loop();
    assert_int_equal(*home.run(boxed(5)), 5);
    assert_throws("own", home.run(throw_after(home, 1ms, "own")));
    assert_fails(PIER_TIMED_OUT, home.run(pier::sleep(home, 1h).timeout(1ms)));
    const pier::result<> failed = home.run(fail_with(PIER_RESET).nothrow());
    assert_status(failed.status(), PIER_RESET);
    assert_int_equal(failed.os_error(), 7);
    assert_fails(PIER_RESET, failed.value());
    const auto boxes = home.run(boxed(6).nothrow());
    assert_int_equal(**boxes + *boxes->get(), 12);
    assert_false(home.busy());
    assert_int_equal(home.stats().operations, 0);
}

static task<int> count_down(int depth) // NOLINT(misc-no-recursion)

{
    if (depth == 0)
        co_return 0;
    const int below = co_await count_down(depth - 1);
    co_return below + 1;
}

/* Either half would overflow a stack of 8 MiB if an await used even one stack frame. */
TASK_TEST(awaits_do_not_grow_the_stack)
{
    int sum = 0;
    for (int i = 0; i < 200000; i++)
        sum += co_await number(1);
    assert_int_equal(sum, 200000);
    sum = co_await count_down(100000);
    assert_int_equal(sum, 100000);
}

/* GCC 12 lays out the frames of these two wrongly, because they have no local variable. */
static task<int> await_in_conditions(const pier::stream &reader, tracked)
{
    while (co_await reader.recv()) {
    }
    if (co_await number(1) == 1)
        co_return 7;
    co_return 0;
}

static task<> await_in_a_condition(int &steps)
{
    if (co_await pier::current_status() == PIER_OK)
        steps++;
}

TASK_TEST(a_task_without_variables_can_await_in_a_condition)
{
    auto [writer, reader] = pier::memory_pair(home);
    co_await pier::when_all(writer.write("text"), writer.shutdown());
    static_cast<void>(await_in_conditions(reader, tracked()));
    int steps = co_await await_in_conditions(reader, tracked());
    const pier::scope members(home);
    members.spawn(await_in_a_condition(steps));
    co_await members.join();
    assert_int_equal(steps, 8);
    assert_int_equal(tracked::alive, 0);
}

static task<> outlast_deadline(pier::loop_ref home, pier::stream &writer, int &steps)
{
    pier_status ended = PIER_OK;
    assert_fails(PIER_TIMED_OUT, co_await hang(home, ended));
    assert_fails(PIER_TIMED_OUT, co_await writer.write("never"));
    assert_fails(PIER_TIMED_OUT, co_await writer.flush_close());
    assert_true(writer);
    ended = co_await pier::current_status();
    assert_status(ended, PIER_TIMED_OUT);

    co_await writer.write("bye").shielded();
    steps = co_await number_after(home, 1ms, 3).shielded();
    assert_fails(PIER_TIMED_OUT, co_await hang(home, ended).shielded().timeout(1ms));
    assert_fails(PIER_TIMED_OUT, co_await hang(home, ended).timeout(1ms).shielded());
    assert_fails(PIER_TIMED_OUT, co_await pier::sleep(home, 0s));
    co_await writer.close();
    assert_false(writer);
}

TASK_TEST(a_deadline_fails_every_later_await_except_in_a_shield)
{
    auto [writer, reader] = pier::memory_pair(home);
    int steps = 0;
    co_await outlast_deadline(home, writer, steps).deadline(home.now() + 2ms);
    assert_int_equal(steps, 3);
    const pier::buf sent = co_await reader.read_line();
    assert_text(sent.text(), "bye");
    assert_int_equal(tracked::alive, 0);
}

TASK_TEST(a_timeout_fails_only_its_own_await)
{
    assert_fails(PIER_TIMED_OUT, co_await pier::sleep(home, 1h).timeout(1ms));
    assert_fails(PIER_TIMED_OUT,
                 co_await pier::sleep(home, 1h).timeout(1h).deadline(home.now() + 1ms));
    assert_fails(PIER_TIMED_OUT,
                 co_await pier::sleep(home, 1h).timeout(1ms).deadline(home.now() + 1h));
    const pier::time_point due = home.now() + 2ms;
    co_await pier::sleep_until(home, due);
    assert_true(home.now() >= due);
}

TEST(no_modifier_lifts_a_timeout)
{
    pier::loop home = new_loop();
    const pier::time_point soon = home.now() + 1ms, late = soon + 1h;
    auto slow = [&] { return number_after(home, 10s, 1); };
    assert_status(home.run(slow().shielded().nothrow().timeout(1ms)).status(), PIER_TIMED_OUT);
    assert_status(home.run(slow().timeout(1ms).nothrow().shielded()).status(), PIER_TIMED_OUT);
    assert_fails(PIER_TIMED_OUT, home.run(slow().timeout(1ms).timeout(1h)));
    assert_fails(PIER_TIMED_OUT, home.run(slow().deadline(soon).deadline(late)));
    assert_fails(PIER_TIMED_OUT, home.run(pier::sleep(home, 10s).timeout(1ms).timeout(1h)));
    assert_fails(PIER_TIMED_OUT, home.run(pier::sleep(home, 10s).deadline(soon).deadline(late)));
}

TASK_TEST(a_join_waits_for_tasks_and_operations_and_throws_the_first_failure)
{
    pier::scope members = co_await pier::open_scope();
    bool has_fired = false;
    members.add(
        pier::sleep(home, 3ms).then([&](pier::result<> fired) { has_fired = bool(fired); }));
    members.spawn(fail_with(PIER_RESET));
    members.spawn(fail_with(PIER_REFUSED));
    assert_fails(PIER_RESET, co_await members.join());
    assert_true(has_fired);
    assert_false(members);
    assert_fails(PIER_CLOSED, members.spawn(number(1)));
}

TASK_TEST(a_cancel_reaches_nested_tasks_and_is_not_a_failure)
{
    pier::scope outer(home);
    pier::scope inner = outer.open_child();
    pier_status first = PIER_OK, second = PIER_OK;
    bool is_clean = false;
    const pier_op id = inner.spawn(hang(home, first));
    inner.spawn(hang(home, second));
    inner.spawn(clean_up_slowly(home, is_clean));
    assert_int_equal(tracked::alive, 0);
    co_await pier::sleep(home, 1ms);
    assert_int_equal(tracked::alive, 6);

    home.cancel(id);
    while (tracked::alive > 3)
        co_await pier::sleep(home, 1ms);
    assert_status(first, PIER_CANCELLED);
    assert_status(second, PIER_OK);

    outer.cancel();
    co_await inner.join();
    assert_status(second, PIER_CANCELLED);
    assert_true(is_clean);
    assert_int_equal(tracked::alive, 0);
}

TASK_TEST(a_join_reports_deadlines)
{
    pier_status ended = PIER_OK;
    pier::scope timed(home);
    timed.timeout(1ms);
    timed.spawn(hang(home, ended));
    assert_fails(PIER_TIMED_OUT, co_await timed.join());
    assert_status(ended, PIER_TIMED_OUT);

    pier::scope with_late_member(home);
    with_late_member.spawn(hang(home, ended).timeout(1ms));
    assert_fails(PIER_TIMED_OUT, co_await with_late_member.join());

    /* This scope is not inside the task that joins it. */
    bool is_clean = false;
    pier::scope apart(home);
    apart.spawn(clean_up_slowly(home, is_clean));
    assert_fails(PIER_TIMED_OUT, co_await apart.join().timeout(1ms));
    assert_true(is_clean);
}

TASK_TEST(with_scope_waits_for_its_members_after_an_exception)
{
    bool is_clean = false;
    auto body = [&, kept = tracked()](pier::scope &members) -> task<> {
        members.spawn(clean_up_slowly(home, is_clean));
        co_await throw_after(home, 1ms, "body");
    };
    assert_throws("body", co_await pier::with_scope(body));
    assert_true(is_clean);
    assert_int_equal(tracked::alive, 1);

    const int value = co_await pier::with_scope([&](pier::scope &members) -> task<int> {
        members.add(pier::sleep(home, 1ms).then([&](auto) { is_clean = false; }));
        co_return 4;
    });
    assert_int_equal(value, 4);
    assert_false(is_clean);
}

TASK_TEST(with_scope_keeps_a_failure_that_came_before_its_cancellation)
{
    auto body = [&](pier::scope &members) -> task<> {
        members.spawn(fail_with(PIER_RESET));
        co_await pier::sleep(home, 1ms).shielded();
        co_await pier::sleep(home, 1h);
    };
    assert_fails(PIER_RESET, co_await pier::with_scope(body).timeout(1ms));
}

TASK_TEST(when_all_gives_every_value)
{
    auto [one, nothing, two, failed] =
        co_await pier::when_all(number_after(home, 2ms, 1), pier::sleep(home, 1ms), boxed(2),
                                fail_with(PIER_RESET).nothrow());
    assert_int_equal(one, 1);
    assert_int_equal(*two, 2);
    assert_status(failed.status(), PIER_RESET);

    std::vector<task<int>> tasks;
    tasks.reserve(3);
    for (int i = 0; i < 3; i++)
        tasks.push_back(number_after(home, (3 - i) * 1ms, i));
    std::vector<int> values = co_await pier::when_all(std::move(tasks));
    assert_true(values == (std::vector{0, 1, 2}));
    values = co_await pier::when_all(std::vector<task<int>>());
    assert_true(values.empty());
}

TASK_TEST(when_all_and_when_any_cancel_the_rest_and_wait)
{
    bool is_clean = false;
    assert_throws("first",
                  co_await pier::when_all(clean_up_slowly(home, is_clean),
                                          throw_after(home, 1ms, "first"), pier::sleep(home, 1h)));
    assert_true(std::exchange(is_clean, false));

    auto [first, slept, value, cleaned] = co_await pier::when_any(
        pier::sleep(home, 1h), number_after(home, 1ms, 9), clean_up_slowly(home, is_clean));
    assert_int_equal(first, 1);
    assert_false(slept);
    assert_int_equal(value.value_or(0), 9);
    assert_true(std::exchange(is_clean, false));

    assert_fails(PIER_TIMED_OUT,
                 co_await pier::when_any(pier::sleep(home, 1h), clean_up_slowly(home, is_clean))
                     .timeout(1ms));
    assert_true(is_clean);

    std::vector<pier::operation<>> timers;
    assert_fails(PIER_INVALID, co_await pier::when_any(std::exchange(timers, {})));
    timers.push_back(pier::sleep(home, 1h));
    timers.push_back(pier::sleep(home, 1ms));
    auto [index, fired] = co_await pier::when_any(std::move(timers));
    assert_int_equal(index, 1);
    assert_true(!fired[0] && fired[1]);
}

TASK_TEST(the_loser_of_when_any_keeps_its_bytes_and_leaks_no_handle)
{
    auto [writer, reader] = pier::memory_pair(home);
    co_await writer.write("one\ntwo\n");
    co_await reader.read_line();
    auto [first, line, ready] = co_await pier::when_any(reader.read_line().shielded(), number(1));
    assert_int_equal(first, 1);
    assert_text(line.value().text(), "two");

    const pier::listener door = pier::listen(home, "127.0.0.1", 0);
    co_await pier::when_any(door.accept().shielded(), pier::connect(home, door.addr()).shielded());
    assert_handles(home, 3);
    assert_fails(PIER_RESET, co_await pier::when_all(door.accept().shielded(),
                                                     pier::connect(home, door.addr()).shielded(),
                                                     fail_with(PIER_RESET)));
    assert_handles(home, 3);
}

TEST(an_exception_with_no_caller_stops_the_loop_and_none_is_lost)
{
    pier::loop home = new_loop();
    const pier_op endless = pier::sleep(home, pier::forever).detach();
    pier::sleep(home, 0s).then([](auto) { throw std::logic_error("one"); });
    pier::sleep(home, 0s).then([](auto) { throw std::logic_error("two"); });
    assert_throws("one", home.run());
    assert_throws("two", home.run());
    home.post([] { throw std::logic_error("post"); });
    assert_throws("post", home.step(1h));
    home.spawn(throw_after(home, 1ms, "spawned"));
    assert_throws("spawned", home.run());

    pier_status ended = PIER_OK;
    home.spawn(throw_after(home, 1ms, "beside"));
    assert_throws("beside", home.run(hang(home, ended)));
    assert_status(ended, PIER_CANCELLED);

    assert_throws("loser", home.run(pier::when_any(number(1), throw_after(home, 1h, "loser"))));

    home.cancel(endless);
    pier::scope unjoined(home);
    unjoined.spawn(throw_after(home, 0ms, "unjoined"));
    home.run();
    unjoined = {};
    assert_throws("unjoined", home.rethrow());

    /* No stop is left over. */
    assert_int_equal(home.run(number_after(home, 2ms, 1)), 1);
    home.spawn(throw_after(home, 1h, "at the end"));
    assert_throws("at the end", home.close());
}

TEST(a_stop_cancels_the_task_that_is_run)
{
    pier::loop home = new_loop();
    pier_status ended = PIER_OK;
    pier::sleep(home, 1ms).then([&](auto) { home.stop(); });
    assert_fails(PIER_CANCELLED, home.run(hang(home, ended)));
    bool is_clean = false;
    home.stop();
    home.run(clean_up_slowly(home, is_clean));
    assert_true(is_clean);
    assert_int_equal(home.run(number_after(home, 1ms, 1)), 1);
}

static task<> hold_everything(pier::loop_ref home, pier_status &ended, pier_status &in_shield)
{
    const tracked local;
    auto [writer, reader] = pier::memory_pair(home);
    pier::scope members = co_await pier::open_scope();
    members.spawn(hang(home, ended).shielded());
    static_cast<void>(
        co_await pier::when_all(members.join(), reader.recv(), hang(home, ended).timeout(1h))
            .nothrow());
    const pier::result<> late = co_await pier::sleep(home, 0s).shielded().nothrow();
    in_shield = late.status();
    co_await writer.write("throws");
}

/* Frees a loop in each way that it can be freed, after each number of steps. */
TEST(freeing_the_loop_unwinds_every_task)
{
    enum { destructor, callback, released, borrowed, ways };
    for (int round = 0; round < ways * 3; round++) {
        const int way = round % ways;
        pier::loop owner = new_loop();
        pier::loop_ref home = owner;
        pier_loop *raw = way >= released ? owner.release() : nullptr;
        if (way == borrowed)
            home = pier::loop_ref::borrow(raw);
        pier_status ended = PIER_OK, in_shield = PIER_OK;
        home.spawn(hold_everything(home, ended, in_shield));
        pier::sleep(home, 1h).then([kept = tracked()](pier::result<> woken) { woken.value(); });
        for (int step = 0; step < round / ways; step++)
            home.step(0s);
        if (way == callback) {
            home.post([&] { owner.close(); });
            assert_fails(PIER_CLOSED, home.run());
        }
        owner.close();
        pier_loop_free(raw);
        home.rethrow();
        assert_false(home);
        assert_int_equal(tracked::alive, 0);
        if (round >= ways * 2) {
            assert_status(ended, PIER_CLOSED);
            assert_status(in_shield, PIER_CLOSED);
        }
    }
}

TEST(a_callback_can_cancel_tasks_and_then_free_the_loop)
{
    pier::loop home = new_loop();
    const pier::scope members(home);
    pier_status member = PIER_OK, alone = PIER_OK;
    members.spawn(hang(home, member));
    const pier_op id = home.spawn(hang(home, alone));
    pier::sleep(home, 1ms).then([&](auto) {
        members.cancel();
        home.cancel(id);
        home.close();
    });
    assert_fails(PIER_CLOSED, home.run());
    assert_status(member, PIER_CANCELLED);
    assert_status(alone, PIER_CANCELLED);
}

TEST(handles_and_scopes_that_outlive_their_loop_are_empty)
{
    pier::loop home = new_loop();
    auto [writer, reader] = pier::memory_pair(home);
    const pier::listener door = pier::listen(home, "127.0.0.1", 0);
    const pier::scope members(home);
    const pier::buf kept = pier::buf::copy(home, "kept");
    pier::operation<> unstarted = writer.write(std::string("copied"));
    home.close();

    assert_null(writer.get());
    assert_null(reader.release());
    assert_null(members.get());
    assert_text(kept.text(), "kept");
    assert_fails(PIER_CLOSED, std::move(unstarted).detach());
    assert_status(writer.recv().nothrow().detach(), PIER_CLOSED);
    assert_fails(PIER_CLOSED, door.addr());
    assert_fails(PIER_CLOSED, members.spawn(number(1)));
    assert_fails(PIER_CLOSED, home.run());
    assert_fails(PIER_CLOSED, new_loop().run(writer.close()));
}

TASK_TEST(misuse_is_invalid)
{
    pier::loop other = new_loop();
    assert_fails(PIER_INVALID, co_await pier::sleep(other, 0s));
    assert_false(other.busy());
    assert_fails(PIER_INVALID, home.run(number(1)));
    pier::stream none;
    assert_fails(PIER_INVALID, co_await none.recv());
    assert_fails(PIER_INVALID, co_await none.close());
    assert_fails(PIER_INVALID, co_await pier::scope().join());
    assert_fails(PIER_INVALID, co_await pier::fs::stat(home, std::string_view("/\0tmp", 5)));
    assert_fails(PIER_INVALID, pier::listen(home, std::string_view("127.0.0.1\0x", 11), 0));
    const pier::scope members(home);
    members.spawn(number_after(home, 1h, 1));
    assert_fails(PIER_INVALID, co_await pier::when_all(members.join(), members.join()));
}

/* An awaitable of the application's own, which resumes the task from a callback. */
struct next_turn : std::suspend_always {
    const pier::loop_ref *home;

    void await_suspend(std::coroutine_handle<> waiting) const
    {
        home->post([waiting] { waiting.resume(); });
    }
};

static task<> await_foreign(pier::loop_ref home, int &steps)
{
    const tracked local;
    const next_turn turn{{}, &home};
    co_await turn;
    steps += co_await number(1);
    co_await turn;
}

TASK_TEST(a_task_can_await_the_applications_own_awaitable)
{
    int steps = 0;
    co_await await_foreign(home, steps);
    const pier::scope members(home);
    members.spawn(await_foreign(home, steps));
    co_await members.join();
    assert_int_equal(steps, 2);
    assert_int_equal(tracked::alive, 0);
}

static task<> use_much(pier::loop_ref home)
{
    const tracked local;
    auto [writer, reader] = pier::memory_pair(home);
    co_await pier::when_all(writer.write(std::string("text\n")), reader.read_line()).timeout(1h);
    co_await pier::with_scope([&](pier::scope &members) -> task<> {
        members.spawn(number_after(home, 0ms, 1));
        members.add(pier::sleep(home, 0s).then([kept = tracked()](auto) {}));
        co_return;
    });
}

TEST(a_lack_of_memory_at_any_point_is_a_status)
{
    size_t successes = 0;
    for (bool has_failed = true; has_failed; successes++) {
        pier::loop home = new_loop();
        fail_allocations_after(successes);
        pier_status status = PIER_OK;
        try {
            home.run(use_much(home));
        } catch (const pier::error &failure) {
            status = failure.status();
        }
        has_failed = allow_allocations();
        if (status != PIER_OK)
            assert_status(status, has_failed ? PIER_NO_MEMORY : PIER_OK);
        home.close();
        assert_int_equal(tracked::alive, 0);
    }
    assert_true(successes > 4);
}

TEST(diagnostics_take_lambdas)
{
    pier::loop home = new_loop();
    assert_true(home.wall_time() > std::chrono::sys_seconds(1000000000s));
    const pier_op timer = pier::sleep(home, 1h).background().detach();
    std::string lines;
    pier::for_each_item(home, [&](const pier_item &item) {
        lines += item.id == timer ? pier::to_string(item) : "";
    });
    assert_true(lines.starts_with("timer"));
    assert_throws("visit",
                  pier::for_each_item(home, [](auto &) { throw std::logic_error("visit"); }));

    pier::on_slow(home, 1ms,
                  [home = pier::loop_ref(home), kept = tracked()](const pier_item &item) {
                      pier::on_slow(home, 1h, [kept](auto &) {});
                      throw std::logic_error(item.kind);
                  });
    pier::sleep(home, 0s).then([](auto) { os_sleep(20 * MS); });
    assert_throws("timer", home.run());
    assert_int_equal(tracked::alive, 1);
    home.close();
    assert_int_equal(tracked::alive, 0);
}

static pier_status c_function(pier_task *self, void *argument) noexcept
{
    const pier_result *result = PIER_AWAIT(self, pier_timer, pier_task_loop(self), 0);
    *static_cast<int *>(argument) += result->status == PIER_OK;
    return PIER_AWAIT_WITHIN(self, 1, pier_timer, pier_task_loop(self), PIER_FOREVER)->status;
}

TEST(the_c_macros_and_c_tasks_work_in_cpp)
{
    pier::loop home = new_loop();
    int steps = 0;
    const pier_result *result =
        PIER_RUN(home.get(), pier_task_start, home.get(), nullptr, c_function, &steps);
    assert_status(result->status, PIER_TIMED_OUT);
    assert_fails(PIER_TIMED_OUT, home.run(pier::c_task(home, c_function, &steps)));
    assert_int_equal(steps, 2);
}

int main()
{
    const CMUnitTest tests[] = {
        CASE(times_are_rounded_up_and_saturate),
        CASE(a_status_is_an_error_code),
        CASE(run_gives_the_value_or_the_exception),
        CASE(awaits_do_not_grow_the_stack),
        CASE(a_task_without_variables_can_await_in_a_condition),
        CASE(a_deadline_fails_every_later_await_except_in_a_shield),
        CASE(a_timeout_fails_only_its_own_await),
        CASE(no_modifier_lifts_a_timeout),
        CASE(a_join_waits_for_tasks_and_operations_and_throws_the_first_failure),
        CASE(a_cancel_reaches_nested_tasks_and_is_not_a_failure),
        CASE(a_join_reports_deadlines),
        CASE(with_scope_waits_for_its_members_after_an_exception),
        CASE(with_scope_keeps_a_failure_that_came_before_its_cancellation),
        CASE(when_all_gives_every_value),
        CASE(when_all_and_when_any_cancel_the_rest_and_wait),
        CASE(the_loser_of_when_any_keeps_its_bytes_and_leaks_no_handle),
        CASE(an_exception_with_no_caller_stops_the_loop_and_none_is_lost),
        CASE(a_stop_cancels_the_task_that_is_run),
        CASE(freeing_the_loop_unwinds_every_task),
        CASE(a_callback_can_cancel_tasks_and_then_free_the_loop),
        CASE(handles_and_scopes_that_outlive_their_loop_are_empty),
        CASE(misuse_is_invalid),
        CASE(a_task_can_await_the_applications_own_awaitable),
        CASE(a_lack_of_memory_at_any_point_is_a_status),
        CASE(diagnostics_take_lambdas),
        CASE(the_c_macros_and_c_tasks_work_in_cpp),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
