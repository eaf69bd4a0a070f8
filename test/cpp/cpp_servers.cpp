/* pier.hpp: servers, groups of loops, other threads, and TLS. */
#include "support.hpp"

using pier::task;

static task<> echo(pier::stream client)
{
    try {
        while (pier::buf input = co_await client.recv())
            co_await client.write(input);
    } catch (const pier::error &) { /* a reset ends only this connection */
    }
}

static task<pier::stream> talk_to(pier::loop_ref home, pier_addr addr)
{
    pier::stream client = co_await pier::connect(home, addr);
    co_await client.write("hello\n");
    const pier::buf reply = co_await client.read_line();
    assert_text(reply.text(), "hello");
    co_return client;
}

static task<> wait_until_none_is_tracked(pier::loop_ref home)
{
    while (tracked::alive > 0)
        co_await pier::sleep(home, 1ms);
}

TASK_TEST(a_handler_lives_as_long_as_its_tasks)
{
    int served = 0;
    pier::server echoing(home, "127.0.0.1", 0,
                         [&, kept = tracked()](pier::stream client) -> task<> {
                             co_await echo(std::move(client));
                             co_await pier::sleep(home, 2ms);
                             served += tracked::alive;
                         });
    const pier::stream client = co_await talk_to(home, echoing.addr());
    echoing = {};
    co_await wait_until_none_is_tracked(home);
    assert_int_equal(served, 1);
    assert_fails(PIER_RESET, co_await client.recv());
}

TASK_TEST(a_handler_can_take_its_stream_by_reference)
{
    const pier::server greeting(home, "127.0.0.1", 0, [](const pier::stream &client) -> task<> {
        co_await client.write(co_await client.recv());
    });
    const pier::stream client = co_await talk_to(home, greeting.addr());
    const pier::buf rest = co_await client.recv();
    assert_false(rest);
}

TASK_TEST(a_server_takes_a_listener_over_only_if_it_starts)
{
    auto peek_and_echo = [](pier::stream client) -> task<> {
        const pier::buf first = co_await client.recv();
        client.unread(first.text());
        co_await echo(std::move(client));
    };
    pier::listener source = pier::listen(home, "127.0.0.1", 0);
    const pier_addr addr = source.addr();
    /* NOLINTBEGIN(bugprone-use-after-move): the move happens only on success */
    assert_fails(PIER_UNSUPPORTED, pier::server(std::move(source), peek_and_echo, {.flags = 64}));
    assert_true(source);
    const pier::server echoing(std::move(source), peek_and_echo);
    assert_false(source);
    /* NOLINTEND(bugprone-use-after-move) */
    co_await talk_to(home, addr);
}

TASK_TEST(a_connection_moves_to_a_loop_of_a_group)
{
    const pier::group loops(home, 1);
    const pier::server routing(home, "127.0.0.1", 0, [&](pier::stream client) -> task<> {
        client.unread((co_await client.recv()).text());
        loops.post(0, [moved = client.detach()](const pier::loop_ref &other) mutable {
            other.spawn(echo(pier::stream::attach(other, std::move(moved))));
        });
    });
    co_await talk_to(home, routing.addr());
}

TASK_TEST(a_stream_becomes_empty_only_if_it_is_handed_over)
{
    const pier::listener door = pier::listen(home, "127.0.0.1", 0);
    pier::stream client = co_await pier::connect(home, door.addr());
    pier::stream served = co_await door.accept();
    client.write("last").detach();
    assert_fails(PIER_BUSY, static_cast<void>(client.detach()));
    co_await client.write("!");

    pier::detached_stream moved = client.detach();
    assert_false(client);
    /* NOLINTBEGIN(bugprone-use-after-move): the move happens only on success */
    assert_fails(PIER_INVALID, pier::stream::attach({}, std::move(moved)));
    assert_true(moved);
    moved = {};
    /* NOLINTEND(bugprone-use-after-move) */
    assert_text((co_await served.read_line()).text(), "last!");

    served.unread("back");
    if (home.backend() == "sim") {
        assert_fails(PIER_UNSUPPORTED, static_cast<void>(served.release_native()));
        assert_true(served);
        co_return;
    }
    const pier_native own = pier_stream_native(served.get());
    const pier::released parts = served.release_native();
    assert_false(served);
    assert_int_equal(parts.handle.get(), own);
    assert_text(parts.unread.text(), "back");
}

TASK_TEST(a_server_shuts_down_or_closes)
{
    pier::server waiting(home, "127.0.0.1", 0, [](pier::stream client) -> task<> {
        co_await pier::when_any(client.wait_for_shutdown(),
                                pier::relay(client, client, {.flags = PIER_RELAY_ONE_WAY}));
        co_await client.write("bye");
    });
    const pier::stream client = co_await talk_to(home, waiting.addr());
    co_await waiting.shutdown();
    assert_false(waiting);
    const pier::buf last = co_await client.recv();
    assert_text(last.text(), "bye");

    pier::server dropping(home, "127.0.0.1", 0, [](pier::stream) {});
    assert_fails(PIER_ADDRESS_IN_USE, pier::server(home, "127.0.0.1", dropping.addr().port, echo));
    co_await dropping.close();
    assert_fails(PIER_INVALID, co_await dropping.close());
    assert_handles(home, 1);
}

TEST(an_exception_of_a_handler_goes_to_the_home_loop)
{
    pier::loop home = new_loop();
    const pier::group loops(home, 2);
    auto throwing = [](pier::stream) { throw std::logic_error("handler"); };
    const pier::server alone(home, "127.0.0.1", 0, throwing),
        spread(loops, "127.0.0.1", 0, throwing);
    for (const pier::server *each : {&alone, &spread}) {
        pier::connect(home, each->addr()).detach();
        assert_throws("handler", home.run());
    }
    loops.post(1, [](const pier::loop_ref &own) {
        pier::sleep(own, 1ms).then([](auto) { throw std::logic_error("timer"); });
    });
    assert_throws("timer", home.run());
}

static task<> end_group(pier::loop &home, pier::group &loops, pier::server &echoing, int way)
{
    auto [one, two] =
        co_await pier::when_all(talk_to(home, echoing.addr()), talk_to(home, echoing.addr()));
    if (way == 0) {
        co_await pier::when_all(loops.shutdown(), one.close(), two.close());
    } else if (way == 1) {
        co_await loops.close();
    } else if (way == 2) {
        loops = {};
    } else if (way == 3) {
        echoing = {};
    } else {
        static_cast<void>(one.release()); /* so that it is open when the loop is freed */
        co_return;
    }
    assert_false(echoing);
}

TEST(a_server_on_a_group_ends_safely_in_every_order)
{
    for (int way = 0; way < 5; way++) {
        {
            pier::loop home = new_loop();
            pier::group loops(home, 2);
            assert_int_equal(loops.size(), 2);
            pier::server echoing(loops, "127.0.0.1", 0,
                                 [kept = tracked()](pier::stream client) -> task<> {
                                     const tracked local;
                                     co_await echo(std::move(client));
                                 });
            home.run(end_group(home, loops, echoing, way));
            home.close();
            assert_false(loops || echoing);
        }
        assert_int_equal(tracked::alive, 0);
    }
}

TASK_TEST(a_group_does_not_collect_closed_servers)
{
    const pier::group loops(home, 1);
    for (int round = 0; round < 20; round++) {
        pier::server brief(loops, "127.0.0.1", 0, [kept = tracked()](pier::stream) {});
        co_await brief.close();
    }
    assert_in_range(tracked::alive, 1, 3);
}

TEST(a_running_job_hears_of_its_deadline_and_can_post)
{
    NEEDS_THREADS();
    const pier::pool threads = pier::pool::create({.threads = 2});
    pier::loop home({.allocator = &counting_allocator, .pool = threads.get()});
    pier::scope limit(home);
    pier_status status = PIER_OK;
    auto work = [&](pier::job_token token) {
        home.post([&] { limit.timeout(0s); });
        for (;; os_sleep(MS))
            token.throw_if_cancelled();
    };
    limit.add(pier::job(home, work).then([&](pier::result<> done) { status = done.status(); }));
    home.run();
    assert_status(status, PIER_TIMED_OUT);
}

#if TEST_TLS
static task<> accept_securely(const pier::listener &door, const pier::tls &settings)
{
    pier::stream plain = co_await door.accept();
    pier::stream secured = co_await settings.accept(plain);
    assert_false(plain);
    co_await secured.write("secret\n");
    co_await secured.recv();
}

static task<> read_secret(pier::operation<pier::stream> opening)
{
    const pier::stream secured = co_await std::move(opening);
    assert_string_equal(pier::tls::info(secured).version, "TLSv1.3");
    const pier::buf line = co_await secured.read_line();
    assert_text(line.text(), "secret");
}

TASK_TEST(tls_takes_a_stream_over_only_if_it_starts)
{
    const pier_identity identity = issue({.subject = "test", .names = "IP:127.0.0.1"});
    const pier::tls serving = pier::tls::server({.identities = &identity, .identity_count = 1});
    const pier::tls trusting = pier::tls::client({.flags = PIER_TLS_INSECURE});
    trusting.update({.trust = identity.certificate});
    const pier::listener door = pier::listen(home, "127.0.0.1", 0);
    co_await pier::when_all(accept_securely(door, serving),
                            read_secret(trusting.connect(home, "127.0.0.1", door.addr().port)));

    pier::stream plain = co_await pier::connect(home, door.addr());
    assert_fails(PIER_INVALID, co_await serving.start(plain, "127.0.0.1"));
    assert_true(plain);
    co_await pier::when_all(accept_securely(door, serving),
                            read_secret(trusting.start(plain, "127.0.0.1")));
    assert_false(plain);

    std::string reason;
    try {
        pier::tls::client({.trust = {.path = path_of("missing.pem")}});
    } catch (const pier::error &failure) {
        reason = failure.what();
    }
    assert_non_null(std::strstr(reason.c_str(), "missing.pem"));
}

static constexpr CMFixtureFunction set_up = set_up_for_tls;
#else
static constexpr CMFixtureFunction set_up = nullptr;
#endif

int main()
{
    const CMUnitTest tests[] = {
        CASE(a_handler_lives_as_long_as_its_tasks),
        CASE(a_handler_can_take_its_stream_by_reference),
        CASE(a_server_takes_a_listener_over_only_if_it_starts),
        CASE(a_connection_moves_to_a_loop_of_a_group),
        CASE(a_stream_becomes_empty_only_if_it_is_handed_over),
        CASE(a_server_shuts_down_or_closes),
        CASE(an_exception_of_a_handler_goes_to_the_home_loop),
        CASE(a_server_on_a_group_ends_safely_in_every_order),
        CASE(a_group_does_not_collect_closed_servers),
        CASE(a_running_job_hears_of_its_deadline_and_can_post),
#if TEST_TLS
        CASE(tls_takes_a_stream_over_only_if_it_starts),
#endif
    };
    return cmocka_run_group_tests(tests, set_up, nullptr);
}
